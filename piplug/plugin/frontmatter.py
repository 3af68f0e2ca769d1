"""Reading Markdown frontmatter, at least as loosely as Claude Code does, and naming the fields that are unreadable."""

import io
import json
import re
from functools import lru_cache
from itertools import pairwise
from typing import Any, NamedTuple

Fields = dict[str, object]  # each value is a text, a list, an object or `None`
MAX_BLOCK = 64 << 10
MAX_NODES = 5000
MAX_DEPTH = 20
_BLOCK = re.compile(r"([\s\ufeff]*)---[ \t]*\n(.*?)^---[ \t]*(?:\n|\Z)", re.DOTALL | re.MULTILINE)
_PAIR = re.compile(r"([A-Za-z_-]+):[ \t]+(\S.*)")
_YAML_SYNTAX = re.compile(r"[{}\[\]*&#!|>%@`]|: ")
_TOP_KEY = re.compile(r"^[\"']?([A-Za-z_][\w-]*)[\"']?[ \t]*:", re.MULTILINE)
# A line that was meant as a field, however it is indented or marked. Prose starts with a capital.
_ANY_KEY = r"(?m)^[^\w#\n]{0,40}([a-z][\w-]*)[\"']?[ \t]*[:=\uff1a]"
_FENCE = r"(?m)^[ \t\ufeff\u200b]*(?:[-+]{3}|[\u2013\u2014]-*$)"
_MISPLACED = "it is not between two `---` lines at the top of the file"


class Markdown(NamedTuple):
    fields: Fields
    body: str
    fault: str | None  # what is wrong with a block that is there
    unread: dict[str, str]  # each field that is written but not surely in `fields`, by `plain_key`, and why


@lru_cache(256)
def plain_key(key: str) -> str:
    """The same for `maxTurns`, `max-turns` and `Max_Turns`."""
    return "".join(filter(str.isalnum, key)).lower()


def parse_markdown(data: bytes) -> Markdown:
    content = io.StringIO(data.decode(json.detect_encoding(data), errors="replace"), newline=None).read()
    block = _BLOCK.match(content)
    # Below a blank line, two rules may as well enclose prose.
    if not block or (block[1] and not re.search(_ANY_KEY, block[2])):
        return Markdown({}, content, None, dict.fromkeys(_misplaced_keys(content, at_top=True), _MISPLACED))
    body = content[block.end() :]
    fields, fault, unread = _read_block(block[2])
    misplaced = _misplaced_keys(body, at_top=False) - set(map(plain_key, fields))
    return Markdown(fields, body, fault, dict.fromkeys(misplaced, _MISPLACED) | unread)


def _keys(text: str) -> set[str]:
    return set(map(plain_key, re.findall(_ANY_KEY, text)))


def _misplaced_keys(text: str, *, at_top: bool) -> set[str]:
    """The fields of a block that is never closed, never opened or not at the top. Examples are in code blocks."""
    prose = re.split(r"\n[ \t]*(?:```|~~~)", text.lstrip(), maxsplit=1)[0]
    if at_top and re.match(_FENCE, prose):
        return _keys(prose)
    if not at_top and "---" not in prose:
        return set()
    paragraphs = prose.split("\n\n")
    fenced = [paragraph for paragraph in paragraphs if re.search(_FENCE, paragraph)]
    return _keys("\n".join([*fenced, paragraphs[0]] if at_top and _TOP_KEY.match(prose) else fenced))


def _read_block(block: str) -> tuple[Fields, str | None, dict[str, str]]:
    """The `fields`, `fault` and `unread` of a `Markdown`."""
    if len(block) > MAX_BLOCK:
        fault = "its frontmatter is longer than 64 KiB"
        return {}, f"{fault}, and is ignored", dict.fromkeys(_keys(block) | _top_keys(block), fault)
    try:
        fields = _load_fields(block)
    except ValueError:
        return _read_each_field(block)
    lost_in_quote = _top_keys(block) - set(map(plain_key, fields))
    return fields, None, dict.fromkeys(lost_in_quote, "a quote or bracket above it is still open")


def _top_keys(block: str) -> set[str]:
    return set(map(plain_key, _TOP_KEY.findall(block)))


def _read_each_field(block: str) -> tuple[Fields, str | None, dict[str, str]]:
    """One broken line costs its own field, and no other."""
    fields: Fields = {}
    fault = None
    unread: dict[str, str] = {}
    nested: dict[str, str] = {}
    starts = [found.start() for found in _TOP_KEY.finditer(block)]
    for start, end in pairwise([0, *starts, len(block)]):
        lines = block[start:end]
        try:
            found = _load_loosely(lines)
        except ValueError as error:
            reason = f"its frontmatter is not YAML ({error})"
            own = _TOP_KEY.match(lines)
            fault = fault or f"{reason}, so {f'`{own[1]}`' if own else 'part of it'} is ignored"
            unread |= dict.fromkeys(_top_keys(lines), reason)
            nested |= dict.fromkeys(_keys(lines), reason)
            continue
        unread |= {plain_key(key): "it is given twice" for key in found if fields.get(key, found[key]) != found[key]}
        fields |= found
    read = set(map(plain_key, fields))
    return fields, fault, {key: reason for key, reason in nested.items() if key not in read} | unread


def _load_loosely(lines: str) -> Fields:
    try:
        return _load_fields(lines)
    except ValueError:
        return _load_fields(_repair(lines))


def _load_fields(lines: str) -> Fields:
    fields = _load(lines)
    if not isinstance(fields, dict | None):
        raise ValueError("a line is not `key: value`")
    return fields or {}


def _mapping(items: list[Any]) -> Fields:
    """From keys and values in turn."""
    mapping: Fields = {}
    for key, value in zip(map(str, items[::2]), items[1::2], strict=True):
        if mapping.setdefault(key, value) != value:
            raise ValueError("a key is given twice")
    merged = mapping.pop("<<", None)
    for base in merged if isinstance(merged, list) else [merged]:
        if isinstance(base, dict):
            mapping = base | mapping
    return mapping


def _repair(block: str) -> str:
    """Quote the top-level values that YAML would take for syntax, and indent with spaces."""
    lines = []
    for line in block.split("\n"):
        line = re.sub(r"^([A-Za-z_-]+):\xa0", r"\1: ", line)  # as copied from a web page
        pair = _PAIR.fullmatch(line.rstrip())
        if pair and _YAML_SYNTAX.search(value := pair[2]) and not (value[0] == value[-1] and value[0] in "'\""):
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
                value = _mapping(value)
        if event.anchor:
            anchors[event.anchor] = value, weight - before
        return value

    try:
        documents = [build(next(events), 0) for event in events if isinstance(event, yaml.DocumentStartEvent)]
    except yaml.YAMLError as error:
        raise ValueError(getattr(error, "problem", None) or "it holds a control character") from error
    return documents[0] if documents else None


def flag(value: object, default: bool = False) -> bool:
    spelling = str(value).strip().lower()
    return spelling in ("true", "yes", "on", "1") or (default and spelling not in ("false", "no", "off", "0"))


def names_in(value: object) -> list[str]:
    """A frontmatter list, which may be written as one text. `Bash(git add:*)` is one item."""
    items = value if isinstance(value, list) else [value or ""]
    return [name for item in items for name in re.findall(r"[^\s,(\[\]\"']+(?:\([^)]*\))?", str(item))]
