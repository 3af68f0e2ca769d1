"""Checking cheaply that a tree still holds what was accepted, and putting back what does not.

A seal records the stamp of each accepted file. While it fits, the files need no hashing.
"""

import json
import os
import posixpath
from contextlib import closing, suppress
from typing import TYPE_CHECKING, NamedTuple

from piplug.errors import PiplugError
from piplug.store.files import put_back, write_atomic
from piplug.store.layout import Layout, set_of
from piplug.store.stamps import Stamps, stamps_of
from piplug.util import text
from piplug.util.documents import read_file

if TYPE_CHECKING:
    from piplug.store.package_seals import PackageSeal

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


class Restoration(NamedTuple):
    paths: list[str]
    aside: str | None  # where the changed files are kept; `None` if they were only missing


class Seal:
    def __init__(self, layout: Layout, folder: str, digest: str) -> None:
        self._layout = layout
        self._name = folder.partition("/")[0]
        self._root = layout.tree(folder)
        self._folder = folder
        self._digest = digest
        self._packages: PackageSeal | None = None
        self._file = layout.path("cache", "seals", folder.replace("/", "-"))
        self._stamps: Stamps = {}
        with suppress(OSError, ValueError, KeyError, TypeError, PiplugError):
            self._stamps = dict(json.loads(read_file(self._file))[digest])

    def enforce(self) -> Restoration | None:
        """What had to be put back, if anything. Raises if the tree differs and cannot be restored."""
        aside = self._layout.aside(self._name)
        paths = [*self._enforce_tree(aside), *self._enforce_packages(aside)]
        return Restoration(paths, aside if os.path.exists(aside) else None) if paths else None

    def _enforce_packages(self, aside: str) -> list[str]:
        if not (name := set_of(self._folder)):
            return []
        from piplug.store.package_seals import PackageSeal
        from piplug.store.package_sets import link_packages

        self._packages = self._packages or PackageSeal(self._layout, name)
        return [*self._packages.enforce(aside), *link_packages(self._layout, self._folder)]

    def _enforce_tree(self, aside: str) -> list[str]:
        if self._stamps and stamps_of(self._root, self._stamps) == self._stamps:
            return []
        from piplug.store.snapshot import measure_drift, tree_paths

        # Taken first, so that a change during the hashing breaks the new seal.
        stamps = stamps_of(self._root, tree_paths(self._root))
        drift = measure_drift(self._root, self._digest, self._layout.snapshot(self._digest))
        if drift.unknown:
            raise _damaged("Its files are changed or missing, and no snapshot can restore them")
        restored = []
        if differing := [path for path in drift.changed if not _is_lockfile(path)] + drift.missing:
            try:
                restored = self._restore(differing, aside)
            except (OSError, PiplugError) as error:
                raise _damaged(f"Its {text.listing(differing, 3)} cannot be restored to what was accepted") from error
        added = set(drift.added)
        stamps |= stamps_of(self._root, differing)
        self._stamps = {path: stamp for path, stamp in stamps.items() if path not in added and not _is_lockfile(path)}
        with suppress(OSError):
            write_atomic(self._file, json.dumps({self._digest: self._stamps}).encode(), durable=False)
        return restored

    def _restore(self, paths: list[str], aside: str) -> list[str]:
        """File by file, so that what the plugin has added to its folder stays there."""
        from piplug.store.workspace import Workspace

        with closing(Workspace(self._layout)) as workspace, open(self._layout.snapshot(self._digest), "rb") as file:
            accepted = workspace.restore(file, self._digest).root
            restored = [path for path in paths if not _only_made_executable(self._root, accepted, path)]
            put_back(self._root, accepted, restored, aside)
        return restored


def _is_lockfile(path: str) -> bool:
    return posixpath.basename(path) in _LOCKFILES


def _only_made_executable(root: str, accepted_root: str, inner: str) -> bool:
    """Some plugins run `chmod +x` on their own scripts."""
    import filecmp

    path, accepted = f"{root}/{inner}", f"{accepted_root}/{inner}"
    if os.path.islink(path) or os.path.islink(accepted) or not os.path.isfile(path):
        return False
    return bool(os.stat(path).st_mode & 0o100) and filecmp.cmp(path, accepted, shallow=False)


def _damaged(message: str) -> PiplugError:
    return PiplugError("damaged", message, "Run `/plugin verify --repair`")
