"""Moving staged trees into the store, and taking trees out without losing anyone's edits."""

from __future__ import annotations

import os
from contextlib import suppress
from typing import TYPE_CHECKING

from piplug.store.files import delete, make_folders, put_back, rename, sync_to_disk
from piplug.store.index import Index
from piplug.store.layout import CONTENTS, Layout, set_of
from piplug.store.snapshot import Drift, measure_drift, survey_disk, tree_paths
from piplug.store.tree import Tree

if TYPE_CHECKING:
    from piplug.store.package_sets import StagedSet


def flush_snapshot(tree: Tree) -> None:
    """One fsync makes the whole plugin recoverable after a power cut."""
    with open(tree.snapshot, "rb+") as file:
        sync_to_disk(file.fileno())


class Publisher:
    """Used under the lock. `undo` removes what it added, for a commit that fails."""

    def __init__(self, layout: Layout, index: Index) -> None:
        self.layout = layout
        self.index = index
        self.notices: list[str] = []
        self._created: list[str] = []
        self._sets: set[str] = set()

    def keep_snapshot(self, tree: Tree) -> None:
        self._move_in(tree.snapshot, self.layout.snapshot(tree.digest))

    def _move_in(self, staged: str, target: str) -> None:
        make_folders(os.path.dirname(target))
        if not os.path.exists(target):
            self._created.append(target)
        # Always replaced, which also heals a damaged one.
        rename(staged, target)

    def publish(self, tree: Tree, folder: str, *, in_use: bool) -> None:
        """Files that a plugin added to its own folder stay there while it is `in_use`. Its set comes first."""
        self._place(tree, folder, in_use)
        if set_of(folder):
            from piplug.store.package_sets import link_packages

            link_packages(self.layout, folder)

    def publish_set(self, staged: StagedSet, plugin: str) -> None:
        """A set that is there already is mended file by file, so that what a person has built in it stays."""
        from piplug.store.package_seals import PackageSeal
        from piplug.store.package_sets import differing, read_contents, save_contents
        from piplug.store.stamps import stamps_of

        if staged.name in self._sets:
            return
        self._sets.add(staged.name)
        for name, path in staged.archives.items():
            self._move_in(path, self.layout.archive(name))
        target, contents = self.layout.package_set(staged.name), staged.contents
        if os.path.lexists(target):
            aside = self.layout.aside(plugin)
            if stored := read_contents(target):
                contents = contents.with_build(stored.rebuilt, stored.rewritten)
            put_back(target, staged.root, differing(target, contents, contents.files), aside)
            save_contents(target, contents, staged.root)
            if os.path.exists(aside):
                self.notices.append(f"Files that were edited in the packages of `{plugin}` are kept in `{aside}`")
        else:
            self._created.append(f"{target}/{CONTENTS}")  # An `undo` that is cut short must not leave half a set.
            self._move_in(staged.root, target)
        PackageSeal(self.layout, staged.name).record(stamps_of(target, contents.files))

    def _place(self, tree: Tree, folder: str, in_use: bool) -> None:
        self.keep_snapshot(tree)
        target = self.layout.tree(folder)
        if os.path.lexists(target):
            drift = measure_drift(target, tree.digest, self.layout.snapshot(tree.digest))
            if drift.whole and (not drift.worth_keeping or in_use):
                self.index.trees[folder] = tree.digest
                return
            self.set_aside(folder, drift)
            rename(target, tree.root + ".old")
        else:
            self._created.append(target)
            make_folders(os.path.dirname(target))
        rename(tree.root, target)
        self.index.trees[folder] = tree.digest

    def drift(self, folder: str) -> Drift:
        root = self.layout.tree(folder)
        # A killed run can leave a tree that no index has named; its snapshot was published before it.
        digest = self.index.trees.get(folder) or survey_disk(root, tree_paths(root))[0]
        if folder not in self.index.trees and not os.path.exists(self.layout.snapshot(digest)):
            digest = "sha256:unknown"
        return measure_drift(root, digest, self.layout.snapshot(digest))

    def set_aside(self, folder: str, drift: Drift) -> None:
        import shutil

        if not (paths := drift.worth_keeping):
            return
        aside = self.layout.aside(folder.partition("/")[0])
        for path in paths:
            make_folders(os.path.dirname(f"{aside}/{path}"))
            shutil.copy2(f"{self.layout.tree(folder)}/{path}", f"{aside}/{path}", follow_symlinks=False)
        self.notices.append(f"Files that were edited or added in `{folder.partition('/')[0]}` are kept in `{aside}`")

    def undo(self) -> None:
        for path in self._created:
            with suppress(OSError):
                delete(path)
                os.rmdir(os.path.dirname(path))
