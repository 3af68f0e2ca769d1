"""Where a command's text goes and its answers come from."""

from __future__ import annotations

import io
import os
import sys
import threading
import time
from abc import ABC, abstractmethod
from collections.abc import Callable, Iterable
from typing import NamedTuple

from piplug.install.ui import Item, Ui
from piplug.util import text

_COLOURS = {"plain": "0", "bold": "1", "dim": "2", "red": "31", "green": "32", "yellow": "33", "cyan": "36"}


class Styled(str):
    """Text with a colour. It is plain text until a console shows it, so outside text can never add a colour."""

    style: str


def styled(content: str, style: str) -> Styled:
    span = Styled(content)
    span.style = style
    return span


class Verbatim(Styled):
    """A whole line of a patch, in which tabs and trailing spaces count."""


def verbatim(content: str, style: str) -> Verbatim:
    line = Verbatim(content)
    line.style = style
    return line


Line = str | list[str]  # a list is the parts of one line


def format_line(line: Line, *, colour: bool = False) -> str:
    parts = []
    for part in [line] if isinstance(line, str) else line:
        shown = "\t".join(map(text.visible, part.split("\t"))) if isinstance(part, Verbatim) else text.visible(part)
        parts.append(
            f"\x1b[{_COLOURS[part.style]}m{shown}\x1b[0m" if colour and isinstance(part, Styled) and shown else shown
        )
    return "".join(parts) if isinstance(line, Verbatim) else "".join(parts).rstrip(" ")


class View(NamedTuple):
    """Something that a person can ask to see before answering."""

    key: str
    label: str
    lines: Callable[[], Iterable[Line]]


class Console(Ui, ABC):
    """What the commands print through. The terminal is one; pi's bridge has another."""

    width = 10_000
    question_size = (80, 19)  # the columns and rows that a question's summary may fill
    cwd: str | None = None
    program = "piplug"  # how a person starts a command here

    def addressed(self, advice: str) -> str:
        """The advice, with its commands spelled as they are typed in this console."""
        return advice.replace("`piplug ", f"`{self.program} ")

    @abstractmethod
    def write(self, content: str) -> None:
        """Results, already made safe."""

    def out(self, lines: Iterable[Line]) -> None:
        self.write("".join(f"{format_line(line)}\n" for line in lines))

    @abstractmethod
    def err(self, lines: Iterable[Line]) -> None:
        """Warnings, errors and questions."""

    def notice(self, message: str) -> None:
        self.err([message])

    def warn(self, message: str) -> None:
        self.err([[styled("warning: ", "yellow"), self.addressed(message)]])

    def consent(self, items: list[Item]) -> bool:
        from piplug.cli.question import ask_about, show_unanswered

        if not self.interactive:
            show_unanswered(self, items)
        return self.interactive and all(ask_about(self, item) for item in items)

    @abstractmethod
    def choose(self, question: str, summary: list[Line], views: list[View], *, again: bool) -> View | bool:
        """The answer, or what the person wants to see first. `again` is true after such a view."""


class Terminal(Console):
    def __init__(self) -> None:
        for stream in (sys.stdout, sys.stderr):
            if isinstance(stream, io.TextIOWrapper):
                stream.reconfigure(errors="backslashreplace")
        self.interactive = self.owns_terminal = self.answers_each = os.isatty(0) and os.isatty(2)
        self._has_escapes = os.environ.get("TERM") != "dumb"
        self._shows_progress = self._has_escapes and os.isatty(2)
        self._progress_at = time.monotonic()
        self._progress_shown = False
        self._lock = threading.RLock()
        if os.isatty(1):
            self.width = os.get_terminal_size(1).columns or 100
        if self.interactive:
            self.question_size = (max(os.get_terminal_size(2).columns or 80, 50), self.question_size[1])

    def _format(self, lines: Iterable[Line], descriptor: int) -> str:
        colour = self._has_escapes and not os.environ.get("NO_COLOR") and os.isatty(descriptor)
        return "".join(f"{format_line(line, colour=colour)}\n" for line in lines)

    def _show(self, content: str) -> None:
        with self._lock:
            sys.stderr.write(("\r\x1b[K" if self._progress_shown else "") + content)
            sys.stderr.flush()
            self._progress_shown = False

    def write(self, content: str) -> None:
        self._show("")
        sys.stdout.write(content)
        sys.stdout.flush()

    def out(self, lines: Iterable[Line]) -> None:
        self.write(self._format(lines, 1))

    def err(self, lines: Iterable[Line]) -> None:
        self._show(self._format(lines, 2))

    def progress(self, message: str) -> None:
        with self._lock:
            if self._shows_progress and (not self._progress_shown or time.monotonic() > self._progress_at + 0.05):
                self._show(f"{text.visible(message)}…")
                self._progress_shown, self._progress_at = True, time.monotonic()

    def choose(self, question: str, summary: list[Line], views: list[View], *, again: bool) -> View | bool:
        keys = ", or ".join(f"{view.key} for {view.label}" for view in views)
        self.err([*([] if again else ["", *summary]), "", *([styled(f"Type {keys}.", "dim")] if views else [])])
        answer = (self.ask(f"{question} [y/N]", secret=False) or "").strip().lower()
        return next((view for view in views if view.key == answer), answer in ("y", "yes"))

    def confirm(self, question: str) -> bool:
        return self.interactive and (self.ask(f"{question} [y/N]", secret=False) or "").strip().lower() in ("y", "yes")

    def ask(self, question: str, *, secret: bool) -> str | None:
        prompt = text.visible(question) + (" " if question.endswith("]") else ": ")
        if secret and self.interactive:
            import getpass

            self._show("")
            try:
                return getpass.getpass(prompt, sys.stderr)
            except EOFError:
                return None
        self._show(prompt if self.interactive else "")
        # From a pipe, a value may have several lines, as a private key does.
        answer = (sys.stdin.readline() if os.isatty(0) else sys.stdin.read()) if sys.stdin else ""
        return answer.rstrip("\r\n") if answer else None
