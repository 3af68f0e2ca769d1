"""The version that each installed plugin would move to."""

from __future__ import annotations

import time
from collections.abc import Sequence
from typing import NamedTuple

from piplug.errors import CommandNotRun, PiplugError
from piplug.install.context import Context
from piplug.install.dependencies import tagged_job
from piplug.install.fetching import entry_job, prepare_all
from piplug.install.lacking import involves_packages, lacking_packages
from piplug.install.links import no_versions
from piplug.model.records import Record
from piplug.model.sources import Origin
from piplug.resolve.changes import Change, change_for, edited, held_by, unchanged
from piplug.resolve.graph import Graph
from piplug.resolve.pipeline import Candidate, Job
from piplug.sources.identity import identity, spell
from piplug.sources.registry import is_linked, kind_of
from piplug.sources.requests import SourceRequest, check_ref
from piplug.util import text
from piplug.util.threads import attempt_each
from piplug.util.versions import parse_version, split_tag


class UpdateTarget(NamedTuple):
    record: Record
    ref: str | None = None
    named: bool = True  # the person typed its name
    pin: bool = False  # it follows a branch's current commit
    held: bool = False  # it stays where it is


def plan_updates(context: Context, targets: Sequence[UpdateTarget]) -> list[Change]:
    graph = Graph(context.scope.plugins.values())
    planned = attempt_each(lambda target: _job(context, target, graph), targets)
    jobs = [job for job in planned if isinstance(job, Job)]
    fetched = iter(prepare_all(context, jobs) if jobs else ())
    changes = []
    for target, job in zip(targets, planned, strict=True):
        record = target.record
        result = next(fetched) if isinstance(job, Job) else job
        if result is None and is_linked(record["source"]):
            changes.append(unchanged(record))
        elif result is None:
            changes.append(unchanged(record, "pinned"))
        elif isinstance(result, CommandNotRun):
            context.warn(f"`{record['name']}` comes from a command, which only `update` runs; it is not checked")
            changes.append(unchanged(record, "pinned"))
        elif isinstance(result, PiplugError):
            changes.append(unchanged(record, "failed", result.about(record["name"])))
        elif target.ref is None and _is_older(result, record):
            changes.append(unchanged(record))
        else:
            changes.append(edited(change_for(result, record), held=held_by(result.job.request, result)))
    return changes


def with_updated_packages(context: Context, changes: list[Change], choice: bool | None = None) -> list[Change]:
    """A plugin that lacks its Node packages gets them, even if it stays where it is. One that cannot fails alone."""
    lacking = {
        change.name
        for change in changes
        if change.status in ("current", "pinned")
        and change.record["held"] != "rollback"
        and lacking_packages(context.layout, change.record)
    }
    if choice is None and not lacking and not any(map(involves_packages, changes)):
        return changes
    from piplug.install.packages import each_with_packages

    results = each_with_packages(context, changes, choice, reopen=lacking)
    return [
        unchanged(change.before or change.record, "failed", result) if isinstance(result, PiplugError) else result
        for change, result in zip(changes, results, strict=True)
    ]


def _is_older(latest: Candidate, record: Record) -> bool:
    """The latest stable version is no update for someone who chose a prerelease beyond it."""
    if record["marketplace"] or record["held"] != "ref":
        return False
    old, new = (split_tag(pin.get("ref", "")) for pin in (record["pin"], latest.pin))
    if not (old and new and old[0] == new[0]) or "follows" in latest.pin:
        return False
    mine, theirs = parse_version(old[1]), parse_version(new[1])
    return bool(mine and theirs and not mine.stable and theirs < mine)


def _job(context: Context, target: UpdateTarget, graph: Graph) -> Job | None:
    """`None` if the plugin is held where it is, or is a linked folder."""
    record, source = target.record, target.record["source"]
    name, origin, kind = record["name"], record["marketplace"], kind_of(source)
    versioned = kind.has_commits(source)
    if is_linked(source) and target.ref is not None:
        raise no_versions(record)
    if target.held or is_linked(source):
        return None
    if target.ref is not None and not kind.has_refs(source):
        raise PiplugError("invalid-spec", f"`{name}` has no refs to choose from", f"Run `piplug update {name}`")
    if target.ref is not None and versioned:
        check_ref(target.ref)
    retry = f"piplug update {name}@{{}}" + (" --project" if context.options.project else "")
    request = SourceRequest(
        source, target.ref, None, "pin" if target.pin else "person", context.max_scope(source), name, retry=retry
    )
    if origin:
        if not (job := _refreshed_entry_job(context, target, origin)):
            return None
        if target.ref is not None:
            return job._replace(request=request._replace(source=job.request.source, max_scope=job.request.max_scope))
        return tagged_job(context, job, graph.ranges(name)) if record["auto"] else job
    if target.ref is None and (target.pin or not versioned):
        request = request._replace(ref=record["pin"].get("follows", "HEAD" if versioned else None))
    elif target.ref is None and record["pin"].get("ref") == record["pin"].get("commit"):
        context.warn(f"`{name}` is pinned to a commit; move it with `piplug update {name} --pin` or `{name}@REF`")
        return None
    if kind.takes_checksum and record["held"] == "ref":
        context.warn(f"`{name}` is pinned to a checksum; to move it, add the zip again with its new `--sha256`")
        return None
    return Job(request, name, installed=record)


def _refreshed_entry_job(context: Context, target: UpdateTarget, origin: Origin) -> Job | None:
    name = target.record["name"]
    marketplace = context.catalog_cache.registered.get(origin["name"])
    if not marketplace or identity(marketplace["source"]) != identity(origin["source"]):
        message = f"`{name}` cannot be updated, since its marketplace `{origin['name']}` was removed"
        hint = f"Run `piplug marketplace add {spell(origin['source'])} --name {origin['name']}`"
        if target.named:
            raise PiplugError("not-found", message, hint)
        context.warn(f"{message}. {hint}")
        return None
    try:
        catalog = context.catalog_cache.refresh(marketplace)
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
        context.warn(f"`{catalog.name}` has renamed `{listed}` to `{entry['name']}`; it keeps its name and data here")
    job = entry_job(context, catalog, entry, name)
    assert job.origin
    # The entry's name stays as it was recorded, since the plugin's data is keyed by it.
    return job._replace(origin={**job.origin, "plugin": origin["plugin"]}, installed=target.record)
