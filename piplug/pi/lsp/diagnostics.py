"""What the servers have found wrong: which of it is new to a reader, and how it is put to the model."""

from collections import Counter
from typing import NamedTuple

from piplug.pi.lsp.files import SourceFile, shown_path
from piplug.util import text

MAX_IN_FILE, MAX_FILES, MAX_MESSAGE = 10, 3, 400
HEADING = "[New diagnostics from a language server]"


class Diagnostic(NamedTuple):
    """These sort with the errors first, and then by position."""

    severity: str  # `error` or `warning`
    line: int  # from 0
    offset: int
    message: str
    code: str


class News(NamedTuple):
    file: SourceFile
    diagnostics: list[Diagnostic]


class Told:
    """What each reader knows. A reader is an agent, by its id, or `None` for the main conversation."""

    def __init__(self) -> None:
        self._known: dict[tuple[str | None, str], Counter[tuple[str, str]]] = {}

    def news(self, reader: str | None, file: SourceFile, diagnostics: list[Diagnostic]) -> News:
        """Those that the reader does not know, and now will. One that has only moved with its line is known."""
        known, now, new = self._known.get((reader, file.path), Counter()), Counter[tuple[str, str]](), []
        for diagnostic in sorted(set(diagnostics)):
            key = (diagnostic.message, file.line(diagnostic.line).strip())
            now[key] += 1
            if now[key] > known[key]:
                new.append(diagnostic)
        self._known[reader, file.path] = now
        return News(file, new)


def report(shown: list[News], left_out: list[News], cwd: str) -> str:
    lines = [HEADING]
    for file, diagnostics in shown:
        path = shown_path(file.path, cwd)
        for severity, line, offset, message, code in diagnostics[:MAX_IN_FILE]:
            about = text.shorten(message, MAX_MESSAGE) + (f" [{text.shorten(code, 80)}]" if code else "")
            lines.append(f"{path}:{file.place(line, offset)}: {severity}: {text.visible(about)}")
        if len(diagnostics) > MAX_IN_FILE:
            lines.append(f"{path}: {text.and_more(len(diagnostics) - MAX_IN_FILE)}")
    if left_out:
        total = sum(len(news.diagnostics) for news in left_out)
        lines.append(f"{text.and_more(total)} in {text.count(len(left_out), 'other file')}")
    return "\n".join(lines)
