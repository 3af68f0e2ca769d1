"""What an instruction file says: its text for the model, the files that it imports, and the paths that it is for."""

import re
from collections.abc import Iterable, Iterator
from functools import cache
from itertools import islice
from typing import TYPE_CHECKING

from piplug.util.globs import matches_glob
from piplug.util.paths import MAX_PATH

if TYPE_CHECKING:
    from markdown_it import MarkdownIt

MAX_PATTERNS, MAX_PATTERN_TEXT = 1000, 100_000  # of one rule, once its braces are expanded
MAX_MENTIONS = 5000
_MENTION = r"@((?:\\ |[^\s\\*`<]){1,1024})"
_COMMENT = r"(?s)<!--.*?(?:-->|\Z)"
_PATTERN = r"(?:\{[^{}]*\}|[^,])+"  # A comma within braces does not end it.


@cache
def _parser(*, blocks_only: bool = False) -> "MarkdownIt":
    from markdown_it import MarkdownIt

    return MarkdownIt().disable(["inline"] if blocks_only else [])


def mentions_in(text: str) -> list[str]:
    """The paths after `@`, wherever they stand. It needs no parser, so it tells cheaply when nothing is imported."""
    written = [found[1] for found in islice(re.finditer(f"(?={_MENTION})", text), MAX_MENTIONS)]
    return _names([*written, *(re.split(r"!?[][]", name)[0] for name in written)])  # A bracket may belong to a link.


def imports_in(body: str) -> list[str]:
    """The paths after `@`, in prose only: not in code, comments or HTML."""
    written = (name for run in _prose(body) for name in re.findall(rf"(?<!\S){_MENTION}", run))
    return _names(islice(written, MAX_MENTIONS))


def _names(written: Iterable[str]) -> list[str]:
    return list(dict.fromkeys(filter(None, (name.replace("\\ ", " ").partition("#")[0] for name in written))))


def _prose(body: str) -> Iterator[str]:
    for block in _parser().parse(body):
        if block.type == "html_block" and block.content.lstrip().startswith("<!--"):
            yield re.sub(_COMMENT, "", block.content)
        yield from (token.content for token in block.children or () if token.type == "text")


def without_comments(body: str) -> str:
    """A comment that starts a block is a note for people. One within a paragraph, or in code, stays."""
    if "<!--" not in body:
        return body
    lines = body.split("\n")
    for block in reversed(_parser(blocks_only=True).parse(body)):
        if block.type == "html_block" and block.map and block.content.lstrip().startswith("<!--"):
            first, end = block.map
            if "-->" in block.content:
                lines[first:end] = [re.sub(_COMMENT, "", "\n".join(lines[first:end]))]
    return "\n".join(lines)


def patterns_in(paths: object) -> tuple[str, ...]:
    """A rule's `paths`, which is a list or a text with commas. Empty if the rule is for every file."""
    items = [item for item in (paths if isinstance(paths, list) else [paths]) if isinstance(item, str)]
    written = (pattern.strip().strip("\"'") for item in items for pattern in re.findall(_PATTERN, item))
    expanded = (one.removesuffix("/**") for pattern in written for one in _alternatives(pattern[:MAX_PATH]))
    patterns, size = [], 0
    for pattern in filter(None, islice(expanded, MAX_PATTERNS)):
        if (size := size + len(pattern)) > MAX_PATTERN_TEXT:
            break
        patterns.append(pattern)
    return () if set(patterns) == {"**"} else tuple(patterns)


def _alternatives(pattern: str) -> Iterator[str]:
    """What `{a,b}` stands for."""
    waiting = [pattern]
    while waiting:
        pattern = waiting.pop()
        if group := re.search(r"\{([^{}]*)\}", pattern):
            before, after = pattern[: group.start()], pattern[group.end() :]
            waiting += [before + choice.strip() + after for choice in reversed(group[1].split(","))]
        else:
            yield pattern


def covers(patterns: tuple[str, ...], path: str) -> bool:
    """Whether they match a relative path as the lines of a `.gitignore` would, in upper or lower case."""
    for written in reversed(patterns):
        pattern = written.lower().removeprefix("!").rstrip("/")
        pattern = pattern.removeprefix("./").lstrip("/") if "/" in pattern else f"**/{pattern}"
        if matches_glob(path.lower(), pattern, f"{pattern}/**"):
            return not written.startswith("!")
    return False
