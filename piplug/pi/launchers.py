"""What the plugins add to a command of the bash tool: variables, their executables, and their hooks' exports."""

import os
import shlex
import threading
from functools import cached_property

from piplug.pi.claude_launcher import calls_claude, notice_prelude
from piplug.pi.plugins import Plugin
from piplug.pi.session import PiSession


class Launchers:
    def __init__(self, session: PiSession, plugins: list[Plugin]) -> None:
        self._session = session
        self._plugins = plugins
        self._folder = f"shell-{os.urandom(4).hex()}"  # in the lease, and another for each set of plugins
        self._writing = threading.Lock()

    @cached_property
    def _bin(self) -> str | None:
        """A launcher for each recorded executable, so that a file added to `bin/` later is not among them."""
        session, launcher = self._session, None
        for plugin in reversed(self._plugins):
            for name in plugin.inventory["bin"]:
                variables = " ".join(f"{key}={shlex.quote(value)}" for key, value in session.variables(plugin).items())
                if python := session.python_folder():
                    variables += f' PATH="$PATH":{shlex.quote(python)}'
                program = shlex.quote(os.path.join(plugin.root, "bin", name))
                script = f'#!/bin/sh\nexport {variables}\nexec {program} "$@"\n'
                launcher = session.lease.write(f"{self._folder}/bin/{name}", script, mode=0o700)
        return launcher and os.path.dirname(launcher)

    def _claude_folder(self) -> str | None:
        """Only for plugins that run `claude`, since a skill's scripts run in the bash tool."""
        launcher = self._session.claude_launcher() if any(map(calls_claude, self._plugins)) else None
        return launcher and os.path.dirname(launcher)

    def prelude(self) -> str:
        """The shell code that goes before the command."""
        variables = self._session.settings_env.items()
        prelude = self._sourcing("env", [f"export {name}={shlex.quote(value)}" for name, value in variables])
        if folders := list(filter(None, [self._bin, self._claude_folder()])):
            prelude += f'export PATH="$PATH":{shlex.quote(os.pathsep.join(folders))}; '
        if self._claude_folder():
            prelude += notice_prelude(self._session.lease)
        hooked = (plugin for plugin in self._plugins if "hooks" not in plugin.off)
        exports = [script for plugin in hooked for script in self._session.recall(f"exports {plugin.root}")]
        return prelude + self._sourcing("exports", exports)

    def _sourcing(self, label: str, scripts: list[str]) -> str:
        """Code that runs these scripts from a file, since they may hold secrets."""
        if not scripts:
            return ""
        lease, name = self._session.lease, f"{self._folder}/{label}-{len(scripts)}.sh"
        with self._writing:
            if not os.path.exists(file := os.path.join(lease.folder, name)):
                lease.write(name, "\n".join(scripts))
        return f". {shlex.quote(file)}; "
