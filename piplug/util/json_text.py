"""Where the values of a JSON document stand in its text, to point at one or to change it and nothing else.

The text must be valid JSON.
"""

import codecs
import json
import re
from collections.abc import Iterator
from typing import NamedTuple

_BETWEEN = re.compile(r"[\s,:]*")
_TOKEN = re.compile(r'("[^"\\]*(?:\\.[^"\\]*)*")(\s*:)?|[{}\[\],]')
# Every string carries its path, so a hostile document must not make paths long.
_MAX_STEPS, _MAX_STEP = 10, 100


class Span(NamedTuple):
    value: object
    start: int
    end: int


class Member(NamedTuple):
    key: Span
    value: Span


class Edit(NamedTuple):
    start: int
    end: int
    replacement: str


class Text(NamedTuple):
    """A key or a string value."""

    content: str
    start: int
    path: str  # the keys and positions that lead to it, as in `/hooks/Stop/0/`; a key's own is the last
    is_key: bool


def encoding_of(data: bytes) -> str:
    """The encoding that `json.loads` takes `data` to have, named so that encoding gives the same bytes back."""
    encoding = json.detect_encoding(data)
    if encoding in ("utf-16", "utf-32"):
        return encoding + ("-be" if data.startswith((codecs.BOM_UTF16_BE, codecs.BOM_UTF32_BE)) else "-le")
    return encoding


def items(content: str, start: int) -> Iterator[Span]:
    """Each value directly inside the list or object at `start`, keys included."""
    decoder, position = json.JSONDecoder(), start + 1
    while (gap := _BETWEEN.match(content, position)) and content[gap.end()] not in "]}":
        value, position = decoder.raw_decode(content, gap.end())
        yield Span(value, gap.end(), position)


def members(content: str, start: int) -> list[Member]:
    spans = list(items(content, start))
    return [Member(*pair) for pair in zip(spans[::2], spans[1::2], strict=True)]


def value_of(content: str, start: int, key: str) -> Span | None:
    """In the object at `start`. Of two equal keys the last counts, as for any reader."""
    return next((value for name, value in reversed(members(content, start)) if name.value == key), None)


def set_member(content: str, start: int, key: str, value: str) -> Edit:
    """For the object at `start`, which has two members or more. A new one comes last, spaced as the one before it."""
    if old := value_of(content, start, key):
        return Edit(old.start, old.end, json.dumps(value))
    *_, previous, last = members(content, start)
    comma, colon = content[previous.value.end : last.key.start], content[last.key.end : last.value.start]
    return Edit(last.value.end, last.value.end, f"{comma}{json.dumps(key)}{colon}{json.dumps(value)}")


def apply_edits(content: str, edits: list[Edit]) -> str:
    pieces, position = [], 0
    for edit in sorted(edits):
        pieces += [content[position : edit.start], edit.replacement]
        position = edit.end
    return "".join([*pieces, content[position:]])


def texts(content: str) -> Iterator[Text]:
    path: list[str | int] = []
    for token in _TOKEN.finditer(content):
        if token[1]:
            decoded = json.loads(token[1])
            if token[2]:
                path[-1] = decoded[:_MAX_STEP]
            steps = "".join(f"{step}/" for step in path[:_MAX_STEPS])
            yield Text(decoded, token.start(), f"/{steps}", is_key=bool(token[2]))
        elif token[0] in "{[":
            path.append("" if token[0] == "{" else 0)
        elif token[0] in "}]":
            path.pop()
        elif isinstance(path[-1], int):
            path[-1] += 1
