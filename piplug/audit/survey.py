"""All the entries of what was named: which to examine, and in what company."""

from __future__ import annotations

import gc
import itertools
import os
from collections.abc import Callable, Iterator, Sequence
from functools import partial
from typing import NamedTuple, TypeVar

from piplug.audit.checkout import find_gaps
from piplug.audit.checks.catalog import check_catalog, look_alikes
from piplug.audit.context import AuditContext, onward_reach
from piplug.audit.examine import Outcome, Subject, check_dependencies, difference, examine, read_earlier
from piplug.audit.faults import from_refusal
from piplug.audit.locations import CatalogText, Site, Span
from piplug.audit.report import EntryChange, Finding, new_row
from piplug.audit.request import AuditRequest
from piplug.audit.targets import AuditTarget
from piplug.catalog.catalog import FILE
from piplug.catalog.entries import read_entry
from piplug.errors import PiplugError
from piplug.install.context import Context
from piplug.net.addresses import AddressScope
from piplug.resolve.pipeline import Job, job_of
from piplug.resolve.policy import Policy
from piplug.sources.identity import spell
from piplug.sources.registry import kind_of, reader, working_folder
from piplug.store.layout import Layout
from piplug.util import text
from piplug.util.paths import join
from piplug.util.threads import WORKERS, attempt_each

T = TypeVar("T")

# A context keeps what it has fetched, so a new one takes over after this many sources.
BATCH = 150


class Pair(NamedTuple):
    """An entry now, and at the base."""

    now: Subject | None
    before: Subject | None

    @property
    def jobs(self) -> list[Job]:
        return [subject.job for subject in self if subject and isinstance(subject.job, Job)]

    @property
    def has_same_pin(self) -> bool:
        """With the same entry, a plugin from elsewhere is the same, and need not even be fetched."""
        return bool(self.now and self.before and not self.now.own and self.now.raw == self.before.raw)

    @property
    def source_location(self) -> str:
        return next((job.request.source["location"] for job in self.jobs), "")


class Survey:
    """Examines this shard's entries of each target, and collects the results."""

    def __init__(self, user: Context, request: AuditRequest, cache: Layout, policies: Sequence[Policy]) -> None:
        self.user = user
        self.request = request
        self.cache = cache
        self.policies = policies
        self.outcomes: list[Outcome] = []
        self.findings: list[Finding] = []  # those that are no examined entry's
        self.removals: list[EntryChange] = []
        self.unchanged = 0

    def add(self, target: AuditTarget, base: AuditTarget | None) -> None:
        subjects = self._as_published(target, self._subjects(target))
        pairs, removed = _pair_up(target, subjects, self._subjects(base) if base else {})
        if self.request.leads:
            self.removals += self._each(target, [Pair(None, subject) for subject in removed], _removal)
            self.unchanged += sum(pair.has_same_pin for pair in pairs)
        mine = self.request.share([pair for pair in pairs if not pair.has_same_pin])
        outcomes = self._each(target, mine, partial(_examine, compares=base is not None))
        changed = [outcome for outcome in outcomes if not outcome.unchanged]
        self.outcomes += changed
        self.unchanged += len(outcomes) - len(changed)
        names = [outcome.row["name"] for outcome in changed]
        altered = {name.lower() for name in (*names, *(str(subject.site.plugin) for subject in removed))}
        affected = [pair for pair, outcome in zip(mine, outcomes, strict=True) if self._may_break(outcome, altered)]
        self.findings += itertools.chain.from_iterable(self._each(target, affected, _check_dependent))
        self._check_catalog(target, base, [subjects[name] for name in names if name in subjects])

    def _may_break(self, outcome: Outcome, altered: set[str]) -> bool:
        """Whether an unchanged plugin depends on an altered one. What another shard finds is not known here."""
        sharded = self.request.shard[1] > 1
        return outcome.unchanged and any(sharded or name in altered for name in outcome.dependencies)

    def _check_catalog(self, target: AuditTarget, base: AuditTarget | None, examined: Sequence[Subject]) -> None:
        if target.broken and self.request.leads:
            file = join(target.prefix, FILE)
            fault = from_refusal(target.broken)._replace(file="")
            self.findings.append(Site(None, entry=Span(file, "")).finding(fault))
        if not target.catalog:
            return
        alike = look_alikes(list(target.catalog.entries), set(base.catalog.entries) if base and base.catalog else set())
        self.findings += [s.site.finding(alike[str(s.site.plugin)]) for s in examined if s.site.plugin in alike]
        if self.request.leads and not target.only:
            known = list(check_catalog(base.catalog, base.prefix)) if base and base.catalog else []
            old = {(finding["rule"], finding["message"]) for finding in known}
            found = check_catalog(target.catalog, target.prefix)
            self.findings += [finding for finding in found if (finding["rule"], finding["message"]) not in old]

    def _subjects(self, target: AuditTarget) -> dict[str, Subject]:
        """By entry name; the plugin that the target itself is has none."""
        subjects = {}
        if catalog := target.catalog:
            catalog_text = CatalogText(catalog, target.prefix)
            for name, raw in catalog.entries.items():
                site = Site(name, target.prefix, entry=catalog_text.entry(name))
                try:
                    job = job_of(read_entry(catalog, raw, AddressScope.LOCAL, onward_reach(self.user)))
                except PiplugError as error:
                    subjects[name] = Subject(site, error, raw, own=False)
                    continue
                own = isinstance(raw["source"], str) or kind_of(job.request.source).generates_catalog
                subjects[name] = Subject(_locate(site, target, job, own), job, raw, own)
        if target.job:
            name = os.path.basename(target.source.get("path") or target.source["location"])
            subjects[""] = Subject(_locate(Site(name, target.prefix), target, target.job, own=True), target.job)
        only = target.only
        return subjects if only is None else {name: subjects[name] for name in subjects if name == only}

    def _as_published(self, target: AuditTarget, subjects: dict[str, Subject]) -> dict[str, Subject]:
        """A plugin whose working files would mislead is read from the last commit."""
        if not (folder := working_folder(target.source)):
            return subjects
        gaps = find_gaps(folder)
        affected: dict[str, list[str]] = {}
        for name, subject in subjects.items():
            if subject.own and isinstance(subject.job, Job) and (reason := gaps.reason(subject.job)):
                subjects[name] = subject._replace(job=gaps.committed(subject.job))
                affected.setdefault(reason, []).append(str(subject.site.plugin))
        for reason, plugins in affected.items():
            self.user.warn(f"Only what is committed is audited of {text.listing(plugins, 5)}, since {reason}")
        return subjects

    def _each(self, target: AuditTarget, pairs: Sequence[Pair], work: Callable[[AuditContext, Pair], T]) -> list[T]:
        done: dict[int, T] = {}
        for batch in _batches(pairs):
            if done:
                gc.collect()  # A finished context is full of cycles, and the command line collects rarely.
            sandbox = AuditContext(self.user, self.cache, self.policies, target.catalog)
            for job in (job for position in batch for job in pairs[position].jobs):
                sandbox.fetcher.expect(job.request.source)
                reader(job.request.source)  # imported here, once, and not by every thread at the same time

            def one(position: int, sandbox: AuditContext = sandbox) -> None:
                done[position] = work(sandbox, pairs[position])
                self.user.ui.progress(f"Auditing: {len(done)} of {len(pairs)}")

            # Threads only help while they wait for a server.
            waits = not self.user.options.offline and not all(os.path.isabs(pairs[at].source_location) for at in batch)
            with sandbox.state.cleanup:
                for error in filter(None, attempt_each(one, batch, WORKERS if waits else 1)):
                    raise error
        return [done[position] for position in range(len(pairs))]


