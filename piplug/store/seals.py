"""Checking cheaply that a tree still holds what was accepted, and putting back what does not.

A seal records the size, inode and change time of each accepted file. A program can set a file's modification time
but not its change time, so while the seal fits, the files need no hashing.
"""

import json
import os
import posixpath
from collections.abc import Iterable
from contextlib import closing, suppress
from typing import NamedTuple

from piplug.errors import PiplugError
from piplug.store.files import rename, write_atomic
from piplug.store.layout import Layout
from piplug.util import text
from piplug.util.documents import read_file

# Plugins install packages in their own folder, and the package managers rewrite these.
_LOCKFILES = (
    "package-lock.json",
    "npm-shrinkwrap.json",
    "bun.lock",
    "bun.lockb",
    "pnpm-lock.yaml",
    "yarn.lock",
    "uv.lock",
)

Stamps = dict[str, list[int] | None]  # `None` for a file that is missing


class Restoration(NamedTuple):
    paths: list[str]
    aside: str | None  # where the changed files are kept; `None` if they were only missing


class Seal:
    def __init__(self, layout: Layout, folder: str, digest: str) -> None:
        self._layout = layout
        self._name = folder.partition("/")[0]
        self._root = layout.tree(folder)
        self._digest = digest
        self._file = layout.path("cache", "seals", folder.replace("/", "-"))
        self._stamps: Stamps = {}
        with suppress(OSError, ValueError, KeyError, TypeError, PiplugError):
            self._stamps = dict(json.loads(read_file(self._file))[digest])

    def enforce(self) -> Restoration | None:
        """What had to be put back, if anything. Raises if the tree differs and cannot be restored."""
        if self._stamps and self._stamp(self._stamps) == self._stamps:
            return None
        from piplug.store.snapshot import disk_paths, measure_drift

        # Taken first, so that a change during the hashing breaks the new seal.
        stamps = self._stamp(disk_paths(self._root))
        drift = measure_drift(self._root, self._digest, self._layout.snapshot(self._digest))
        if drift.unknown:
            raise _damaged("Its files are changed or missing, and no snapshot can restore them")
        restoration = None
        if differing := [path for path in drift.changed if not _is_lockfile(path)] + drift.missing:
            try:
                restoration = self._restore(differing)
            except (OSError, PiplugError) as error:
                raise _damaged(f"Its {text.listing(differing, 3)} cannot be restored to what was accepted") from error
        added = set(drift.added)
        stamps |= self._stamp(differing)
        self._stamps = {path: stamp for path, stamp in stamps.items() if path not in added and not _is_lockfile(path)}
        with suppress(OSError):
            write_atomic(self._file, json.dumps({self._digest: self._stamps}).encode(), durable=False)
        return restoration

    def _stamp(self, paths: Iterable[str]) -> Stamps:
        stamps: Stamps = {}
        for path in paths:
            try:
                status = os.lstat(f"{self._root}/{path}")
                stamps[path] = [status.st_size, status.st_ino, status.st_ctime_ns]
            except OSError:
                stamps[path] = None
        return stamps

    def _restore(self, paths: list[str]) -> Restoration | None:
        """File by file, so that what the plugin has added to its folder stays there."""
        from piplug.store.workspace import Workspace

        aside, restored = self._layout.aside(self._name), []
        with closing(Workspace(self._layout)) as workspace, open(self._layout.snapshot(self._digest), "rb") as file:
            accepted = workspace.restore(file, self._digest).root
            for path in paths:
                if _only_made_executable(f"{self._root}/{path}", f"{accepted}/{path}"):
                    continue
                if obstacle := self._obstacle(path):
                    os.makedirs(os.path.dirname(f"{aside}/{obstacle}"), exist_ok=True)
                    rename(f"{self._root}/{obstacle}", f"{aside}/{obstacle}")
                os.makedirs(os.path.dirname(f"{self._root}/{path}"), mode=0o755, exist_ok=True)
                rename(f"{accepted}/{path}", f"{self._root}/{path}")
                restored.append(path)
        return Restoration(restored, aside if os.path.exists(aside) else None) if restored else None

    def _obstacle(self, path: str) -> str | None:
        """What is in the place of `path`, or of one of its folders."""
        parts = path.split("/")
        for folder in ("/".join(parts[:depth]) for depth in range(1, len(parts))):
            if os.path.islink(f"{self._root}/{folder}") or os.path.isfile(f"{self._root}/{folder}"):
                return folder
        return path if os.path.lexists(f"{self._root}/{path}") else None


def _is_lockfile(path: str) -> bool:
    return posixpath.basename(path) in _LOCKFILES


def _only_made_executable(path: str, accepted: str) -> bool:
    """Some plugins run `chmod +x` on their own scripts."""
    import filecmp

    if os.path.islink(path) or os.path.islink(accepted) or not os.path.isfile(path):
        return False
    return bool(os.stat(path).st_mode & 0o100) and filecmp.cmp(path, accepted, shallow=False)


def _damaged(message: str) -> PiplugError:
    return PiplugError("damaged", message, "Run `/plugin verify --repair`")
