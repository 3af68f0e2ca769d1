"""Moving staged trees into the store, and taking trees out without losing anyone's edits."""

import os
from contextlib import suppress

from piplug.store.files import delete, make_folders, rename, sync_to_disk
from piplug.store.index import Index
from piplug.store.layout import Layout
from piplug.store.snapshot import Drift, disk_paths, measure_drift, survey_disk
from piplug.store.tree import Tree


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

    def keep_snapshot(self, tree: Tree) -> None:
        target = self.layout.snapshot(tree.digest)
        make_folders(os.path.dirname(target))
        if not os.path.exists(target):
            self._created.append(target)
        # Always replaced, which also heals a damaged one.
        rename(tree.snapshot, target)

    def publish(self, tree: Tree, folder: str, *, in_use: bool) -> None:
        """Files that a plugin added to its own folder stay there while it is `in_use`."""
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
        digest = self.index.trees.get(folder) or survey_disk(root, disk_paths(root))[0]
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
