"""The store's lock, and the marks that keep `gc` away from what a live process uses."""

import fcntl
import os
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import NamedTuple

from piplug.errors import PiplugError
from piplug.store.files import make_folders, make_store
from piplug.store.layout import Layout
from piplug.util import environment


class Lock(NamedTuple):
    descriptor: int

    def release(self) -> None:
        os.close(self.descriptor)


def hold(path: str, seconds: float) -> Lock | None:
    """The lock on `path`, or `None` if another process keeps it. The system frees it when its holder dies."""
    make_folders(os.path.dirname(path))
    deadline = time.monotonic() + seconds
    while not (lock := _try_lock(path)) and time.monotonic() < deadline:
        time.sleep(0.005)
    return lock


def _try_lock(path: str) -> Lock | None:
    lock = Lock(os.open(path, os.O_RDWR | os.O_CREAT | os.O_NOFOLLOW, 0o600))
    try:
        fcntl.flock(lock.descriptor, fcntl.LOCK_EX | fcntl.LOCK_NB)
    except OSError as error:
        lock.release()
        if isinstance(error, BlockingIOError | PermissionError):  # Some file systems report a holder as EACCES.
            return None
        raise PiplugError(
            "locked",
            f"The file system cannot lock `{path}`: {error.strerror or error}",
            "Set `PI_CODING_AGENT_DIR` to a folder on a file system with working locks",
        ) from error
    if os.fstat(lock.descriptor).st_nlink:
        return lock
    # `gc` deleted the file after it was opened, and a lock on a deleted file keeps nobody out.
    lock.release()
    return None


def is_held(path: str) -> bool:
    lock = hold(path, 0)
    if lock:
        lock.release()
    return lock is None


@contextmanager
def locked(layout: Layout, notify: Callable[[str], None]) -> Iterator[None]:
    patience = environment.seconds("PIPLUG_LOCK_SECONDS", 60)
    make_store(layout.root)
    lock = hold(layout.lock, min(patience, 1))
    if not lock and patience > 1:
        notify(f"Waiting up to {patience:g} s for another piplug to finish")
        lock = hold(layout.lock, patience - 1)
    if not lock:
        raise PiplugError(
            "locked",
            f"Another process has held `{layout.lock}` for {patience:g} s",
            "Try again when the other piplug has finished; do not delete the lock file",
        )
    try:
        yield
    finally:
        lock.release()
