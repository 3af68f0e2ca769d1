"""The results of `search` as text."""

from __future__ import annotations

from collections.abc import Iterator, Sequence

from piplug.cli.lines import Line, styled
from piplug.cli.render import table
from piplug.results import MatchRow, SearchResult
from piplug.util import text

_LEAST_ROOM = 50  # for a description beside the name; with less, it goes below


def mark(row: MatchRow) -> str:
    if row["installed"]:
        return styled("installed", "green")
    if row["unsupported"]:
        return styled("unsupported", "yellow")
    return styled("partly usable" if row["gaps"] else "", "yellow")


def about(row: MatchRow) -> str:
    """The description, after what pi cannot use, which must not be the part that is cut."""
    if row["unsupported"]:
        return "; ".join(row["unsupported"])
    gaps = f"pi cannot use its {', '.join(row['gaps'])}. " if row["gaps"] else ""
    return gaps + text.shorten(row["description"], 500)


def lines(rows: Sequence[MatchRow], width: int) -> Iterator[Line]:
    if not rows:
        yield "Nothing matches in your marketplaces."
    elif max(len(row["source"]) for row in rows) + max(len(mark(row)) for row in rows) + _LEAST_ROOM < width:
        yield from table([[styled(row["source"], "bold"), mark(row), about(row)] for row in rows], width)
    else:
        for row in rows:
            yield [styled(row["name"], "bold"), styled(f"@{row['marketplace']}", "dim"), "  ", mark(row)]
            if description := text.shorten(about(row), width - 2):
                yield f"  {description}"


def offer(result: SearchResult) -> str:
    """The question, which names each repository that a yes contacts."""
    sources = ", ".join(row["source"].removeprefix("github:") for row in result["well_known"])
    return f"Add the well-known marketplaces from GitHub ({sources}), and search them too?"
