"""What every part of the bridge knows about the pi session that it serves."""

from __future__ import annotations

import os
import shlex
import sys
import threading
from contextlib import suppress
from functools import cached_property

from piplug.pi.channel import Host
from piplug.pi.lease import Lease
from piplug.pi.plugins import Plugin
from piplug.secrets import redact
from piplug.store.layout import Layout
from piplug.util import text
from piplug.util.documents import Json


def visible_lines(content: str) -> str:
    return "\n".join(text.visible(line.expandtabs(4)) for line in content.replace("\r\n", "\n").split("\n"))


class PiSession:
    def __init__(self, layout: Layout, plugins: list[Plugin], facts: Json) -> None:
        self.layout = layout
        self.plugins = plugins
        self.id: str = facts["id"]
        self.cwd: str = facts["cwd"]
        self.mode: str = facts["mode"]
        self.has_ui = self.mode in ("tui", "rpc")
        self.lease = Lease(layout)
        if plugins:
            self.lease.take([plugin.folder for plugin in plugins if plugin.folder])
        self._memory: dict[str, list[str]] = facts.get("memory") or {}
        self._guard = threading.RLock()

    def recall(self, topic: str) -> list[str]:
        return self._memory.get(topic, [])

    def remember(self, host: Host, topic: str, *items: str) -> bool:
        """Keep these for the rest of the session, across reloads and restarts. False if none was new."""
        with self._guard:
            if new := [item for item in items if item not in self.recall(topic)]:
                self.replace(host, topic, [*self.recall(topic), *new])
        return bool(new)

    def replace(self, host: Host, topic: str, items: list[str]) -> None:
        with self._guard:
            self._memory[topic] = items
            host.tell("remember", memory=self._memory)

    def say(self, host: Host, message: str, level: str = "info") -> None:
        host.tell("notify", message=visible_lines(redact(message)), level=level)

    def warn(self, host: Host, message: str, *, cause: str = "") -> None:
        """Once in a session for each message; or for each `cause`, where its messages vary."""
        if self.remember(host, "warned", cause or message):
            self.say(host, f"piplug: {message}", "warning")

    def add_context(self, host: Host, texts: list[str], **options: object) -> None:
        """Text for the model that the person does not see."""
        if texts:
            host.tell("send", content="\n\n".join(texts), options=options or {"triggerTurn": False})

    def variables(self, plugin: Plugin) -> dict[str, str]:
        return {**self.folders(plugin), "CLAUDE_SESSION_ID": self.id, "CLAUDE_CODE_SESSION_ID": self.id}

    def folders(self, plugin: Plugin) -> dict[str, str]:
        data = plugin.data
        try:
            os.makedirs(data, mode=0o700, exist_ok=True)
        except OSError:  # In a read-only store, the plugin's data lasts for the session.
            data = os.path.join(self.lease.folder, "data", os.path.basename(data))
            with suppress(OSError):
                self.lease.make_folder(data)
        return {"CLAUDE_PLUGIN_ROOT": plugin.root, "CLAUDE_PLUGIN_DATA": data, "CLAUDE_PROJECT_DIR": self.cwd}

    @cached_property
    def _python(self) -> str | None:
        """A folder with a `python3`, where the person's PATH has none. It runs outside piplug's own environment."""
        if any(os.access(os.path.join(folder, "python3"), os.X_OK) for folder in os.get_exec_path()):
            return None
        script = f'#!/bin/sh\nexec {shlex.quote(os.path.realpath(sys.executable))} "$@"\n'
        return os.path.dirname(self.lease.write("python/python3", script, mode=0o700))

    @property
    def search_path(self) -> dict[str, str]:
        """What a plugin's process needs in its environment to find `python3` as a last resort."""
        with self._guard:  # hooks start together, and a file that is being written cannot be run
            return {"PATH": os.pathsep.join([*os.get_exec_path(), self._python])} if self._python else {}

    @cached_property
    def _bin(self) -> str | None:
        """A launcher for each recorded executable, so that a file added to `bin/` later is not among them."""
        launcher = None
        for plugin in reversed(self.plugins):
            for name in plugin.inventory["bin"]:
                variables = " ".join(f"{key}={shlex.quote(value)}" for key, value in self.variables(plugin).items())
                if self.search_path:
                    variables += f' PATH="$PATH":{shlex.quote(self._python or "")}'
                program = shlex.quote(os.path.join(plugin.root, "bin", name))
                script = f'#!/bin/sh\nexport {variables}\nexec {program} "$@"\n'
                launcher = self.lease.write(f"bin/{name}", script, mode=0o700)
        return launcher and os.path.dirname(launcher)

    def shell_prelude(self) -> str:
        """What precedes a command of the bash tool: the plugins' executables, and what hooks have exported."""
        prelude = f'export PATH="$PATH":{shlex.quote(self._bin)}; ' if self._bin else ""
        hooked = (plugin for plugin in self.plugins if "hooks" not in plugin.off)
        if exports := [script for plugin in hooked for script in self.recall(f"exports {plugin.root}")]:
            # Through a file, since the values may be secrets.
            if not os.path.exists(file := os.path.join(self.lease.folder, name := f"exports-{len(exports)}.sh")):
                self.lease.write(name, "\n".join(exports))
            prelude += f". {shlex.quote(file)}; "
        return prelude
