"""The files that a shell script names for its redirections and for well-known programs."""

import glob
import os
import re
from collections.abc import Iterator

from piplug.pi.tools.budget import Budget, TooIntricate
from piplug.pi.tools.program_files import UNKNOWN, WILDCARD, Files, named_files, operands_of, shows_text
from piplug.pi.tools.scripts import read_script

_MAX_FOLDERS = 16
_MAX_NESTING = 4  # of substitutions
_MAX_BRACKETS = 255  # in a glob, which takes time with the square of their number


def files_of(text: str, cwd: str) -> Files:
    """Their absolute paths, from `cwd` and from each folder that the script has entered by then.

    Raises `TooIntricate`.
    """
    script, folders, files = read_script(text), _Folders(cwd), Files([], [])
    for program, *rest in script.commands:
        program, arguments = os.path.basename(program), tuple(rest)
        named = named_files(program, arguments)
        files.read.extend(folders.locate(named.read, expand=shows_text(program)))
        files.written.extend(folders.locate(named.written, expand=True))
        if program in ("cd", "pushd"):
            folders.enter(operands_of(arguments)[:1] or ["~"])
    files.read.extend(folders.locate(script.sources, expand=True))
    files.written.extend(folders.locate(script.targets, expand=True))
    return Files(list(dict.fromkeys(files.read)), list(dict.fromkeys(files.written)))


class _Folders:
    """Those that a script may be in. The earlier ones stay, since a `cd` may fail or be in a subshell."""

    def __init__(self, cwd: str) -> None:
        self._cwd = cwd
        self._entered: list[str] = []
        self._budget = Budget()

    def enter(self, names: list[str]) -> None:
        candidates = [os.path.normpath(path) for path in self.locate(names, expand=False)]
        new = list(filter(os.path.isdir, candidates)) or candidates[-1:]  # The script may make the folder itself.
        earlier = (folder for folder in self._entered if folder not in new)
        self._entered = list(dict.fromkeys([*earlier, *new]))[-_MAX_FOLDERS:]

    def locate(self, names: list[str], *, expand: bool) -> Iterator[str]:
        for name in names:
            if "\0" in name or name == os.devnull:
                continue
            for folder in (self._cwd, *self._entered):
                path = os.path.join(folder, os.path.expanduser(name))
                self._budget.spend(path)
                # A file may have a `$` in its name.
                known = name if "$" in name and os.path.lexists(path) else _without_unknowns(name)
                yield os.path.join(folder, os.path.expanduser(known))
                if expand and re.search(WILDCARD, name):
                    yield from filter(os.path.isfile, self._matches(folder, os.path.expanduser(name)))

    def _matches(self, folder: str, pattern: str) -> list[str]:
        """One level at a time, so that a long search which finds nothing is cut short too."""
        if pattern.count("[") > _MAX_BRACKETS:
            raise TooIntricate
        paths = ["/" if pattern.startswith("/") else folder]
        for part in filter(None, pattern.split("/")):
            paths = [os.path.join(path, name) for path in paths for name in glob.iglob(part, root_dir=path)]
            for path in paths:
                self._budget.spend(path)
        return paths


def _without_unknowns(name: str) -> str:
    """The text of a variable or a substitution, as in `cat "$TOKEN_FILE"`, is no part of the file's name."""
    name = re.sub(r"(?s)^[<>]\(.*", UNKNOWN, name)
    for _ in range(_MAX_NESTING):
        name = re.sub(r"\$\([^()]*\)|`[^`]*`|\$\{[^{}:-]*\}|\$\w+", UNKNOWN, name)
    return name
