"""Choosing which entries to examine, and examining them in batches."""

import gc
import itertools
import os
from collections.abc import Callable, Iterator, Sequence
from functools import partial
from typing import NamedTuple, TypeVar

from piplug.audit.checkout import find_gaps
from piplug.audit.checks.catalog import check_catalog
from piplug.audit.checks.names import look_alikes
from piplug.audit.context import AuditContext, onward_scope
from piplug.audit.examine import AuditedEntry, EntryResult, check_dependencies, difference, examine, read_earlier
from piplug.audit.faults import from_refusal
from piplug.audit.locations import CatalogText, PluginLocation, Snippet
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


class EntryPair(NamedTuple):
    """An entry now, and at the base."""

    now: AuditedEntry | None
    before: AuditedEntry | None

    @property
    def jobs(self) -> list[Job]:
        return [entry.job for entry in self if entry and isinstance(entry.job, Job)]

    @property
    def has_same_pin(self) -> bool:
        """With the same entry, a plugin from elsewhere is the same, and need not even be fetched."""
        return bool(self.now and self.before and not self.now.own and self.now.raw == self.before.raw)

    @property
    def source_location(self) -> str:
        return next((job.request.source["location"] for job in self.jobs), "")


Work = Callable[[AuditContext, EntryPair], T]


class Auditor:
    """Examines this shard's entries of each target, and collects the results."""

    def __init__(self, user: Context, request: AuditRequest, cache: Layout, policies: Sequence[Policy]) -> None:
        self.user = user
        self.request = request
        self.cache = cache
        self.policies = policies
        self.results: list[EntryResult] = []
        self.findings: list[Finding] = []  # those that are no examined entry's
        self.removals: list[EntryChange] = []
        self.unchanged = 0
        self.dependencies: dict[str, list[str]] = {}  # of each plugin that was read, changed or not

    def add(self, target: AuditTarget, base: AuditTarget | None) -> None:
        entries = self._as_published(target, self._entries(target))
        pairs, removed = _pair_up(target, entries, self._entries(base) if base else {})
        if self.request.is_first_shard:
            self.removals += self._each(target, [EntryPair(None, entry) for entry in removed], _removal)
            self.unchanged += sum(pair.has_same_pin for pair in pairs)
        mine = self.request.for_this_shard([pair for pair in pairs if not pair.has_same_pin])
        results = self._each(target, mine, partial(_examine, compares=base is not None))
        self.dependencies |= {result.row["name"]: result.dependencies for result in results}
        changed = [result for result in results if not result.unchanged]
        self.results += changed
        self.unchanged += len(results) - len(changed)
        names = [result.row["name"] for result in changed]
        altered = {name.lower() for name in (*names, *(str(entry.location.plugin) for entry in removed))}
        affected = [pair for pair, result in zip(mine, results, strict=True) if self._may_break(result, altered)]
        self.findings += itertools.chain.from_iterable(self._each(target, affected, _check_dependent))
        self._check_catalog(target, base, [entries[name] for name in names if name in entries])

    def _may_break(self, result: EntryResult, altered: set[str]) -> bool:
        """Whether an unchanged plugin depends on an altered one. What another shard finds is not known here."""
        sharded = self.request.shard[1] > 1
        return result.unchanged and any(sharded or name in altered for name in result.dependencies)

    def _check_catalog(self, target: AuditTarget, base: AuditTarget | None, examined: Sequence[AuditedEntry]) -> None:
        if target.broken and self.request.is_first_shard:
            file = join(target.prefix, FILE)
            fault = from_refusal(target.broken)._replace(file="")
            self.findings.append(PluginLocation(None, entry=Snippet(file, "")).finding(fault))
        if not target.catalog:
            return
        alike = look_alikes(target.catalog.entries, set(base.catalog.entries) if base and base.catalog else set())
        locations = [entry.location for entry in examined if entry.location.plugin in alike]
        self.findings += [location.finding(alike[str(location.plugin)]) for location in locations]
        if self.request.is_first_shard and not target.only:
            known = list(check_catalog(base.catalog, base.prefix)) if base and base.catalog else []
            old = {(finding["rule"], finding["message"]) for finding in known}
            found = check_catalog(target.catalog, target.prefix)
            self.findings += [finding for finding in found if (finding["rule"], finding["message"]) not in old]

    def _entries(self, target: AuditTarget) -> dict[str, AuditedEntry]:
        """By entry name. A target that is itself a plugin has the empty name."""
        entries = {}
        if catalog := target.catalog:
            catalog_text = CatalogText(catalog, target.prefix)
            for name, raw in catalog.entries.items():
                location = PluginLocation(name, target.prefix, entry=catalog_text.entry(name))
                try:
                    job = job_of(read_entry(catalog, raw, AddressScope.LOCAL, onward_scope(self.user)))
                except PiplugError as error:
                    entries[name] = AuditedEntry(location, error, raw, own=False)
                    continue
                own = isinstance(raw["source"], str) or kind_of(job.request.source).generates_catalog
                entries[name] = AuditedEntry(_locate(location, target, job, own), job, raw, own)
        if target.job:
            name = os.path.basename(target.source.get("path") or target.source["location"])
            location = _locate(PluginLocation(name, target.prefix), target, target.job, own=True)
            entries[""] = AuditedEntry(location, target.job)
        only = target.only
        return entries if only is None else {name: entries[name] for name in entries if name == only}

    def _as_published(self, target: AuditTarget, entries: dict[str, AuditedEntry]) -> dict[str, AuditedEntry]:
        """A plugin whose working files would mislead is read from the last commit."""
        if not (folder := working_folder(target.source)):
            return entries
        gaps = find_gaps(folder)
        affected: dict[str, list[str]] = {}
        for name, entry in entries.items():
            if entry.own and isinstance(entry.job, Job) and (reason := gaps.reason(entry.job)):
                entries[name] = entry._replace(job=gaps.committed(entry.job))
                affected.setdefault(reason, []).append(str(entry.location.plugin))
        for reason, plugins in affected.items():
            self.user.warn(f"Only what is committed is audited of {text.listing(plugins, 5)}, since {reason}")
        return entries

    def _each(self, target: AuditTarget, pairs: Sequence[EntryPair], work: Work[T]) -> list[T]:
        """The result of `work` for each pair, in order."""
        done: dict[int, T] = {}
        for batch in _batches(pairs):
            if done:
                gc.collect()  # A finished context is full of cycles, and the command line collects rarely.
            context = AuditContext(self.user, self.cache, self.policies, target.catalog)
            for job in (job for position in batch for job in pairs[position].jobs):
                context.fetcher.expect(job.request.source)
                reader(job.request.source)  # imported here, once, and not by every thread at the same time

            def one(position: int, context: AuditContext = context) -> None:
                done[position] = work(context, pairs[position])
                self.user.ui.progress(f"Auditing: {len(done)} of {len(pairs)}")

            # Threads only help while they wait for a server.
            waits = not self.user.options.offline and not all(os.path.isabs(pairs[at].source_location) for at in batch)
            with context.state.cleanup:
                for error in filter(None, attempt_each(one, batch, WORKERS if waits else 1)):
                    raise error
        return [done[position] for position in range(len(pairs))]


