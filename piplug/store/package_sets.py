"""Sets of Node packages in the store, and the links by which a tree finds its set."""

from __future__ import annotations

import hashlib
import json
import os
from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from typing import NamedTuple

from piplug.store.files import children, delete, make_folders, rename, write_atomic
from piplug.store.layout import CONTENTS, Layout, set_of
from piplug.util.paths import is_inside


class Contents(NamedTuple):
    """What a set held when it was unpacked. A folder without this file is no set."""

    archives: dict[str, str]  # each package's place, and its tarball's name
    files: dict[str, str]  # each path from the set's folder, and its hash
    rebuilt: Sequence[str] = ()  # the packages whose install scripts `rebuild` has run
    rewritten: Sequence[str] = ()  # the files that those changed or removed; like added ones, they are not in `files`

    def with_build(self, rebuilt: Iterable[str], rewritten: Iterable[str]) -> Contents:
        paths = {*self.rewritten, *rewritten}
        files = {path: self.files[path] for path in self.files if path not in paths}
        return Contents(self.archives, files, sorted({*self.rebuilt, *rebuilt}), sorted(paths))


class StagedSet(NamedTuple):
    name: str
    root: str
    contents: Contents
    archives: dict[str, str]  # each tarball's name, and where it is staged


def file_hash(path: str) -> str | None:
    """`None` if it is neither a file nor a link."""
    if os.path.islink(path):
        return f"link {os.readlink(path)}"
    if not os.path.isfile(path):
        return None
    with open(path, "rb", buffering=0) as file:
        hasher = hashlib.sha256()
        while chunk := file.read(1 << 16):
            hasher.update(chunk)
    return hasher.hexdigest()


def write_contents(root: str, archives: dict[str, str]) -> Contents:
    from piplug.store.snapshot import disk_paths

    contents = Contents(archives, {path: file_hash(f"{root}/{path}") or "" for path in disk_paths(root)})
    save_contents(root, contents, root)
    return contents


def save_contents(root: str, contents: Contents, staged_root: str) -> None:
    """By way of a staged set, so that a kill leaves nothing half written in a stored one."""
    write_atomic(f"{staged_root}/{CONTENTS}", json.dumps(contents._asdict()).encode(), durable=False)
    rename(f"{staged_root}/{CONTENTS}", f"{root}/{CONTENTS}")


def read_contents(root: str) -> Contents | None:
    with suppress(OSError, ValueError, KeyError, TypeError), open(f"{root}/{CONTENTS}", "rb") as file:
        document = json.load(file)
        build = (list(document.get(key, ())) for key in ("rebuilt", "rewritten"))
        return Contents(dict(document["archives"]), dict(document["files"]), *build)
    return None


def differing(root: str, contents: Contents, paths: Iterable[str]) -> list[str]:
    """Those of `paths` that are changed or missing."""
    return [path for path in paths if file_hash(f"{root}/{path}") != contents.files[path]]


def _exposed(modules: str) -> Iterator[tuple[str, list[str]]]:
    """The folders of a `node_modules` that hold packages or programs, each with its names."""
    names = children(modules)
    groups = [name for name in names if name.startswith("@") or name == ".bin"]
    yield "", [name for name in names if name not in groups]
    yield from ((f"/{group}", children(f"{modules}/{group}")) for group in groups)


def wrong_links(layout: Layout, folder: str) -> dict[str, str]:
    """The links that a tree lacks, each with its target. A package that the plugin has itself needs none."""
    if not (name := set_of(folder)):
        return {}
    root = os.path.realpath(layout.tree(folder))
    # Through `packages/`, even where that is a link to another disk.
    modules = f"{os.path.realpath(layout.root)}/packages/{name}/node_modules"
    wrong = {}
    for group, names in _exposed(modules):
        here = f"node_modules{group}"
        way = os.path.relpath(modules + group, os.path.realpath(f"{root}/{here}"))
        for package in names:
            path, target = f"{root}/{here}/{package}", f"{way}/{package}"
            try:
                is_served = os.readlink(path) == target or is_inside(path, root)
            except OSError:
                is_served = os.path.lexists(path)
            if not is_served:
                wrong[f"{here}/{package}"] = target
    return wrong


def link_packages(layout: Layout, folder: str) -> list[str]:
    """One link for each package, not one for all, so that a plugin's own `npm install` leaves the set alone."""
    links = wrong_links(layout, folder)
    for link, target in links.items():
        path = f"{layout.tree(folder)}/{link}"
        make_folders(os.path.dirname(path))
        if os.path.islink(path):
            delete(path)
        with suppress(FileExistsError):  # Another pi has just made it.
            os.symlink(target, path)
    return list(links)
