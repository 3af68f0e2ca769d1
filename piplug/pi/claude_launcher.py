"""A `claude` for the plugins' processes, where the person has no Claude Code. It starts `piplug-claude`."""

import os
import shlex
import sys
from contextlib import suppress

from piplug.errors import PiplugError
from piplug.pi.caller_protocol import DEPTH, LAUNCHER_FOLDER, NOTICES
from piplug.pi.lease import Lease
from piplug.pi.plugins import Plugin
from piplug.plugin.reliance import CLAUDE_COMMAND
from piplug.store.files import write_atomic
from piplug.store.layout import cache_folder
from piplug.util.documents import fingerprint

# Where Claude Code's installers put it. Plugins look there too.
_INSTALLED = ("~/.local/bin", "~/.claude/local")


def calls_claude(plugin: Plugin) -> bool:
    return CLAUDE_COMMAND in plugin.inventory["relies_on"]


def installed_programs() -> list[str]:
    """Each `claude` on PATH, and then where Claude Code's installers put it."""
    return _programs("claude", *map(os.path.expanduser, _INSTALLED))


def write_launcher(lease: Lease, agent_folder: str) -> str | None:
    """Its path, or `None` if there is a `claude` already."""
    if installed_programs():
        return None
    script = _script(agent_folder)
    # In the cache, since a hook may leave a worker behind that still calls it when the lease has ended.
    path = os.path.join(cache_folder(), "launchers", fingerprint(script)[:16], LAUNCHER_FOLDER, "claude")
    with suppress(OSError, PiplugError):
        write_atomic(path, os.fsencode(script), mode=0o700, durable=False)
        if os.access(path, os.X_OK):
            return path
    with suppress(OSError):  # On a full disk, hooks must still run.
        return lease.write(f"{LAUNCHER_FOLDER}/claude", script, mode=0o700)
    return None


def notice_prelude(lease: Lease) -> str:
    """Shell code that has a command end with what its calls of `claude` could tell nobody."""
    path = shlex.quote(os.path.join(lease.folder, "claude-notices"))
    with suppress(OSError):
        lease.make_folder(lease.folder)
    show = f"if [ -s {path} ]; then sort -u {path} >&2; : > {path}; fi"
    return f"export {NOTICES}={path}; trap {shlex.quote(show)} EXIT; "


def _script(agent_folder: str) -> str:
    """It holds all that it needs, since some callers start it with an environment of their own making."""
    kept = {DEPTH: os.environ.get(DEPTH, "0"), "PI_CODING_AGENT_DIR": agent_folder}
    kept |= {name: os.environ[name] for name in ("PIPLUG_PI", "CLAUDE_CONFIG_DIR") if name in os.environ}
    lines = ["#!/bin/sh", *(f"export {name}={shlex.quote(value)}" for name, value in kept.items())]
    for program in (*_programs("pi")[:1], *_programs("node")[:1]):
        lines.append(f'export PATH="$PATH":{shlex.quote(os.path.dirname(program))}')
    return "\n".join([*lines, f'exec {shlex.quote(sys.executable)} -P -E -m piplug.headless "$@"', ""])


def _programs(name: str, *more_folders: str) -> list[str]:
    paths = (os.path.join(folder, name) for folder in (*os.get_exec_path(), *more_folders))
    return [path for path in paths if os.path.isfile(path) and os.access(path, os.X_OK)]