def _pair_up(
    target: AuditTarget, now: dict[str, AuditedEntry], before: dict[str, AuditedEntry]
) -> tuple[list[EntryPair], list[AuditedEntry]]:
    """Each entry with its earlier self, under its old name too; and the entries that have been removed."""
    old_names = {(target.catalog and target.catalog.renamed(name)) or name: name for name in before}
    pairs = [EntryPair(now[name], before.get(name) or before.get(old_names.get(name, name))) for name in now]
    kept = {id(pair.before) for pair in pairs}
    return pairs, [] if target.broken else [entry for entry in before.values() if id(entry) not in kept]


def _locate(location: PluginLocation, target: AuditTarget, job: Job, own: bool) -> PluginLocation:
    source, path = job.request.source, job.request.source.get("path", "")
    if kind_of(source).generates_catalog:
        folder = source["location"] if os.path.isabs(source["location"]) else None
        label = spell({**source, "location": "", "select": source.get("select", "")})
        return location._replace(source=label, air_folder=folder)
    if own:
        return location._replace(prefix=join(target.prefix, path[len(target.source.get("path", "")) :].strip("/")))
    return location._replace(prefix=path, source=spell(source))


def _batches(pairs: Sequence[EntryPair]) -> Iterator[list[int]]:
    """Positions in `pairs`. A repository's entries stay together, so that it is fetched once."""
    groups: dict[str, list[int]] = {}
    for position, pair in enumerate(pairs):
        groups.setdefault(pair.source_location, []).append(position)
    ordered = list(groups.values())
    for start in range(0, len(ordered), BATCH):
        yield [position for group in ordered[start : start + BATCH] for position in group]


def _examine(context: AuditContext, pair: EntryPair, compares: bool) -> EntryResult:
    assert pair.now
    return examine(context, pair.now, pair.before, compares=compares)


def _removal(context: AuditContext, pair: EntryPair) -> EntryChange:
    assert pair.before
    return difference(str(pair.before.location.plugin), read_earlier(context, pair.before), None)


def _check_dependent(context: AuditContext, pair: EntryPair) -> list[Finding]:
    assert pair.now and isinstance(pair.now.job, Job)
    result = EntryResult(new_row(""))
    with context.caching.staged(pair.now.job) as candidate:
        check_dependencies(context, pair.now.location, candidate, result)
    return result.findings
