"""`update`: move each plugin as its ref rules allow, and commit those that succeed."""

from __future__ import annotations

import time
from collections.abc import Sequence
from typing import NamedTuple

from piplug.commands.add import catalogs_to_keep, held_by
from piplug.errors import CommandNotRun, DependencyError, PiplugError
from piplug.install.changes import Change, change_for, edited, unchanged
from piplug.install.session import Session
from piplug.install.transaction import Plan, transact
from piplug.model.records import Record
from piplug.model.sources import Origin
from piplug.resolve.dependencies import complete, tagged_job
from piplug.resolve.fetching import entry_job, prepare_all
from piplug.resolve.graph import Graph
from piplug.resolve.pipeline import Candidate, Job
from piplug.sources.identity import identity, spell
from piplug.sources.registry import kind_of
from piplug.sources.requests import SourceRequest, check_ref
from piplug.util import text
from piplug.util.documents import Json
from piplug.util.threads import attempt_each
from piplug.util.versions import parse_version, split_tag


class UpdateTarget(NamedTuple):
    record: Record
    ref: str | None = None
    named: bool = True
    pin: bool = False
    held: bool = False


def update(session: Session, requests: Sequence[str], *, pin: bool = False) -> Json:
    if pin and not requests:
        raise PiplugError("usage", "`--pin` needs the name of a plugin", "Run `piplug update NAME --pin`")

    if not requests and not session.options.project and session.project:
        session.ui.notice("This project's own plugins move with `piplug update --project`")

    def plan() -> Plan:
        targets = {target.record["name"]: target for target in (target_of(session, r, pin) for r in requests)}
        changes = _with_dependencies(session, plan_updates(session, list(targets.values()) or _everything(session)))
        return Plan(changes, catalogs_to_keep(session, changes), switches=True)

    return transact(session, plan)


def _everything(session: Session) -> list[UpdateTarget]:
    """A bare update undoes no rollback, nor the part of one that took dependencies back."""
    graph = Graph(records := session.scope.plugins.values())
    frozen = {r["name"] for r in graph.closure(r for r in records if r["held"] == "rollback") if r["auto"]}
    return [
        UpdateTarget(record, held=bool(record["held"]) or record["name"] in frozen, named=False) for record in records
    ]


def target_of(session: Session, request: str, pin: bool = False) -> UpdateTarget:
    name, at, ref = request.partition("@")
    record = session.require(name)
    if at and session.lookup(request, session.scope):
        session.ui.notice(f"After `@`, `update` takes a ref; for the marketplace's version, run `piplug update {name}`")
    return UpdateTarget(record, ref if at else None, True, pin)


def plan_updates(session: Session, targets: Sequence[UpdateTarget]) -> list[Change]:
    graph = Graph(session.scope.plugins.values())
    planned = attempt_each(lambda target: _job(session, target, graph), targets)
    jobs = [job for job in planned if isinstance(job, Job)]
    fetched = iter(prepare_all(session, jobs) if jobs else ())
    changes = []
    for target, job in zip(targets, planned, strict=True):
        record = target.record
        result = next(fetched) if isinstance(job, Job) else job
        if result is None:
            changes.append(unchanged(record, "pinned"))
        elif isinstance(result, CommandNotRun):
            session.warn(f"`{record['name']}` comes from a command, which only `update` runs; it is not checked")
            changes.append(unchanged(record, "pinned"))
        elif isinstance(result, PiplugError):
            changes.append(unchanged(record, "failed", result.about(record["name"])))
        elif target.ref is None and _is_older(result, record):
            changes.append(unchanged(record))
        else:
            changes.append(edited(change_for(result, record), held=held_by(result.job.want, result)))
    return changes


