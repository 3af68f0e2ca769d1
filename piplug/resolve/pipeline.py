"""Resolve, fetch, stage, inspect: the steps that every command shares, and that change nothing."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from contextlib import suppress
from typing import IO, TYPE_CHECKING, Literal, NamedTuple

from piplug.errors import PiplugError
from piplug.model.plugins import Inventory, Problem
from piplug.model.records import PackageLock, Record
from piplug.model.sources import Origin, Pin
from piplug.sources.base import Fetcher, ReadFile, Reading
from piplug.sources.identity import pin_key, spell_with_path
from piplug.sources.registry import command_of, kind_of, reader
from piplug.sources.requests import SourceRequest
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
    packages: PackageLock | Literal[False] | None = None  # as a record holds them; `None` until they are chosen
    package_supply: Callable[[str], IO[bytes] | None] | None = None  # their tarballs, by name, from a bundle


def job_of(listed: MarketplaceEntry, name: str | None = None) -> Job:
    request, origin, entry, version, description, problems = listed
    return Job(request, name or origin["plugin"], origin, entry, version, description, problems)


class Candidate(NamedTuple):
    job: Job
    name: str
    pin: Pin
    digest: str
    version: str | None
    inventory: Inventory
    problems: list[Problem]
    tree: Tree | None  # `None` if the installed one still serves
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
        old = job.installed
        if key and old and old["verified"] and key == pin_key(old["source"], old["pin"], old["entry"]):
            return Candidate(job, old["name"], pin, old["digest"], old["version"], old["inventory"], [], None)
        # A plan that is made again, after another process changed the index, fetches and runs nothing twice.
        again = fingerprint(job.request.source, pin, job.name, job.origin, job.entry, job.digest)
        return self._memo.get(again, lambda: self._build(job, pin, key))._replace(job=job)

    def _build(self, job: Job, pin: Pin, key: str | None) -> Candidate:
        known = self._known_pin(job, key)
        problems: list[Problem] = []
        learned = None
        if tree := self._tree_at_hand(job, known):
            problems += known.problems if known else ()
            verified = bool(known) or job.verified
        else:
            tree, verified = self._fetch(job, pin, problems), True
            learned = (key, KnownPin(tree.digest, problems, self._policy)) if key else None
        if job.digest and tree.digest != job.digest:
            raise _differs(job, tree.digest)
        candidate = _inspect(job, pin, tree, problems)
        if self._durable:
            from piplug.store.publish import flush_snapshot

            flush_snapshot(tree)
        return candidate._replace(learned=learned, verified=verified)

    def _known_pin(self, job: Job, key: str | None) -> KnownPin | None:
        """What an earlier fetch of the same pin gave, if that may stand for a fetch now."""
        if not (key and (known := recall(self.layout, key))):
            return None
        if job.digest and job.digest != known.digest:
            raise _differs(job, known.digest)
        if self._policy not in ("", known.policy) and not self.fetcher.http.offline:
            return None  # It may hold a submodule that this policy does not allow.
        return known

    def _tree_at_hand(self, job: Job, known: KnownPin | None) -> Tree | None:
        """The files from a snapshot or from the job's own supply, with no request."""
        digest = known.digest if known else job.digest
        # A lock's digest is checked against the source, unless the source cannot or need not be asked.
        reuse = known or job.recorded or job.supply or self.fetcher.http.offline or command_of(job.request.source)
        if digest and reuse:
            with suppress(FileNotFoundError, PiplugError), open(self.layout.snapshot(digest), "rb") as file:
                return self.workspace.restore(file, digest)
        return job.supply(self.workspace) if job.supply else None

    def _fetch(self, job: Job, pin: Pin, problems: list[Problem]) -> Tree:
        def components(read: ReadFile) -> list[str]:
            from piplug.plugin.manifest import component_paths

            return component_paths(read, job.entry)

        entries = reader(job.request.source).read(job.request, pin, self.fetcher, Reading(components, problems))
        tree = self.workspace.stage(entries)
        if not tree.files:
            message = f"`{spell_with_path(job.request.source)}` holds no files"
            raise PiplugError("not-found", message, "Check the path; files that git ignores are left out")
        return tree


def _inspect(job: Job, pin: Pin, tree: Tree, fetch_problems: list[Problem]) -> Candidate:
    from piplug.plugin.inventory import inspect

    kind = kind_of(source := job.request.source)
    with BUSY:
        name, inventory, problems = inspect(tree.root, tree.files, job.entry, job.name, kind.default_name(source))
    inventory["description"] = job.description or inventory["description"]
    version = inventory["version"] or job.version or kind.version(pin)
    return Candidate(job, name, pin, tree.digest, version, inventory, [*job.problems, *fetch_problems, *problems], tree)


def _differs(job: Job, found: str) -> PiplugError:
    remedy = "update" if job.recorded else "sync --relock"
    return PiplugError(
        "integrity",
        f"Its source holds {found}, but {job.digest} is recorded",
        f"The source or the record was changed; find out which. `piplug {remedy} {job.name}` takes what the source has",
    )
