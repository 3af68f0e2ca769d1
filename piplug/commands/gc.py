"""`gc`: delete what nothing needs. Data, options and files that were set aside are never touched."""

from __future__ import annotations

import json
import os
import re
import time
from collections.abc import Iterator
from contextlib import suppress

from piplug.errors import PiplugError
from piplug.install.context import Context
from piplug.model.records import Record, Release, package_lock
from piplug.project.root import LOCK_FILE, Project
from piplug.results import GarbageRow, GcResult
from piplug.store.files import children, delete
from piplug.store.index import Index, read_index, write_index
from piplug.store.layout import CONTENTS, Layout, cache_folder, set_of, snapshot_name
from piplug.store.locking import is_held, locked
from piplug.store.package_seals import seal_names
from piplug.store.package_sets import read_contents
from piplug.store.pins import recall
from piplug.store.publish import Publisher
from piplug.store.snapshot import disk_paths
from piplug.store.transcripts import ended_transcripts, is_leased
from piplug.util.documents import read_file

_SETTLING = 60  # seconds in which a lone mark may belong to a process that is about to lock it


def collect_garbage(context: Context) -> GcResult:
    layout = context.layout
    garbage = [("cache", path) for path in _cached()]
    if not os.path.isdir(layout.root):
        return _sweep(context, garbage)
    # Trees are published under this lock, so an install is either wholly in the index or still in its staging folder.
    with locked(layout, context.ui.notice):
        index = read_index(layout)
        if faults := [fault for scope in index.scopes() for fault in scope.faults]:
            raise PiplugError("index-damaged", faults[0], "Nothing was deleted, since that record may need it")
        for name in children(layout.path("worktrees")):
            context.ui.notice(f"An agent's worktree is kept: `{layout.path('worktrees', name)}`")
        before = index.to_bytes()
        gone = [root for root in index.projects if not os.path.lexists(root) and children(os.path.dirname(root))]
        for root in gone:
            context.warn(f"The project `{root}` no longer exists, so its plugins are forgotten")
            del index.projects[root]
        if gone and not context.options.dry_run:
            write_index(layout, index)
        folders, digests = _needed(layout, index)
        trees = [folder for folder in _trees(layout) if folder not in folders]
        garbage += [("tree", layout.tree(folder)) for folder in trees]
        sets = set(filter(None, map(set_of, folders)))
        unused = [layout.package_set(name) for name in children(layout.path("packages")) if name not in sets]
        garbage += [("packages", path) for path in unused]
        garbage += [("tarball", layout.archive(name)) for name in _unused_tarballs(layout, index, sets)]
        garbage += _unreferenced(layout, index, digests, sets)
        if context.options.dry_run:
            return _sweep(context, garbage)
        publisher = Publisher(layout, index)
        for folder in trees:
            publisher.set_aside(folder, publisher.drift(folder))
        for notice in publisher.notices:
            context.warn(notice)
        result = _sweep(context, garbage)
        for name in children(layout.plugins):
            with suppress(OSError):
                os.rmdir(layout.tree(name))
        index.trees = {folder: digest for folder, digest in index.trees.items() if folder in folders}
        if index.to_bytes() != before:
            write_index(layout, index)
    return result


def _trees(layout: Layout) -> list[str]:
    """Only folders of piplug's own shape; anything else there is somebody else's."""
    names = [name for name in children(layout.plugins) if not os.path.islink(layout.tree(name))]
    folders = [f"{name}/{sha}" for name in names for sha in children(layout.tree(name))]
    return [folder for folder in folders if re.search(r"/[0-9a-f]{40,64}(-[0-9a-f]{12}|-[0-9a-f]{32})*$", folder)]


def _needed(layout: Layout, index: Index) -> tuple[set[str], set[str]]:
    """The folders and the digests that are installed, loaded by a running pi, locked, or kept for a rollback."""
    records = [record for scope in index.scopes() for record in scope.plugins.values()]
    folders = {record["folder"] for record in records}
    for name in children(layout.path("leases")):
        if name.endswith(".json") and is_leased(layout, name.removesuffix(".json")):
            with suppress(OSError, ValueError, TypeError):
                folders.update(json.loads(read_file(layout.path("leases", name))))
    digests = {index.trees[folder] for folder in folders if folder in index.trees}
    digests.update(release["digest"] for record in records for release in _kept(record))
    for root in index.projects:
        with suppress(OSError, PiplugError):
            digests.update(
                re.findall(r"sha256:[0-9a-f]{64}", read_file(f"{root}/{LOCK_FILE}").decode(errors="replace"))
            )
    return folders, digests


