"""Rewriting a file outside the store, where no lock of the store's holds and no `gc` clears up."""

import fcntl
import os
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from typing import IO

from piplug.store.files import make_folders, replacing


@contextmanager
def rewriting(path: str) -> Iterator[IO[bytes]]:
    """Writers take turns, so they can share one temporary name, and the next one removes what a killed one left."""
    make_folders(os.path.dirname(path))
    folder = os.open(os.path.dirname(path), os.O_RDONLY)
    try:
        with suppress(OSError):  # Some network file systems cannot lock a folder.
            fcntl.flock(folder, fcntl.LOCK_EX)
        with replacing(path, exclusive=True) as file:
            yield file
    finally:
        os.close(folder)
