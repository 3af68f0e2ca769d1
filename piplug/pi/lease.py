"""A running pi's claim on the trees that it loaded, and the folder for its own files. `gc` spares both."""

from __future__ import annotations

import json
import os
import threading
from contextlib import ExitStack, suppress

from piplug.errors import PiplugError
from piplug.store.files import delete, write_atomic
from piplug.store.layout import Layout

# Importing the lock library takes as long as all the rest of the child's start, so it waits until pi is up.
_DELAY = 0.4


class Lease:
    def __init__(self, layout: Layout, folders: list[str]) -> None:
        self.folder = layout.path("leases", os.urandom(8).hex())
        self._trees = folders
        self._guard = threading.Lock()
        self._held = ExitStack()
        self._released = False

    def start(self) -> None:
        timer = threading.Timer(_DELAY, self._take)
        timer.daemon = True
        timer.start()

    def _take(self) -> None:
        from piplug.store.locking import hold

        # A store that cannot be written cannot be collected either.
        with self._guard, suppress(OSError, PiplugError):
            if not self._released:
                os.makedirs(os.path.dirname(self.folder), mode=0o700, exist_ok=True)
                if lock := hold(f"{self.folder}.lock", 5):
                    self._held.callback(lock.release)
                    write_atomic(f"{self.folder}.json", json.dumps(self._trees).encode(), durable=False)

    def write(self, name: str, content: str, *, append: bool = False, mode: int = 0o600) -> str:
        """Write a private file that lasts as long as the lease, and return its path."""
        path = os.path.join(self.folder, name)
        flags = os.O_WRONLY | os.O_CREAT | (os.O_APPEND if append else os.O_TRUNC)
        try:
            descriptor = os.open(path, flags, mode)
        except FileNotFoundError:
            os.makedirs(os.path.dirname(path), mode=0o700, exist_ok=True)
            descriptor = os.open(path, flags, mode)
        with open(descriptor, "wb") as file:
            file.write(content.encode(errors="backslashreplace"))
        return path

    def release(self) -> None:
        with self._guard, self._held, suppress(OSError):
            self._released = True
            for suffix in ("", ".json", ".lock"):
                delete(self.folder + suffix)
