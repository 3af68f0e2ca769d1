"""What the picker says of one plugin, in few enough lines for a dialog."""

from __future__ import annotations

from collections.abc import Iterator, Sequence

from piplug.cli.lines import styled
from piplug.pi.ui.console import counted_runs
from piplug.pi.ui.menus import Fact
from piplug.results import ShownRow
from piplug.util import text

# The components that can be switched one by one, by their key in `provides`.
PARTS = {
    "skills": "skill",
    "commands": "command",
    "agents": "agent",
    "output_styles": "output style",
    "mcp_servers": "MCP server",
    "lsp_servers": "language server",
}
_PROVIDED = {**PARTS, "themes": "theme", "options": "option"}


def facts_of(row: ShownRow, warnings: Sequence[str], description: str = "") -> Iterator[Fact]:
    """`description` is the entry's, which comes before the plugin's own."""
    if about := text.shorten(description or row["description"], 1000):
        yield Fact("", about)
    provided = [text.count(len(row["provides"][key]), noun) for key, noun in _PROVIDED.items() if row["provides"][key]]
    cost = f"; about {row['prompt_tokens']:,} tokens in every prompt" if row["prompt_tokens"] else ""
    if provided:
        yield Fact("Provides", ", ".join(provided) + cost)
    hosts = f"; names {text.first_few(row['hosts'], 5)}" if row["hosts"] else ""
    yield Fact("Runs", counted_runs(row["runs"]) + hosts)
    if row["dependencies"]:
        yield Fact("Needs", ", ".join(row["dependencies"]))
    if row["unsupported"]:
        yield Fact("Not in pi", styled("; ".join(row["unsupported"]), "yellow"))
    if warnings:
        notes = (warning.removeprefix(f"{row['name']}: ") for warning in warnings)
        yield Fact("Warning", styled("; ".join(notes), "yellow"))
    yield Fact("From", row.get("fetched_from") or row["source"])
