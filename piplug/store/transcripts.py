"""The copies of conversations that hooks read. They outlast their pi, since a hook may leave a worker behind."""

import os
import time
from collections.abc import Iterator
from contextlib import suppress

from piplug.store.files import children
from piplug.store.layout import Layout
from piplug.store.locking import is_held

FOLDER = "transcripts"  # holds one folder for each lease, under the lease's name
KEPT_SECONDS = 3600


def is_leased(layout: Layout, name: str) -> bool:
    """Whether a running pi holds the lease of this name."""
    lock = layout.path("leases", f"{name}.lock")
    return os.path.exists(lock) and is_held(lock)


def ended_transcripts(layout: Layout, seconds_ago: float | None = None) -> Iterator[str]:
    """The folders of the sessions that have ended, or only of those that ended more than `seconds_ago`."""
    for name in children(layout.path(FOLDER)):
        folder = layout.path(FOLDER, name)
        with suppress(FileNotFoundError):
            is_old = seconds_ago is None or time.time() - os.path.getmtime(folder) > seconds_ago
            if is_old and not is_leased(layout, name):
                yield folder
