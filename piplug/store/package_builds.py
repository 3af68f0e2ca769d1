"""Taking what install scripts did to a staged copy of a set into the stored one."""

from __future__ import annotations

import os

from piplug.store.files import delete, put_back
from piplug.store.package_sets import Contents, StagedSet, differing, save_contents
from piplug.store.snapshot import disk_paths
from piplug.store.stamps import Stamps, stamps_of


def adopt_build(root: str, stored: Contents, staged: StagedSet, names: list[str], before: Stamps, aside: str) -> None:
    """`before` are the staged files' stamps from before the scripts of `names` ran. The caller holds the lock."""
    paths = [f"node_modules/{path}" for path in disk_paths(f"{staged.root}/node_modules")]
    touched = [path for path, stamp in stamps_of(staged.root, paths).items() if stamp != before.get(path)]
    removed = before.keys() - paths
    rewritten = differing(staged.root, staged.contents, before.keys() & touched)
    edited = differing(root, stored, stored.files.keys() & touched)
    put_back(root, staged.root, edited, aside)
    # Before the files move, or a running pi would put the old ones back.
    contents = stored.with_build((), [*rewritten, *removed])
    save_contents(root, contents, staged.root)
    for path in removed:
        delete(f"{root}/{path}")
    replaced = os.path.join(staged.root, "replaced")
    put_back(root, staged.root, [path for path in touched if path not in edited], replaced)
    save_contents(root, contents.with_build(names, ()), staged.root)
