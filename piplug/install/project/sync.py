"""`sync` makes this machine match a project's lock; `bundle` packs that lock for machines with no network."""

from __future__ import annotations

import os
from functools import partial
from typing import TYPE_CHECKING

from piplug import names, text
from piplug.catalog.marketplaces import describe, starter
from piplug.errors import PiplugError
from piplug.install.add import second_look
from piplug.install.changes import Change, change_for, edited, release_row, same_content, unchanged
from piplug.install.dependencies import complete
from piplug.install.fetching import all_or_nothing, locked_job, prepare_all
from piplug.install.pipeline import Job
from piplug.install.policy import check_policy
from piplug.install.project.lock import dump_lock, parse_lock
from piplug.install.project.saving import Writes, mismatches, tables, usable_marketplaces, writes_for
from piplug.install.project.state import Files, policy_stamp, read_files
from piplug.install.project.wanted import Wanted, Wish, parse_wanted
from piplug.install.requests import listed_job
from piplug.install.session import LOCK_FILE, PROJECT_FILE, Session
from piplug.install.transaction import Outdated, Plan, transact
from piplug.model import Json, Locked, Marketplace
from piplug.parallel import attempt_each
from piplug.plugin.behaviour import switchable
from piplug.sources.base import Want
from piplug.sources.spec import Direct
from piplug.store.index import Scope

if TYPE_CHECKING:
    from piplug.install.project.bundle import Supply

_RELOCK = f"Run `piplug sync` without `--frozen`, and commit `{LOCK_FILE}`"


def _no_project(session: Session) -> PiplugError:
    message = f"There is no `{PROJECT_FILE}` in `{session.cwd}` or above it"
    return PiplugError("not-found", message, "Start one with `piplug add --project SPEC`")


def sync(session: Session, *, frozen: bool = False, place: str | None = None) -> Json:
    supply = None
    if place:
        from piplug.install.project.bundle import Supply

        supply = Supply(session, place)

    def plan() -> Plan:
        on_disk, policy = read_files(session.scope_key), policy_stamp(session)
        lock = supply.lock() if supply and on_disk.lock is None else on_disk.lock
        if lock is None and on_disk.wanted is None:
            raise _no_project(session)
        if frozen and lock is None:
            raise PiplugError("lock-outdated", f"The project has no `{LOCK_FILE}`", _RELOCK)
        locked = parse_lock(session, lock)
        wishes = on_disk.wanted if on_disk.wanted is not None else _wishes_of(session, locked)
        wanted = parse_wanted(session, wishes)
        if frozen:
            _require_match(wanted, locked, _RELOCK)
        marketplaces = _marketplaces(session, wanted)
        changes = _changes(session, wanted, locked, supply)
        rows = [change.record for change in changes if change.status != "removed"]
        same = lock is not None and tables(session, rows) == tables(session, locked.values())
        if frozen and not same:
            raise PiplugError("lock-outdated", f"`{LOCK_FILE}` does not hold exactly what its plugins need", _RELOCK)
        new = Files(wishes, lock if same else dump_lock(session, rows))

        def save(scope: Scope) -> Writes:
            if read_files(scope.key) != on_disk:
                raise Outdated
            used = {name: session.shelf.keep(catalog) for name, catalog in session.shelf.fetched.items()}
            scope.marketplaces = {name: used.get(name, row) for name, row in marketplaces.items()}
            scope.damaged = {"plugins": {}, "marketplaces": {}}
            return writes_for(scope, on_disk, new, policy)

        return Plan(changes, save=save)

    return transact(session, plan)


def _require_match(wanted: Wanted, locked: dict[str, Locked], hint: str) -> None:
    if found := mismatches(wanted, locked):
        reasons = "; ".join(f"`{name}` {reason}" for name, reason in list(found.items())[:5])
        raise PiplugError("lock-outdated", f"`{LOCK_FILE}` does not match `{PROJECT_FILE}`: {reasons}", hint)


def _wishes_of(session: Session, locked: dict[str, Locked]) -> bytes:
    """A `piplug.toml` for a folder that got only a lock."""
    from piplug.install.project.editing import Editor

    editor = Editor(session, None)
    for row in locked.values():
        if (origin := row["marketplace"]) and origin["name"] != names.STARTER:
            editor.put_marketplace(describe(origin["name"], origin["source"], origin.get("ref")))
    for row in locked.values():
        if not row["auto"]:
            editor.put_plugin(row, None, False)
    return editor.to_bytes()


def _marketplaces(session: Session, wanted: Wanted) -> dict[str, Marketplace]:
    """Those that the file names. They alone serve this sync, so that it means the same on every machine."""
    marketplaces = {}
    for name, line in wanted.marketplaces.items():
        known = session.scope.marketplaces.get(name)
        same = known and (names.identity(known["source"]), known["ref"]) == (
            names.identity(line["source"]),
            line["ref"],
        )
        marketplaces[name] = known if known and same else line
    session.shelf.registered = {names.STARTER: starter(), **marketplaces}
    return marketplaces


