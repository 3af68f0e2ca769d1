"""The consent question: a summary that fits a screen, with the full text and the patch a key away."""

from __future__ import annotations

import sys
from collections.abc import Iterator

from piplug.cli.behaviours import behaviour_lines, difference_lines, patch_lines
from piplug.cli.lines import Line, View, styled
from piplug.cli.packages import package_lines
from piplug.cli.summary import Summary, heading, summarise
from piplug.install.ui import Item
from piplug.plugin.behaviour import as_hosts

_NO_SCREEN = (100, 40)  # for a log


def _question(item: Item) -> str:
    if item.kind == "command":
        return "Run this command?"
    if item.kind == "folder":
        return f"Accept these changes in `{item.name}`?" if item.difference else f"Use `{item.name}` in pi?"
    if item.switch or (item.losses and not item.runs):
        return f"Accept this loss in `{item.name}`?"
    return f"Allow `{item.name}` to run with your permissions?"


def full_text(item: Item) -> Iterator[Line]:
    yield heading(item)
    yield from ([styled("  ! loss    ", "red"), loss] for loss in item.losses)
    if item.difference:
        yield from difference_lines(item.difference, sys.maxsize)
    if everything := [*item.runs, *as_hosts(item.hosts), *item.settings]:
        yield styled("All that it runs and sets:", "bold")
        yield from behaviour_lines(everything, most=sys.maxsize)
    yield from package_lines(item.packages)
    yield from ([styled("  note    ", "yellow"), note] for note in item.notes)


def _summary(item: Item, size: tuple[int, int]) -> Summary:
    if item.kind != "command":
        return summarise(item, *size)
    # The text is all there is to judge a command by, so it is never cut.
    title = [styled(item.name, "bold"), f" ({item.source}) comes from this command, which would run now, as you:"]
    return Summary([title, *(f"  | {line.expandtabs(4)}" for line in item.runs[0]["detail"].split("\n"))], False)


def preface(item: Item, size: tuple[int, int]) -> list[Line]:
    """What is printed before the question, since it may not be cut and the summary has no room for it."""
    return list(_summary(item, size).above) if item.redirections else []


def question_about(item: Item, size: tuple[int, int]) -> tuple[str, list[Line], list[View]]:
    """The question, the summary above it, and what else the person can ask to see."""
    summary = _summary(item, size)
    views = []
    if summary.shortened or item.difference or item.settings:
        views.append(View("f", "the full text", lambda: full_text(item)))
    if (patch := item.patch) and item.difference and item.difference["files"]:
        views.append(View("p", "the patch", lambda: patch_lines(patch())))
    return _question(item), summary.lines, views


def unanswered(item: Item) -> list[Line]:
    summary = _summary(item, _NO_SCREEN)
    rest = [styled("For the full text, add `--json`.", "dim")] if summary.shortened else []
    return [*summary.above, *summary.lines, *rest, [styled("  token   ", "dim"), item.token], ""]
