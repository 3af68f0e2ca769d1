"""Running many jobs through the pipeline at once."""

from __future__ import annotations

import itertools
import os
from collections.abc import Sequence
from contextlib import suppress
from typing import TYPE_CHECKING, TypeVar

from piplug.catalog.catalog import Catalog
from piplug.catalog.marketplaces import new_marketplace, tag_moved
from piplug.errors import PiplugError
from piplug.install.consent import allow_commands, needs_consent
from piplug.install.context import Context
from piplug.model.names import STARTER
from piplug.model.records import Locked, Record, Release
from piplug.net.addresses import AddressScope
from piplug.resolve.changes import Change
from piplug.resolve.pipeline import Candidate, Job, job_of
from piplug.resolve.policy import check_policy
from piplug.sources.identity import identity, spell
from piplug.sources.registry import command_of, reader
from piplug.sources.requests import SourceRequest
from piplug.store.layout import has_packages
from piplug.store.workspace import Workspace
from piplug.util import text
from piplug.util.documents import Json
from piplug.util.threads import attempt_each

if TYPE_CHECKING:
    from piplug.store.tree import Tree

T = TypeVar("T")


def prepare_all(context: Context, jobs: Sequence[Job]) -> list[Candidate | PiplugError]:
    pipeline = context.pipeline
    verdicts = [check_policy(context.policies, job) for job in jobs]
    commands = [job for job, refusal in zip(jobs, verdicts, strict=True) if not refusal and _runs_command(context, job)]
    if not context.options.dry_run:
        allow_commands(context, commands)
    for job in jobs:
        context.fetcher.expect(job.request.source)
        reader(job.request.source)  # imported here, once, and not by every thread at the same time
    done = itertools.count(1)
    context.ui.progress(f"Fetching {text.count(len(jobs), 'plugin')}")

    def prepare(position: int) -> Candidate:
        job = jobs[position]
        try:
            if refusal := verdicts[position]:
                raise refusal
            if job in commands and not context.options.dry_run:
                job = job._replace(request=job.request._replace(may_run=True))
            candidate = pipeline.prepare(job)
            _check_tag(context, candidate)
            return candidate
        except PiplugError as error:
            subject = job.name or (spell(job.request.source) if len(jobs) > 1 else None)
            raise error.about(subject) if subject else error from error
        finally:
            context.ui.progress(f"Fetching plugins: {next(done)} of {len(jobs)}")

    return attempt_each(prepare, range(len(jobs)))


def _runs_command(context: Context, job: Job) -> bool:
    """A command does not run if its recorded output is at hand."""
    stored = job.supply is not None or (job.digest is not None and os.path.exists(context.layout.snapshot(job.digest)))
    return command_of(job.request.source) is not None and not stored


def _check_tag(context: Context, candidate: Candidate) -> None:
    job, tag = candidate.job, candidate.pin.get("ref")
    record = context.scope.find(candidate.name)
    if not record or job.pin is not None:
        return
    releases: list[Release] = [record, *record["previous"]]
    new = candidate.pin
    for old in (release["pin"] for release in releases if identity(release["source"]) == identity(job.request.source)):
        for key, commit in new.get("includes", {}).items():
            if "@" in key and (recorded := old.get("includes", {}).get(key, commit)) != commit:
                raise tag_moved(key, recorded, commit, "name it in the catalog's `github://` address")
        if not tag or old.get("ref") != tag:
            continue
        if old.get("commit") != new.get("commit"):
            raise tag_moved(tag, old["commit"], new["commit"], f"run `piplug update {record['name']}@{new['commit']}`")
        before, now = old.get("checksum", ""), new.get("checksum", "")
        if before != now and before.partition("-")[0] == now.partition("-")[0]:
            message = f"Version `{tag}` was recorded as {before}, but the registry now has {now}"
            raise PiplugError("integrity", message, "Find out why; to accept it, remove the plugin and add it again")


