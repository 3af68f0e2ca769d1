"""The tree writer. Every byte from every source reaches the disk through `write_tree`."""

import hashlib
import os
from collections.abc import Callable, Iterable
from typing import NamedTuple

import zstandard

from piplug.errors import PiplugError
from piplug.store.entries import CHUNK, Entry, Kind, check_caps
from piplug.store.files import FILE_MODE, FOLDER_MODE
from piplug.store.links import MAX_TARGET, follow, refuse_link
from piplug.util.paths import PathSet, refuse

HEAD = 48
_CREATE = os.O_WRONLY | os.O_CREAT | os.O_EXCL | getattr(os, "O_BINARY", 0)


class FileFacts(NamedTuple):
    kind: Kind
    size: int
    head: bytes  # the first bytes: enough to spot a script, a binary or an LFS pointer


class Tree(NamedTuple):
    root: str
    snapshot: str
    digest: str
    files: dict[str, FileFacts]


def header(entry: Entry) -> bytes:
    """What precedes an entry's content in the stream that is both hashed and kept as the snapshot."""
    return f"{entry.kind} {entry.size} {entry.path}\0".encode()


def write_tree(entries: Iterable[Entry], root: str, snapshot: str) -> Tree:
    """Write `entries`, which come sorted by path, into the new folder `root`, and their snapshot beside it."""
    hasher = hashlib.sha256()
    # Level 1 keeps each of many parallel writers small.
    packer = zstandard.ZstdCompressor(level=1).compressobj()
    waiting = bytearray()
    with open(os.open(snapshot, _CREATE, FILE_MODE), "wb") as file:

        def record(data: bytes, batch: int = CHUNK) -> None:
            waiting.extend(data)
            if len(waiting) >= batch:
                hasher.update(waiting)
                file.write(packer.compress(waiting))
                waiting.clear()

        files = _write_entries(entries, root, record)
        record(b"", 0)
        file.write(packer.flush())
    return Tree(root, snapshot, f"sha256:{hasher.hexdigest()}", files)


def _write_entries(entries: Iterable[Entry], root: str, record: Callable[[bytes], None]) -> dict[str, FileFacts]:
    os.mkdir(root, FOLDER_MODE)
    paths = PathSet()
    files: dict[str, FileFacts] = {}
    links: dict[str, str] = {}
    total, last = 0, ""
    for entry in entries:
        new_folders = paths.add(entry.path)
        if entry.path < last:
            raise refuse(entry.path, "is out of order")
        total, last = total + entry.size, entry.path
        check_caps(len(files) + 1, total)
        if new_folders:
            check_caps(len(paths.folders) - 1, what="folders")
        for folder in new_folders:
            os.mkdir(f"{root}/{folder}", FOLDER_MODE)
        record(header(entry))
        if entry.kind == "link":
            links[entry.path] = _read_target(entry, record)
            head = b""
        else:
            descriptor = os.open(f"{root}/{entry.path}", _CREATE, 0o755 if entry.kind == "exec" else FILE_MODE)
            try:
                head = _copy(entry, record, descriptor)
            finally:
                os.close(descriptor)
        files[entry.path] = FileFacts(entry.kind, entry.size, head)

    def kind_of(path: str) -> str | None:
        return "folder" if path in paths.folders else files[path].kind if path in files else None

    # Links come last, so nothing is ever written through one.
    for path in links:
        follow(path, "", kind_of, links.__getitem__)
    for path, target in links.items():
        os.symlink(target, f"{root}/{path}")
    return files


def _copy(entry: Entry, record: Callable[[bytes], None], descriptor: int) -> bytes:
    head, size = b"", 0
    for chunk in entry.chunks():
        size += len(chunk)
        if size > entry.size:
            break
        if len(head) < HEAD:
            head = (head + chunk[:HEAD])[:HEAD]
        record(chunk)
        while chunk:
            chunk = chunk[os.write(descriptor, chunk) :]
    if size != entry.size:
        raise _wrong_size(entry)
    return head


def _read_target(entry: Entry, record: Callable[[bytes], None]) -> str:
    if entry.size > MAX_TARGET:
        raise refuse_link(entry.path, "has a target that is not a portable path")
    target = b"".join(entry.chunks())
    if len(target) != entry.size:
        raise _wrong_size(entry)
    record(target)
    return target.decode(errors="surrogateescape")


def _wrong_size(entry: Entry) -> PiplugError:
    return PiplugError(
        "integrity",
        f"`{entry.path}` does not have its stated size of {entry.size:,} bytes",
        "The source is damaged, or changed while it was read; try again with a fresh copy",
    )
