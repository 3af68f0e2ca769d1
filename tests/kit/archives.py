"""Zips and npm tarballs of a tree. Names go in unchecked, so that a test can build a bad archive."""

from __future__ import annotations

import io
import stat
import tarfile
import zipfile
from collections.abc import Iterable

from kit.plugin import Link, Tree


def zip_member(name: str, mode: int = stat.S_IFREG | 0o644, method: int = zipfile.ZIP_DEFLATED) -> zipfile.ZipInfo:
    member = zipfile.ZipInfo(name)
    member.external_attr = mode << 16
    member.compress_type = method
    return member


def zipped(tree: Tree, top: str = "", extra: Iterable[tuple[zipfile.ZipInfo, bytes]] = ()) -> bytes:
    buffer = io.BytesIO()
    with zipfile.ZipFile(buffer, "w") as archive:
        for path, entry in tree.entries.items():
            name = f"{top}/{path}" if top else path
            if isinstance(entry, Link):
                archive.writestr(zip_member(name, stat.S_IFLNK | 0o777), entry.target)
            else:
                mode = stat.S_IFREG | (0o755 if entry.executable else 0o644)
                archive.writestr(zip_member(name, mode), entry.data, compresslevel=1)
        for member, data in extra:
            archive.writestr(member, data, compresslevel=1)
    return buffer.getvalue()


def tar_member(name: str, **attributes: object) -> tarfile.TarInfo:
    member = tarfile.TarInfo(name)
    for key, value in attributes.items():
        setattr(member, key, value)
    return member


def tarball(tree: Tree, top: str = "package", extra: Iterable[tarfile.TarInfo] = ()) -> bytes:
    buffer = io.BytesIO()
    with tarfile.open(fileobj=buffer, mode="w:gz", compresslevel=1) as archive:
        for path, entry in tree.entries.items():
            if isinstance(entry, Link):
                archive.addfile(tar_member(f"{top}/{path}", type=tarfile.SYMTYPE, linkname=entry.target))
            else:
                member = tar_member(f"{top}/{path}", size=len(entry.data), mode=0o755 if entry.executable else 0o644)
                archive.addfile(member, io.BytesIO(entry.data))
        for member in extra:
            archive.addfile(member)
    return buffer.getvalue()
