"""Which paths a plugin may hold, by one rule on every system."""

import os
import re
import unicodedata
from collections.abc import Iterator

from piplug.errors import PiplugError

_ORDINARY = re.compile(r"(?:\.?[A-Za-z0-9_@+][\w.@+ -]{0,250}/)*\.?[A-Za-z0-9_@+][\w.@+ -]{0,250}", re.ASCII)
_IGNORED_BY_HFS = "[\u200c-\u200f\u202a-\u202e\u206a-\u206f\ufeff]"
_WINDOWS = r'(?i)[<>:"|?*]|[. ](/|$)|(^|/)(con|prn|aux|nul|conin\$|conout\$|(com|lpt)[1-9¹²³]) *(\.|/|$)'
MAX_PATH = 1024
MAX_DEPTH = 100


def refuse(path: str, reason: str) -> PiplugError:
    shown = path if len(path) <= 200 else path[:200] + "…"
    return PiplugError("unsafe-path", f"The path `{shown}` {reason}", "Ask the plugin's author to rename or remove it")


def windows_forbids(path: str) -> bool:
    return bool(re.search(_WINDOWS, path))


def check_path(path: str) -> None:
    if len(path) > MAX_PATH or path.count("/") >= MAX_DEPTH:
        raise refuse(path, f"is longer than {MAX_PATH:,} characters or deeper than {MAX_DEPTH} folders")
    if os.name == "nt" and windows_forbids(path):
        raise refuse(path, "is not allowed on Windows")
    if _ORDINARY.fullmatch(path) and ".git" not in path.lower():
        return
    if path.startswith("/") or re.match(r"[A-Za-z]:", path):
        raise refuse(path, "is absolute")
    if re.search(r"[\x00-\x1f\x7f\\]", path):
        raise refuse(path, "holds a control character or a backslash")
    if re.search("[\ud800-\udfff]", path):
        raise refuse(path, "is not valid UTF-8")
    for part in path.split("/"):
        if part == "..":
            raise refuse(path, "leaves its folder")
        if part in ("", "."):
            raise refuse(path, "has an empty part")
        if len(part.encode()) > 255:
            raise refuse(path, "has a part longer than 255 bytes")
        if re.sub(_IGNORED_BY_HFS, "", part).partition(":")[0].rstrip(". ").lower() in (".git", "git~1"):
            raise refuse(path, "is, or could be taken for, git's own folder")


def fold(path: str) -> str:
    """One text for all the spellings that some file system takes for the same name."""
    if path.isascii():
        return path.lower()
    return unicodedata.normalize("NFC", unicodedata.normalize("NFD", re.sub(_IGNORED_BY_HFS, "", path)).casefold())


class PathSet:
    """The paths of one tree. It refuses duplicates, twins, and a file that is also a folder."""

    def __init__(self) -> None:
        self.folders = {""}
        self._seen: dict[str, str] = {}

    def add(self, path: str) -> list[str]:
        """Take a file's path, and return the folders that are new with it, outermost first."""
        check_path(path)
        new: list[str] = []
        folder = path
        while (folder := folder.rpartition("/")[0]) not in self.folders:
            new.insert(0, folder)
        for name in (*new, path):
            key = fold(name)
            if (twin := self._seen.get(key)) is not None:
                twice = "appears twice" if twin == name else f"is the same as `{twin}` on some file systems"
                raise refuse(name, twice)
            self._seen[key] = name
        self.folders.update(new)
        return new


def inside(path: str) -> str | None:
    """A relative path that someone wrote, normalised; `None` if it is absolute or has `..`."""
    parts = [part for part in path.split("/") if part not in ("", ".")]
    if path.startswith("/") or ".." in parts or re.search(r"[\\\x00-\x1f\ud800-\udfff]|^[A-Za-z]:", path):
        return None
    return "/".join(parts)


def is_inside(path: str, folder: str) -> bool:
    """Whether a path on this machine leads to `folder` or below it. `folder` must be a real path already."""
    return (os.path.realpath(path) + os.sep).startswith(folder.rstrip(os.sep) + os.sep)


def within(path: str, folder: str) -> bool:
    """The same for two paths in a plugin or repository, whose top is the empty path."""
    return not folder or path == folder or path.startswith(folder + "/")


def walk_through_links(top: str) -> Iterator[tuple[str, list[str], list[str]]]:
    """`os.walk`, following links, and in each folder once."""
    visited = set()
    for folder, folders, files in os.walk(top, followlinks=True):
        if (real := os.path.realpath(folder)) in visited:
            folders.clear()
            continue
        visited.add(real)
        yield folder, folders, files


def join(folder: str, name: str) -> str:
    return f"{folder}/{name}" if folder and name else folder or name