def all_or_nothing(context: Context, results: Sequence[T | PiplugError]) -> list[T]:
    errors = [result for result in results if isinstance(result, PiplugError)]
    for other in errors[1:]:
        if other.message != errors[0].message:
            context.warn(f"One of {len(errors)} failures: {other.message}")
    if errors:
        raise errors[0]
    return [result for result in results if not isinstance(result, PiplugError)]


def entry_job(context: Context, catalog: Catalog, entry: Json, name: str | None = None) -> Job:
    from piplug.catalog.entries import catalog_scope, read_entry

    own = min(context.max_scope(catalog.marketplace["source"]), AddressScope.LOCAL)
    onward = min(own, context.fetcher.grant(catalog_scope(catalog.marketplace)))
    return job_of(read_entry(catalog, entry, own, onward), name)


def locked_job(context: Context, row: Locked) -> Job:
    """The job that gives exactly this version."""
    pin = row["pin"]
    request = SourceRequest(row["source"], pin.get("ref"), pin.get("commit"), "entry", recorded_scope(context, row))
    job = Job(request, row["name"], row["marketplace"], row["entry"], row["version"])
    return job._replace(pin=pin, digest=row["digest"], packages=row.get("packages", {}))


def recorded_job(context: Context, row: Locked) -> Job:
    """The same, for a version that this store has had: its snapshot or its intact tree serves first."""

    def from_tree(workspace: Workspace) -> Tree | None:
        from piplug.store.snapshot import disk_entry, is_generated, tree_paths

        root = context.layout.tree(row["folder"])
        everything = tree_paths(root)
        for paths in ([path for path in everything if not is_generated(path)], everything):
            with suppress(PiplugError):
                if (tree := workspace.stage(disk_entry(f"{root}/{p}", p) for p in paths)).digest == row["digest"]:
                    return tree
        return None

    return locked_job(context, row)._replace(supply=from_tree, recorded=True, verified=row["verified"])


def recorded_scope(context: Context, release: Release) -> AddressScope:
    origin = release["marketplace"]
    if not origin:
        return context.max_scope(release["source"])
    from piplug.catalog.entries import catalog_scope

    own = min(context.max_scope(origin["source"]), AddressScope.LOCAL)
    if release["source"]["location"] == origin["source"]["location"]:
        return own
    return min(
        catalog_scope(new_marketplace(origin["name"], origin["source"]), own), context.max_scope(release["source"])
    )


def is_whole(context: Context, record: Record) -> bool:
    from piplug.store.snapshot import measure_drift

    layout = context.layout
    if not has_packages(layout, record["folder"]):
        return False
    return measure_drift(layout.tree(record["folder"]), record["digest"], layout.snapshot(record["digest"])).whole


def ready_to_load(context: Context, change: Change) -> Change:
    """Consent is to a digest, so the tree must still have it; and a policy may have changed since the install."""
    if change.status == "removed" or not change.record["enabled"] or (change.candidate and change.candidate.tree):
        return change
    if not (asks := needs_consent(context, change.record)) and not context.policies:
        return change
    job = recorded_job(context, change.record)
    if refusal := check_policy(context.policies, job):
        raise refusal.about(change.name)
    if asks and not is_whole(context, change.record):
        return change._replace(candidate=all_or_nothing(context, prepare_all(context, [job]))[0])
    return change


def catalogs_to_keep(context: Context, changes: Sequence[Change]) -> list[Catalog]:
    """Catalogs that were refreshed or first used on the way. A project registers each one that it uses."""
    used = {origin["name"] for change in changes if change.candidate and (origin := change.record["marketplace"])}
    catalog_cache, known = context.catalog_cache, context.scope.marketplaces
    keep = {name: catalog for name, catalog in catalog_cache.fetched.items() if name in known or name in used}
    for name in used - keep.keys() - known.keys() if context.options.project else ():
        keep[name] = catalog_cache.load(catalog_cache.find(name))
    return [catalog for name, catalog in keep.items() if name != STARTER]
