"""Where npm's settings are, and how they are written.

A project's `.npmrc` is never read: it could send any variable to any host.
"""

import json
import os
import re
import shutil
import subprocess
import tempfile
from collections.abc import Mapping
from contextlib import suppress
from pathlib import Path

from piplug.errors import PiplugError

BETWEEN_ITEMS = "\n\n"  # how npm itself writes a list in one variable


class NpmMissing(PiplugError):
    """Only npm could tell, and there is none."""


def npm_missing() -> NpmMissing:
    return NpmMissing("command-failed", "There is no working `npm` on `PATH`", "Install Node.js with npm")


def _expand(value: str, environment: Mapping[str, str]) -> str:
    def variable(found: re.Match[str]) -> str:
        slashes, whole, name, optional = found.groups()
        value = whole if len(slashes) % 2 else environment.get(name, "" if optional else whole)
        return slashes[: len(slashes) // 2] + value

    return re.sub(r"(?<!\\)(\\*)(\$\{([^${}?]+)(\?)?\})", variable, value.strip())


def _unquote(part: str) -> str:
    part = part.strip()
    if len(part) < 2 or part[0] != part[-1] or part[0] not in "'\"":
        return re.sub(r"\\([\\;#])|[;#].*", r"\1", part)
    if part[0] == "'":
        return part[1:-1]
    with suppress(ValueError):
        return str(json.loads(part))
    return part


def parse_npmrc(content: str, environment: Mapping[str, str]) -> dict[str, str]:
    """The lines `key[]=…` of a list are joined by blank lines."""
    settings: dict[str, str] = {}
    lists = set()
    for line in map(str.strip, content.splitlines()):
        if line.startswith("[") and line.endswith("]"):
            break  # What follows belongs to a section, which npm does not consult.
        key, equals, value = (_expand(_unquote(part), environment) for part in line.partition("="))
        if not (key and equals):
            continue
        if key.endswith("[]"):
            lists.add(key := key.removesuffix("[]"))
        settings[key] = settings[key] + BETWEEN_ITEMS + value if key in lists and key in settings else value
    return settings


def is_npm_setting(variable: str) -> bool:
    return variable.lower().startswith("npm_config_")


def _from_environment() -> dict[str, str]:
    named = {key[11:]: _expand(value, os.environ) for key, value in os.environ.items() if is_npm_setting(key) and value}
    return {key if key.startswith("//") else re.sub(r"(?!^)_", "-", key).lower(): named[key] for key in named}


def _from_file(path: str) -> dict[str, str]:
    try:
        return parse_npmrc(Path(path).expanduser().read_text("utf-8-sig", errors="replace"), os.environ)
    except (FileNotFoundError, NotADirectoryError):
        return {}


def _installation(program: str) -> str:
    """The folder above the `bin` that a program really is in."""
    return os.path.dirname(os.path.dirname(os.path.realpath(shutil.which(program) or "/")))


def read_layers() -> list[dict[str, str]]:
    """The weakest first: npm's own file, which is where Homebrew sets the prefix, then global, user and variables."""
    variables = _from_environment()
    builtin = _from_file(os.path.join(_installation("npm"), "npmrc"))
    user = _from_file((builtin | variables).get("userconfig", "~/.npmrc"))
    known = builtin | user | variables
    prefix = known.get("prefix") or os.environ.get("PREFIX") or _installation("node")
    return [builtin, _from_file(known.get("globalconfig") or os.path.join(prefix, "etc", "npmrc")), user, variables]


def ask_registry(*, default: bool = False) -> str | None:
    """The registry that npm uses, or with `default` the one that it would use if nothing were set."""
    if not (npm := shutil.which("npm")):
        return None
    # An empty folder of its own, so that npm finds no project's settings on the way up.
    with suppress(OSError, subprocess.SubprocessError), tempfile.TemporaryDirectory() as folder:
        Path(folder, "package.json").write_text("{}")
        command, variables = [npm, "config", "get", "registry", "--no-update-notifier"], dict(os.environ)
        if default:
            command += [f"--userconfig={folder}/user", f"--globalconfig={folder}/global"]
            variables = {key: value for key, value in variables.items() if not is_npm_setting(key)}
        answer = subprocess.run(
            command, cwd=folder, env=variables, stdin=subprocess.DEVNULL, capture_output=True, timeout=30
        )
        if (registry := answer.stdout.decode(errors="replace").strip()).startswith("http"):
            return registry
    return None
