"""Which files the pattern of a `Read(…)` or `Edit(…)` rule names. It reads like a line of `.gitignore`."""

import os
import re
from collections.abc import Iterator, Sequence
from functools import lru_cache
from pathlib import PurePath

from piplug.util.globs import matches_glob
from piplug.util.paths import fold

_MAX_LINKS = 40


def names_of_file(path: str) -> list[str]:
    """An absolute path as it is written, each link that it passes through, and where it ends."""
    names = [os.path.normpath(path)]
    try:
        for _ in range(_MAX_LINKS):
            path = os.path.join(os.path.realpath(os.path.dirname(path)), os.path.basename(path))
            names.append(os.path.normpath(path))
            path = os.path.join(os.path.dirname(path), os.readlink(path))
    except (OSError, ValueError):  # It is no link.
        pass
    return list(dict.fromkeys(re.sub("^/+", "/", name) for name in names))


def _is_relative(pattern: str) -> bool:
    return not pattern.startswith(("/", "~/"))


class PathPattern:
    """`/path` starts at each of `roots`, and a relative one at each of `folders`.

    One that starts with `../` is about what is outside `folders`.
    One that `grants` does not follow the links that it names, and its `dir/**` is no deeper folder of that name.
    """

    def __init__(self, pattern: str, roots: Sequence[str], folders: Sequence[str], *, grants: bool) -> None:
        places = _places(pattern, roots, folders, grants=grants)
        self._places = {(_alike(base).rstrip("/"), _alike(glob)) for base, glob in places}
        leads_out = not grants and pattern.startswith("../")
        spared = (name for folder in folders for name in names_of_file(folder)) if leads_out else ()
        self._spared = tuple(f"{_alike(name)}/" for name in spared)

    def names(self, path: str) -> bool:
        """Whether it fits this very file or folder."""
        return self._fits(path, "")

    def covers(self, path: str) -> bool:
        """Whether it fits this, or a folder that holds it."""
        return not self._spares(path) and self._fits(path, "", "/**")

    def covers_despite(self, path: str, exceptions: Sequence["PathPattern"]) -> bool:
        """As in git, no exception reaches into a folder that is covered whole."""
        if not exceptions or self._spares(path):
            return self.covers(path)
        levels = filter(self.names, [path, *map(str, PurePath(path).parents)])
        return any(not any(exception.names(level) for exception in exceptions) for level in levels)

    def _spares(self, path: str) -> bool:
        return f"{_alike(path)}/".startswith(self._spared)

    def _fits(self, path: str, *endings: str) -> bool:
        path = _alike(path)
        for base, glob in self._places:
            if not glob:
                if path == base or ("/**" in endings and path.startswith(f"{base}/")):
                    return True
            elif path.startswith(f"{base}/") and matches_glob(path[len(base) + 1 :], *(glob + end for end in endings)):
                return True
        return False


def _places(pattern: str, roots: Sequence[str], folders: Sequence[str], *, grants: bool) -> Iterator[tuple[str, str]]:
    """Pairs of a folder and a glob for the paths in it. With an empty glob, the first is itself what is meant."""
    if pattern.startswith("//"):
        bases, glob = ["/"], pattern
    elif pattern == "~" or pattern.startswith("~/"):
        bases, glob = [os.path.expanduser("~")], pattern[1:]
    else:
        bases, glob = list(folders if _is_relative(pattern) else roots), pattern
    parts = [part for part in glob.split("/") if part not in ("", ".")]
    # A folder's content is hidden by hiding the folder, which a search or a listing names.
    while not grants and len(parts) > 1 and parts[-1] == "**":
        parts.pop()
    if _is_relative(pattern) and len(parts) == 1 and parts[0] not in ("**", ".."):
        parts.insert(0, "**")
    plain = next((at for at, part in enumerate(parts) if re.search(r"[*?\[\\]", part)), len(parts))
    for base in bases:
        start = os.path.normpath(os.path.join(os.path.realpath(base), *parts[:plain]))
        for name in [start] if grants else names_of_file(os.path.join(base, *parts[:plain])):
            yield name, "/".join(parts[plain:])


@lru_cache(maxsize=64)
def _alike(path: str) -> str:
    """One text for the spellings that a file system, or pi's own search for a file, takes for the same."""
    return fold(path if path.isascii() else re.sub(r"[^\S\n\t]", " ", path).replace("\u2019", "'"))
