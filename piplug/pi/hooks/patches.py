"""A file's change as the hunks of a `structuredPatch`."""

import re
from typing import TypedDict

_CONTEXT = 3
# Comparing takes time that can grow with the square of the length, so a longer stretch counts as replaced whole.
_MAX_COMPARED = 2000


class Hunk(TypedDict):
    oldStart: int
    oldLines: int
    newStart: int
    newLines: int
    lines: list[str]


def structured_patch(old_text: str, new_text: str) -> list[Hunk]:
    from difflib import SequenceMatcher

    old, new = (re.findall(r"[^\n]*\n|[^\n]+", text) for text in (old_text, new_text))
    head = _shared_lines(old, new)
    tail = _shared_lines(old[head:][::-1], new[head:][::-1])
    skipped, cut = max(head - _CONTEXT, 0), max(tail - _CONTEXT, 0)
    old, new = old[skipped : len(old) - cut], new[skipped : len(new) - cut]
    if max(len(old), len(new)) > _MAX_COMPARED:
        return [_hunk(skipped, skipped, len(old), len(new), _marked("-", old) + _marked("+", new))]
    hunks = []
    for group in SequenceMatcher(None, old, new).get_grouped_opcodes(_CONTEXT):
        lines = []
        for kind, old_from, old_to, new_from, new_to in group:
            if kind == "equal":
                lines += _marked(" ", old[old_from:old_to])
            else:
                lines += _marked("-", old[old_from:old_to]) + _marked("+", new[new_from:new_to])
        (_, old_from, _, new_from, _), (_, _, old_to, _, new_to) = group[0], group[-1]
        hunks.append(_hunk(skipped + old_from, skipped + new_from, old_to - old_from, new_to - new_from, lines))
    return hunks


def _shared_lines(old: list[str], new: list[str]) -> int:
    """How many lines the two begin with."""
    pairs = enumerate(zip(old, new, strict=False))
    return next((position for position, (one, other) in pairs if one != other), min(len(old), len(new)))


def _hunk(old_from: int, new_from: int, old_count: int, new_count: int, lines: list[str]) -> Hunk:
    return Hunk(oldStart=old_from + 1, oldLines=old_count, newStart=new_from + 1, newLines=new_count, lines=lines)


def _marked(mark: str, lines: list[str]) -> list[str]:
    marked = [mark + line.removesuffix("\n") for line in lines]
    if lines and not lines[-1].endswith("\n"):
        marked.append("\\ No newline at end of file")
    return marked
