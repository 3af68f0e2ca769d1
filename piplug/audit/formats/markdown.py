"""Markdown that fits a pull-request comment."""

import re
from collections.abc import Iterator, Sequence

from piplug.audit.formats import wording
from piplug.audit.report import EntryChange, Finding, Report, plugins_of
from piplug.model.plugins import Behaviour
from piplug.util import text

LIMIT = 60_000  # bytes; GitHub refuses a comment of more than 65,536
CHANGES = "Changes in behaviour"
_LISTED = ("script", "host", "skill", "command", "agent", "output-style")
_NAMES = 12
_ITEMS = 40
_WIDTH = 300


def _entities(content: str) -> str:
    return re.sub(r"[&<>\\`*_\[\]|~!@#$]|:(?=//)|(?<=www)\.", lambda found: f"&#{ord(found[0])};", content)


def code(content: str) -> str:
    """Inside code, GitHub makes no link and notifies nobody."""
    content = text.shorten(content, _WIDTH)
    if re.search(r"[<>`]|\]\(", content):
        return f"<code>{_entities(content)}</code>"
    return f"`{content}`" if content else ""


def prose(content: str) -> str:
    """A message, whose names are in backticks. Outside text may hold backticks too, so no part is trusted."""

    def plain(word: str) -> str:
        return code(word) if re.search(r"[@#]|://|www\.|:\w+:|(?i:gh-\d)", word) else _entities(word)

    parts = " ".join(content.split()).split("`")
    written = (code(part) if at % 2 else " ".join(map(plain, part.split(" "))) for at, part in enumerate(parts))
    # Two spans that touch would read as one with a longer fence.
    return re.sub("``", "` `", "".join(written))


def _names(names: Sequence[str]) -> str:
    return text.first_few([code(name) for name in names], _NAMES)


def _items(verb: str, items: Sequence[Behaviour]) -> Iterator[str]:
    single = [item for item in items if item["kind"] not in _LISTED]
    yield from (f"- {verb} {item['kind']} {code(wording.behaviour(item))}" for item in single[:_ITEMS])
    if len(single) > _ITEMS:
        yield f"- {verb} {len(single) - _ITEMS:,} more things that run"
    for kind in _LISTED:
        if names := [item["name"] for item in items if item["kind"] == kind]:
            yield f"- {verb} {kind}{'s' if len(names) > 1 else ''} {_names(names)}"


def _change(change: EntryChange) -> str:
    lines = [f"#### {code(change['name'])} {prose(wording.movement(change))}", ""]
    lines += [*_items("**Gains**", change["added"]), *_items("Loses", change["removed"])]
    if change["scripts"]:
        lines.append(f"- **Changes** scripts {_names(change['scripts'])}")
    if files := wording.other_files(change):
        lines.append(f"- Changes {text.count(len(files), 'file')}: {_names(files)}")
    return "\n".join([*lines, *(f"- {prose(note)}" for note in wording.caveats(change)), ""])


def _finding(finding: Finding) -> str:
    subject = f" in {_names(plugins_of(finding))}" if finding["plugin"] else ""
    lines = [
        f"- **{finding['rule']}**{subject}: {prose(finding['message'])}",
        f"  - At {code(wording.location(finding))}" + (f": {code(finding['evidence'])}" if finding["evidence"] else ""),
        f"  - Reason: {prose(finding['reason'])}" if "reason" in finding else f"  - Fix: {prose(finding['fix'])}",
    ]
    return "\n".join(lines)


def _riskiest_first(change: EntryChange) -> tuple[bool, bool]:
    return not any(item["kind"] not in _LISTED for item in change["added"]), not change["scripts"]


def change_blocks(changes: Sequence[EntryChange]) -> list[str]:
    return [_change(change) for change in sorted(changes, key=_riskiest_first)]


def finding_blocks(findings: Sequence[Finding], severity: str) -> list[str]:
    return [_finding(finding) for finding in findings if finding["severity"] == severity]


def render(result: Report) -> str:
    sections = {
        "Errors": finding_blocks(result["findings"], "error"),
        "Not read": [f"- {prose(line)}" for line in wording.skipped(result)],
        CHANGES: change_blocks(result["changes"]),
        "Warnings": finding_blocks(result["findings"], "warning"),
        "Suppressed": [_finding(finding) for finding in result["suppressed"]],
        "Notes": finding_blocks(result["findings"], "note"),
    }
    title = f"Audit of {code(result['target'])} {'passed' if result['ok'] else 'failed'}"
    return document(title, wording.summary(result), sections, "the JSON and HTML reports have them all")


def document(title: str, summary: str, sections: dict[str, list[str]], where_else: str) -> str:
    """The sections come in the order of their importance, and the last are cut first."""
    lines = [f"## {title}", "", summary]
    room = LIMIT - 2000  # for the headings, and the lines that say what was cut
    # However much comes before, it leaves room for what changed.
    reserved = room // 2 if sections[CHANGES] else 0
    for heading, blocks in sections.items():
        if heading == CHANGES:
            reserved = 0
        if not blocks:
            continue
        shown = []
        for block in blocks:
            if room - (size := len(block.encode()) + 1) < reserved:
                break
            room -= size
            shown.append(block)
        if cut := len(blocks) - len(shown):
            shown += ["", f"{cut:,} more did not fit; {where_else}."]
        lines += ["", f"### {heading} ({len(blocks):,})", "", *shown]
    return "\n".join(lines).rstrip() + "\n"
