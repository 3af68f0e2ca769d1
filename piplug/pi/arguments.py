"""Splitting what a person has typed."""

from __future__ import annotations

import shlex


def split_words(typed: str) -> list[str]:
    try:
        return shlex.split(typed)
    except ValueError:  # an apostrophe in plain prose
        return typed.split()
