"""A project's two files, and locks, snapshots and bundles made without piplug, so that a test can forge them."""

from __future__ import annotations

import hashlib
import io
import shutil
import tarfile
import tomllib
from collections.abc import Iterable
from pathlib import Path
from typing import Any

import tomli_w
import zstandard

from kit.archives import tar_member
from kit.cli import Cli, Json
from kit.plugin import Link, Tree

WANTED, LOCK = "piplug.toml", "piplug.lock"


def clone(cli: Cli, name: str = "colleague") -> Cli:
    """Another machine, with an empty store and a copy of the project."""
    other = cli.another(name)
    shutil.copytree(cli.cwd, other.cwd, symlinks=True, dirs_exist_ok=True)
    return other


def pull(cli: Cli, source: Cli) -> None:
    for name in (WANTED, LOCK):
        shutil.copy(source.cwd / name, cli.cwd / name)


def project_files(cli: Cli) -> dict[str, bytes]:
    return {name: (cli.cwd / name).read_bytes() for name in (WANTED, LOCK) if (cli.cwd / name).exists()}


def wanted(cli: Cli) -> Json:
    return tomllib.loads((cli.cwd / WANTED).read_text("utf-8-sig"))


def locked(cli: Cli) -> Json:
    return tomllib.loads((cli.cwd / LOCK).read_text())["plugins"]


def want(cli: Cli, **tables: Any) -> None:
    (cli.cwd / WANTED).write_text(tomli_w.dumps(tables))


def lock_bytes(plugins: Json) -> bytes:
    return tomli_w.dumps({"version": 1, "plugins": plugins}).encode()


def write_lock(cli: Cli, plugins: Json) -> None:
    (cli.cwd / LOCK).write_bytes(lock_bytes(plugins))


def stream_of(tree: Tree) -> bytes:
    """What a digest is taken over, and a snapshot holds. Names go in unchecked."""
    parts = []
    for path, entry in sorted(tree.entries.items()):
        if isinstance(entry, Link):
            kind, data = "link", entry.target.encode()
        else:
            kind, data = "exec" if entry.executable else "file", entry.data
        parts += [f"{kind} {len(data)} {path}\0".encode(), data]
    return b"".join(parts)


def digest_of(tree: Tree) -> str:
    return "sha256:" + hashlib.sha256(stream_of(tree)).hexdigest()


def snapshot_path(digest: str) -> str:
    return f"snapshots/{digest.removeprefix('sha256:')}.zst"


def supply(plugins: Json, *trees: Tree) -> Tree:
    """The files of a bundle: a lock of `plugins`, and a snapshot of each tree."""
    files = Tree().file(LOCK, lock_bytes(plugins))
    for tree in trees:
        files.file(snapshot_path(digest_of(tree)), zstandard.compress(stream_of(tree)))
    return files


def zeros(size: int, head: bytes = b"", tail: bytes = b"") -> bytes:
    """A few kilobytes that unpack to `size` zeros, a whole number of MiB, between `head` and `tail`."""
    return zstandard.compress(head) + zstandard.compress(bytes(1 << 20)) * (size >> 20) + zstandard.compress(tail)


def pack(path: Path, files: Tree, extra: Iterable[tarfile.TarInfo] = ()) -> Path:
    buffer = io.BytesIO()
    with tarfile.open(fileobj=buffer, mode="w") as archive:
        for name, entry in files.entries.items():
            if isinstance(entry, Link):
                archive.addfile(tar_member(name, type=tarfile.SYMTYPE, linkname=entry.target))
            else:
                archive.addfile(tar_member(name, size=len(entry.data)), io.BytesIO(entry.data))
        for member in extra:
            archive.addfile(member)
    path.write_bytes(zstandard.compress(buffer.getvalue()))
    return path


def unpack(path: Path) -> Tree:
    files = Tree()
    with zstandard.open(path) as stream, tarfile.open(fileobj=stream, mode="r|") as archive:
        for member in archive:
            files.file(member.name, archive.extractfile(member).read())
    return files
