"""Wording helpers, and the one place that makes outside text safe to show."""

import re
from collections.abc import Iterable, Sequence

from piplug.errors import Suggestion

_HIDDEN = (
    "[\x00-\x1f\x7f-\x9f\xad\u061c\u180e\u200b\u200e\u200f\u2028-\u202e\u2060-\u2069\ufeff\ufff9-\ufffb"
    "\ud800-\udfff\U000e0000-\U000e007f]"
)


def visible(text: str) -> str:
    """`text` on one line, with control and bidi characters written as escapes."""
    if text.isprintable():
        return text
    return re.sub(_HIDDEN, lambda found: found[0].encode("unicode_escape").decode(), text)


def count(number: int, noun: str, plural: str = "") -> str:
    return f"{number:,} {noun if number == 1 else plural or noun + 's'}"


def size(number: float) -> str:
    for unit in ("B", "KiB", "MiB"):
        if number < 1024:
            return f"{number:.0f} {unit}" if unit == "B" or number >= 10 else f"{number:.1f} {unit}"
        number /= 1024
    return f"{number:.1f} GiB"


def age(seconds: float) -> str:
    for unit, length in (("day", 86400), ("hour", 3600), ("minute", 60)):
        if seconds >= length:
            return f"{count(int(seconds // length), unit)} ago"
    return "less than a minute ago"


def and_more(number: int) -> str:
    return f"and {number:,} more"


def first_few(items: Sequence[str], most: int) -> str:
    """Items with commas between them. Those after the first `most` are only counted."""
    shown = ", ".join(items[:most])
    return f"{shown} {and_more(len(items) - most)}" if len(items) > most else shown


def listing(names: Iterable[str], most: int = 8) -> str:
    """Names in backticks, cut short when there are many."""
    return first_few([f"`{name}`" for name in names], most)


def shorten(text: str, width: int) -> str:
    text = " ".join(text.split())
    return text if len(text) <= width else text[: max(width - 1, 0)] + "…"


def suggest(word: str, choices: Iterable[str], otherwise: str) -> str:
    """A hint that offers the nearest of `choices`, if one is near."""
    from difflib import get_close_matches

    spellings = {choice.casefold(): choice for choice in choices}
    near = get_close_matches(word.casefold(), spellings, n=1, cutoff=0.7)
    return Suggestion(f"Did you mean `{spellings[near[0]]}`?") if near else otherwise
