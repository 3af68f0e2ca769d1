"""Having the user's npm choose versions for a plugin that locks none. It writes a lockfile, and installs nothing."""

from __future__ import annotations

import json
import os
import shutil
from contextlib import ExitStack, suppress
from pathlib import Path
from typing import NamedTuple

from piplug.errors import PiplugError
from piplug.packages.front import Front
from piplug.packages.lockfile import Reading, is_registry_spec, not_from_registry, read_lockfile
from piplug.plugin.needs import PACKAGE, Needs
from piplug.sources.base import Fetcher
from piplug.sources.npmrc import is_npm_setting, npm_missing
from piplug.util import processes, text

MAX_SECONDS = 600
_LOCKFILE = "package-lock.json"
_FLAGS = (
    *("--package-lock-only", "--lockfile-version=3", "--ignore-scripts", "--json", "--fetch-retries=0"),
    *("--no-audit", "--no-fund", "--no-update-notifier", "--logs-max=0"),
)
# npm passes over an optional package that it cannot get. For these reasons that gives the same lock on any day.
_LASTING = ("not-found", "unsafe-address", "policy")


class _Failure(NamedTuple):
    code: str
    summary: str


def resolve(needs: Needs, folder: str, fetcher: Fetcher, cleanup: ExitStack) -> Reading:
    """`folder` is new, and gets only a `package.json` of piplug's making. `cleanup` stops npm after Ctrl-C."""
    if not (npm := shutil.which("npm")):
        raise npm_missing()
    manifest = {
        "dependencies": needs.required,
        "optionalDependencies": needs.optional,
        "overrides": _overrides(needs.overrides, needs),
    }
    os.mkdir(folder, 0o700)
    Path(folder, PACKAGE).write_text(json.dumps(manifest))
    front = Front(needs, fetcher)
    with front.serving():
        failure = _run(npm, folder, front.url, cleanup)
        if failure and failure.code == "ERESOLVE":
            # Other package managers, and `pi install`, accept peers that disagree.
            failure = _run(npm, folder, front.url, cleanup, "--legacy-peer-deps")
    for name, error in sorted(front.errors.items()):
        if error.code not in _LASTING or (failure and name in failure.summary.replace("%2f", "/")):
            raise error
    if failure:
        message = f"npm cannot resolve its Node packages: {text.shorten(failure.summary.replace(front.url, ''), 300)}"
        raise PiplugError("command-failed", message, "Ask the plugin's author to commit npm's lockfile")
    # Every address in it is the front's.
    return read_lockfile(folder, _LOCKFILE, needs, lambda name, address: True)


def _overrides(table: dict[str, object], needs: Needs, name: str = "") -> dict[str, object]:
    """A `$name` that stands for a development package's version means nothing here, and is left out."""
    kept: dict[str, object] = {}
    for key, value in table.items():
        if isinstance(value, dict):
            kept[key] = _overrides(value, needs, key)
        elif is_registry_spec("package", wanted := str(value)) or wanted.removeprefix("$") in needs.ranges:
            kept[key] = wanted
        elif not wanted.startswith("$"):
            raise not_from_registry(f"`{PACKAGE}`", name if key == "." else key, wanted)
    return kept


def _run(npm: str, folder: str, registry: str, cleanup: ExitStack, *flags: str) -> _Failure | None:
    """The front applies the user's settings, so npm gets none. Its address stays off the command line."""
    environment = {
        key: value
        for key, value in os.environ.items()
        if not (is_npm_setting(key) or key.lower().endswith("proxy") or key == "NODE_ENV")
    }
    places = [f"--{setting}={folder}/{setting}" for setting in ("userconfig", "globalconfig", "cache", "git")]
    command = [npm, "install", f"--prefix={folder}", *places, *_FLAGS, *flags]
    child = processes.Child()
    cleanup.callback(child.stop)
    process = child.start(lambda: processes.start(command, folder, environment | {"npm_config_registry": registry}))
    output = processes.finish(process, seconds=MAX_SECONDS, limit=1 << 20)
    if output.code is None:
        return _Failure("", f"it did not finish in {MAX_SECONDS} s")
    if output.code == 0:
        return None if os.path.exists(f"{folder}/{_LOCKFILE}") else _Failure("", "it wrote no lockfile")
    with suppress(ValueError, KeyError, TypeError):
        error = json.loads(output.stdout)["error"]
        return _Failure(str(error.get("code")), str(error["summary"]))
    return _Failure("", " ".join(output.stderr.decode(errors="replace").split()) or f"it exited with {output.code}")
