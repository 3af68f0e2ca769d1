"""A `claude` for the plugins' processes, where the person has no Claude Code. It starts `piplug-claude`."""

import os
import shlex
import sys

from piplug.pi.caller_protocol import DEPTH, LAUNCHER_FOLDER
from piplug.pi.lease import Lease
from piplug.pi.plugins import Plugin
from piplug.plugin.reliance import CLAUDE_COMMAND

# Where Claude Code's installers put it. Plugins look there too.
_INSTALLED = ("~/.local/bin", "~/.claude/local")


def calls_claude(plugin: Plugin) -> bool:
    return CLAUDE_COMMAND in plugin.inventory["relies_on"]


def write_launcher(lease: Lease, agent_folder: str) -> str | None:
    """Its path, or `None` if there is a `claude` already."""
    folders = [*os.get_exec_path(), *map(os.path.expanduser, _INSTALLED)]
    programs = (os.path.join(folder, "claude") for folder in folders)
    if any(os.path.isfile(program) and os.access(program, os.X_OK) for program in programs):
        return None
    # The script holds these itself, since some callers start it with an environment of their own making.
    kept = {DEPTH: os.environ.get(DEPTH, "0"), "PI_CODING_AGENT_DIR": agent_folder}
    script = [
        "#!/bin/sh",
        *(f"export {name}={shlex.quote(value)}" for name, value in kept.items()),
        f'export PATH="$PATH":{shlex.quote(os.pathsep.join(os.get_exec_path()))}',
        f'exec {shlex.quote(sys.executable)} -P -E -m piplug.headless "$@"',
    ]
    return lease.write(f"{LAUNCHER_FOLDER}/claude", "\n".join(script) + "\n", mode=0o700)
