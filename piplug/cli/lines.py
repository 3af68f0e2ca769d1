"""Lines of output, whose parts may have a colour."""

from __future__ import annotations

from collections.abc import Callable, Iterable
from typing import NamedTuple

from piplug.util import text

_COLOURS = {"plain": "0", "bold": "1", "dim": "2", "red": "31", "green": "32", "yellow": "33", "cyan": "36"}


class Styled(str):
    """Text with a colour. It is plain text until a console shows it, so outside text can never add a colour."""

    style: str


def styled(content: str, style: str) -> Styled:
    span = Styled(content)
    span.style = style
    return span


class Verbatim(Styled):
    """A whole line of a patch, in which tabs and trailing spaces count."""


def verbatim(content: str, style: str) -> Verbatim:
    line = Verbatim(content)
    line.style = style
    return line


Line = str | list[str]  # a list is the parts of one line


def format_line(line: Line, *, colour: bool = False) -> str:
    parts = []
    for part in [line] if isinstance(line, str) else line:
        shown = "\t".join(map(text.visible, part.split("\t"))) if isinstance(part, Verbatim) else text.visible(part)
        parts.append(
            f"\x1b[{_COLOURS[part.style]}m{shown}\x1b[0m" if colour and isinstance(part, Styled) and shown else shown
        )
    return "".join(parts) if isinstance(line, Verbatim) else "".join(parts).rstrip(" ")


class View(NamedTuple):
    """Something that a person can ask to see before answering."""

    key: str
    label: str
    lines: Callable[[], Iterable[Line]]
