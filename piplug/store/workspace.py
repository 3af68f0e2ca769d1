"""A private folder in which one command stages its trees."""

from __future__ import annotations

import itertools
import os
import threading
from collections.abc import Iterable, Iterator
from contextlib import ExitStack, suppress
from typing import IO, TYPE_CHECKING

from piplug.errors import PiplugError
from piplug.store.entries import Entry
from piplug.store.files import FOLDER_MODE, delete, make_store
from piplug.store.layout import Layout
from piplug.store.locking import hold
from piplug.util.threads import BUSY

if TYPE_CHECKING:
    from piplug.store.tree import Tree


class Workspace:
    """Inside the store when trees may be published from it, since a rename cannot cross file systems."""

    def __init__(self, layout: Layout | None) -> None:
        self._layout = layout
        self._folder = ""
        self._numbers = itertools.count()
        self._guard = threading.Lock()
        self._cleanup = ExitStack()
        self._closed = False

    def new_path(self) -> str:
        with self._guard:
            self.check_open()
            self._folder = self._folder or self._create()
            return os.path.join(self._folder, str(next(self._numbers)))

    def _create(self) -> str:
        if not self._layout:
            import tempfile

            return tempfile.mkdtemp(prefix="piplug-")
        make_store(self._layout.root)
        folder = self._layout.path("staging", os.urandom(8).hex())
        # The folder is marked as in use before it exists, so `gc` never takes it for a leftover.
        if mark := hold(f"{folder}.lock", 5):
            self._cleanup.enter_context(suppress(OSError))
            self._cleanup.callback(os.unlink, f"{folder}.lock")
            self._cleanup.callback(mark.release)
        os.mkdir(folder, FOLDER_MODE)
        return folder

    def stage(self, entries: Iterable[Entry]) -> Tree:
        from piplug.store.tree import write_tree

        remaining = self._until_closed(entries)
        first = list(itertools.islice(remaining, 1))  # By now any download has ended.
        with BUSY:
            root = self.new_path()
            return write_tree(itertools.chain(first, remaining), root, root + ".zst")

    def restore(self, file: IO[bytes], digest: str) -> Tree:
        """Stage a snapshot. It passes every check, since it may come from anywhere."""
        from piplug.store.snapshot import damaged, read_snapshot

        tree = self.stage(read_snapshot(file, digest))
        if tree.digest != digest:
            raise damaged(digest)
        return tree

    def _until_closed(self, entries: Iterable[Entry]) -> Iterator[Entry]:
        for entry in entries:
            self.check_open()
            yield entry

    def check_open(self) -> None:
        if self._closed:
            raise PiplugError("interrupted", "Interrupted", "Nothing was changed")

    def close(self) -> None:
        with self._guard:
            self._closed = True
        with self._cleanup:
            # After Ctrl-C a writer may still add one last file. `gc` takes whatever remains.
            for _ in range(3 if self._folder else 0):
                with suppress(OSError):
                    return delete(self._folder)
        return None
