"""Telling cheaply whether the files of one of Claude Code's installs have changed."""

import os
from collections.abc import Mapping
from contextlib import suppress


class CodeWatch:
    """Whether an install's code still has the hashes that were accepted. A file is hashed only if its status moved."""

    def __init__(self, root: str, accepted: Mapping[str, str]) -> None:
        self._root = root
        self._accepted = accepted
        self._intact: dict[str, list[int] | None] = {}

    def changed(self) -> list[str]:
        changed = []
        for path, expected in self._accepted.items():
            status = file_status(file := os.path.join(self._root, path))
            if status is not None and (self._intact.get(path) == status or file_hash(file) == expected):
                self._intact[path] = status
            else:
                changed.append(path)
        return changed


def file_status(path: str | None) -> list[int] | None:
    with suppress(OSError):
        status = os.stat(path or "")
        return [status.st_ino, status.st_size, status.st_mtime_ns, status.st_ctime_ns]
    return None


def file_hash(path: str) -> str:
    import hashlib

    try:
        with open(path, "rb") as file:
            return hashlib.file_digest(file, "sha256").hexdigest()[:32]
    except FileNotFoundError:  # A running plugin's temporary file.
        return ""