def _is_older(latest: Candidate, record: Record) -> bool:
    """The latest stable version is no update for someone who chose a prerelease beyond it."""
    if record["marketplace"] or record["held"] != "ref":
        return False
    old, new = (split_tag(pin.get("ref", "")) for pin in (record["pin"], latest.pin))
    if not (old and new and old[0] == new[0]) or "follows" in latest.pin:
        return False
    mine, theirs = parse_version(old[1]), parse_version(new[1])
    return bool(mine and theirs and not mine.stable and theirs < mine)


def _with_dependencies(session: Session, changes: list[Change]) -> list[Change]:
    """A plugin whose dependencies cannot be met fails alone."""
    while True:
        try:
            return complete(session, changes, updating=True)
        except DependencyError as error:
            changes = [
                unchanged(change.before, "failed", error) if change.before and change.name in error.culprits else change
                for change in changes
            ]


def _job(session: Session, target: UpdateTarget, graph: Graph) -> Job | None:
    """Nothing if the plugin is held where it is."""
    record, source = target.record, target.record["source"]
    name, origin, kind = record["name"], record["marketplace"], kind_of(source)
    versioned = kind.has_commits(source)
    if target.held:
        return None
    if target.ref is not None and not kind.has_refs(source):
        raise PiplugError("invalid-spec", f"`{name}` has no refs to choose from", f"Run `piplug update {name}`")
    if target.ref is not None and versioned:
        check_ref(target.ref)
    retry = f"piplug update {name}@{{}}" + (" --project" if session.options.project else "")
    want = SourceRequest(
        source, target.ref, None, "pin" if target.pin else "person", session.reach(source), name, retry=retry
    )
    if origin:
        if not (job := _listed_job(session, target, origin)):
            return None
        if target.ref is not None:
            return job._replace(want=want._replace(source=job.want.source, max_scope=job.want.max_scope))
        return tagged_job(session, job, graph.ranges(name)) if record["auto"] else job
    if target.ref is None and (target.pin or not versioned):
        want = want._replace(ref=record["pin"].get("follows", "HEAD" if versioned else None))
    elif target.ref is None and record["pin"].get("ref") == record["pin"].get("commit"):
        session.warn(f"`{name}` is pinned to a commit; move it with `piplug update {name} --pin` or `{name}@REF`")
        return None
    if kind.takes_checksum and record["held"] == "ref":
        session.warn(f"`{name}` is pinned to a checksum; to move it, add the zip again with its new `--sha256`")
        return None
    return Job(want, name, installed=record)


def _listed_job(session: Session, target: UpdateTarget, origin: Origin) -> Job | None:
    name = target.record["name"]
    marketplace = session.catalog_cache.registered.get(origin["name"])
    if not marketplace or identity(marketplace["source"]) != identity(origin["source"]):
        message = f"`{name}` cannot be updated, since its marketplace `{origin['name']}` was removed"
        hint = f"Run `piplug marketplace add {spell(origin['source'])} --name {origin['name']}`"
        if target.named:
            raise PiplugError("not-found", message, hint)
        session.warn(f"{message}. {hint}")
        return None
    try:
        catalog = session.catalog_cache.refresh(marketplace)
    except PiplugError as error:
        age = (
            f"; the stored catalog is from {text.age(time.time() - marketplace['updated'])}"
            if marketplace["file"]
            else ""
        )
        raise PiplugError(error.code, f"Cannot refresh `{origin['name']}`{age}. {error.message}", error.hint) from error
    listed = origin["plugin"]
    if not (entry := catalog.find(listed)):
        message = f"`{catalog.name}` no longer lists `{listed}`; the installed version still works"
        raise PiplugError("not-found", message, f"Keep it, or run `piplug remove {name}`")
    if not catalog.get(listed):
        session.warn(f"`{catalog.name}` has renamed `{listed}` to `{entry['name']}`; it keeps its name and data here")
    job = entry_job(session, catalog, entry, name)
    assert job.origin
    # The entry's name stays as it was recorded, since the plugin's data is keyed by it.
    return job._replace(origin={**job.origin, "plugin": origin["plugin"]}, installed=target.record)
