"""File operations that must survive a crash."""

import errno
import fcntl
import os
import time
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from typing import IO

# Whatever the umask, only their owner may change the files that decide what runs.
FILE_MODE = 0o644
FOLDER_MODE = 0o755
_OTHERS_WRITE = 0o022
_UNSUPPORTED = (errno.ENOTSUP, errno.EOPNOTSUPP, errno.EINVAL, errno.ENOTTY)  # as on a network share


def make_folders(path: str, mode: int = FOLDER_MODE) -> None:
    """Unlike `os.makedirs`, it leaves no new parent open to others, who could swap what is in it."""
    if not os.path.isdir(path):
        if (parent := os.path.dirname(path)) not in ("", path):
            make_folders(parent)
        os.makedirs(path, mode, exist_ok=True)


def tighten(path: str) -> None:
    """Take the right to write from all but the owner, where the file exists and its mode can be changed."""
    with suppress(OSError):
        if (mode := os.stat(path).st_mode) & _OTHERS_WRITE:
            os.chmod(path, mode & 0o7777 & ~_OTHERS_WRITE)


def make_store(root: str) -> None:
    make_folders(root, 0o700)
    tighten(root)


def rename(source: str, target: str) -> None:
    """Rename, retrying while a virus scanner or indexer holds the new files."""
    for pause in (0.02, 0.05, 0.1, 0.3, 0.6):
        with suppress(PermissionError):
            return os.replace(source, target)
        time.sleep(pause)
    return os.replace(source, target)


def sync_to_disk(descriptor: int) -> None:
    """On macOS `fsync` stops at the drive's cache, and only `F_FULLFSYNC` reaches the disk."""
    if full_sync := getattr(fcntl, "F_FULLFSYNC", None):
        try:
            fcntl.fcntl(descriptor, full_sync)
            return
        except OSError as error:
            if error.errno not in _UNSUPPORTED:
                raise
    os.fsync(descriptor)


def sync_folder(path: str) -> None:
    # Windows cannot open a folder, and some network file systems cannot sync one.
    with suppress(OSError):
        descriptor = os.open(path, os.O_RDONLY)
        try:
            sync_to_disk(descriptor)
        finally:
            os.close(descriptor)


@contextmanager
def replacing(path: str, *, mode: int = 0o666, durable: bool = True, exclusive: bool = False) -> Iterator[IO[bytes]]:
    """A file that takes the place of `path` on leaving: readers see the old content or the new, never a part.

    An `exclusive` writer has no rival, so it reuses one temporary name and a killed run leaves no litter behind.
    It also keeps the old file's permissions, as far as `mode` allows. The default suits files that people share.
    """
    folder, name = os.path.split(path)
    os.makedirs(folder, exist_ok=True)
    temporary = os.path.join(folder, f".{name}.{'new' if exclusive else os.urandom(6).hex()}.tmp")
    if exclusive:
        delete(temporary)
        with suppress(FileNotFoundError):
            mode = os.stat(path).st_mode & (mode | 0o111)
    try:
        with open(temporary, "xb", opener=lambda file, flags: os.open(file, flags, mode)) as file:
            yield file
            if durable:
                file.flush()
                sync_to_disk(file.fileno())
        rename(temporary, path)
    except BaseException:
        with suppress(OSError):
            os.unlink(temporary)
        raise
    if durable:
        sync_folder(folder)


def write_atomic(path: str, data: bytes, *, mode: int = FILE_MODE, durable: bool = True) -> None:
    """For piplug's own files."""
    make_folders(os.path.dirname(path))
    with replacing(path, mode=mode, durable=durable) as file:
        file.write(data)


def delete(path: str) -> None:
    """Delete a file, link or folder, if it is there."""
    if os.path.isdir(path) and not os.path.islink(path):
        import shutil

        shutil.rmtree(path)
    else:
        with suppress(FileNotFoundError):
            os.unlink(path)


def children(folder: str) -> list[str]:
    try:
        return sorted(os.listdir(folder))
    except (FileNotFoundError, NotADirectoryError):
        return []


def keep_newest(folder: str, count: int) -> None:
    for old in sorted((os.path.join(folder, name) for name in children(folder)), key=os.path.getmtime)[:-count]:
        delete(old)


def put_back(root: str, fresh: str, paths: Iterable[str], aside: str) -> None:
    """Move `paths` from the folder `fresh` to `root`, and whatever is in their way to `aside`."""
    for path in paths:
        if obstacle := _obstacle(root, path):
            os.makedirs(os.path.dirname(f"{aside}/{obstacle}"), exist_ok=True)
            rename(f"{root}/{obstacle}", f"{aside}/{obstacle}")
        make_folders(os.path.dirname(f"{root}/{path}"))
        rename(f"{fresh}/{path}", f"{root}/{path}")


def _obstacle(root: str, path: str) -> str | None:
    """What is in the place of `path`, or of one of its folders."""
    parts = path.split("/")
    for folder in ("/".join(parts[:depth]) for depth in range(1, len(parts))):
        if os.path.islink(f"{root}/{folder}") or os.path.isfile(f"{root}/{folder}"):
            return folder
    return path if os.path.lexists(f"{root}/{path}") else None
