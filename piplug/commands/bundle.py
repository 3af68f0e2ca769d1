"""`bundle`: pack a project's lock for machines with no network."""

from __future__ import annotations

import os
from collections.abc import Iterable

from piplug.errors import PiplugError
from piplug.install.context import Context
from piplug.install.fetching import all_or_nothing, locked_job, prepare_all
from piplug.install.rows import release_row
from piplug.install.synced import is_present
from piplug.model.package_pins import PackagePin, read_pins
from piplug.model.records import Locked, package_lock
from piplug.packages.platforms import for_this_machine
from piplug.packages.staging import Archives, each_until_failure
from piplug.project.agreement import require_match
from piplug.project.bundle import is_replaceable, write_bundle
from piplug.project.lock import dump_lock, parse_lock
from piplug.project.manifest import parse_wanted
from piplug.project.root import LOCK_FILE, no_project
from piplug.project.state import read_files
from piplug.results import BundledRow, BundleResult
from piplug.util import text
from piplug.util.threads import attempt_each


def bundle(context: Context, path: str, *, write: bool) -> BundleResult:
    files = read_files(context.scope_key)
    if files.lock is None and files.wanted is None:
        raise no_project(context.cwd)
    if files.lock is None:
        raise PiplugError("lock-outdated", f"The project has no `{LOCK_FILE}`", "Run `piplug sync` first")
    locked = parse_lock(context.project, files.lock)
    if files.wanted is not None:
        require_match(parse_wanted(context.project, files.wanted), locked, "Run `piplug sync` first")
    # What is installed here is packed as it is; anything else is fetched and checked against the lock.
    jobs = [locked_job(context, row)._replace(recorded=is_present(context, row)) for row in locked.values()]
    candidates = all_or_nothing(context, prepare_all(context, jobs))
    target = os.path.abspath(os.path.join(context.cwd, path))
    if os.path.exists(target) and not is_replaceable(target):
        raise PiplugError(
            "conflict", f"`{path}` exists and is not a bundle", "Name a new file, such as `plugins.tar.zst`"
        )
    if write:
        snapshots = {candidate.digest: candidate.tree.snapshot for candidate in candidates if candidate.tree}
        write_bundle(
            target, dump_lock(context.project, locked.values()), snapshots, _tarballs(context, locked.values())
        )
    rows: list[BundledRow] = [
        {"name": name, "status": "current", "scope": "project", **release_row(row)} for name, row in locked.items()
    ]
    return {**context.result(), "plugins": rows, "path": target, "bytes": os.path.getsize(target) if write else None}


def _tarballs(context: Context, rows: Iterable[Locked]) -> dict[str, str]:
    """Those for other platforms too, as far as they can be had, since a bundle is for other machines."""
    paths: dict[str, str] = {}
    for row in rows:
        pins = read_pins(package_lock(row))
        own = for_this_machine(pins)
        archives = Archives(context.layout, context.pipeline.workspace, context.fetcher)

        def take(pin: PackagePin, archives: Archives = archives) -> None:
            paths[pin.archive] = archives.path(pin)

        try:
            each_until_failure(take, own)
        except PiplugError as error:
            raise error.about(row["name"]) from error
        foreign = [pin for pin in pins if pin.archive not in paths]
        if errors := [result for result in attempt_each(take, foreign) if result]:
            lacking = text.count(len(errors), "Node package")
            context.warn(f"{row['name']}: the bundle lacks {lacking} for other platforms. {errors[0].message}")
    return paths
