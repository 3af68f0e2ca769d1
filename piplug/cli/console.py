"""Where a command's text goes and its answers come from."""

from __future__ import annotations

import io
import os
import sys
import threading
import time
from abc import ABC, abstractmethod
from collections.abc import Iterable

from piplug.cli.lines import Line, View, format_line, styled
from piplug.install.ui import Item, Ui
from piplug.util import text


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
        if self.interactive:
            return all(map(self._ask_about, items))
        from piplug.cli.question import unanswered

        for item in items:
            self.err(unanswered(item))
        return False

    def _ask_about(self, item: Item) -> bool:
        from piplug.cli.question import preface, question_about

        if lines := preface(item, self.question_size):
            self.err(lines)
        question = question_about(item, self.question_size)
        answer = self.choose(*question, again=False)
        while isinstance(answer, View):
            self.err(answer.lines())
            answer = self.choose(*question, again=True)
        return answer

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
