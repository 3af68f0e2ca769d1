"""One entry: through the pipeline, past the checks, and against its earlier self."""

from __future__ import annotations

import threading
from collections import Counter
from collections.abc import Iterable
from dataclasses import dataclass, field, replace
from typing import NamedTuple

from piplug.audit.checks.content import scan_metadata
from piplug.audit.checks.entry import check_job
from piplug.audit.checks.plugin import check_plugin
from piplug.audit.context import AuditContext
from piplug.audit.faults import Fault, as_refusal, from_problem, from_refusal
from piplug.audit.locations import Site
from piplug.audit.report import NO_VERSION, EntryChange, EntryRow, Finding, VersionFacts, new_row
from piplug.errors import CommandNotRun, PiplugError, UnknownMarketplace
from piplug.model.names import check_name
from piplug.model.plugins import Behaviour, Inventory
from piplug.plugin import behaviour, obstacles
from piplug.plugin.locations import MANIFEST
from piplug.resolve.changes import change_for
from piplug.resolve.pipeline import Candidate, Job
from piplug.resolve.policy import check_policy
from piplug.sources.identity import spell_with_path
from piplug.sources.registry import command_of, kind_of, working_folder
from piplug.store.snapshot import Listing, list_snapshot
from piplug.util.documents import Json

# Checking is all computation, so threads that did it at once would only hold more files in memory.
_CHECKING = threading.Lock()


class Subject(NamedTuple):
    site: Site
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
class Outcome:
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

    def inspect(self, site: Site, candidate: Candidate, more: Iterable[Fault] = ()) -> None:
        """Run the checks on a plugin whose files are on disk."""
        assert candidate.tree
        inventory = candidate.inventory
        with _CHECKING:
            # `check_plugin` finds a hook's obstacles itself, with their places, and judges no machine.
            problems = [
                problem
                for problem in candidate.problems
                if problem not in candidate.job.problems and problem.rule not in obstacles.RULES
            ]
            faults = [*map(from_problem, problems), *check_plugin(candidate), *more]
            self.findings += [site.finding(fault, candidate.tree.root) for fault in faults]
        if any(fault.rule == "lfs-pointer" for fault in faults):
            self.skip("its Git LFS files were not read")
        self.row |= {
            "digest": candidate.digest or None,
            "version": candidate.version,
            "commit": candidate.pin.get("commit"),
            "description": inventory["description"],
            "runs": behaviour.runs(inventory),
            "hosts": inventory["hosts"],
            "provides": dict(Counter(kind for kind, _ in behaviour.documents(inventory))),
        }


def _version(subject: Subject, candidate: Candidate | None = None) -> EntryVersion:
    """What the entry itself says, and what its files add if they have been staged."""
    facts, command = NO_VERSION.copy(), None
    if isinstance(subject.job, Job):
        source = subject.job.request.source
        facts["source"], command = spell_with_path(source), command_of(source)
        facts["commit"] = subject.job.request.exact if kind_of(source).has_commits(source) else None
    if candidate:
        facts |= {"version": candidate.version, "commit": candidate.pin.get("commit"), "digest": candidate.digest}
    if subject.own:
        facts |= {"source": f"./{subject.site.prefix}", "commit": None}
    if candidate and candidate.tree:
        return EntryVersion(facts, candidate.inventory, list_snapshot(candidate.tree.snapshot, candidate.digest))
    return EntryVersion(facts, command=command)


def read_earlier(sandbox: AuditContext, subject: Subject) -> EntryVersion:
    try:
        if isinstance(job := subject.job, PiplugError) or (not subject.own and check_policy(sandbox.policies, job)):
            return _version(subject)
        with sandbox.caching.staged(job) as candidate:
            return _version(subject, candidate)
    except Exception as cause:
        return _version(subject)._replace(refusal=_refusal(subject, as_refusal(cause)).rule)


def _refusal(subject: Subject, error: PiplugError) -> Fault:
    fault = from_refusal(error)
    in_folder = isinstance(subject.job, Job) and working_folder(subject.job.request.source)
    return fault._replace(rule="missing-path") if in_folder and fault.rule == "dead-source" else fault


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


def check_dependencies(sandbox: AuditContext, site: Site, candidate: Candidate, outcome: Outcome) -> None:
    if not candidate.inventory["dependencies"]:
        return
    if not candidate.job.origin:
        return outcome.skip("its dependencies can be checked only through its marketplace")
    from piplug.install.dependencies import complete

    try:
        complete(sandbox, [change_for(candidate, None)])
    except PiplugError as error:
        cause = error.__cause__ if isinstance(error.__cause__, PiplugError) else error
        if cause.code == "offline":
            outcome.skip("a dependency was not fetched, since piplug is offline")
        elif isinstance(cause, UnknownMarketplace):
            outcome.skip(f"it needs a plugin from `{cause.name}`, which is not one of your marketplaces")
        else:
            fault = from_refusal(error)
            if not (candidate.job.entry or {}).get("dependencies"):
                fault = fault._replace(file=MANIFEST)
            outcome.fail(site.finding(fault, candidate.tree and candidate.tree.root))
    return None


def examine(sandbox: AuditContext, subject: Subject, earlier: Subject | None, *, compares: bool) -> Outcome:
    site, job = subject.site, subject.job
    old = read_earlier(sandbox, earlier) if earlier else None
    new = _version(subject)
    outcome = Outcome(new_row(site.plugin or "", new.facts))
    same_entry = earlier is not None and earlier.raw == subject.raw
    outcome.findings += map(site.finding, scan_metadata(subject.raw or {}))
    try:
        if isinstance(job, PiplugError):
            raise job
        outcome.findings += map(site.finding, check_job(job, subject.own))
        if refusal := check_policy(sandbox.policies, job):
            raise refusal
        with sandbox.caching.staged(job) as candidate:
            outcome.row["name"], site = candidate.name, site._replace(plugin=candidate.name)
            outcome.dependencies = [other["name"].lower() for other in candidate.inventory["dependencies"]]
            if old and same_entry and old.facts["digest"] == candidate.digest:
                return replace(outcome, unchanged=True)
            new = _version(subject, candidate) if compares else new
            files_changed = old and old.facts["digest"] not in (None, candidate.digest)
            faults = check_version_bump(candidate, old.facts["version"]) if old and files_changed else []
            outcome.inspect(site, candidate, faults)
            outcome.cached = bool(candidate.pin) and not candidate.learned
            check_name(candidate.name)
            check_dependencies(sandbox, site, candidate, outcome)
    except Exception as cause:  # Even a fault of piplug's own must not let one entry hide the rest.
        error = as_refusal(cause)
        if error.code == "offline":
            outcome.skip("it was not fetched, since piplug is offline")
        elif isinstance(error, CommandNotRun):
            outcome.skip("it comes from a command, which an audit never runs")
        elif old and same_entry and old.refusal == _refusal(subject, error).rule:
            return Outcome(outcome.row, unchanged=True)
        else:
            outcome.fail(site.finding(_refusal(subject, error)))
    if compares:
        outcome.change = difference(outcome.row["name"], old, new)
    return outcome
