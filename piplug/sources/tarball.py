"""Reading tar archives: a verified npm tarball, or a bundle."""

import gzip
import tarfile
import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from functools import partial
from typing import IO, cast

from zstandard import ZstdError

from piplug.errors import PiplugError
from piplug.sources.download import LimitedReader, refuse_member, spool
from piplug.store.entries import CHUNK, MAX_BYTES, MAX_ENTRIES, Entry, check_caps, in_order, read_chunks
from piplug.util.paths import check_path

MAX_HEADER = 32 << 10
MAX_UNPACKED = MAX_BYTES + MAX_ENTRIES * 3072


@contextmanager
def unreadable_tar(name: str, hint: str) -> Iterator[None]:
    try:
        yield
    except (gzip.BadGzipFile, tarfile.TarError, zlib.error, ZstdError, EOFError, ValueError, RecursionError) as error:
        raise PiplugError("bad-archive", f"`{name}` is not a readable archive: {error}", hint) from error


def read_tarball(packed: IO[bytes], name: str) -> Iterator[Entry]:
    """The writer wants entries sorted and a tar has its own order, so it is unzipped to a file first."""
    with unreadable_tar(name, "Ask the package's author to publish it again"):
        with packed, gzip.GzipFile(fileobj=packed) as stream:
            plain, _ = spool(iter(lambda: stream.read(CHUNK), b""), name, "sha1", MAX_UNPACKED)
        with plain:
            # npm drops the top folder, whatever it is called, and with it any file beside it.
            inner = (entry._replace(path=entry.path.partition("/")[2]) for entry in tar_entries(plain))
            yield from (entry for entry in in_order(inner) if entry.path)


def tar_entries(plain: IO[bytes]) -> Iterator[Entry]:
    def chunks(offset: int, size: int) -> Iterator[bytes]:
        plain.seek(offset)
        return read_chunks(plain, size)

    limited = LimitedReader(plain, MAX_HEADER)
    folders = 0
    with tarfile.TarFile(fileobj=cast(IO[bytes], limited), encoding="utf-8") as archive:
        while member := archive.next():
            # The archive keeps every member, and each member its own copy of the extended headers.
            limited.allowance, member.pax_headers = MAX_HEADER, {}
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
            else:
                content = partial(chunks, member.offset_data, member.size)
                yield Entry(name, "exec" if member.mode & 0o100 else "file", member.size, content)
        # `tarfile` takes a corrupt or missing header for the end.
        plain.seek(archive.offset)
        if plain.read(512) != bytes(512):
            raise tarfile.ReadError("it is cut short or has a corrupt header")
