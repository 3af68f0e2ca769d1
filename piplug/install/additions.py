"""Installing many plugins at once. If one fails, none is installed."""

from __future__ import annotations

from collections.abc import Callable

from piplug.errors import CommandNotRun, PiplugError
from piplug.install.context import Session
from piplug.install.dependencies import complete
from piplug.install.fetching import all_or_nothing, catalogs_to_keep, is_whole, prepare_all, recorded_job
from piplug.install.requests import explain_or_pin
from piplug.install.rows import version_label
from piplug.install.transaction import Plan, transact
from piplug.model.names import check_name
from piplug.model.records import Record
from piplug.resolve.changes import Change, change_for, edited, held_by
from piplug.resolve.graph import Graph, refuse_if_needed
from piplug.resolve.pipeline import Candidate, Job
from piplug.sources.identity import provenance, spec_of, supplier
from piplug.sources.registry import kind_of
from piplug.sources.requests import is_commit
from piplug.util.documents import Json


def install(session: Session, jobs: Callable[[], list[Job]], *, disabled: bool = False) -> Json:
    def plan() -> Plan:
        changes = plan_additions(session, jobs(), disabled=disabled)
        named = [change.name for change in changes]
        return Plan(changes, catalogs_to_keep(session, changes), named=named, switches=not disabled)

    return transact(session, plan)


def plan_additions(session: Session, jobs: list[Job], *, disabled: bool = False) -> list[Change]:
    installed: dict[str, list[Record]] = {}
    for record in session.scope.plugins.values():
        installed.setdefault(repr(supplier(record)), []).append(record)
    prepared = [
        _against(session, job, installed.get(repr(provenance(job.want.source, job.origin)), [])) for job in jobs
    ]
    results = [
        explain_or_pin(session, job, result)
        for job, result in zip(prepared, prepare_all(session, prepared), strict=True)
    ]
    wanted = []
    for job, result in zip(jobs, results, strict=True):
        if isinstance(result, CommandNotRun) and session.options.dry_run:
            session.warn(f"{result.message}. {result.hint}")
        else:
            wanted.append((job, result))
    changes: dict[str, Change] = {}
    for (job, _), result in zip(wanted, all_or_nothing(session, [result for _, result in wanted]), strict=True):
        change = _change(session, job, result, disabled)
        if (twin := changes.setdefault(change.name.lower(), change)).record != change.record:
            sources = f"`{spec_of(twin.record)}` and `{spec_of(change.record)}`"
            hint = "Add them one at a time, giving one another name with `--name`"
            raise PiplugError("name-taken", f"{sources} are both called `{change.name}`", hint)
    planned = complete(session, list(changes.values()))
    if disabled:
        _check_not_needed(session, planned, set(changes))
    return planned


def _against(session: Session, job: Job, same_supplier: list[Record]) -> Job:
    """Nothing moves without `update`: adding a plugin again checks the version that is there."""
    want = job.want
    matches = [r for r in same_supplier if r["name"].lower() == (job.name or r["name"]).lower()]
    if not matches:
        return job
    record = min(matches, key=lambda match: match["name"] != match["inventory"]["prefix"])
    pin, whole = record["pin"], is_whole(session, record)
    job = job._replace(name=record["name"], installed=record if whole else None)
    if not job.origin and (
        not pin.keys() & {"commit", "checksum"} or want.exact or kind_of(want.source).takes_checksum
    ):
        return job  # A folder or a file has no versions: naming it names what it holds now.
    if (
        not job.origin
        and want.ref
        and not ((want.rule == "pin" or "commit" not in pin) and want.ref == pin.get("follows"))
    ):
        return job
    if "commit" in pin and (tag := pin.get("ref")) and not is_commit(tag) and not session.options.offline and whole:
        recorded = recorded_job(session, record)
        return recorded._replace(
            want=recorded.want._replace(exact=None, login=want.login),
            pin=None,
            digest=None,
            supply=None,
            installed=record,
        )
    return recorded_job(session, record)._replace(installed=job.installed)


def _change(session: Session, job: Job, candidate: Candidate, disabled: bool) -> Change:
    check_name(candidate.name)
    before = session.scope.find(candidate.name)
    if candidate.name in session.scope.damaged["plugins"]:
        session.warn(f"The damaged record of `{candidate.name}` is replaced")
    if before and supplier(before) != provenance(job.want.source, job.origin):
        raise PiplugError(
            "name-taken",
            f"`{before['name']}` is already installed from `{spec_of(before)}`"
            + (f" ({before['source']['path']})" if "path" in before["source"] and not before["marketplace"] else ""),
            f"Give this one another name with `--name`, or run `piplug remove {before['name']}` first",
        )
    change = edited(change_for(candidate, before), auto=False)
    chosen = candidate.job.want.rule != "entry"
    if not before or chosen:
        change = edited(change, held=held_by(job.want, candidate))
    if disabled and change.record["enabled"]:
        change = edited(change, enabled=False)._replace(
            status="disabled" if change.status == "current" else change.status
        )
    elif not disabled and not change.record["enabled"]:
        session.warn(f"`{change.name}` is disabled; `piplug enable {change.name}` turns it on")
    if (
        before
        and change.status == "current"
        and not chosen
        and job.want.exact not in (None, before["pin"].get("commit"), before["pin"].get("checksum"))
    ):
        session.warn(
            f"`{change.name}` stays at {version_label(before)}; `piplug update {change.name}` looks for a newer one"
        )
    if not before and (theirs := session.claude_install(change.name)) and theirs.enabled and not job.supply:
        session.warn(f"Claude Code also has `{theirs.name}`; in pi this one is used instead")
    return change


def _check_not_needed(session: Session, planned: list[Change], asked: set[str]) -> None:
    graph = Graph(session.scope.plugins.values(), planned)
    refuse_if_needed(graph, [change.name for change in planned if change.name.lower() in asked], "disable")
