"""Running the install scripts of a staged set. Only `rebuild` does this, after a yes of its own."""

from __future__ import annotations

import os
import shutil
from collections.abc import Callable
from contextlib import ExitStack

from piplug.errors import PiplugError
from piplug.packages.lockfile import INSTALL_EVENTS
from piplug.plugin.needs import ranges_in, read_package_json
from piplug.sources.npmrc import npm_missing
from piplug.util import processes, text

MAX_SECONDS = 3600
# The person has said yes to these scripts, whatever npm is set to do in other installs.
_ALLOWED = {"npm_config_ignore_scripts": "false", "npm_config_dangerously_allow_all_scripts": "true"}
_LINES_SHOWN = 30


def install_commands(home: str) -> list[str]:
    """What npm would run for the package in the folder `home`."""
    document = read_package_json(home)
    scripts = ranges_in(document, "scripts")
    has_own_build = "preinstall" in scripts or "install" in scripts or document.get("gypfile") is False
    if not has_own_build and os.path.isfile(f"{home}/binding.gyp"):
        scripts["install"] = "node-gyp rebuild"
    return [scripts[event] for event in INSTALL_EVENTS if event in scripts]


def run_install_scripts(root: str, names: list[str], cleanup: ExitStack, warn: Callable[[str], None]) -> None:
    """`cleanup` stops npm after Ctrl-C. If it fails, `warn` gets the last lines that it printed."""
    if not (npm := shutil.which("npm")):
        raise npm_missing()
    command = [npm, "rebuild", f"--prefix={root}", "--no-update-notifier", "--loglevel=error", "--", *names]
    child = processes.Child()
    cleanup.callback(child.stop)
    process = child.start(lambda: processes.start(command, root, os.environ | _ALLOWED))
    output = processes.finish(process, seconds=MAX_SECONDS, limit=1 << 20)
    if output.code != 0:
        outcome = f"did not finish in {MAX_SECONDS} s" if output.code is None else "failed"
        for line in output.stderr.decode(errors="replace").splitlines()[-_LINES_SHOWN:]:
            warn(line)
        message = f"The install script of {text.listing(names)} {outcome}, so nothing was changed"
        hint = "A script may need a network, or a compiler, `make` and Python"
        raise PiplugError("command-failed", message, hint)
