"""Installing many plugins at once. If one fails, none is installed."""

from __future__ import annotations

from collections.abc import Callable

from piplug.errors import CommandNotRun, PiplugError
from piplug.install.context import Context
from piplug.install.dependencies import with_dependencies
from piplug.install.fetching import all_or_nothing, catalogs_to_keep, is_whole, recorded_job
from piplug.install.plan import Plan
from piplug.install.requests import prepare_requested
from piplug.install.rows import version_label
from piplug.install.transaction import transact
from piplug.model.names import check_name
from piplug.model.records import Record
from piplug.model.sources import Pin
from piplug.resolve.changes import Change, change_for, edited, held_by
from piplug.resolve.graph import Graph, refuse_if_needed
from piplug.resolve.pipeline import Candidate, Job
from piplug.results import Result
from piplug.sources.identity import provenance, spec_of, supplier
from piplug.sources.registry import is_linked, kind_of
from piplug.sources.requests import SourceRequest, is_commit


def install(
    context: Context, make_jobs: Callable[[Context], list[Job]], *, disabled: bool = False, packages: bool | None = None
) -> Result:
    def plan(context: Context) -> Plan:
        changes = plan_additions(context, make_jobs(context), disabled=disabled)
        if packages is not None:
            changes = _with_choice(context, changes, packages)
        named = [change.name for change in changes]
        return Plan(changes, catalogs_to_keep(context, changes), named=named, switches=not disabled)

    return transact(context, plan)


def _with_choice(context: Context, changes: list[Change], packages: bool) -> list[Change]:
    """It holds for the plugins that were named, and for those that are installed with them."""
    from piplug.install.packages import with_packages

    fetched = {change.name: change for change in with_packages(context, [c for c in changes if c.candidate], packages)}
    return [fetched.get(change.name, change) for change in changes]


def plan_additions(context: Context, jobs: list[Job], *, disabled: bool = False) -> list[Change]:
    installed: dict[str, list[Record]] = {}
    for record in context.scope.plugins.values():
        installed.setdefault(repr(supplier(record)), []).append(record)
    prepared = [
        _keeping_installed(context, job, installed.get(repr(provenance(job.request.source, job.origin)), []))
        for job in jobs
    ]
    results = prepare_requested(context, prepared)
    wanted = []
    for job, result in zip(jobs, results, strict=True):
        if isinstance(result, CommandNotRun) and context.options.dry_run:
            context.warn(f"{result.message}. {result.hint}")
        else:
            wanted.append((job, result))
    changes: dict[str, Change] = {}
    for (job, _), result in zip(wanted, all_or_nothing(context, [result for _, result in wanted]), strict=True):
        change = _change(context, job, result, disabled)
        if (twin := changes.setdefault(change.name.lower(), change)).record != change.record:
            sources = f"`{spec_of(twin.record)}` and `{spec_of(change.record)}`"
            hint = "Add them one at a time, giving one another name with `--name`"
            raise PiplugError("name-taken", f"{sources} are both called `{change.name}`", hint)
    planned = with_dependencies(context, list(changes.values()))
    if disabled:
        asked = [change.name for change in planned if change.name.lower() in changes]
        refuse_if_needed(Graph(context.scope.plugins.values(), planned), asked, "disable")
    return planned


def _keeping_installed(context: Context, job: Job, same_supplier: list[Record]) -> Job:
    """Nothing moves without `update`: adding a plugin again checks the version that is there."""
    matches = [r for r in same_supplier if r["name"].lower() == (job.name or r["name"]).lower()]
    if not matches:
        return job
    record = min(matches, key=lambda match: match["name"] != match["inventory"]["prefix"])
    pin, whole = record["pin"], is_whole(context, record)
    job = job._replace(name=record["name"], installed=record if whole else None)
    if not job.origin and _names_a_version(job.request, pin):
        return job
    recorded = recorded_job(context, record)._replace(installed=job.installed)
    if "commit" in pin and (tag := pin.get("ref")) and not is_commit(tag) and not context.options.offline and whole:
        # The tag is resolved again, which tells whether it has moved.
        request = recorded.request._replace(exact=None, login=job.request.login)
        return recorded._replace(request=request, pin=None, digest=None, supply=None)
    return recorded


def _names_a_version(request: SourceRequest, installed: Pin) -> bool:
    """A folder or a file has no versions, so naming it names what it holds now."""
    if not installed.keys() & {"commit", "checksum"} or request.exact or kind_of(request.source).takes_checksum:
        return True
    follows_already = (request.rule == "pin" or "commit" not in installed) and request.ref == installed.get("follows")
    return bool(request.ref) and not follows_already


def _change(context: Context, job: Job, candidate: Candidate, disabled: bool) -> Change:
    check_name(candidate.name)
    before = context.scope.find(candidate.name)
    if candidate.name in context.scope.damaged["plugins"]:
        context.warn(f"The damaged record of `{candidate.name}` is replaced")
    if before and supplier(before) != provenance(job.request.source, job.origin):
        state = "linked to" if is_linked(before["source"]) else "installed from"
        raise PiplugError(
            "name-taken",
            f"`{before['name']}` is already {state} `{spec_of(before)}`"
            + (f" ({before['source']['path']})" if "path" in before["source"] and not before["marketplace"] else ""),
            f"Give this one another name with `--name`, or run `piplug remove {before['name']}` first",
        )
    change = edited(change_for(candidate, before), auto=False)
    chosen = candidate.job.request.rule != "entry"
    if not before or chosen:
        change = edited(change, held=held_by(job.request, candidate))
    if disabled and change.record["enabled"]:
        status = "disabled" if change.status == "current" else change.status
        change = edited(change, enabled=False)._replace(status=status)
    elif not disabled and not change.record["enabled"]:
        context.warn(f"`{change.name}` is disabled; `piplug enable {change.name}` turns it on")
    kept = change.status == "current" and not chosen
    if before and kept and job.request.exact not in (None, before["pin"].get("commit"), before["pin"].get("checksum")):
        context.warn(
            f"`{change.name}` stays at {version_label(before)}; `piplug update {change.name}` looks for a newer one"
        )
    if not before and (theirs := context.claude_install(change.name)) and theirs.enabled and not job.supply:
        context.warn(f"Claude Code also has `{theirs.name}`; in pi this one is used instead")
    return change
