"""A running pi's claim on the trees that it loaded, and the folder for its own files. `gc` spares both."""

import json
import math
import os
from contextlib import suppress

from piplug.errors import PiplugError
from piplug.store import transcripts
from piplug.store.files import delete, write_atomic
from piplug.store.layout import Layout
from piplug.store.locking import hold


class Lease:
    def __init__(self, layout: Layout) -> None:
        self._layout = layout
        name = os.urandom(8).hex()
        self.folder = layout.path("leases", name)
        self.transcripts = layout.path(transcripts.FOLDER, name)
        self.keeps_transcripts = False  # for a while after the lease
        self._trees: list[str] | None = None

    def claim(self, trees: list[str]) -> None:
        """Add these to the claim. It lasts as long as this process, since work may still be running in older trees."""
        first, self._trees = self._trees is None, list(dict.fromkeys([*(self._trees or ()), *trees]))
        try:
            if first:
                os.makedirs(os.path.dirname(self.folder), mode=0o700, exist_ok=True)
                hold(f"{self.folder}.lock", math.inf)
            write_atomic(f"{self.folder}.json", json.dumps(self._trees).encode(), durable=False)
        except (OSError, PiplugError):
            # A store that cannot be written or locked cannot be collected either. Only the private files need a home.
            if first:
                self.folder = os.path.join(os.environ.get("TMPDIR") or "/tmp", f"piplug-{os.urandom(8).hex()}")
                self.transcripts = self.folder

    def write(self, name: str, content: str, *, append: bool = False, mode: int = 0o600) -> str:
        """Write a private file that lasts as long as the lease, and return its path."""
        return self._write(f"{self.folder}/{name}", content, append, mode)

    def write_transcript(self, name: str, content: str, *, append: bool = False) -> str:
        return self._write(f"{self.transcripts}/{name}", content, append, 0o600)

    def _write(self, path: str, content: str, append: bool, mode: int) -> str:
        flags = os.O_WRONLY | os.O_CREAT | (os.O_APPEND if append else os.O_TRUNC)
        try:
            descriptor = os.open(path, flags, mode)
        except FileNotFoundError:
            self.make_folder(os.path.dirname(path))
            descriptor = os.open(path, flags, mode)
        with open(descriptor, "wb") as file:
            file.write(content.encode(errors="backslashreplace"))
        return path

    def make_folder(self, path: str) -> None:
        """`path` is the lease's folder or that of its transcripts, or is inside the first."""
        for folder in (self.folder, path):
            os.makedirs(folder, mode=0o700, exist_ok=True)

    def release(self) -> None:
        with suppress(OSError):
            if self.keeps_transcripts:
                os.utime(self.transcripts)  # Their time counts from now.
            else:
                delete(self.transcripts)
        with suppress(OSError, PiplugError):
            for folder in transcripts.ended_transcripts(self._layout, transcripts.KEPT_SECONDS):
                delete(folder)
        with suppress(OSError):
            for suffix in ("", ".json", ".lock"):
                delete(self.folder + suffix)
