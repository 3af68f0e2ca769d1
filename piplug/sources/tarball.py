"""Reading a verified npm tarball."""

from __future__ import annotations

import gzip
import tarfile
import zlib
from collections.abc import Iterator
from functools import partial
from typing import IO, cast

from piplug.errors import PiplugError
from piplug.sources.download import Leash, refuse_member, spool
from piplug.store.entries import CHUNK, MAX_BYTES, MAX_ENTRIES, Entry, check_caps, in_order, read_chunks
from piplug.store.paths import check_path

MAX_HEADER = 32 << 10
MAX_UNPACKED = MAX_BYTES + MAX_ENTRIES * 3072


def read_tarball(packed: IO[bytes], name: str) -> Iterator[Entry]:
    """The writer wants entries sorted and a tar has its own order, so it is unzipped to a file first."""
    try:
        with packed, gzip.GzipFile(fileobj=packed) as stream:
            plain, _ = spool(iter(lambda: stream.read(CHUNK), b""), name, "sha1", MAX_UNPACKED)
        with plain:
            yield from in_order(_members(plain))
    except (gzip.BadGzipFile, tarfile.TarError, zlib.error, EOFError, ValueError, RecursionError) as error:
        message = f"`{name}` is not a readable tarball: {error}"
        raise PiplugError("bad-archive", message, "Ask the package's author to publish it again") from error


def _members(plain: IO[bytes]) -> Iterator[Entry]:
    def chunks(offset: int, size: int) -> Iterator[bytes]:
        plain.seek(offset)
        return read_chunks(plain, size)

    leash = Leash(plain, MAX_HEADER)
    folders = 0
    with tarfile.TarFile(fileobj=cast(IO[bytes], leash), encoding="utf-8") as archive:
        while member := archive.next():
            # The archive keeps every member, and each member its own copy of the extended headers.
            leash.allowance, member.pax_headers = MAX_HEADER, {}
            if len(archive.pax_headers) > 32 or member.size < 0:
                raise tarfile.ReadError("it has an invalid header")
            name = member.name.removeprefix("./")
            if name not in ("", "."):
                check_path(name)
            if member.isdir():
                check_caps(folders, what="folders")
                folders += 1
            elif not member.isreg() or member.issparse():
                raise refuse_member(name, member.issym() or member.islnk())
            elif path := name.partition("/")[2]:  # npm drops the top folder, whatever it is called
                content = partial(chunks, member.offset_data, member.size)
                yield Entry(path, "exec" if member.mode & 0o100 else "file", member.size, content)
            else:
                check_caps(folders, what="folders")
                folders += 1
        # `tarfile` takes a corrupt or missing header for the end.
        plain.seek(archive.offset)
        if plain.read(512) != bytes(512):
            raise tarfile.ReadError("it is cut short or has a corrupt header")
