"""Keeping credentials out of reports."""

from typing import Any

from piplug import secrets
from piplug.util import text

_EVIDENCE = 200


def presentable(content: str) -> str:
    """Outside text as any report may hold it: on one line, with nothing hidden and nothing secret."""
    return text.visible(secrets.redact_quoted(content))


def all_presentable(value: Any) -> Any:
    """The same for every string in a part of a report. These keep their line breaks."""
    if isinstance(value, str):
        return "\n".join(map(presentable, value.split("\n")))
    if isinstance(value, dict):
        return {key: all_presentable(inner) for key, inner in value.items()}
    return [all_presentable(inner) for inner in value] if isinstance(value, list) else value


def excerpt(content: str, position: int) -> str:
    """The line around `position`. Secrets go before it is cut, since half of one would not be recognised."""
    start, end = content.rfind("\n", 0, position) + 1, content.find("\n", position)
    end = len(content) if end < 0 else end
    near = max(start, position - 2000)
    line = presentable(content[near : min(end, position + 2000)].rstrip("\r").expandtabs(1))
    skipped = max(len(presentable(content[near:position])) - _EVIDENCE // 3, 0) if len(line) > _EVIDENCE else 0
    shown = text.shorten(line[skipped:], _EVIDENCE)
    return f"…{shown}" if skipped else shown
