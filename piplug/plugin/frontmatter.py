"""Markdown frontmatter, as loosely as Claude Code reads it."""

from __future__ import annotations

import io
import json
import re
from typing import Any, NamedTuple

from piplug.model import Json

MAX_BLOCK = 64 << 10
MAX_NODES = 5000
MAX_DEPTH = 20
_BLOCK = re.compile(r"---[ \t]*\n(.*?)^---[ \t]*(?:\n|\Z)", re.DOTALL | re.MULTILINE)
_PAIR = re.compile(r"([A-Za-z_-]+):[ \t]+(\S.*)")
_AWKWARD = re.compile(r"[{}\[\]*&#!|>%@`]|: ")


class Markdown(NamedTuple):
    fields: Json
    body: str
    fault: str | None = None  # why a block that is there gave no fields


def parse_markdown(data: bytes) -> Markdown:
    content = io.StringIO(data.decode("utf-8-sig", errors="replace"), newline=None).read()
    if not (block := _BLOCK.match(content)):
        return Markdown({}, content)
    body = content[block.end() :]
    if len(block[1]) > MAX_BLOCK:
        return Markdown({}, body, "its frontmatter is longer than 64 KiB")
    try:
        fields = _load(block[1])
    except ValueError:
        try:
            fields = _load(_repair(block[1]))
        except ValueError as error:
            return Markdown({}, body, f"its frontmatter is not YAML ({error})")
    if fields is not None and not isinstance(fields, dict):
        return Markdown({}, body, "its frontmatter is not a list of `key: value` lines")
    return Markdown(fields or {}, body)


def _repair(block: str) -> str:
    """Quote the top-level values that YAML would take for syntax, and indent with spaces."""
    lines = []
    for line in block.split("\n"):
        pair = _PAIR.fullmatch(line.rstrip())
        if pair and _AWKWARD.search(value := pair[2]) and not (value[0] == value[-1] and value[0] in "'\""):
            line = f"{pair[1]}: {json.dumps(value, ensure_ascii=False)}"
        bare = line.lstrip("\t")
        lines.append("  " * (len(line) - len(bare)) + bare)
    return "\n".join(lines)


def _load(block: str) -> Any:
    """Lists, objects and text. Scalars stay as written, so `1.10` and `no` keep their spelling."""
    import yaml

    events = yaml.parse(block, Loader=getattr(yaml, "CBaseLoader", yaml.BaseLoader))
    anchors: dict[str, tuple[Any, int]] = {}
    weight = 0

    # Built from events, because the library's own composer has no limit on nesting or on aliases.
    def build(event: Any, depth: int) -> Any:
        nonlocal weight
        before, weight = weight, weight + 1
        value: Any
        if depth > MAX_DEPTH or weight > MAX_NODES:
            raise ValueError("it is too deeply nested or too large")
        if isinstance(event, yaml.AliasEvent):
            if event.anchor not in anchors:
                raise ValueError(f"`*{event.anchor}` refers to nothing")
            value, cost = anchors[str(event.anchor)]
            weight += cost
            return value
        if event.tag:
            raise ValueError("a value starts with `!`")
        if isinstance(event, yaml.ScalarEvent):
            weight += len(event.value) // 64
            value = None if not event.style and event.value in ("", "~", "null") else event.value
        else:
            value = []
            while not isinstance(inner := next(events), yaml.CollectionEndEvent):
                value.append(build(inner, depth + 1))
            if isinstance(event, yaml.MappingStartEvent):
                value = dict(zip(map(str, value[::2]), value[1::2], strict=True))
        if event.anchor:
            anchors[event.anchor] = value, weight - before
        return value

    try:
        documents = [build(next(events), 0) for event in events if isinstance(event, yaml.DocumentStartEvent)]
    except yaml.YAMLError as error:
        raise ValueError(getattr(error, "problem", None) or "it holds a control character") from error
    return documents[0] if documents else None


def flag(value: object, default: bool = False) -> bool:
    spelling = str(value).lower()
    return spelling in ("true", "yes", "on", "1") or (default and spelling not in ("false", "no", "off", "0"))
