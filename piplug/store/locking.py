"""The store's lock, and the marks that keep `gc` away from what a live process uses."""

from __future__ import annotations

import os
from collections.abc import Callable, Iterator
from contextlib import contextmanager

from filelock import BaseFileLock, FileLock, Timeout

from piplug.errors import PiplugError
from piplug.store.files import make_folders, make_store
from piplug.store.layout import Layout
from piplug.util import environment


def hold(path: str, seconds: float) -> BaseFileLock | None:
    """The lock on `path`, or `None` if another process keeps it. The system frees it when its holder dies."""
    make_folders(os.path.dirname(path))
    lock = FileLock(path, mode=0o600, fallback_to_soft=False, thread_local=False)
    try:
        lock.acquire(timeout=seconds, poll_interval=0.005)
    except Timeout:
        return None
    except OSError as error:
        if error.filename:
            raise
        raise PiplugError(
            "locked",
            f"The file system cannot lock `{path}`: {error.strerror or error}",
            "Set `PI_CODING_AGENT_DIR` to a folder on a file system with working locks",
        ) from error
    return lock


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
