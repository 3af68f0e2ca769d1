"""Examining one entry: staging it, checking it, and comparing it with its version at the base."""

import json
import re
import threading
from collections import Counter
from collections.abc import Collection, Iterable
from dataclasses import dataclass, field, replace
from typing import NamedTuple

from piplug.audit.checks.content import scan_metadata
from piplug.audit.checks.entry import check_job, check_pinned
from piplug.audit.checks.plugin import check_plugin
from piplug.audit.context import AuditContext
from piplug.audit.faults import Fault, as_refusal, from_problem, from_refusal
from piplug.audit.locations import PluginLocation
from piplug.audit.report import NO_VERSION, EntryChange, EntryRow, Finding, VersionFacts, new_row
from piplug.audit.secrets import presentable
from piplug.errors import CommandNotRun, PiplugError, UnknownMarketplace
from piplug.model.names import check_name
from piplug.model.plugins import Behaviour, Inventory, Problem
from piplug.plugin import behaviour, obstacles, strays
from piplug.plugin.locations import MANIFEST
from piplug.plugin.package import PACKAGE
from piplug.resolve.changes import change_for
from piplug.resolve.pipeline import Candidate, Job
from piplug.resolve.policy import check_policy
from piplug.sources.base import Fetcher
from piplug.sources.identity import spell_with_path
from piplug.sources.registry import command_of, kind_of, working_folder
from piplug.store.snapshot import Listing, list_snapshot
from piplug.util.documents import Json

# Checking is all computation, so threads that did it at once would only hold more files in memory.
_CHECKING = threading.Lock()


class AuditedEntry(NamedTuple):
    location: PluginLocation
    job: Job | PiplugError  # an error if its entry cannot be read
    raw: Json | None = None  # its entry
    own: bool = True  # its files are part of what was audited


class EntryVersion(NamedTuple):
    """What remains of a plugin once its staged files are gone."""

    facts: VersionFacts = NO_VERSION
    inventory: Inventory | None = None
    files: Listing | None = None
    command: str | None = None
    refusal: str | None = None  # the rule that it broke


@dataclass
class EntryResult:
    row: EntryRow
    findings: list[Finding] = field(default_factory=list)
    change: EntryChange | None = None
    unchanged: bool = False  # since the base, so it is left out of the report
    cached: bool = False
    dependencies: list[str] = field(default_factory=list)

    def skip(self, reason: str) -> None:
        self.row.update({"status": "skipped", "reason": self.row["reason"] or reason})

    def fail(self, finding: Finding) -> None:
        self.row["status"] = "failed"
        self.findings.append(finding)

    def inspect(self, location: PluginLocation, candidate: Candidate, fetcher: Fetcher, more: Iterable[Fault]) -> None:
        """Run the checks on a plugin whose files are on disk."""
        assert candidate.tree
        inventory = candidate.inventory
        with _CHECKING:
            # `check_plugin` finds dead hooks and obstacles itself, with their places, and judges no machine.
            problems = [
                problem
                for problem in candidate.problems
                if problem not in candidate.job.problems and problem.rule not in obstacles.RULES
            ]
            faults = [_from_reading(problem, candidate.tree.files) for problem in problems]
            faults += [*check_plugin(candidate, fetcher), *more]
            self.findings += [location.finding(fault, candidate.tree.root) for fault in dict.fromkeys(faults)]
        if any(fault.rule == "lfs-pointer" for fault in faults):
            self.skip("its Git LFS files were not read")
        if any(fault.rule == "refused-package" for fault in faults):
            self.row |= {"status": "failed", "reason": None}
        self.row |= {
            "digest": candidate.digest or None,
            "version": candidate.version,
            "commit": candidate.pin.get("commit"),
            "description": inventory["description"],
            "runs": behaviour.runs(inventory),
            "hosts": inventory["hosts"],
            "provides": dict(Counter(kind for kind, _ in behaviour.documents(inventory))),
        }


def _from_reading(problem: Problem, files: Collection[str]) -> Fault:
    fault = from_problem(problem)
    if problem.rule != strays.RULE or problem.file:
        return fault
    # It provides nothing. That is a fault of its files, however many entries list them; but a Node package may well
    # be meant for another program.
    return fault._replace(
        file=MANIFEST if MANIFEST in files else "",
        ceiling="note" if PACKAGE in files else "error",
        fix="Put its parts in `skills/`, `commands/`, `agents/`, `hooks/hooks.json` or `.mcp.json`",
    )


def _version(entry: AuditedEntry, candidate: Candidate | None = None) -> EntryVersion:
    """What the entry itself says, and what its files add if they have been staged."""
    facts, command = NO_VERSION.copy(), None
    if isinstance(entry.job, Job):
        source = entry.job.request.source
        facts["source"], command = spell_with_path(source), command_of(source)
        facts["commit"] = entry.job.request.exact if kind_of(source).has_commits(source) else None
    if candidate:
        facts |= {"version": candidate.version, "commit": candidate.pin.get("commit"), "digest": candidate.digest}
    if entry.own:
        facts |= {"source": f"./{entry.location.prefix}", "commit": None}
    if candidate and candidate.tree:
        return EntryVersion(facts, candidate.inventory, list_snapshot(candidate.tree.snapshot, candidate.digest))
    return EntryVersion(facts, command=command)


def read_earlier(context: AuditContext, entry: AuditedEntry) -> EntryVersion:
    try:
        if isinstance(job := entry.job, PiplugError) or (not entry.own and check_policy(context.policies, job)):
            return _version(entry)
        with context.caching.staged(job) as candidate:
            return _version(entry, candidate)
    except Exception as cause:
        return _version(entry)._replace(refusal=_refusal(entry, as_refusal(cause)).rule)


