"""A file's size, inode and change time: what tells, without reading it, that it is as it was.

A program can set a file's modification time but not its change time.
"""

import os
from collections.abc import Iterable

Stamps = dict[str, list[int] | None]  # `None` for a file that is missing


def stamps_of(root: str, paths: Iterable[str]) -> Stamps:
    stamps: Stamps = {}
    for path in paths:
        try:
            status = os.lstat(f"{root}/{path}")
            stamps[path] = [status.st_size, status.st_ino, status.st_ctime_ns]
        except OSError:
            stamps[path] = None
    return stamps
