"""The seal on a set of Node packages.

A set can hold tens of thousands of files, which is too many to look at before pi starts or a hook runs. So those wait
only for the first files, code first. The rest are swept in the background, and a difference breaks the seal, which
makes the next check a full one.
"""

from __future__ import annotations

import json
import math
import os
import time
from contextlib import closing, suppress

from piplug.errors import PiplugError
from piplug.store.files import delete, put_back, write_atomic
from piplug.store.layout import Layout
from piplug.store.package_sets import Contents, differing, file_hash, read_contents
from piplug.store.stamps import Stamps, stamps_of
from piplug.util.threads import Task

WAITED_FOR = 2_000  # files
SWEEP_SECONDS = 60
_SWEEP_DELAY = 0.5  # seconds in which pi's start, or the hook, has the interpreter to itself
_CODE = (".js", ".mjs", ".cjs", ".node", ".wasm", "package.json")

_swept: dict[str, float] = {}  # when this process last began to sweep each set


class PackageSeal:
    def __init__(self, layout: Layout, name: str) -> None:
        self._layout = layout
        self._root = layout.package_set(name)
        self._first_file, self._all_file = (layout.path("cache", "seals", file) for file in seal_names(name))
        self._first: Stamps = {}
        self._is_stored = True  # not so in a store that cannot be written

    def enforce(self, aside: str) -> list[str]:
        """The files that had to be put back. Raises if some differ and cannot be."""
        self._first = self._first or _read_stamps(self._first_file)
        is_unbroken = self._first and (not self._is_stored or os.path.exists(self._first_file))
        if is_unbroken and stamps_of(self._root, self._first) == self._first:
            if time.monotonic() - _swept.get(self._root, -math.inf) > SWEEP_SECONDS:
                _swept[self._root] = time.monotonic()
                Task(self._sweep)
            return []
        if not (contents := read_contents(self._root)):
            raise _damaged("Its Node packages are missing")
        # Taken first, so that a change during the hashing breaks the new seal.
        stamps, known = stamps_of(self._root, contents.files), _read_stamps(self._all_file)
        touched = [path for path, stamp in stamps.items() if not stamp or stamp != known.get(path)]
        if paths := differing(self._root, contents, touched):
            try:
                self._restore(contents, paths, aside)
            except (OSError, PiplugError) as error:
                raise _damaged("Its Node packages are changed, and cannot be restored") from error
        self.record(stamps | stamps_of(self._root, paths))
        return paths

    def record(self, stamps: Stamps) -> None:
        """`stamps` are those of all the set's files, while it is whole."""
        # Code near the top of a package is most likely to be loaded.
        first = sorted(stamps, key=lambda path: (not path.endswith(_CODE), path.count("/")))[:WAITED_FOR]
        self._first = {path: stamps[path] for path in first}
        try:
            write_atomic(self._all_file, json.dumps(stamps).encode(), durable=False)
            write_atomic(self._first_file, json.dumps(self._first).encode(), durable=False)
        except OSError:
            self._is_stored = False

    def _sweep(self) -> None:
        time.sleep(_SWEEP_DELAY)
        known = _read_stamps(self._all_file)
        if self._is_stored and (not known or stamps_of(self._root, known) != known):
            with suppress(OSError):
                delete(self._first_file)

    def _restore(self, contents: Contents, paths: list[str], aside: str) -> None:
        from piplug.store.unpacking import Unpacker
        from piplug.store.workspace import Workspace

        with closing(Workspace(self._layout)) as workspace:
            unpacker, places = Unpacker(fresh := workspace.new_path()), sorted(contents.archives)
            for place in places:
                unpacker.unpack(place, self._layout.archive(contents.archives[place]))
            unpacker.link_programs(places)
            if any(file_hash(f"{fresh}/{path}") != contents.files[path] for path in paths):
                raise _damaged("The stored tarballs are damaged")
            put_back(self._root, fresh, paths, aside)


def seal_names(name: str) -> tuple[str, str]:
    return f"{name}.first", f"{name}.all"


def _read_stamps(path: str) -> Stamps:
    with suppress(OSError, ValueError, TypeError), open(path, "rb") as file:
        return dict(json.load(file))
    return {}


def _damaged(message: str) -> PiplugError:
    return PiplugError("damaged", message, "Run `/plugin verify --repair`")
