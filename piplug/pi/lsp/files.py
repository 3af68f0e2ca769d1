"""Source files as a server sees them: their text, positions in it, and which of them have changed."""

import os
import re
import stat
from collections.abc import Callable, Iterator
from functools import cached_property
from itertools import islice

from piplug.pi.channel import Refused
from piplug.util import text
from piplug.util.paths import is_inside

MAX_FILE = 4 << 20
MAX_SCANNED = 50_000
_NOT_SCANNED = ("node_modules", "__pycache__", "target", "venv")

Stamp = tuple[int, int]


def stamp_of(path: str) -> Stamp | None:
    """What changes when the file does. `None` if it is no plain file."""
    try:
        status = os.stat(path)
    except (OSError, ValueError):
        return None
    return (status.st_ctime_ns, status.st_size) if stat.S_ISREG(status.st_mode) else None


def shown_path(path: str, cwd: str) -> str:
    return text.visible(os.path.relpath(path, cwd) if is_inside(path, cwd) else path)


class SourceFile:
    """A file's text. A server counts from 0 in UTF-16 units; the model counts from 1 in characters."""

    def __init__(self, path: str) -> None:
        """Raises `Refused` if it cannot be read."""
        self.path, self.stamp = path, stamp_of(path)
        if not self.stamp:
            raise Refused("it is no file")
        if self.stamp[1] > MAX_FILE:
            raise Refused(f"it is larger than {text.size(MAX_FILE)}")
        try:
            with open(path, encoding="utf-8-sig", errors="replace", newline="") as file:
                self.text = file.read()
        except OSError as error:
            raise Refused(str(error.strerror)) from error

    @cached_property
    def lines(self) -> list[str]:
        """`splitlines` would also break at a form feed, and the protocol does not."""
        return re.split(r"\r\n|\r|\n", self.text)

    def line(self, index: int) -> str:
        return self.lines[index] if index < len(self.lines) else ""

    def offset(self, index: int, column: int) -> int:
        """The server's offset for the model's column, in the line at this index."""
        return len(self.line(index)[: column - 1].encode("utf-16-le")) // 2

    def place(self, index: int, offset: int) -> str:
        """The server's position as the model's `line:column`."""
        before = self.line(index).encode("utf-16-le")[: offset * 2].decode("utf-16-le", "ignore")
        return f"{index + 1}:{len(before) + 1}"


def scan(folder: str, is_wanted: Callable[[str], object]) -> dict[str, Stamp]:
    """The stamps of the wanted files, among the first that a walk of the folder comes to."""
    paths = filter(is_wanted, islice(_walk(folder), MAX_SCANNED))
    return {path: stamp for path in paths if (stamp := stamp_of(path))}


def _walk(folder: str) -> Iterator[str]:
    for parent, folders, files in os.walk(folder):
        folders[:] = sorted(name for name in folders if not name.startswith(".") and name not in _NOT_SCANNED)
        yield from (os.path.join(parent, name) for name in sorted(files))
