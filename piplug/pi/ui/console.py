"""`/plugin`: the command line, with pi's dialogs for its terminal."""

import io
import shlex
import threading
from collections.abc import Iterable
from contextlib import redirect_stdout
from typing import Any

from piplug.cli.console import Console
from piplug.cli.invocation import Invocation
from piplug.cli.lines import Line, View, format_line, styled
from piplug.cli.render import table
from piplug.cli.run import run
from piplug.errors import PiplugError
from piplug.install.ui import Item
from piplug.model.plugins import Behaviour
from piplug.pi.channel import Host
from piplug.pi.session import PiSession
from piplug.util import text

NO, YES = "No", "Yes"
DECLINE, ACCEPT = "No, change nothing", "Yes, allow"
_one_at_a_time = threading.Lock()  # `sys.stdout` is shared
_MOST_NAMED = 6


def counted_runs(runs: Iterable[Behaviour]) -> str:
    """Such as `2 hooks, 1 MCP server`."""
    from piplug.cli.summary import counted_kinds

    return counted_kinds([run["kind"] for run in runs]) or "nothing"


class PiConsole(Console):
    """Output is gathered, and goes to pi in one piece before a question and at the end."""

    width = 100
    question_size = (78, 10)  # A dialog does not scroll, and its frame and pi's footer take the rest of 80 by 24.
    program = "/plugin"

    def __init__(self, host: Host, session: PiSession) -> None:
        self.host = host
        self.cwd = session.cwd
        self.interactive = self.answers_each = session.has_ui
        self.is_terminal = session.mode == "tui"
        self._menu_is_open = False
        self._gathered: list[str] = []

    def _format(self, lines: Iterable[Line]) -> str:
        return "".join(f"{format_line(line, colour=self.is_terminal)}\n" for line in lines)

    def write(self, content: str) -> None:
        """A document such as `--json` prints goes by itself, so that an RPC client can parse it."""
        self.flush()
        self._gathered.append(content)
        self.flush()

    def out(self, lines: Iterable[Line]) -> None:
        self._gathered.append(self._format(lines))

    def err(self, lines: Iterable[Line]) -> None:
        if self.interactive:
            self.out(lines)
        else:
            self.host.tell("print", text=self._format(lines).removesuffix("\n"), aside=True)

    def flush(self, *, failed: bool = False) -> None:
        content, self._gathered = "".join(self._gathered).rstrip("\n"), []
        self.host.tell("status", text=None)
        if content:
            self.host.tell("print", text=content, failed=failed, aside=False)

    def progress(self, message: str) -> None:
        self.host.tell("status", text=f"{text.visible(message)}…")

    def notice(self, message: str) -> None:
        super().notice(message)
        self.flush()

    def select(self, heading: str, options: list[str], details: Iterable[Line] = ()) -> str | None:
        """`details` follow the heading in plain type, where pi would draw the whole title in bold."""
        self.flush()
        self.close_menu()
        plain = "\x1b[0m" if self.is_terminal else ""
        body = "".join(f"\n{plain}{line}" for line in self._format(details).rstrip("\n").splitlines())
        answer = self.host.ask("select", title=text.visible(heading) + (body and f"\n{body}"), options=options)
        return answer if answer in options else None

    def show_menu(self, frame: dict[str, object]) -> Any:
        """What the person does next in the picker's dialog, which stays open until another one needs its place."""
        self.flush()
        event = self.host.ask("showMenu", menu=frame)
        self._menu_is_open = True
        return event

    def close_menu(self) -> None:
        if self._menu_is_open:
            self._menu_is_open = False
            self.host.ask("showMenu", menu=None)

    def consent(self, items: list[Item]) -> bool:
        """Several new plugins get one question. A command or a lost guard always gets one of its own."""
        is_plain = all(item.kind == "plugin" and not (item.losses or item.difference) for item in items)
        if not (self.interactive and is_plain and len(items) > 1):
            return super().consent(items)
        from piplug.cli.question import full_text, question_about

        # A dialog does not scroll, so each summary is printed above it.
        for item in items:
            self.err([*question_about(item, self.question_size)[1], ""])
        counts = list(table([[item.name, counted_runs(item.runs)] for item in items], self.question_size[0]))
        if len(counts) > _MOST_NAMED:
            counts[_MOST_NAMED - 1 :] = [text.and_more(len(counts) - _MOST_NAMED + 1)]
        counts.append(styled("What each of them runs is printed above.", "dim"))
        question = f"Allow these {len(items)} plugins to run with your permissions?"
        view = View("f", "the full text", lambda: [line for item in items for line in (*full_text(item), "")])
        while isinstance(answer := self.choose(question, counts, [view], again=False), View):
            self.err(answer.lines())
        return answer

    def choose(self, question: str, summary: list[Line], views: list[View], *, again: bool) -> View | bool:
        offered = {f"Show {view.label}": view for view in views}
        # After a view the dialog is small, so that it does not cover what was asked for.
        answer = self.select(question, [DECLINE, ACCEPT, *offered], () if again else summary)
        return offered.get(answer or "", answer == ACCEPT)

    def confirm(self, question: str) -> bool:
        return self.interactive and self.select(question, [NO, YES]) == YES

    def ask(self, question: str, *, secret: bool) -> str | None:
        self.flush()
        self.close_menu()
        answer = self.host.ask("input", title=text.visible(question), secret=secret)
        return answer if isinstance(answer, str) else None

    def run(self, arguments: list[str]) -> int:
        """The exit code."""
        code = 1
        try:
            with _one_at_a_time, redirect_stdout(io.StringIO()) as printed:  # click prints help by itself
                code = run(arguments, self)
            self.out(printed.getvalue().splitlines())
        finally:
            self.flush(failed=code not in (0, 3))
        return code

    def run_with_one_question(self, arguments: list[str]) -> int:
        """For plugins that the person has just chosen together."""
        each, self.answers_each = self.answers_each, False
        try:
            return self.run(arguments)
        finally:
            self.answers_each = each

    def report(self, error: PiplugError) -> int:
        """The exit code."""
        code = Invocation(self, False).fail(error)
        self.flush(failed=True)
        return code

    def run_typed(self, typed: str) -> int:
        try:
            arguments = shlex.split(typed)
        except ValueError:
            return self.report(PiplugError("usage", "A quote is not closed", "Close it, or escape it"))
        return self.run(arguments or ["--help"])
