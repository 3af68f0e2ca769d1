"""Reading snapshots, and comparing trees on disk with them."""

from __future__ import annotations

import hashlib
import io
import os
import re
import stat
from collections.abc import Iterable, Iterator
from functools import partial
from typing import IO, NamedTuple, cast

import zstandard

from piplug.errors import PiplugError
from piplug.store.entries import Entry, Kind, capped, entry_of, read_chunks
from piplug.store.tree import header
from piplug.util.paths import MAX_PATH, join

GENERATED = {"node_modules", "__pycache__"}
_HEADER = re.compile(rb"(file|exec|link) (0|[1-9]\d{0,11}) ([^\0]+)\0")
_PACKAGE_LINK = r"(\.\./){4}.*packages/[0-9a-f]{32}/node_modules/"
_MAX_WINDOW = 32 << 20

Listing = dict[str, str]  # each path, and a hash of its kind and content


def damaged(digest: str) -> PiplugError:
    return PiplugError("damaged", f"The snapshot of `{digest}` is damaged", "Run `piplug verify --repair`")


def unpacked(file: IO[bytes]) -> io.BufferedReader[io.RawIOBase]:
    unpacker = zstandard.ZstdDecompressor(max_window_size=_MAX_WINDOW)
    return io.BufferedReader(cast(io.RawIOBase, unpacker.stream_reader(file, read_across_frames=True, closefd=False)))


def read_snapshot(file: IO[bytes], digest: str) -> Iterator[Entry]:
    """Each entry must be read before the next is asked for. The caller checks the digest of what it got."""
    stream = unpacked(file)

    def content(size: int) -> Iterator[bytes]:
        try:
            yield from read_chunks(stream, size)
        except zstandard.ZstdError as error:
            raise damaged(digest) from error

    try:
        while line := _until_nul(stream):
            if not (found := _HEADER.fullmatch(line)):
                raise damaged(digest)
            size = int(found[2])
            yield Entry(found[3].decode(), cast(Kind, found[1].decode()), size, partial(content, size))
    except (zstandard.ZstdError, UnicodeDecodeError) as error:
        raise damaged(digest) from error


def _until_nul(stream: io.BufferedReader[io.RawIOBase]) -> bytes:
    line = b""
    while len(line) < 5 * MAX_PATH and not line.endswith(b"\0") and (ahead := stream.peek()):
        line += stream.read(ahead.find(b"\0") + 1 or len(ahead))
    return line


def survey(entries: Iterable[Entry]) -> tuple[str, Listing]:
    """The digest of sorted entries, and their listing."""
    whole = hashlib.sha256()
    files: Listing = {}
    for entry in entries:
        single = hashlib.sha256(entry.kind.encode())
        whole.update(header(entry))
        for chunk in entry.chunks():
            whole.update(chunk)
            single.update(chunk)
        files[entry.path] = single.hexdigest()
    return f"sha256:{whole.hexdigest()}", files


def list_snapshot(path: str, digest: str) -> Listing | None:
    """`None` if the snapshot is missing or damaged."""
    try:
        with open(path, "rb") as file:
            found, files = survey(capped(read_snapshot(file, digest)))
    except (FileNotFoundError, PiplugError):
        return None
    return files if found == digest else None


def file_chunks(path: str, size: int) -> Iterator[bytes]:
    with open(path, "rb", buffering=0) as file:
        yield from read_chunks(file, size)


def disk_entry(location: str, path: str) -> Entry:
    status = os.lstat(location)
    if stat.S_ISLNK(status.st_mode):
        return entry_of(path, os.fsencode(os.readlink(location)), "link")
    kind: Kind = "exec" if status.st_mode & 0o100 else "file"
    return Entry(path, kind, status.st_size, partial(file_chunks, location, status.st_size))


def disk_paths(root: str) -> list[str]:
    """The files and links below `root`, sorted."""
    found: list[str] = []
    folders = [""] if os.path.isdir(root) else []
    while folders:
        folder = folders.pop()
        with os.scandir(os.path.join(root, folder)) as items:
            for item in items:
                if item.is_dir(follow_symlinks=False):
                    folders.append(join(folder, item.name))
                elif item.is_symlink() or item.is_file():
                    found.append(join(folder, item.name))
    return sorted(found)


def tree_paths(root: str) -> list[str]:
    """The same for an installed tree, less piplug's links to its Node packages."""

    def is_package_link(path: str) -> bool:
        return os.path.islink(path) and bool(re.match(_PACKAGE_LINK, os.readlink(path)))

    return [p for p in disk_paths(root) if not (p.startswith("node_modules/") and is_package_link(f"{root}/{p}"))]


def survey_disk(root: str, paths: Iterable[str]) -> tuple[str, Listing]:
    return survey(disk_entry(f"{root}/{path}", path.encode(errors="replace").decode()) for path in paths)


class Drift(NamedTuple):
    """How a tree on disk differs from its digest."""

    changed: list[str]
    missing: list[str]
    added: list[str]
    unknown: bool = False  # it differs, and there is no snapshot to say where

    @property
    def whole(self) -> bool:
        return not (self.changed or self.missing or self.unknown)

    @property
    def worth_keeping(self) -> list[str]:
        return [*self.changed, *(path for path in self.added if not is_generated(path))]


def is_generated(path: str) -> bool:
    return not GENERATED.isdisjoint(path.split("/"))


def measure_drift(root: str, digest: str, snapshot: str) -> Drift:
    paths = tree_paths(root)
    own = [path for path in paths if not is_generated(path)]
    found, actual = survey_disk(root, own)
    if found == digest:
        return Drift([], [], [path for path in paths if path not in actual])
    expected = list_snapshot(snapshot, digest)
    if expected is None:
        return Drift([], [], []) if survey_disk(root, paths)[0] == digest else Drift([], [], own, unknown=True)
    actual |= survey_disk(root, [path for path in paths if path in expected and path not in actual])[1]
    return Drift(
        [path for path, content in expected.items() if actual.get(path, content) != content],
        [path for path in expected if path not in actual],
        [path for path in paths if path not in expected],
    )
