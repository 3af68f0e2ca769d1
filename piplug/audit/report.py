"""An audit's result: what `--json` prints, and what every other format is made from."""

from typing import Literal, NotRequired, TypedDict

from piplug.audit.rules import Severity
from piplug.model.plugins import Behaviour
from piplug.plugin.behaviour import Difference


class Position(TypedDict):
    file: str
    line: int


class Finding(Position):
    rule: str
    severity: Severity
    plugin: str | None
    message: str
    evidence: str
    fix: str
    source: str | None  # where `file` is, if not in what was audited
    entry: Position | None  # and then the entry that leads there
    reason: NotRequired[str]  # why it is suppressed


class VersionFacts(TypedDict):
    source: str | None
    version: str | None
    commit: str | None
    digest: str | None


class EntryRow(VersionFacts):
    name: str
    status: Literal["checked", "failed", "skipped", "removed"]
    reason: str | None  # why it was skipped
    description: str
    runs: list[Behaviour]
    hosts: list[str]
    provides: dict[str, int]
    scope: NotRequired[str]  # these two only with `--installed`
    origin: NotRequired[Literal["piplug", "claude"]]


class EntryChange(Difference):
    name: str
    status: Literal["added", "updated", "removed"]
    before: VersionFacts | None
    after: VersionFacts | None
    unread: list[str]  # which of `before` and `after` could not be read


class Report(TypedDict):
    ok: bool
    base: str | None
    shard: str
    summary: dict[str, int]
    entries: list[EntryRow]
    findings: list[Finding]
    suppressed: list[Finding]
    changes: list[EntryChange]
    target: str
    root: str  # the folder that the findings' files are relative to
    error: NotRequired[dict[str, str]]


NO_VERSION: VersionFacts = {"source": None, "version": None, "commit": None, "digest": None}


def new_row(name: str, facts: VersionFacts = NO_VERSION) -> EntryRow:
    return {
        "name": name,
        "status": "checked",
        "reason": None,
        "source": facts["source"],
        "version": facts["version"],
        "commit": facts["commit"],
        "digest": facts["digest"],
        "description": "",
        "runs": [],
        "hosts": [],
        "provides": {},
    }
