"""Results as lines and tables."""

from __future__ import annotations

import time
from collections.abc import Iterator, Sequence

from piplug.cli.lines import Line, styled
from piplug.results import (
    BaseResult,
    ConfigResult,
    ListResult,
    MarketplaceList,
    MarketplaceResult,
    MarketplaceRow,
    OptionRow,
    PluginRow,
    Result,
)
from piplug.util import text

_COLOURS = {
    "failed": "red",
    **dict.fromkeys(("removed", "disabled", "declined"), "yellow"),
    **dict.fromkeys(("current", "pinned"), "dim"),
}
_HELD = {"ref": "pinned", "commit": "pinned", "rollback": "rolled back"}


def table(rows: Sequence[Sequence[str]], width: int = 10_000) -> Iterator[Line]:
    """Aligned columns. Only the last is cut to fit `width`."""
    sizes = [max(len(text.visible(cell)) for cell in column) for column in zip(*rows, strict=True)]
    room = max(width - sum(size + 2 for size in sizes[:-1] if size), 20)
    for row in rows:
        line = []
        for cell, size in zip(row[:-1], sizes, strict=False):
            line += [cell, " " * (size + 2 - len(text.visible(cell)))] if size else []
        yield [*line, row[-1] if len(row[-1]) <= room else text.shorten(row[-1], room)]


def _status(row: PluginRow | MarketplaceRow) -> str:
    return styled(row["status"], _COLOURS.get(row["status"], "green"))


def _notes(row: PluginRow, *more: str) -> str:
    turned_off = row.get("disabled_components")
    notes = [
        *more,
        "project" if row["scope"] == "project" else "",
        "from Claude Code" if row["origin"] == "claude" else "",
        "linked" if row.get("linked") else "",
        "dependency" if row.get("auto") else "",
        f"without {', '.join(turned_off)}" if turned_off else "",
    ]
    return styled(", ".join(filter(None, notes)), "dim")


def dry_run_note(result: BaseResult) -> Iterator[Line]:
    if result.get("dry_run"):
        yield styled("This was a dry run; nothing was changed.", "dim")


def changes(result: Result, width: int) -> Iterator[Line]:
    rows = []
    for row in result["plugins"]:
        version = f"{row['previous']['label']} → {row['label']}" if "previous" in row else row["label"]
        disabled = not row["enabled"] and row["status"] not in ("disabled", "removed", "declined")
        held = row["status"] == "pinned" and row["held"] in ("ref", "rollback")
        notes = ("disabled" if disabled else "", "needs consent" if row.get("needs_consent") else "")
        hint = f"`piplug update {row['name']}` moves it" if held else ""
        # A plugin with a component turned off is still enabled, and a removed one has no components left.
        partly = row["status"] == "disabled" and row["enabled"]
        row = {**row, "status": "enabled"} if partly else row
        row = {**row, "disabled_components": []} if row["status"] == "removed" else row
        rows.append([_status(row), styled(row["name"], "bold"), version, row["source"], _notes(row, *notes, hint)])
    yield from table(rows) if rows else ["Nothing to do."]
    yield from dry_run_note(result)


def _plugin_cells(row: PluginRow, indent: str = "") -> list[str]:
    source = (
        f"{row['source']} ({row['subfolder']})" if row.get("subfolder") and not row["marketplace"] else row["source"]
    )
    notes = (
        "hidden" if row["hidden"] else "",
        _HELD.get(row.get("held") or "", ""),
        "unpinned" if row.get("unpinned") else "",
    )
    return [styled(indent + row["name"], "bold"), row["label"], _status(row), source, _notes(row, *notes)]


def plugins(result: Result, width: int) -> Iterator[Line]:
    if not result["plugins"]:
        yield "No plugins are installed. Try `piplug search`, or `piplug add guardrails@starter`."
    yield from table([_plugin_cells(row) for row in result["plugins"]])


def prompt_cost(result: ListResult) -> Iterator[Line]:
    if tokens := result["prompt_tokens"]:
        uncounted = any(row["origin"] == "claude" and row["enabled"] for row in result["plugins"])
        note = ", not counting Claude Code's plugins" if uncounted else ""
        yield styled(f"Skills and agents add about {round(tokens, -1):,} tokens to every prompt{note}.", "dim")


def tree(result: Result, width: int) -> Iterator[Line]:
    def key(row: PluginRow, name: str) -> tuple[str, str, str]:
        return row["origin"], row["scope"], name.lower()

    by_name = {key(row, row["name"]): row for row in result["plugins"]}
    needed = {key(row, name) for row in by_name.values() for name in row["dependencies"]}
    drawn: set[int] = set()

    def branch(row: PluginRow, lead: str, rest: str) -> Iterator[list[str]]:
        yield _plugin_cells(row, lead)
        below = (
            [] if id(row) in drawn else [by_name[key(row, n)] for n in row["dependencies"] if key(row, n) in by_name]
        )
        drawn.add(id(row))
        for child in below:
            last = child is below[-1]
            yield from branch(child, rest + ("└─ " if last else "├─ "), rest + ("   " if last else "│  "))

    rows = [line for name, row in by_name.items() if name not in needed for line in branch(row, "", "")]
    yield from table(rows) if rows else plugins(result, width)


def outdated(result: Result, width: int) -> Iterator[Line]:
    rows = []
    for row in result["plugins"]:
        latest = f"→ {row['latest']['label']}" if "latest" in row else styled("check failed", "red")
        rows.append([styled(row["name"], "bold"), row["label"], latest, _notes(row, _HELD.get(row["held"] or "", ""))])
    yield from table(rows) if rows else ["Nothing is outdated."]


def option_value(option: OptionRow) -> str:
    if option["sensitive"] and option["set"]:
        return "(set, hidden)"
    if option["value"] is None:
        return styled("(required)", "yellow") if option["required"] else "(not set)"
    return str(option["value"]).lower() if isinstance(option["value"], bool) else str(option["value"])


def options(result: ConfigResult, width: int) -> Iterator[Line]:
    rows = [[styled(row["key"], "bold"), option_value(row), row["description"]] for row in result["options"]]
    yield from table(rows, width) if rows else [f"`{result['name']}` has no options."]
    yield from dry_run_note(result)


def _marketplace_cells(row: MarketplaceRow) -> list[str]:
    size = "" if row["plugins"] is None else text.count(row["plugins"], "plugin")
    source = "(built in)" if row["source"] == "starter" else row["source"] + (f"@{row['ref']}" if row["ref"] else "")
    return [styled(row["name"], "bold"), size, source]


def marketplace_changes(result: MarketplaceResult, width: int) -> Iterator[Line]:
    yield from table([[_status(row), *_marketplace_cells(row)] for row in result["marketplaces"]])
    yield from changes(result, width) if result["plugins"] or not result["marketplaces"] else dry_run_note(result)


def marketplaces(result: MarketplaceList, width: int) -> Iterator[Line]:
    rows = []
    for row in result["marketplaces"]:
        notes = ["project"] if row["scope"] == "project" else []
        if row["updated"] and not row["source"].startswith("/"):
            notes.insert(0, f"fetched {text.age(time.time() - row['updated'])}")
        rows.append([*_marketplace_cells(row), styled(", ".join(notes), "dim")])
    yield from table(rows)
    if result["well_known"]:
        yield ""
        yield "Known by name, and fetched when first used:"
        yield from table([[f"  {row['name']}", row["source"]] for row in result["well_known"]])
