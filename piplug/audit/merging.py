"""Making one finding of what is one thing to fix."""

from collections.abc import Hashable, Iterable

from piplug.audit.report import Finding, plugins_of
from piplug.audit.rules import SEVERITIES
from piplug.util import text


def merge_aliases(findings: Iterable[Finding]) -> list[Finding]:
    """Entries that share their files share the findings in them. The first entry stands for the others."""
    merged: dict[Hashable, Finding] = {}
    for finding in findings:
        key = (finding["id"], finding["line"], finding["message"], finding["severity"], finding.get("reason"))
        first = merged.setdefault(key, {**finding, "also": []})
        if finding["plugin"] and finding["plugin"] not in plugins_of(first):
            first["also"].append(finding["plugin"])
    return list(merged.values())


def merge_lines(findings: Iterable[Finding]) -> list[Finding]:
    """The matches of one rule in the text of one file become the gravest of them."""
    merged: list[Finding] = []
    groups: dict[Hashable, list[Finding]] = {}
    for finding in findings:
        if finding.pop("is_match", False):
            key = (finding["rule"], finding["plugin"], finding["source"], finding["file"])
            groups.setdefault(key, []).append(finding)
        else:
            merged.append(finding)
    for group in groups.values():
        first = min(group, key=lambda finding: (SEVERITIES.index(finding["severity"]), finding["line"]))
        if others := len({finding["line"] for finding in group}) - 1:
            first["message"] += f" (and on {text.count(others, 'more line')})"
        merged.append(first)
    return merged
