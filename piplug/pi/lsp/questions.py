"""What the `LSP` tool is asked, and what it gets back."""

from typing import NamedTuple, NotRequired, TypedDict

from piplug.pi.channel import Refused
from piplug.pi.tools.lsp import WITHOUT_POSITION
from piplug.util import text


class Question(TypedDict):
    operation: str
    filePath: str
    line: NotRequired[int]
    character: NotRequired[int]
    query: NotRequired[str]


class Answer(NamedTuple):
    text: str
    results: int
    files: int


def check_position(question: Question, lines: list[str]) -> None:
    """Raises `Refused` unless the question has the position that it needs, in a file with these lines."""
    if question["operation"] in WITHOUT_POSITION:
        return
    line, character = question.get("line", 0), question.get("character", 0)
    length = len(lines) if lines[-1] else len(lines) - 1
    if line < 1 or character < 1:
        raise Refused(f"`{question['operation']}` needs `line` and `character`, which both count from 1")
    if line > length:
        raise Refused(f"There is no line {line}: the file has {text.count(length, 'line')}")
    if character > len(lines[line - 1]) + 1:
        raise Refused(f"There is no character {character}: line {line} has {len(lines[line - 1]):,}")
