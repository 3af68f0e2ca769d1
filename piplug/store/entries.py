"""What a source hands to the tree writer, and the caps on it."""

from collections.abc import Callable, Iterable, Iterator
from typing import IO, Literal, NamedTuple

from piplug.errors import PiplugError
from piplug.util import text

MAX_BYTES = 256 << 20
MAX_ENTRIES = 20_000
CHUNK = 256 << 10

Kind = Literal["file", "exec", "link"]


class Entry(NamedTuple):
    """A link's content is its target. `size` is a claim, which the writer checks."""

    path: str
    kind: Kind
    size: int
    chunks: Callable[[], Iterable[bytes]]


def entry_of(path: str, data: bytes, kind: Kind = "file") -> Entry:
    return Entry(path, kind, len(data), lambda: (data,))


def read_chunks(file: IO[bytes], size: int) -> Iterator[bytes]:
    """At most `size` bytes of `file`."""
    while size > 0 and (chunk := file.read(min(size, CHUNK))):
        size -= len(chunk)
        yield chunk


def check_caps(entries: int, size: int = 0, what: str = "files") -> None:
    if entries > MAX_ENTRIES or size > MAX_BYTES:
        limit = f"{MAX_ENTRIES:,} {what}" if entries > MAX_ENTRIES else text.size(MAX_BYTES)
        raise PiplugError(
            "too-large",
            f"The plugin is over the limit of {limit}",
            "Ask its author to shrink it; if it is one folder of a repository, name that folder with `--path`",
        )


def capped(entries: Iterable[Entry]) -> Iterator[Entry]:
    size = 0
    for number, entry in enumerate(entries, 1):
        size += entry.size
        check_caps(number, size)
        yield entry


def in_order(entries: Iterable[Entry]) -> list[Entry]:
    """Entries as the writer takes them. An oversized plugin is refused before a byte is written."""
    # Code point order is also the byte order of UTF-8.
    return sorted(capped(entries), key=lambda entry: entry.path)
