"""The sentences that several formats share."""

from collections.abc import Iterator

from piplug.audit.report import EntryChange, Finding, Report, VersionFacts
from piplug.audit.rules import SEVERITIES
from piplug.model.plugins import Behaviour
from piplug.plugin.roles import code_first
from piplug.util import text


def summary(result: Report) -> str:
    counts = result["summary"]
    entries = [f"{counts[status]:,} {status}" for status in ("checked", "failed", "skipped")]
    if result["base"]:
        entries.append(f"{counts['unchanged']:,} unchanged since {result['base'][:7]}")
    findings = [text.count(counts[severity], severity) for severity in SEVERITIES]
    if counts["suppressed"]:
        findings.append(f"{counts['suppressed']:,} suppressed")
    if counts["known"]:
        findings.append(f"{counts['known']:,} in the baseline")
    shard = "" if result["shard"] == "1/1" else f"Shard {result['shard']}: "
    return f"{shard}{', '.join(entries)}; {', '.join(findings)}"


def location(finding: Finding) -> str:
    where = f"{finding['file']}:{finding['line']}"
    return f"{where} in {finding['source']}" if finding["source"] else where


def skipped(result: Report) -> Iterator[str]:
    """One line for each reason."""
    reasons: dict[str | None, list[str]] = {}
    for entry in result["entries"]:
        if entry["status"] == "skipped":
            reasons.setdefault(entry["reason"], []).append(entry["name"])
    return (f"{text.listing(names, 5)}: {reason}" for reason, names in reasons.items())


def _label(version: VersionFacts) -> str:
    exact = (version["commit"] or (version["digest"] or "").removeprefix("sha256:"))[:7]
    return f"{version['version']} ({exact})" if version["version"] and exact else exact or "unread"


def movement(change: EntryChange) -> str:
    before, after = change["before"], change["after"]
    if before and after and before == after and not change["unread"]:
        return f"is still {_label(after)}"
    if before and after:
        return f"{_label(before)} → {_label(after)}"
    return f"is new, at {_label(after)}" if after else "is removed"


def caveats(change: EntryChange) -> Iterator[str]:
    before, after = change["before"], change["after"]
    if before and after and before["source"] and after["source"] and before["source"] != after["source"]:
        yield f"Its files now come from `{after['source']}`, not `{before['source']}`"
    if "after" in change["unread"]:
        yield "The new version was not read, so what it gains is unknown"
    elif "before" in change["unread"]:
        yield "The old version was not read" + (", so all of the new one is listed as gained" if after else "")
    elif not (change["added"] or change["removed"] or change["files"]):
        yield "Only its entry changed; it does the same"


def behaviour(item: Behaviour) -> str:
    return f"{item['name']}: {item['detail']}" if item["detail"] else item["name"]


def other_files(change: EntryChange) -> list[str]:
    """The changed files that are not already listed as scripts, code first."""
    scripts = {item["name"] for item in (*change["added"], *change["removed"]) if item["kind"] == "script"}
    scripts.update(change["scripts"])
    return code_first(path for path in change["files"] if path not in scripts)
