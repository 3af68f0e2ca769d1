"""The baseline: the findings that a repository has on record, so that only new ones fail."""

import json
from collections import Counter
from collections.abc import Collection, Sequence
from typing import NamedTuple

from piplug.audit.report import Finding
from piplug.errors import PiplugError
from piplug.util.documents import parse_json

BASELINE = "piplug-audit-baseline.json"
_VERSION = 1
_REWRITE = "Restore it from git, or delete it and run `piplug audit --write-baseline`"


class KnownFinding(NamedTuple):
    """Only `id` is compared. The rest is for whoever reviews the file."""

    file: str
    plugin: str
    rule: str
    message: str
    id: str


class Baseline(NamedTuple):
    path: str
    known: list[KnownFinding]


def parse_baseline(data: bytes, name: str) -> list[KnownFinding]:
    try:
        document = parse_json(data, name, "bad-config")
    except PiplugError as error:
        raise PiplugError("bad-config", error.message, _REWRITE) from error
    if isinstance(document, dict) and isinstance(version := document.get("version"), int) and version > _VERSION:
        raise PiplugError("bad-config", f"`{name}` was written by a newer piplug", "Upgrade piplug")
    rows = document.get("findings") if isinstance(document, dict) and document.get("version") == _VERSION else None
    if not isinstance(rows, list) or not all(isinstance(row, dict) and isinstance(row.get("id"), str) for row in rows):
        raise PiplugError("bad-config", f"`{name}` is not a baseline of piplug's audit", _REWRITE)
    return [KnownFinding(*(str(row.get(field, "")) for field in KnownFinding._fields)) for row in rows]


def format_baseline(known: Sequence[KnownFinding]) -> bytes:
    """Sorted, and one to a line, so that a change to it reads and merges well."""
    rows = ",".join(f"\n    {json.dumps(row._asdict())}" for row in sorted(known))
    return f'{{\n  "version": {_VERSION},\n  "findings": [{rows}\n  ]\n}}\n'.encode()


def split_known(findings: Sequence[Finding], baseline: Sequence[KnownFinding]) -> tuple[list[Finding], list[Finding]]:
    """The new findings, and the known. A row excuses one finding, so a second copy of a known line is new."""
    left = Counter(row.id for row in baseline)
    new: list[Finding] = []
    known: list[Finding] = []
    for finding in findings:
        (known if left[finding["id"]] > 0 else new).append(finding)
        left[finding["id"]] -= 1
    return new, known


def record(findings: Sequence[Finding], old: Sequence[KnownFinding], unread: Collection[str]) -> list[KnownFinding]:
    """A baseline of these findings. What is known of the `unread` plugins stays, since this audit could not tell."""
    rows = [KnownFinding(f["file"], f["plugin"] or "", f["rule"], f["message"], f["id"]) for f in findings]
    found = {row.id for row in rows}
    return rows + [row for row in old if row.plugin in unread and row.id not in found]
