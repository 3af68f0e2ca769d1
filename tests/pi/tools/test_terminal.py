"""The question dialog and the task panel, in real pi on a terminal of 80 columns."""

from collections.abc import Iterator

import pytest
from kit import Cli, Plugin
from kit.pi import Pi, call, install
from kit.pi_terminal import DOWN, ENTER, ESCAPE, TAB, Terminal

OPTIONS = [{"label": "Red", "description": "Warm " * 40, "preview": "x" * 200}, {"label": "Blue", "description": ""}]


@pytest.fixture
def terminal(cli: Cli) -> Iterator[Terminal]:
    install(cli, Plugin("kit").command("work", "Use AskUserQuestion and TodoWrite."))
    with Terminal(Pi(cli)) as terminal:
        yield terminal


def ask(**several: bool):
    rows = [
        {"question": f"{name}?", "header": name, "multiSelect": on, "options": OPTIONS} for name, on in several.items()
    ]
    return call("AskUserQuestion", questions=rows)


def test_questions_are_answered_in_any_order(terminal: Terminal) -> None:
    terminal.model.script = [ask(Wall=False, Door=True, Roof=False), "Thanks."]
    terminal.press(f"Go.{ENTER}", until="Wall?")
    terminal.press(f"{TAB} {DOWN} {DOWN}Green{ENTER}", until="Roof?")
    terminal.press(f"{DOWN}{DOWN}{ENTER}Slate grey{ENTER}", until="Wall?")
    terminal.press(f"{DOWN}{ENTER}", until="Thanks.")
    assert terminal.model.seen[-1].said("tool") == [
        "The user answered:\nWall? → Blue\nDoor? → Red, Blue, Green\nRoof? → Slate grey"
    ]


def test_escape_cancels_the_questions(terminal: Terminal) -> None:
    terminal.model.script = [ask(Wall=False)]
    terminal.press(f"Go.{ENTER}", until="Wall?")
    terminal.press(ESCAPE, until="The user closed the questions without answering.")


def test_the_panel_cuts_a_long_step(terminal: Terminal) -> None:
    terminal.model.script = [call("TodoWrite", todos=[{"content": "x" * 200, "status": "in_progress"}])]
    terminal.press(f"Go.{ENTER}", until=f" ● {'x' * 76}…")