def _pair_up(
    target: AuditTarget, now: dict[str, Subject], before: dict[str, Subject]
) -> tuple[list[Pair], list[Subject]]:
    """Each entry with its earlier self, under its old name too; and the entries that have been removed."""
    old_names = {(target.catalog and target.catalog.renamed(name)) or name: name for name in before}
    pairs = [Pair(now[name], before.get(name) or before.get(old_names.get(name, name))) for name in now]
    kept = {id(pair.before) for pair in pairs}
    return pairs, [] if target.broken else [subject for subject in before.values() if id(subject) not in kept]


def _locate(site: Site, target: AuditTarget, job: Job, own: bool) -> Site:
    source, path = job.request.source, job.request.source.get("path", "")
    if kind_of(source).generates_catalog:
        folder = source["location"] if os.path.isabs(source["location"]) else None
        label = spell({**source, "location": "", "select": source.get("select", "")})
        return site._replace(source=label, air_folder=folder)
    if own:
        return site._replace(prefix=join(target.prefix, path[len(target.source.get("path", "")) :].strip("/")))
    return site._replace(prefix=path, source=spell(source))


def _batches(pairs: Sequence[Pair]) -> Iterator[list[int]]:
    """Positions in `pairs`. A repository's entries stay together, so that it is fetched once."""
    groups: dict[str, list[int]] = {}
    for position, pair in enumerate(pairs):
        groups.setdefault(pair.source_location, []).append(position)
    ordered = list(groups.values())
    for start in range(0, len(ordered), BATCH):
        yield [position for group in ordered[start : start + BATCH] for position in group]


def _examine(sandbox: AuditContext, pair: Pair, compares: bool) -> Outcome:
    assert pair.now
    return examine(sandbox, pair.now, pair.before, compares=compares)


def _removal(sandbox: AuditContext, pair: Pair) -> EntryChange:
    assert pair.before
    return difference(str(pair.before.site.plugin), read_earlier(sandbox, pair.before), None)


def _check_dependent(sandbox: AuditContext, pair: Pair) -> list[Finding]:
    assert pair.now and isinstance(pair.now.job, Job)
    outcome = Outcome(new_row(""))
    with sandbox.caching.staged(pair.now.job) as candidate:
        check_dependencies(sandbox, pair.now.site, candidate, outcome)
    return outcome.findings
