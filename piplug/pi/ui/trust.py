"""The question about a project's Claude Code configuration, as pi starts."""

from collections.abc import Iterable

from piplug.claude.reading import FolderReader
from piplug.cli.lines import Line
from piplug.install.context import Context
from piplug.install.folders import project_item, projects_here, record
from piplug.pi.channel import Host
from piplug.pi.session import PiSession
from piplug.pi.ui.console import PiConsole


class _Console(PiConsole):
    was_cancelled = False

    def err(self, lines: Iterable[Line]) -> None:
        """While pi starts it draws a notice at once, but a command's output only after the question has ended."""
        self.host.tell("notify", message=self._format(lines).rstrip("\n"), level="info")

    def select(self, heading: str, options: list[str], details: Iterable[Line] = ()) -> str | None:
        answer = super().select(heading, options, details)
        self.was_cancelled = answer is None
        return answer


def ask_to_trust(context: Context, host: Host, session: PiSession) -> bool:
    """Whether any question got an answer. A no is kept; Escape only puts the question off until the next session."""
    answers, console = {}, _Console(host, session)
    for project in projects_here(context, FolderReader(context.layout, remember=True)):
        is_declined = project.answer and project.answer["declined"] == project.token
        if is_declined or project.faults or not project.is_worth_asking:
            continue
        if session.remember(host, "asked to trust", project.token):
            if console.consent([project_item(project)]):
                answers[project.key] = project.yes()
            elif not console.was_cancelled:
                answers[project.key] = project.no()
    record(context, answers)
    return bool(answers)
