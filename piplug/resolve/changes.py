"""A planned change to one plugin."""

from __future__ import annotations

from collections.abc import Sequence
from typing import TYPE_CHECKING, Any, NamedTuple

from piplug.errors import PiplugError
from piplug.model.records import Earlier, Locked, Record, Release, Status, package_lock
from piplug.sources.identity import identity
from piplug.sources.requests import SourceRequest

if TYPE_CHECKING:
    from piplug.resolve.pipeline import Candidate
    from piplug.store.package_sets import StagedSet

KEPT_VERSIONS = 3


class Change(NamedTuple):
    status: Status
    record: Record  # as it will be; for `removed`, as it was
    before: Record | None
    candidate: Candidate | None = None
    error: PiplugError | None = None
    staged_set: StagedSet | None = None  # its Node packages, if the store lacks them

    @property
    def name(self) -> str:
        return self.record["name"]

    @property
    def writes(self) -> bool:
        staged = self.candidate is not None and self.candidate.tree is not None
        return self.status == "removed" or self.record != self.before or staged


def unchanged(record: Record, status: Status = "current", error: PiplugError | None = None) -> Change:
    return Change(status, record, record, None, error)


def _only(shape: type, record: Record) -> Any:
    return {field: value for field, value in record.items() if field in shape.__annotations__}


def with_history(change: Change, needs: Sequence[Record]) -> Change:
    """Keep what an update replaces, and the dependencies that it had, for `rollback`."""
    assert change.before
    replaced: Earlier = _only(Release, change.before) | {"needs": [_only(Locked, record) for record in needs]}
    older = [release for release in change.before["previous"] if not same_content(release, change.record)]
    return edited(change, previous=[replaced, *older][:KEPT_VERSIONS])


def same_content(one: Release, other: Release) -> bool:
    """A new commit or version string alone is no change."""

    def content(release: Release) -> object:
        return release["digest"], release["entry"] or {}, identity(release["source"]), package_lock(release)

    return content(one) == content(other)


def change_for(candidate: Candidate, before: Record | None) -> Change:
    """Install `candidate` over `before`, keeping the person's choices."""
    job = candidate.job
    name = before["name"] if before else candidate.name
    record: Record = {
        "name": name,
        "source": job.request.source,
        "pin": candidate.pin,
        "digest": candidate.digest,
        "folder": f"{name}/{candidate.pin.get('commit') or candidate.digest.removeprefix('sha256:')}",
        "version": candidate.version,
        "marketplace": job.origin,
        "entry": job.entry,
        "verified": candidate.verified,
        "enabled": before["enabled"] if before else candidate.inventory["default_enabled"],
        "consent": before["consent"] if before else None,
        "auto": before["auto"] if before else False,
        "held": before["held"] if before else None,
        "off": before["off"] if before else [],
        "inventory": candidate.inventory,
        "previous": before["previous"] if before else [],
    }
    # Packages that are still to be chosen start from those that it has.
    packages = before.get("packages", {}) if before and job.packages is None else job.packages
    if packages or packages is False:
        record["packages"] = packages
    if not before:
        return Change("added", record, None, candidate)
    if "command_consent" in before:
        record["command_consent"] = before["command_consent"]
    if "rank" in before:
        record["rank"] = before["rank"]
    if record["digest"] == before["digest"]:
        record["folder"] = before["folder"]
    if same_content(record, before):
        record["inventory"] = before["inventory"]
        if "precedes" in before:
            record["precedes"] = before["precedes"]
        return Change("current", record, before, candidate)
    record["consent"] = None
    return Change("updated", record, before, candidate)


def edited(change: Change, **fields: object) -> Change:
    return change._replace(record={**change.record, **fields})  # type: ignore[typeddict-item]


def held_by(request: SourceRequest, candidate: Candidate) -> str | None:
    """Whether a person chose this exact version, which a bare `update` then leaves alone."""
    pin = candidate.pin
    if request.rule == "entry" or not pin:
        return None
    if "commit" in pin and pin.get("ref") == pin["commit"]:
        return "commit"
    return "ref" if request.exact or (request.ref and "follows" not in pin) else None