def _unused_tarballs(layout: Layout, index: Index, sets: set[str]) -> list[str]:
    """As with snapshots, those of earlier versions and of a project's lock are kept. So are those of `sets`."""
    if not (names := children(layout.path("tarballs"))):
        return []
    from piplug.model.package_pins import read_pins
    from piplug.project.lock import parse_lock

    releases = [release for scope in index.scopes() for row in scope.plugins.values() for release in _kept(row)]
    for root in index.projects:
        with suppress(OSError, PiplugError):
            releases += parse_lock(Project(root, allow_local=True), read_file(f"{root}/{LOCK_FILE}")).values()
    used = {pin.archive for release in releases for pin in read_pins(package_lock(release))}
    for contents in filter(None, (read_contents(layout.package_set(name)) for name in sets)):
        used.update(contents.archives.values())  # A set that only a running pi uses has no record.
    return [name for name in names if name not in used]


def _kept(record: Record) -> list[Release]:
    """The installed version, and those that a rollback may return to."""
    return [record, *(release for old in record["previous"] for release in (old, *old["needs"]))]


def _is_live(stem: str) -> bool:
    return os.path.exists(f"{stem}.lock") and is_held(f"{stem}.lock")


def _unreferenced(layout: Layout, index: Index, digests: set[str], sets: set[str]) -> Iterator[tuple[str, str]]:
    def others(folder: str, keep: set[str | None]) -> list[str]:
        return [layout.path(folder, name) for name in children(layout.path(folder)) if name not in keep]

    pins = {
        key
        for key in children(layout.path("pins"))
        if key.isalnum() and (known := recall(layout, key)) and known.digest in digests
    }
    catalogs = {row["file"] for scope in index.scopes() for row in scope.marketplaces.values()}
    yield from (("cache", path) for path in (*others("pins", set(pins)), *others("catalogs", catalogs)))
    seals = {folder.replace("/", "-") for folder, digest in index.trees.items() if digest in digests}
    seals.update(seal for name in sets for seal in seal_names(name))
    yield from (("cache", path) for path in others("cache/seals", set(seals)))
    yield from (("snapshot", path) for path in others("snapshots", set(map(snapshot_name, digests))))
    for folder in (layout.root, layout.plugins, layout.path("options")):
        yield from (("leftover", f"{folder}/{name}") for name in children(folder) if re.fullmatch(r"\..*\.tmp", name))
    yield from (("leftover", folder) for folder in ended_transcripts(layout))
    extensions = os.path.join(layout.agent, "extensions")
    yield from (("leftover", f"{extensions}/{name}") for name in children(extensions) if name.startswith(".piplug.js."))
    for folder in (layout.path("staging"), layout.path("leases")):
        groups: dict[str, list[str]] = {}
        for name in children(folder):
            groups.setdefault(name.lstrip(".").partition(".")[0], []).append(os.path.join(folder, name))
        for stem, paths in groups.items():
            with suppress(FileNotFoundError):
                lone = (
                    paths == [f"{folder}{os.sep}{stem}.lock"] and time.time() - os.path.getmtime(paths[0]) < _SETTLING
                )
                if not lone and not _is_live(os.path.join(folder, stem)):
                    yield from (("leftover", path) for path in paths)


def _cached() -> list[str]:
    """`audit` fetches again whatever goes missing from its cache, even while it runs."""
    cache = Layout(cache_folder())
    return [cache.path(folder, name) for folder in ("pins", "snapshots") for name in children(cache.path(folder))]


def _size(path: str) -> int:
    with suppress(FileNotFoundError):
        files = [f"{path}/{inner}" for inner in disk_paths(path)] if os.path.isdir(path) else [path]
        return sum(os.lstat(file).st_size for file in files)
    return 0


def _sweep(context: Context, garbage: list[tuple[str, str]]) -> GcResult:
    items: list[GarbageRow] = [{"kind": kind, "path": path, "bytes": _size(path)} for kind, path in garbage]
    if not context.options.dry_run:
        for kind, path in garbage:
            if kind == "packages" and os.path.isdir(path):
                delete(f"{path}/{CONTENTS}")  # first, so that what a kill leaves is not taken for a whole set
            with suppress(FileNotFoundError):
                delete(path)
    return {**context.result(), "plugins": [], "garbage": items, "bytes": sum(item["bytes"] for item in items)}
