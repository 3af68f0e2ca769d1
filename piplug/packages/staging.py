"""Getting the tarballs of pinned packages, and unpacking them into a staged set."""

from __future__ import annotations

import hashlib
import os
import shutil
from collections.abc import Callable, Sequence
from contextlib import suppress
from typing import IO, TypeVar

from piplug.errors import PiplugError, as_error
from piplug.model.package_pins import NESTING, PackagePin
from piplug.packages.platforms import set_name
from piplug.sources.base import Fetcher
from piplug.sources.npm import download_package, is_hash_of
from piplug.store.files import FILE_MODE
from piplug.store.layout import Layout
from piplug.store.package_sets import StagedSet, write_contents
from piplug.store.unpacking import MAX_BYTES, Unpacker
from piplug.store.workspace import Workspace
from piplug.util import text
from piplug.util.threads import BUSY, attempt_each

_CONNECTIONS = 16

T = TypeVar("T")
Supply = Callable[[str], "IO[bytes] | None"]  # a tarball by its name, from elsewhere than the registry


def is_intact(path: str, pin: PackagePin) -> bool:
    with suppress(FileNotFoundError), open(path, "rb") as file:
        return is_hash_of(pin.integrity, hashlib.file_digest(file, pin.integrity.partition("-")[0]).digest())
    return False


class Archives:
    """Tarballs that have their pinned hash: from the store, else from `supply`, else from the user's registry."""

    def __init__(self, layout: Layout, workspace: Workspace, fetcher: Fetcher, supply: Supply | None = None) -> None:
        self.workspace = workspace
        self._layout = layout
        self._fetcher = fetcher
        self._supply = supply
        self._sizes: list[int] = []
        self.staged: dict[str, str] = {}

    def path(self, pin: PackagePin) -> str:
        if pin.archive not in self.staged:
            self.staged[pin.archive] = self._from_store(pin) or self._stage(pin)
        return self.staged[pin.archive]

    def _from_store(self, pin: PackagePin) -> str | None:
        """Staged like any other, since `gc` may take the stored one before the index names it again."""
        stored, path = self._layout.archive(pin.archive), self.workspace.new_path()
        with suppress(FileNotFoundError):
            try:
                os.link(stored, path)
            except OSError:  # Not every file system has hard links.
                shutil.copy(stored, path)
        return path if is_intact(path, pin) else None

    def _stage(self, pin: PackagePin) -> str:
        supplied = self._supply(pin.archive) if self._supply else None
        with supplied or download_package(pin.name, pin.version, pin.integrity, self._fetcher) as content:
            path = self.workspace.new_path()
            with open(os.open(path, os.O_WRONLY | os.O_CREAT | os.O_EXCL, FILE_MODE), "wb") as file:
                shutil.copyfileobj(content, file)
                self._sizes.append(file.tell())
        if supplied and not is_intact(path, pin):
            message = f"The bundle's copy of `{pin.label}` does not have the locked hash"
            raise PiplugError("integrity", message, "The copy is damaged or was altered; get a fresh one")
        if sum(self._sizes) > MAX_BYTES:
            message = f"Its Node packages are over the limit of {text.size(MAX_BYTES)}"
            raise PiplugError("too-large", message, "Ask its author to need fewer")
        return path


def stage_set(pins: list[PackagePin], archives: Archives) -> StagedSet:
    """`pins` are those for this machine, sorted by place."""
    unpacker = Unpacker(root := archives.workspace.new_path())
    families: dict[str, list[PackagePin]] = {}
    for pin in pins:
        families.setdefault(pin.place.partition(NESTING)[0], []).append(pin)

    def unpack(family: list[PackagePin]) -> None:
        for pin in family:
            path = archives.path(pin)
            with BUSY:
                archives.workspace.check_open()
                unpacker.unpack(pin.place, path)

    each_until_failure(unpack, list(families.values()))
    unpacker.link_programs([pin.place for pin in sorted(pins, key=lambda pin: not pin.direct)])
    contents = write_contents(root, {pin.place: pin.archive for pin in pins})
    return StagedSet(set_name(pins), root, contents, archives.staged)


def each_until_failure(work: Callable[[T], object], items: Sequence[T]) -> None:
    """A registry that is down or refuses the login is not asked a hundred times."""
    failures: list[PiplugError] = []

    def attempt(item: T) -> None:
        try:
            if not failures:
                work(item)
        except (PiplugError, OSError) as error:
            failures.append(as_error(error))

    attempt_each(attempt, items, _CONNECTIONS)
    if failures:
        raise failures[0]
