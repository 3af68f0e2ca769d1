"""What the plugins add to a command of the bash tool: their executables, and what their hooks have exported."""

import os
import shlex
from functools import cached_property

from piplug.pi.plugins import Plugin
from piplug.pi.session import PiSession


class Launchers:
    def __init__(self, session: PiSession, plugins: list[Plugin]) -> None:
        self._session = session
        self._plugins = plugins
        self._folder = f"shell-{os.urandom(4).hex()}"  # in the lease, and another for each set of plugins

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

    def prelude(self) -> str:
        """The shell code that goes before the command."""
        lease = self._session.lease
        prelude = f'export PATH="$PATH":{shlex.quote(self._bin)}; ' if self._bin else ""
        hooked = (plugin for plugin in self._plugins if "hooks" not in plugin.off)
        if exports := [script for plugin in hooked for script in self._session.recall(f"exports {plugin.root}")]:
            # Through a file, since the values may be secrets.
            name = f"{self._folder}/exports-{len(exports)}.sh"
            if not os.path.exists(file := os.path.join(lease.folder, name)):
                lease.write(name, "\n".join(exports))
            prelude += f". {shlex.quote(file)}; "
        return prelude
