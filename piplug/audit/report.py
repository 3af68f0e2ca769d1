"""An audit's result: what `--json` prints, and what every other format is made from."""

from typing import Literal, NotRequired, TypedDict

from piplug.audit.rules import Severity
from piplug.model.plugins import Behaviour
from piplug.plugin.behaviour import Difference
from piplug.results import BaseResult, ErrorRow


class Position(TypedDict):
    file: str
    line: int


class Finding(Position):
    id: str  # it outlasts a change of line, of spacing, or of the plugin's version
    rule: str
    severity: Severity
    plugin: str | None
    also: list[str]  # other entries with the same file
    message: str
    evidence: str
    fix: str
    source: str | None  # where `file` is, if not in what was audited
    entry: Position | None  # and then the entry that leads there
    reason: NotRequired[str]  # why it is suppressed
    is_match: NotRequired[bool]  # only until the matches in a file are merged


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
    known: list[Finding]  # those that the baseline has
    baseline: NotRequired[str]  # the file that `--write-baseline` wrote
    changes: list[EntryChange]
    target: str
    root: str  # the folder that the findings' files are relative to
    error: NotRequired[dict[str, str]]


class BumpRow(TypedDict):
    name: str
    status: Literal["updated", "current", "held", "skipped", "failed"]
    field: str | None  # of the entry's source
    previous: str | None  # what that field held
    latest: str | None  # the version that the entry follows
    reason: str | None  # why it is held or skipped
    error: NotRequired[ErrorRow]


class BumpResult(BaseResult):
    name: str
    path: str
    plugins: list[BumpRow]
    changes: list[EntryChange]  # of the entries that moved
    findings: list[Finding]


NO_VERSION: VersionFacts = {"source": None, "version": None, "commit": None, "digest": None}


def plugins_of(finding: Finding) -> list[str]:
    """The entries that it concerns."""
    return [finding["plugin"], *finding["also"]] if finding["plugin"] else []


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
