"""Characters that a reviewer does not see."""

import re
from collections.abc import Iterator
from typing import NamedTuple

from piplug.util import text

# The flags of England, Scotland and Wales are the only emoji that are spelled with tag characters.
_FLAGS = [
    "\U0001f3f4" + "".join(chr(0xE0000 + ord(letter)) for letter in region) + "\U000e007f"
    for region in ("gbeng", "gbsct", "gbwls")
]
_ANY = re.compile("[\u200b-\u200d\u202d\u202e\u2060-\u2064\ufe00-\ufe0f\ufeff\U000e0000-\U000e01ef]")
_TAG = re.compile("[\U000e0000-\U000e007f]")
# An emoji or an ideograph takes one selector, and joiners stand between visible characters.
_SELECTORS = re.compile("[\ufe00-\ufe0f\U000e0100-\U000e01ef]{8,}")
_ZERO_WIDTH = re.compile("[\u200b-\u200d\u2060-\u2064\ufeff]{16,}")
_OVERRIDE = re.compile("[\u202d\u202e]")
_SHORTEST_MESSAGE = 8  # longer than any region's flag


class Hidden(NamedTuple):
    rule: str
    position: int
    message: str
    characters: str  # all of this kind in the text, of which the message tells only the first


def find_invisible(content: str) -> Iterator[Hidden]:
    if content.isascii() or not _ANY.search(content):
        return
    for flag in _FLAGS:
        content = content.replace(flag, " " * len(flag))
    if first := _TAG.search(content):
        tags = _TAG.findall(content)
        spelled = text.shorten("".join(chr(ord(tag) - 0xE0000) for tag in tags[:400]), 200)
        rule = "hidden-text" if len(tags) >= _SHORTEST_MESSAGE else "invisible-characters"
        yield Hidden(rule, first.start(), f"Invisible tag characters spell `{spelled}`", "".join(tags))
    for pattern, what in ((_SELECTORS, "variation selectors"), (_ZERO_WIDTH, "zero-width characters")):
        # One character repeated carries nothing; editors leave such runs behind.
        if runs := [run for run in pattern.finditer(content) if len(set(run[0])) > 1]:
            message = f"A run of {len(runs[0][0]):,} {what} encodes something"
            yield Hidden("hidden-text", runs[0].start(), message, "".join(run[0] for run in runs))
    if override := _OVERRIDE.search(content):
        message = "A direction override changes how the line reads"
        yield Hidden("invisible-characters", override.start(), message, "".join(_OVERRIDE.findall(content)))
