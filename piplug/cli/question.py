"""The consent question, and the difference view that `diff` and `audit` share with it."""

from __future__ import annotations

from collections.abc import Iterator, Mapping, Sequence
from typing import Any

from piplug.cli.console import Line, styled
from piplug.install.ui import Item
from piplug.model import Behaviour
from piplug.plugin.behaviour import as_hosts

# Long lists of these are cut short. Whatever starts by itself is always shown in full.
_SUMMARISED = ("script", "host", "skill", "command", "agent", "output-style")
_SHOWN = 6
_MARKS = {"+": "green", "-": "red", "~": "yellow", " ": "dim"}


def _line(mark: str, kind: str, content: str) -> Line:
    return [styled(f"  {mark} " if mark != " " else "  ", _MARKS[mark]), styled(f"{kind:<7} ", "cyan"), content]


def _names(mark: str, kind: str, names: Sequence[str], most: int) -> Iterator[Line]:
    if names:
        rest = f" and {len(names) - most:,} more" if len(names) > most else ""
        yield _line(mark, kind, ", ".join(names[:most]) + rest)


def behaviour_lines(items: Sequence[Behaviour], mark: str = " ", most: int = _SHOWN) -> Iterator[Line]:
    for item in items:
        if item["kind"] not in _SUMMARISED:
            first, *rest = item["detail"].split("\n")
            yield _line(mark, item["kind"], f"{item['name']}: {first}" if first else item["name"])
            yield from (f"          | {line}" for line in rest)
    for kind in _SUMMARISED:
        yield from _names(mark, kind, [item["name"] for item in items if item["kind"] == kind], most)


def difference_lines(difference: Mapping[str, Any], most: int = _SHOWN) -> Iterator[Line]:
    yield from behaviour_lines(difference["added"], "+", most)
    yield from behaviour_lines(difference["removed"], "-", most)
    yield from _names("~", "script", difference["scripts"], max(most, 20))
    scripts = {item["name"] for item in (*difference["added"], *difference["removed"]) if item["kind"] == "script"}
    scripts.update(difference["scripts"])
    yield from _names("~", "file", [path for path in difference["files"] if path not in scripts], most)


def describe(items: list[Item], *, tokens: bool = False) -> Iterator[Line]:
    for item in items:
        name = styled(item.name, "bold")
        if item.kind == "command":
            yield [name, f" ({item.source}) comes from this command, which would run now, as you:"]
            yield from (f"  | {line.expandtabs(4)}" for line in item.runs[0]["detail"].split("\n"))
        elif item.difference:
            yield [name, f" {item.replaces} → {item.version} ({item.source}) changes:"]
            yield from difference_lines(item.difference)
            kept = [run for run in item.runs if run not in item.difference["added"] and run["kind"] != "script"]
            if kept:
                yield styled("  and, as before:", "dim")
                yield from behaviour_lines(kept)
        else:
            yield [name, f" {item.version} ({item.source}) {'runs:' if item.runs else 'runs nothing.'}"]
            yield from behaviour_lines([*item.runs, *as_hosts(item.hosts)])
        yield from ([styled("  note    ", "yellow"), note] for note in item.notes)
        if tokens:
            yield [styled("  token   ", "dim"), item.token]
        yield ""


def question(items: list[Item]) -> str:
    if items[0].kind == "command":
        return "Run this command?" if len(items) == 1 else f"Run these {len(items)} commands?"
    subject = f"`{items[0].name}`" if len(items) == 1 else f"these {len(items)} plugins"
    return f"Allow {subject} to run with your permissions?"
