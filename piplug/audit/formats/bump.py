"""The result of `marketplace bump` in words, and as the body of a pull request."""

from collections import Counter

from piplug.audit.formats import markdown
from piplug.audit.report import BumpResult, BumpRow

_STATUSES = {"held": "held back", "failed": "failed", "current": "current", "skipped": "with no pin to move"}


def summary(result: BumpResult) -> str:
    counts = Counter[str](row["status"] for row in result["plugins"])
    moved = f"{counts['updated']:,} {'would move' if result.get('dry_run') else 'moved'}"
    return ", ".join([moved, *(f"{counts[status]:,} {words}" for status, words in _STATUSES.items() if counts[status])])


def held(row: BumpRow) -> str:
    """Worded to follow the entry's name."""

    def short(pin: str | None) -> str:
        return f"`{pin[:7] if pin and len(pin) >= 40 else pin}`"

    stays = f"stays at {short(row['previous'])}" if row["previous"] else "stays unpinned"
    return f"{stays}, not {short(row['latest'])}: {row['reason']}"


def render(result: BumpResult) -> str:
    rows, prose = result["plugins"], markdown.prose
    sections = {
        "Failed": [f"- {prose(row['error']['message'])}" for row in rows if "error" in row],
        "Held back": [f"- {markdown.code(row['name'])} {prose(held(row))}" for row in rows if row["status"] == "held"],
        "Errors": markdown.finding_blocks(result["findings"], "error"),
        markdown.CHANGES: markdown.change_blocks(result["changes"]),
        "Warnings": markdown.finding_blocks(result["findings"], "warning"),
        "Notes": markdown.finding_blocks(result["findings"], "note"),
    }
    title = f"Pins of {markdown.code(result['name'])}"
    return markdown.document(title, summary(result), sections, "`--json` has them all")