def _changes(session: Session, wanted: Wanted, locked: dict[str, Locked], supply: Supply | None) -> list[Change]:
    usable = usable_marketplaces(wanted)
    fresh = [
        wish for name, wish in wanted.plugins.items() if name not in locked or not wish.met_by(locked[name], usable)
    ]
    moving = {wish.name for wish in fresh}
    kept = {name: _is_present(session, row) for name, row in locked.items() if name not in moving}
    present = [locked[name] for name in kept if kept[name]]
    # A plugin that is no longer wanted is fetched only if it turns out to be needed.
    absent = [locked[name] for name in kept if not kept[name] and (locked[name]["auto"] or name in wanted.plugins)]
    jobs = [_supplied(locked_job(session, row), supply) for row in absent]
    jobs += all_or_nothing(session, attempt_each(partial(_fresh_job, session), fresh))
    results = [second_look(session, job, result) for job, result in zip(jobs, prepare_all(session, jobs), strict=True)]
    planned: dict[str, Change] = {}
    for row in present:
        if refusal := check_policy(session, locked_job(session, row)):
            raise refusal.about(row["name"])
        planned[row["name"]] = edited(
            unchanged(session.scope.plugins[row["name"]]), pin=row["pin"], version=row["version"]
        )
    for candidate in all_or_nothing(session, results):
        before = session.scope.find(candidate.name)
        change = edited(change_for(candidate, before), held=None)
        planned[candidate.name] = change
    for name, change in planned.items():
        wish = wanted.plugins.get(name)
        if name in locked and name not in moving:
            change = edited(change, **{field: locked[name][field] for field in ("held", "enabled", "off")})
        if wish:
            change = edited(change, enabled=wish.enabled is not False, off=wish.off, held=wish.holds(change.record))
            if unknown := [part for part in wish.off if part not in switchable(change.record["inventory"])]:
                hint = text.suggest(unknown[0], switchable(change.record["inventory"]), "")
                session.warn(f"`{name}` has no {text.listing(unknown)} to turn off. {hint}".rstrip(". "))
        planned[name] = _switched(edited(change, auto=wish is None))
    names_kept = {change.name for change in planned.values()}
    extras = [
        Change("removed", record, record) for name, record in session.scope.plugins.items() if name not in names_kept
    ]
    changes = complete(session, [*planned.values(), *extras])
    for change in changes:
        if (wish := wanted.plugins.get(change.name)) and wish.enabled is False and change.record["enabled"]:
            message = f"`{PROJECT_FILE}` turns `{change.name}` off, but an enabled plugin needs it"
            raise PiplugError("needed", message, "Turn it on there, or turn off what needs it")
    return changes


def _switched(change: Change) -> Change:
    if change.status != "current" or not change.before or change.before["enabled"] == change.record["enabled"]:
        return change
    return change._replace(status="enabled" if change.record["enabled"] else "disabled")


def _is_present(session: Session, row: Locked) -> bool:
    record = session.scope.plugins.get(row["name"])
    if not (record and same_content(record, row) and record["marketplace"] == row["marketplace"]):
        return False
    exact = all(record["pin"].get(key) == row["pin"].get(key) for key in ("commit", "checksum"))
    return exact and os.path.isdir(session.layout.tree(record["folder"]))


def _supplied(job: Job, supply: Supply | None) -> Job:
    return job._replace(supply=partial(supply.tree, job.digest)) if supply and job.digest else job


def _fresh_job(session: Session, wish: Wish) -> Job:
    if isinstance(wish.target, Direct):
        source = wish.target.source
        retry = f"piplug add {names.spell(source)}@{{}} --name {wish.name} --project"
        return Job(
            Want(source, wish.ref, wish.checksum, "person", session.reach(source), wish.name, retry=retry), wish.name
        )
    job = listed_job(session, wish.target, wish.name)
    if job.origin:
        job = job._replace(origin={**job.origin, "plugin": wish.target.name})  # even if it has been renamed
    return job._replace(want=job.want._replace(ref=wish.ref, exact=None, rule="person")) if wish.ref else job


def bundle(session: Session, path: str, *, write: bool) -> Json:
    from piplug.install.project.bundle import write_bundle

    files = read_files(session.scope_key)
    if files.lock is None:
        raise (
            _no_project(session)
            if files.wanted is None
            else PiplugError("lock-outdated", f"The project has no `{LOCK_FILE}`", "Run `piplug sync` first")
        )
    locked = parse_lock(session, files.lock)
    if files.wanted is not None:
        _require_match(parse_wanted(session, files.wanted), locked, "Run `piplug sync` first")
    # What is installed here is packed as it is; anything else is fetched and checked against the lock.
    jobs = [locked_job(session, row)._replace(recorded=_is_present(session, row)) for row in locked.values()]
    candidates = all_or_nothing(session, prepare_all(session, jobs))
    target = os.path.abspath(os.path.join(session.cwd, path))
    if write:
        snapshots = {candidate.digest: candidate.tree.snapshot for candidate in candidates if candidate.tree}
        write_bundle(target, dump_lock(session, locked.values()), snapshots)
    rows = [{"name": name, "status": "current", "scope": "project", **release_row(row)} for name, row in locked.items()]
    return {"plugins": rows, "path": target, "bytes": os.path.getsize(target) if write else None}
