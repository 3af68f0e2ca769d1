"""The pi session that the bridge serves: all that lasts while its plugins are replaced."""

import os
import shlex
import sys
import threading
from contextlib import suppress
from functools import cached_property
from typing import NamedTuple

from piplug.pi.channel import Host
from piplug.pi.claude_launcher import write_launcher
from piplug.pi.lease import Lease
from piplug.pi.messages import Facts
from piplug.pi.notices import Notice, StartNotices, one_line
from piplug.pi.plugins import Component, Plugin
from piplug.secrets import redact
from piplug.store.layout import Layout
from piplug.util import text


def visible_lines(content: str) -> str:
    return "\n".join(text.visible(line.expandtabs(4)) for line in content.replace("\r\n", "\n").split("\n"))


class RunningAgent(NamedTuple):
    name: str
    tools: list[str]
    barred: tuple[str, ...] = ()  # its `disallowedTools`, which hold for the agents that it starts too
    may_delegate: bool = False
    skill: str | None = None  # the forked one that it runs
    folder: str = ""  # where it works, if that is in a worktree


class RunState:
    """What is under way in the current run."""

    def __init__(self) -> None:
        self.agents: dict[str, RunningAgent] = {}  # by the id of the call that started each
        self.typed_skills: dict[str, tuple[Component, str]] = {}  # forked ones that were typed, with their arguments
        self.own_model: list[str] | None = None  # to return to after the run
        self.tools_off: list[str] = []  # what the main agent has switched off for the run
        self.tools_on: list[str] = []

    def agents_above(self, call_id: str) -> dict[str, RunningAgent]:
        """Outermost first. pi gives an agent's calls the id of the call that started it, and a number."""
        return {started: one for started, one in list(self.agents.items()) if call_id.startswith(f"{started}/")}


class PiSession:
    def __init__(self, layout: Layout, facts: Facts) -> None:
        self.layout = layout
        self.id, self.cwd, self.mode = facts["id"], facts["cwd"], facts["mode"]
        self.has_ui = self.mode in ("tui", "rpc")
        self.lease = Lease(layout)
        self.run = RunState()
        self.connecting: list[threading.Thread] = []  # one for each MCP server
        self.command = "/plugin"
        self.settings_env: dict[str, str] = {}  # for the plugins' processes and bash, and never for pi or piplug
        self.user_env: dict[str, str] = {}  # what it would be without any project
        self._start = StartNotices()
        self._memory = facts.get("memory") or {}
        self._lock = threading.RLock()

    def recall(self, topic: str) -> list[str]:
        return self._memory.get(topic, [])

    def remember(self, host: Host, topic: str, *items: str) -> bool:
        """Keep these for the rest of the session, across reloads and restarts. False if none was new."""
        with self._lock:
            if new := [item for item in items if item not in self.recall(topic)]:
                self.replace(host, topic, [*self.recall(topic), *new])
        return bool(new)

    def replace(self, host: Host, topic: str, items: list[str]) -> None:
        with self._lock:
            self._memory[topic] = items
            host.tell("remember", memory=self._memory)

    def say(self, host: Host, message: str, level: str = "info") -> None:
        self._notify(host, Notice(visible_lines(redact(message)), level))

    def warn(self, host: Host, message: str, *, cause: str = "", urgent: bool = False) -> None:
        """Once in a session for each message; or for each `cause`, where its messages vary."""
        self._notify(host, Notice(visible_lines(redact(f"piplug: {message}")), "warning", cause or message, urgent))

    def _notify(self, host: Host, notice: Notice) -> None:
        if self._start.hold(notice):
            return
        if notice.cause and not self._keep(host, [notice]):
            return
        host.tell("notify", message=notice.message, level=notice.level)

    def await_start(self, host: Host) -> None:
        for thread in self.connecting:
            thread.join()
        self.end_start(host)

    def end_start(self, host: Host) -> None:
        """Say in one line what has been held back. From here on, each notice is said as it comes."""
        with self._lock:
            if notices := self._keep(host, self._start.release()):
                host.tell("notify", message=one_line(notices, self.command), level=notices[0].level)

    def _keep(self, host: Host, notices: list[Notice]) -> list[Notice]:
        """Those that are new, which are kept for `/plugin notices`."""
        with self._lock:
            warned = set(self.recall("warned"))
            new = list(
                {notice.cause or notice.message: notice for notice in notices if notice.cause not in warned}.values()
            )
            if new:
                self.remember(host, "warned", *(notice.cause for notice in new if notice.cause))
                self.remember(host, "notices", *(notice.message for notice in new))
        return new

    def add_context(self, host: Host, texts: list[str], **options: object) -> None:
        """Text for the model that the person does not see."""
        if texts:
            host.tell("send", content="\n\n".join(texts), options=options or {"triggerTurn": False})

    def folder_of(self, agent_id: str | None) -> str:
        """Where this agent works, or the main model with `None`."""
        agent = self.run.agents.get(agent_id or "")
        return agent.folder if agent and agent.folder else self.cwd

    def variables(self, plugin: Plugin) -> dict[str, str]:
        return {**self.folders(plugin), "CLAUDE_SESSION_ID": self.id, "CLAUDE_CODE_SESSION_ID": self.id}

    def folders(self, plugin: Plugin) -> dict[str, str]:
        data = plugin.data_folder(self.layout)
        try:
            os.makedirs(data, mode=0o700, exist_ok=True)
        except OSError:  # In a read-only store, the plugin's data lasts for the session.
            data = os.path.join(self.lease.folder, "data", os.path.basename(data))
            with suppress(OSError):
                self.lease.make_folder(data)
        # A project's hook must find its own scripts when pi starts in a subfolder.
        project = plugin.configuration["project"] if plugin.configuration else None
        return {
            "CLAUDE_PLUGIN_ROOT": plugin.root,
            "CLAUDE_PLUGIN_DATA": data,
            "CLAUDE_PROJECT_DIR": project or self.cwd,
        }

    @cached_property
    def _python(self) -> str | None:
        if any(os.access(os.path.join(folder, "python3"), os.X_OK) for folder in os.get_exec_path()):
            return None
        script = f'#!/bin/sh\nexec {shlex.quote(os.path.realpath(sys.executable))} "$@"\n'
        return os.path.dirname(self.lease.write("python/python3", script, mode=0o700))

    def python_folder(self) -> str | None:
        """A folder with a `python3`, where the person's PATH has none. It runs outside piplug's own environment."""
        with self._lock:  # hooks start together, and a file that is being written cannot be run
            return self._python

    @cached_property
    def _claude(self) -> str | None:
        return write_launcher(self.lease, self.layout.agent)

    def claude_launcher(self) -> str | None:
        """A `claude` that starts `piplug-claude`, where the person has no Claude Code."""
        with self._lock:
            return self._claude

    @property
    def environment(self) -> dict[str, str]:
        """What a plugin's process gets besides pi's variables: the settings' `env`, and programs of last resort."""
        claude, added = self.claude_launcher(), dict(self.settings_env)
        if folders := list(filter(None, [self.python_folder(), claude and os.path.dirname(claude)])):
            added["PATH"] = os.pathsep.join([*os.get_exec_path({**os.environ, **self.settings_env}), *folders])
        if claude:
            added["CLAUDE_CODE_EXECPATH"] = claude
        return added
