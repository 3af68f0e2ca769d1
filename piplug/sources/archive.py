"""Zip archives, from HTTPS or a local file."""

import os
import stat
import zipfile
import zlib
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from functools import partial
from typing import IO, cast

from piplug.errors import MissingPath, PiplugError
from piplug.model.sources import Pin
from piplug.net.addresses import check_encrypted, check_scope, parse_address
from piplug.net.http import HttpRequest, shown
from piplug.plugin.locations import MARKERS
from piplug.sources.base import Fetcher, Reading
from piplug.sources.download import Download, LimitedReader, download, refuse_member, spool
from piplug.sources.requests import SourceRequest
from piplug.store.entries import CHUNK, Entry, check_caps, in_order
from piplug.store.snapshot import file_chunks
from piplug.util.paths import check_path

MAX_DIRECTORY = 8 << 20
_UTF8, _ENCRYPTED = 0x800, 0x1


def _get(request: SourceRequest, fetcher: Fetcher) -> Download:
    location = request.source["location"]
    if parse_address(location).scheme == "file":
        if not os.path.isfile(location):
            raise PiplugError("not-found", f"There is no file `{location}`", "Check the path")
        return spool(file_chunks(location, os.path.getsize(location)), location, "sha256")
    hint = "piplug sends no credentials for a zip; download it yourself, then add the file"
    return download(fetcher, HttpRequest(location + request.login, request.max_scope, {}), "sha256", hint)


def resolve(request: SourceRequest, fetcher: Fetcher) -> Pin:
    location = request.source["location"]
    check_scope(location, request.max_scope)
    check_encrypted(location)
    if request.exact and parse_address(location).scheme != "file":
        return {"checksum": request.exact}
    file, checksum = fetcher.memo.get(("zip", location, request.max_scope), partial(_get, request, fetcher))
    fetcher.cleanup.callback(file.close)
    return _matching(location, request.exact, checksum)


def _matching(location: str, expected: str | None, actual: bytes) -> Pin:
    if expected and expected != f"sha256:{actual.hex()}":
        raise PiplugError(
            "integrity",
            f"`{shown(location)}` has the SHA-256 {actual.hex()}, not {expected.removeprefix('sha256:')}",
            "The file is damaged or was replaced; ask its author which checksum is right",
        )
    return {"checksum": f"sha256:{actual.hex()}"}


def read(request: SourceRequest, pin: Pin, fetcher: Fetcher, reading: Reading) -> Iterable[Entry]:
    location = request.source["location"]
    # The first reader takes the download that `resolve` made; a file cannot be shared between threads.
    kept = fetcher.memo.values.pop(("zip", location, request.max_scope), None)
    file, checksum = kept if isinstance(kept, tuple) else _get(request, fetcher)
    with file:
        _matching(location, pin["checksum"], checksum)
        limited = LimitedReader(file, MAX_DIRECTORY)
        with _unreadable(location):
            archive = zipfile.ZipFile(cast(IO[bytes], limited))
        limited.allowance = float("inf")
        entries = in_order(_members(archive, location))
        root = _root(entries, request.source.get("path"))
        yield from (entry._replace(path=entry.path[len(root) :]) for entry in entries if entry.path.startswith(root))


@contextmanager
def _unreadable(location: str) -> Iterator[None]:
    try:
        yield
    except (zipfile.BadZipFile, zlib.error, ValueError, RuntimeError, EOFError, OSError) as error:
        raise _bad(location, f"is not a readable zip: {str(error) or 'it is cut short'}") from error


def _bad(location: str, reason: str) -> PiplugError:
    hint = "Check that it is the right file, or ask its author for a plain zip with no password"
    return PiplugError("bad-archive", f"`{shown(location)}` {reason}", hint)


def _name(member: zipfile.ZipInfo) -> str:
    name = member.orig_filename
    if not member.flag_bits & _UTF8:
        # Finder and Info-ZIP write UTF-8 without saying so.
        with suppress(UnicodeError):
            name = name.encode("cp437").decode()
    return (name.replace("\\", "/") if member.create_system != 3 else name).removeprefix("./")


def _members(archive: zipfile.ZipFile, location: str) -> Iterator[Entry]:
    def chunks(member: zipfile.ZipInfo) -> Iterator[bytes]:
        with _unreadable(location), archive.open(member) as file:
            yield from iter(lambda: file.read(CHUNK), b"")

    folders = 0
    for member in archive.infolist():
        name, mode = _name(member), member.external_attr >> 16
        if not name:
            continue
        check_path(name.removesuffix("/") or name)
        if stat.S_IFMT(mode) not in (0, stat.S_IFREG, stat.S_IFDIR):
            raise refuse_member(name, stat.S_ISLNK(mode))
        if name.startswith("__MACOSX/") or name == ".DS_Store":
            continue
        if name.endswith("/") or stat.S_ISDIR(mode):
            check_caps(folders, what="folders")
            folders += 1
        elif member.flag_bits & _ENCRYPTED:
            raise _bad(location, f"holds the encrypted file `{name}`")
        elif member.compress_type not in (zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED):
            raise _bad(location, f"packs `{name}` with a method other than deflate")
        else:
            yield Entry(name, "exec" if mode & 0o100 else "file", member.file_size, partial(chunks, member))


def _root(entries: list[Entry], path: str | None) -> str:
    """The top, or else the one folder that wraps everything."""
    tops = {"".join(entry.path.partition("/")[:2]) for entry in entries}
    root = tops.pop() if len(tops) == 1 else ""
    if not root.endswith("/") or (
        root[:-1] in MARKERS and not any(entry.path.startswith(f"{root}.claude-plugin/") for entry in entries)
    ):
        root = ""
    if not path:
        return root
    for prefix in (f"{root}{path}/", f"{path}/"):
        if any(entry.path.startswith(prefix) for entry in entries):
            return prefix
    raise MissingPath(f"The archive has no folder `{path}`", "Check `--path`", path)
