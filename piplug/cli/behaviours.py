"""What a plugin runs and how it has changed, in full: for `show`, `diff`, `audit` and the consent question."""

from __future__ import annotations

from collections.abc import Iterator, Mapping, Sequence
from typing import Any

from piplug.cli.lines import Line, styled, verbatim
from piplug.model.plugins import Behaviour
from piplug.plugin.roles import code_first, role_of
from piplug.util import text

# Long lists of these are cut short. Whatever starts by itself is always shown in full.
_SUMMARISED = ("script", "host", "skill", "command", "agent", "output-style")
_SHOWN = 6
MARKS = {"+": "green", "-": "red", "!": "red", "~": "yellow", " ": "dim"}
_PATCH_COLOURS = {"+": "green", "-": "red", "@": "cyan"}


def _line(mark: str, kind: str, content: str) -> Line:
    return [styled(f"  {mark} " if mark != " " else "  ", MARKS[mark]), styled(f"{kind:<7} ", "cyan"), content]


def _names(mark: str, kind: str, names: Sequence[str], most: int) -> Iterator[Line]:
    if names:
        yield _line(mark, kind, text.first_few(names, most))


def behaviour_lines(items: Sequence[Behaviour], mark: str = " ", most: int = _SHOWN) -> Iterator[Line]:
    for item in items:
        if item["kind"] not in _SUMMARISED:
            first, *rest = item["detail"].split("\n")
            yield _line(mark, item["kind"], f"{item['name']}: {first}" if first else item["name"])
            yield from (f"          | {line}" for line in rest)
    for kind in _SUMMARISED:
        yield from _names(mark, kind, [item["name"] for item in items if item["kind"] == kind], most)


def scripts_in(difference: Mapping[str, Any]) -> set[str]:
    moved = {item["name"] for item in (*difference["added"], *difference["removed"]) if item["kind"] == "script"}
    return moved | set(difference["scripts"])


def difference_lines(difference: Mapping[str, Any], most: int = _SHOWN) -> Iterator[Line]:
    yield from (_line("!", "loss", loss) for loss in difference.get("losses", ()))
    yield from behaviour_lines(difference["added"], "+", most)
    yield from behaviour_lines(difference["removed"], "-", most)
    yield from _names("~", "script", difference["scripts"], max(most, 20))
    scripts = scripts_in(difference)
    others = code_first(path for path in difference["files"] if path not in scripts)
    code = [path for path in others if role_of(path) == "code" or path in difference.get("started", ())]
    yield from _names("~", "file", code, max(most, 20))
    yield from _names("~", "file", sorted(set(others) - set(code), key=others.index), most)


def patch_lines(patch: str) -> Iterator[Line]:
    for line in patch.removesuffix("\n").split("\n") if patch else ():
        yield verbatim(line, "bold" if line.startswith("diff ") else _PATCH_COLOURS.get(line[:1], "plain"))
