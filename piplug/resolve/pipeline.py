"""Resolve, fetch, stage, inspect: the steps that every command shares, and that change nothing."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Sequence
from contextlib import suppress
from typing import TYPE_CHECKING, NamedTuple

from piplug.errors import PiplugError
from piplug.model.plugins import Inventory, Problem
from piplug.model.records import Record
from piplug.model.sources import Origin, Pin
from piplug.sources.base import Fetcher, ReadFile, Reading
from piplug.sources.identity import pin_key, spell_with_path
from piplug.sources.registry import command_of, kind_of, reader
from piplug.sources.requests import SourceRequest
from piplug.store.entries import Entry
from piplug.store.layout import Layout
from piplug.store.pins import KnownPin, recall
from piplug.store.workspace import Workspace
from piplug.util.documents import Json, fingerprint
from piplug.util.threads import BUSY, Memo

if TYPE_CHECKING:
    from piplug.catalog.entries import MarketplaceEntry
    from piplug.store.tree import Tree


class Job(NamedTuple):
    """One plugin to get."""

    request: SourceRequest
    name: str | None = None  # else the manifest's, else the source's
    origin: Origin | None = None
    entry: Json | None = None
    version: str | None = None  # these two are the entry's, for a plugin that states none
    description: str = ""
    problems: Sequence[Problem] = ()
    pin: Pin | None = None  # already resolved
    digest: str | None = None  # the content that it must have
    installed: Record | None = None  # if nothing differs from this, nothing is fetched
    supply: Callable[[Workspace], Tree | None] | None = None  # bytes from elsewhere than the source
    recorded: bool = False  # `digest` is from this store's own index, so its snapshot will do
    verified: bool = False  # the source supplied `digest` before


def job_of(offer: MarketplaceEntry, name: str | None = None) -> Job:
    request, origin, entry, version, description, problems = offer
    return Job(request, name or origin["plugin"], origin, entry, version, description, problems)


class Candidate(NamedTuple):
    job: Job
    name: str
    pin: Pin
    digest: str
    version: str | None
    inventory: Inventory
    problems: list[Problem]
    tree: Tree | None  # nothing if the installed one still serves
    learned: tuple[str, KnownPin] | None = None  # a pin that this fetch established
    verified: bool = True  # whether the source itself has supplied these bytes


class Pipeline:
    def __init__(
        self, layout: Layout, workspace: Workspace, fetcher: Fetcher, *, durable: bool, allowed: Sequence[object] = ()
    ) -> None:
        """`layout` is where known pins and snapshots are looked for; `allowed` are the policies' lists of sources."""
        self._policy = fingerprint(allowed) if allowed else ""
        self.layout = layout
        self.workspace = workspace
        self.fetcher = fetcher
        self._durable = durable
        self._memo = Memo()

    def prepare(self, job: Job) -> Candidate:
        pin = job.pin if job.pin is not None else reader(job.request.source).resolve(job.request, self.fetcher)
        key = pin_key(job.request.source, pin, job.entry)
        if (
            (old := job.installed)
            and old["verified"]
            and key
            and key == pin_key(old["source"], old["pin"], old["entry"])
        ):
            return Candidate(job, old["name"], pin, old["digest"], old["version"], old["inventory"], [], None)
        # A plan that is made again, after another process changed the index, fetches and runs nothing twice.
        again = fingerprint(job.request.source, pin, job.name, job.origin, job.entry, job.digest)
        return self._memo.get(again, lambda: self._build(job, pin, key))._replace(job=job)

    def _build(self, job: Job, pin: Pin, key: str | None) -> Candidate:
        known = recall(self.layout, key) if key else None
        found = list(known.problems) if known else []
        digest = job.digest or (known.digest if known else None)
        if known and known.digest != digest:
            raise _differs(job, known.digest)
        if known and self._policy not in ("", known.policy) and not self.fetcher.http.offline:
            known = None  # It may hold a submodule that this policy does not allow.
        # A lock's digest is checked against the source, unless the source cannot or need not be asked.
        reuse = known or job.recorded or job.supply or self.fetcher.http.offline or command_of(job.request.source)
        tree = (self._restore(digest) if digest and reuse else None) or (job.supply and job.supply(self.workspace))
        learned = None
        if fetched := tree is None:
            found = []
            tree = self._fetch(job, pin, found)
            learned = (key, KnownPin(tree.digest, found, self._policy)) if key else None
        assert tree
        if job.digest and tree.digest != job.digest:
            raise _differs(job, tree.digest)
        from piplug.plugin.inventory import inspect
        from piplug.store.publish import flush_snapshot

        kind = kind_of(job.request.source)
        with BUSY:
            name, inventory, problems = inspect(
                tree.root, tree.files, job.entry, job.name, kind.default_name(job.request.source)
            )
        inventory["description"] = job.description or inventory["description"]
        version = inventory["version"] or job.version or kind.version(pin)
        if self._durable:
            flush_snapshot(tree)
        problems = [*job.problems, *found, *problems]
        return Candidate(
            job,
            name,
            pin,
            tree.digest,
            version,
            inventory,
            problems,
            tree,
            learned,
            fetched or bool(known) or job.verified,
        )

    def _restore(self, digest: str) -> Tree | None:
        with suppress(FileNotFoundError, PiplugError), open(self.layout.snapshot(digest), "rb") as file:
            return self.workspace.restore(file, digest)
        return None

    def _fetch(self, job: Job, pin: Pin, problems: list[Problem]) -> Tree:
        def components(read: ReadFile) -> list[str]:
            from piplug.plugin.manifest import component_paths

            return component_paths(read, job.entry)

        entries: Iterable[Entry] = reader(job.request.source).read(
            job.request, pin, self.fetcher, Reading(components, problems)
        )
        tree = self.workspace.stage(entries)
        if not tree.files:
            message = f"`{spell_with_path(job.request.source)}` holds no files"
            raise PiplugError("not-found", message, "Check the path; files that git ignores are left out")
        return tree


def _differs(job: Job, found: str) -> PiplugError:
    remedy = "update" if job.recorded else "sync --relock"
    return PiplugError(
        "integrity",
        f"Its source holds {found}, but {job.digest} is recorded",
        f"The source or the record was changed; find out which. `piplug {remedy} {job.name}` takes what the source has",
    )
