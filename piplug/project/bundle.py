"""Bundles: a lock with its snapshots and tarballs in one file, or the same files in a folder or on a static host."""

from __future__ import annotations

import io
import os
import tarfile
import threading
from collections.abc import Callable
from typing import IO

import zstandard

from piplug.errors import PiplugError
from piplug.net.addresses import AddressScope, check_encrypted, split_login
from piplug.net.http import HttpRequest, login_header, shown
from piplug.project.root import LOCK_FILE
from piplug.sources.base import Fetcher
from piplug.sources.download import download, spool
from piplug.sources.tarball import tar_entries, unreadable_tar
from piplug.store.entries import CHUNK, MAX_BYTES, Entry, check_caps, read_chunks
from piplug.store.layout import snapshot_name
from piplug.store.rewriting import rewriting
from piplug.store.snapshot import unpacked
from piplug.store.tree import Tree
from piplug.store.workspace import Workspace
from piplug.util.documents import gather

MAX_BUNDLE = 8 << 30
MAX_SNAPSHOT = MAX_BYTES + (32 << 20)


def is_replaceable(path: str) -> bool:
    """An earlier bundle, or an empty file such as `mktemp` makes."""
    with open(path, "rb") as file:
        return file.read(4) in (b"", zstandard.FRAME_HEADER)


def write_bundle(path: str, lock: bytes, snapshots: dict[str, str], tarballs: dict[str, str]) -> None:
    """The same lock gives the same bytes: members are sorted, and carry no time or owner."""

    def add(name: str, file: IO[bytes]) -> None:
        member = tarfile.TarInfo(name)
        member.size = file.seek(0, os.SEEK_END)
        file.seek(0)
        archive.addfile(member, file)

    with (
        rewriting(path) as target,
        zstandard.ZstdCompressor(write_checksum=True).stream_writer(target, closefd=False) as packed,
        tarfile.open(fileobj=packed, mode="w|", format=tarfile.USTAR_FORMAT) as archive,
    ):
        add(LOCK_FILE, io.BytesIO(lock))
        for digest in sorted(snapshots):
            with open(snapshots[digest], "rb") as file:
                add(f"snapshots/{snapshot_name(digest)}", file)
        for name in sorted(tarballs):
            with open(tarballs[name], "rb") as file:
                add(f"tarballs/{name}", file)


class BundleReader:
    """Bytes by digest. It vouches for nothing: each snapshot passes the tree writer and must have its digest."""

    def __init__(self, place: str, cwd: str, fetcher: Fetcher, warn: Callable[[str], None]) -> None:
        self._fetcher, self._warn = fetcher, warn
        self._guard = threading.Lock()
        self._members: dict[str, Entry] | None = None
        self._remote = place.lower().startswith(("http://", "https://"))
        self._place, self._login = split_login(place) if self._remote else (os.path.join(cwd, place), "")
        self.name = shown(self._place) if self._remote else place
        if self._remote:
            check_encrypted(self._place)
            if self.name.endswith(".zst"):
                self._unpack(self._download(self._place, MAX_BUNDLE))
        elif not os.path.exists(self._place):
            raise PiplugError("not-found", f"There is no bundle or folder `{place}`", "Check the path")
        elif not os.path.isdir(self._place):
            self._unpack(open(self._place, "rb"))  # noqa: SIM115

    def _download(self, url: str, limit: int) -> IO[bytes]:
        request = HttpRequest(url, AddressScope.ANY, {}, login_header(self._login))
        return download(self._fetcher, request, "sha1", "Put the login in the address", limit)[0]

    def _unpack(self, file: IO[bytes]) -> None:
        with file, unreadable_tar(self.name, "Get a fresh copy, or make it again with `piplug bundle`"):
            # Snapshots are compressed already, so a real bundle hardly grows.
            limit = min(4 * os.fstat(file.fileno()).st_size + (64 << 20), MAX_BUNDLE)
            stream = unpacked(file)
            plain = spool(iter(lambda: stream.read(CHUNK), b""), self.name, "sha1", limit)[0]
            self._fetcher.cleanup.enter_context(plain)
            self._members = {}
            for entry in tar_entries(plain):
                check_caps(len(self._members))
                self._members[entry.path] = entry

    def _open(self, name: str) -> IO[bytes] | None:
        if self._members is not None:
            if not (entry := self._members.get(name)):
                return None
            with self._guard:
                small = entry.size < CHUNK
                return (
                    io.BytesIO(gather(entry.chunks(), name))
                    if small
                    else spool(entry.chunks(), name, "sha1", MAX_SNAPSHOT)[0]
                )
        if not self._remote:
            path = os.path.join(self._place, name)
            return open(path, "rb") if os.path.isfile(path) else None
        base, mark, query = self._place.partition("?")
        try:
            return self._download(f"{base.rstrip('/')}/{name}{mark}{query}", MAX_SNAPSHOT)
        except PiplugError as error:
            if error.code != "not-found":
                raise
        return None

    def lock(self) -> bytes:
        if not (file := self._open(LOCK_FILE)):
            raise PiplugError("not-found", f"`{self.name}` has no `{LOCK_FILE}`", "Make it with `piplug bundle`")
        with file:
            return gather(read_chunks(file, MAX_SNAPSHOT), LOCK_FILE)

    def tarball(self, name: str) -> IO[bytes] | None:
        if not (file := self._open(f"tarballs/{name}")):
            self._warn(f"`{self.name}` lacks some of the locked Node packages, so your npm registry is used")
        return file

    def tree(self, digest: str, workspace: Workspace) -> Tree | None:
        if not (file := self._open(f"snapshots/{snapshot_name(digest)}")):
            self._warn(f"`{self.name}` lacks some of the locked plugins, so their own sources are used")
            return None
        try:
            with file:
                return workspace.restore(file, digest)
        except PiplugError as error:
            if error.code not in ("damaged", "integrity"):
                raise
            message = f"Its files in `{self.name}` do not have the locked digest {digest}"
            raise PiplugError("integrity", message, "The copy is damaged or was altered; get a fresh one") from error