def _refusal(entry: AuditedEntry, error: PiplugError) -> Fault:
    fault = from_refusal(error)
    if entry.raw and not fault.file:
        fault = fault._replace(substance=presentable(json.dumps(entry.raw.get("source"), sort_keys=True)))
    in_folder = isinstance(entry.job, Job) and working_folder(entry.job.request.source)
    if in_folder and fault.rule == "dead-source":
        fault = fault._replace(rule="missing-path")
    written = entry.raw.get("source") if entry.raw else None
    if fault.rule == "missing-path" and isinstance(written, str) and re.fullmatch(r"[\w-]+/[\w.-]+", written):
        repository = json.dumps({"source": "github", "repo": written})
        fault = fault._replace(fix=fault.fix or f"Correct the path, or for a repository write `{repository}`")
    return fault


def difference(name: str, old: EntryVersion | None, new: EntryVersion | None) -> EntryChange:
    """A version that could not be read gives no grounds to say that something was lost."""

    def command_only_in(version: EntryVersion | None, other: EntryVersion | None) -> list[Behaviour]:
        if not version or not version.command or (other and other.command == version.command):
            return []
        return [{"kind": "source", "name": name, "detail": version.command}]

    before = old if old and (not new or new.inventory) else EntryVersion()
    after = new or EntryVersion()
    view = behaviour.compare(before.inventory, after.inventory, before.files or {}, after.files or {})
    return {
        "name": name,
        "status": "added" if not old else "updated" if new else "removed",
        **view,
        "added": command_only_in(new, old) + view["added"],
        "removed": command_only_in(old, new) + view["removed"],
        "before": old.facts if old else None,
        "after": new.facts if new else None,
        "unread": [side for side, version in (("before", old), ("after", new)) if version and not version.inventory],
    }


def check_version_bump(candidate: Candidate, earlier: str | None) -> list[Fault]:
    """For a plugin whose files differ from those of its `earlier` version."""
    if not earlier or candidate.version != earlier:
        return []
    in_manifest = candidate.inventory["version"] and candidate.tree and MANIFEST in candidate.tree.files
    message = f"Its files changed, but the version is still `{earlier}`"
    return [Fault("no-version-bump", message, MANIFEST if in_manifest else "", '"version"')]


def check_dependencies(
    context: AuditContext, location: PluginLocation, candidate: Candidate, result: EntryResult
) -> None:
    if not candidate.inventory["dependencies"]:
        return
    if not candidate.job.origin:
        return result.skip("its dependencies can be checked only through its marketplace")
    from piplug.install.dependencies import with_dependencies

    try:
        with_dependencies(context, [change_for(candidate, None)])
    except PiplugError as error:
        cause = error.__cause__ if isinstance(error.__cause__, PiplugError) else error
        if cause.code == "offline":
            result.skip("a dependency was not fetched, since piplug is offline")
        elif isinstance(cause, UnknownMarketplace):
            result.skip(f"it needs a plugin from `{cause.name}`, which is not one of your marketplaces")
        else:
            fault = from_refusal(error)
            if not (candidate.job.entry or {}).get("dependencies"):
                fault = fault._replace(file=MANIFEST)
            result.fail(location.finding(fault, candidate.tree and candidate.tree.root))
    return None


def examine(context: AuditContext, entry: AuditedEntry, earlier: AuditedEntry | None, *, compares: bool) -> EntryResult:
    """`compares` says that there is a base; `earlier` is then `None` for an entry that is new."""
    location, job = entry.location, entry.job
    old = read_earlier(context, earlier) if earlier else None
    new = _version(entry)
    result = EntryResult(new_row(location.plugin or "", new.facts))
    same_entry = earlier is not None and earlier.raw == entry.raw
    result.findings += map(location.finding, scan_metadata(entry.raw or {}))
    pin = None
    try:
        if isinstance(job, PiplugError):
            raise job
        result.findings += map(location.finding, check_job(job, entry.own))
        if refusal := check_policy(context.policies, job):
            raise refusal
        with context.caching.staged(job) as candidate:
            pin = candidate.pin
            result.row["name"], location = candidate.name, location._replace(plugin=candidate.name)
            result.dependencies = [other["name"].lower() for other in candidate.inventory["dependencies"]]
            if old and same_entry and old.facts["digest"] == candidate.digest:
                return replace(result, unchanged=True)
            new = _version(entry, candidate) if compares else new
            files_changed = old and old.facts["digest"] not in (None, candidate.digest)
            faults = check_version_bump(candidate, old.facts["version"]) if old and files_changed else []
            result.inspect(location, candidate, context.fetcher, faults)
            result.cached = bool(candidate.pin) and not candidate.learned
            check_name(candidate.name)
            check_dependencies(context, location, candidate, result)
    except Exception as cause:  # Even a fault of piplug's own must not let one entry hide the rest.
        error = as_refusal(cause)
        if error.code == "offline":
            result.skip("it was not fetched, since piplug is offline")
        elif isinstance(error, CommandNotRun):
            result.skip("it comes from a command, which an audit never runs")
        elif old and same_entry and old.refusal == _refusal(entry, error).rule:
            return EntryResult(result.row, unchanged=True)
        else:
            result.fail(location.finding(_refusal(entry, error)))
    if isinstance(job, Job) and not entry.own:
        result.findings += map(entry.location.finding, check_pinned(job, pin))
    if compares:
        result.change = difference(result.row["name"], old, new)
    return result
