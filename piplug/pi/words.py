"""Splitting what a person has typed, and the lists in frontmatter."""

from __future__ import annotations

import re
import shlex


def split_words(typed: str) -> list[str]:
    try:
        return shlex.split(typed)
    except ValueError:  # an apostrophe in plain prose
        return typed.split()


def names_in(value: object) -> list[str]:
    """A frontmatter list, which may be written as one text. `Bash(git add:*)` is one item."""
    items = value if isinstance(value, list) else [value or ""]
    return [name for item in items for name in re.findall(r"[^\s,(\[\]\"']+(?:\([^)]*\))?", str(item))]
