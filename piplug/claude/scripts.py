"""The scripts in a project that a command leads to. They are found by reading text, so code can hide one."""

from __future__ import annotations

import os
import re
from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from itertools import islice

from piplug.claude.environment import redirects
from piplug.claude.files import EXECUTED, SCANNED_BYTES, UNWATCHED
from piplug.claude.watch import file_hash
from piplug.plugin.roles import SCRIPT_SUFFIXES

MAX_SCRIPTS = 500  # for one command
_MAX_ENTERED = 8
_CHANGE_OF_FOLDER = r"(?:\bcd|--directory|--prefix)[ =]([^\n;&|]+)"
_VARIABLE = r"\$\{\w+\}|\$\w+"
_NAMED_VARIABLE = r"\$\{(\w+)(?::?-[^{}]{0,200})?\}|\$(\w+)"
_LONGEST_VALUE = 200  # A script may name a variable thousands of times.
_PYTHON_IMPORT = r"(?m)^[ \t]*(?:from[ \t]+\.*([\w.]*)[ \t]+)?import[ \t]+\(?([\w., \t]+)"
_JAVASCRIPT_ENDINGS = (".js", ".mjs", ".cjs", ".ts", "/index.js", "/index.ts")


class ProjectScripts:
    def __init__(self, root: str, cwd: str, variables: Mapping[str, str]) -> None:
        """`variables` are those that the project sets."""
        self._root, self._cwd = root, cwd
        self._variables = {name: value for name, value in variables.items() if len(value) <= _LONGEST_VALUE}
        # Such as `BASH_ENV` and `PYTHONPATH` act on a command that does not name them.
        self._ambient = [value for name, value in self._variables.items() if redirects(name)]
        self._scanned: dict[str, tuple[str, list[str]]] = {}
        self._listings: dict[str, set[str]] = {}

    def of(self, words: Sequence[str], beside: str = "") -> dict[str, str]:
        """Each one's path in the project, and its hash. `beside` is a further folder that a path may start from."""
        folders = [self._root, self._cwd, os.path.join(self._root, ".claude"), *([beside] if beside else [])]
        words = [*words, *self._ambient]
        pending = list(self._named(" ".join(words), folders, whole=words))
        found: dict[str, str] = {}
        while pending and len(found) < MAX_SCRIPTS:
            if (name := os.path.relpath(path := pending.pop(0), self._root)) not in found:
                found[name], further = self._scan(path)
                pending += further
        return found

    def _scan(self, path: str) -> tuple[str, list[str]]:
        """Its hash, and the scripts that it names."""
        if path not in self._scanned:
            self._scanned[path] = "", []
            with suppress(OSError), open(path, "rb") as file:
                content = file.read(SCANNED_BYTES).decode(errors="replace")
                folders = [os.path.dirname(path), os.path.dirname(os.path.realpath(path)), self._root]
                self._scanned[path] = file_hash(path), list(self._named(content, folders))
        return self._scanned[path]

    def _named(self, content: str, folders: Sequence[str], whole: Sequence[str] = ()) -> Iterator[str]:
        if self._variables:
            # The text as written stays, since a script may set a variable itself.
            read = [self._variables[name] for name in sorted(self._variables.keys() & re.findall(r"\w+", content))]
            content, whole = "\n".join([content, self._filled(content), *read]), [*whole, *map(self._filled, whole)]
            values = (name for value in (*read, *self._ambient) for name in value.split(os.pathsep))
            own = filter(os.path.isdir, (os.path.join(self._root, name) for name in values))
            folders = [*folders, *islice(own, _MAX_ENTERED)]
        entered = (name for line in re.findall(_CHANGE_OF_FOLDER, content) for name in sorted(_paths_in(line)))
        folders = [*folders, *(f"{self._root}/{name}" for name in islice(entered, _MAX_ENTERED))]
        executed = {name for line in EXECUTED.findall(content) for name in _paths_in(line)}
        names = {*_paths_in(content), *_modules_in(content), *(re.sub(_VARIABLE, "", word) for word in whole)}
        for name in sorted(name for name in names if name in executed or "." in name or "/" in name):
            # What stood before a leading slash may have been any of these folders.
            places = {os.path.normpath(f"{folder}/{name}") for folder in set(folders)} | {os.path.normpath(name)}
            for path in sorted(filter(self._is_own_file, places)):
                # A name with another suffix is data that the interpreter was given.
                if _is_script(path) or (name in executed and not os.path.splitext(path)[1]):
                    yield path

    def _filled(self, content: str) -> str:
        return re.sub(_NAMED_VARIABLE, lambda found: self._variables.get(found[1] or found[2], found[0]), content)

    def _is_own_file(self, path: str) -> bool:
        """Most words of a script are no path, and a folder's listing tells so with no stat for each."""
        folder, _, name = path.rpartition(os.sep)
        if folder not in self._listings:
            is_own = (folder + os.sep).startswith(self._root + os.sep)
            is_watched = is_own and UNWATCHED.isdisjoint(folder.removeprefix(self._root).split(os.sep))
            self._listings[folder] = _names_in(folder) if is_watched else set()
        return name.casefold() in self._listings[folder] and os.path.isfile(path)


def _names_in(folder: str) -> set[str]:
    with suppress(OSError, ValueError):
        return {name.casefold() for name in os.listdir(folder)}
    return set()


def _paths_in(content: str) -> set[str]:
    """Its words, and its quoted texts, which may hold a space."""
    plain = re.sub(_VARIABLE, "", content)
    quoted = (found[2] for found in re.finditer(r"""(["'])([^"'\n]{1,200})\1""", plain))
    return {*re.findall(r"[\w@+./-]+", plain.replace(":-", " ")), *quoted}


def _modules_in(content: str) -> Iterator[str]:
    """The files that its imports could mean, in Python or JavaScript."""
    for package, names in re.findall(_PYTHON_IMPORT, content):
        for module in (package, *(f"{package}.{name}" for name in re.findall(r"[\w.]+", names))):
            path = module.strip(".").replace(".", "/")
            yield from (f"{path}.py", f"{path}/__init__.py")
    for module in re.findall(r"python[\d.]* -m ([\w.]+)", content):
        yield from (module.replace(".", "/") + ending for ending in (".py", "/__main__.py"))
    for relative in re.findall(r"""["'](\.\.?/[\w@./-]+?)(?:\.js)?["']""", content):
        yield from (relative + ending for ending in _JAVASCRIPT_ENDINGS)


def _is_script(path: str) -> bool:
    """An executable bit alone is not enough, since some file systems give it to every file."""
    if path.lower().endswith(SCRIPT_SUFFIXES):
        return True
    with suppress(OSError), open(path, "rb") as file:
        is_program = os.access(path, os.X_OK) and not os.path.splitext(path)[1]
        return is_program or file.read(4).startswith((b"#!", b"\x7fELF"))
    return False
