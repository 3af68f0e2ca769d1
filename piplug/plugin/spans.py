"""Shell spans: commands in a skill's text that run when the skill is used."""

from __future__ import annotations

import re

# The inventory lists spans and the bridge runs them by this one pattern, so what is shown is what runs.
SPAN = re.compile(r"^[ \t]*```![ \t]*\n(?P<block>(?:(?!```)[\s\S])*)```|(?<!\S)!`(?P<inline>[^`\n]+)`", re.MULTILINE)


def span_command(span: re.Match[str]) -> str:
    return (span["inline"] or span["block"]).strip()


def find_spans(body: str) -> list[str]:
    if "!`" not in body and "```!" not in body:
        return []
    return [command for span in SPAN.finditer(body) if (command := span_command(span))]
