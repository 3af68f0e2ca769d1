"""`verify`: check every installed tree against its digest, and with `--repair` put things right."""

from __future__ import annotations

import os
from collections.abc import Iterator
from contextlib import suppress
from typing import NamedTuple

from piplug.errors import PiplugError
from piplug.install.context import Context
from piplug.install.fetching import recorded_job
from piplug.install.links import read_link
from piplug.install.rows import change_row
from piplug.model.package_pins import PackagePin, read_pins
from piplug.model.records import Record, package_lock
from piplug.packages.platforms import for_this_machine, installed_pins
from piplug.resolve.changes import unchanged
from piplug.resolve.pipeline import Candidate
from piplug.results import VerifiedRow, VerifyResult
from piplug.sources.registry import is_linked
from piplug.store.index import Scope, read_index, write_index
from piplug.store.layout import Layout, set_of
from piplug.store.locking import locked
from piplug.store.package_sets import StagedSet, differing, read_contents, wrong_links
from piplug.store.publish import Publisher
from piplug.store.recovery import recover_index
from piplug.store.snapshot import Drift, list_snapshot, measure_drift
from piplug.util import text
from piplug.util.threads import attempt_each


class _Check(NamedTuple):
    """The state of one installed plugin's files."""

    scope: Scope
    record: Record
    drift: Drift
    has_snapshot: bool
    has_tarballs: bool  # of its Node packages, whose files are part of `drift`

    @property
    def sound(self) -> bool:
        return self.drift.whole and self.has_snapshot and self.has_tarballs


def verify(context: Context, *, repair: bool = False) -> VerifyResult:
    fixing = repair and not context.options.dry_run
    repairs: list[str] = []
    if fixing:
        with locked(context.layout, context.ui.notice):
            repairs = recover_index(context.layout)
    context.ui.progress("Checking the plugins")
    context, checks = _settled_checks(context)
    unsound = [check for check in checks if not check.sound]
    failures = _repair(context, unsound) if fixing and unsound else {}
    rows, errors = [], []
    for check in checks:
        name = check.record["name"]
        error = failures.get(check.record["folder"]) if fixing else _damage(check)
        repaired = fixing and not error and not check.sound
        if is_linked(check.record["source"]) and (failure := read_link(context, check.record).failure):
            error = failure.about(name)
        if error:
            errors.append(error)
        if repaired:
            spare = "tarballs" if check.has_snapshot else "snapshot"
            repairs.append(f"Restored the {spare} of `{name}`" if check.drift.whole else f"Restored `{name}`")
        if not check.has_tarballs and not fixing:
            context.warn(f"Tarballs of the packages of `{name}` are missing or damaged; `--repair` fetches them again")
        if not check.has_snapshot and not fixing:
            context.warn(f"The snapshot of `{name}` is missing or damaged; `--repair` makes it again")
        rows.append(_row(context.layout, check, error, repaired))
    for scope in context.index.scopes():
        errors += [PiplugError("index-damaged", fault, "Run `piplug verify --repair`") for fault in scope.faults]
    return {**context.result(errors), "plugins": rows, "repairs": repairs}


def _settled_checks(context: Context) -> tuple[Context, list[_Check]]:
    """What looks like damage may be another command's `gc`, so it is checked again while the lock keeps that out."""
    with suppress(FileNotFoundError):
        checks = list(_check_all(context))
        if all(check.sound for check in checks):
            return context, checks
    with locked(context.layout, context.ui.notice):
        fresh = context.refreshed()
        return fresh, list(_check_all(fresh))


def _check_all(context: Context) -> Iterator[_Check]:
    for scope in context.index.scopes():
        for record in scope.plugins.values():
            snapshot = context.layout.snapshot(record["digest"])
            drift = measure_drift(context.layout.tree(record["folder"]), record["digest"], snapshot)
            check = _Check(scope, record, drift, list_snapshot(snapshot, record["digest"]) is not None, True)
            yield _with_packages_checked(context.layout, check) if set_of(record["folder"]) else check


def _chosen(record: Record) -> list[PackagePin]:
    return for_this_machine(read_pins(package_lock(record)))


def _with_packages_checked(layout: Layout, check: _Check) -> _Check:
    """A package's files are named as the plugin sees them, below `node_modules`."""
    from piplug.packages.staging import is_intact

    folder = check.record["folder"]
    root = layout.package_set(set_of(folder) or "")
    changed, missing = [], ["node_modules"]
    if contents := read_contents(root):
        paths = differing(root, contents, contents.files)
        changed = [path for path in paths if os.path.lexists(f"{root}/{path}")]
        missing = [*sorted({*paths} - {*changed}), *wrong_links(layout, folder)]
    drift = check.drift._replace(changed=[*check.drift.changed, *changed], missing=[*check.drift.missing, *missing])
    has_tarballs = all(is_intact(layout.archive(pin.archive), pin) for pin in _chosen(check.record))
    return check._replace(drift=drift, has_tarballs=has_tarballs)


def _row(layout: Layout, check: _Check, error: PiplugError | None, repaired: bool) -> VerifiedRow:
    scope, record, drift = check.scope, check.record, check.drift
    row: VerifiedRow = {
        **change_row(layout, scope.label, unchanged(record, "failed" if error else "current", error)),
        "files": [*drift.changed, *drift.missing],
        "changed": drift.changed,
        "missing": drift.missing,
        "extra": [] if drift.unknown else list(drift.added),
        "repaired": repaired,
    }
    return {**row, "project": scope.key} if scope.label == "project" else row


def _damage(check: _Check) -> PiplugError | None:
    if check.drift.whole:
        return None
    groups = {"changed": check.drift.changed, "missing": check.drift.missing}
    details = "; ".join(f"{word} {text.listing(paths, 5)}" for word, paths in groups.items() if paths)
    message = f"`{check.record['name']}` does not match its digest" + (f": {details}" if details else "")
    return PiplugError("damaged", message, "Run `piplug verify --repair`; it keeps a copy of anything that was edited")


def _fresh_set(context: Context, record: Record) -> StagedSet | None:
    if not set_of(record["folder"]):
        return None
    from piplug.install.packages import staged_set

    return staged_set(context, installed_pins(record))


def _repair(context: Context, unsound: list[_Check]) -> dict[str, PiplugError]:
    """The failures, by folder. Each tree gets the digest that was consented to, so there is nothing to ask."""
    by_folder = {check.record["folder"]: check for check in unsound}

    def prepare(check: _Check) -> tuple[Candidate, StagedSet | None]:
        scoped = context.in_scope(check.scope.key)
        return scoped.pipeline.prepare(recorded_job(scoped, check.record)), _fresh_set(scoped, check.record)

    results = attempt_each(prepare, list(by_folder.values()))
    failures = {}
    with locked(context.layout, context.ui.notice):
        publisher = Publisher(context.layout, index := read_index(context.layout))
        for folder, result in zip(by_folder, results, strict=True):
            if isinstance(result, PiplugError):
                failures[folder] = result.about(folder.partition("/")[0])
                continue
            candidate, packages = result
            if packages:
                publisher.publish_set(packages, folder.partition("/")[0])
            if candidate.tree and index.trees.get(folder, candidate.digest) == candidate.digest:
                publisher.publish(candidate.tree, folder, in_use=True)
        write_index(context.layout, index)
    for notice in publisher.notices:
        context.warn(notice)
    return failures
