"""The question dialog and the task panel, in real pi on a terminal of 80 columns."""

import os
import re
import select
import subprocess
import termios
from collections.abc import Iterator

import pytest
from kit import Cli, Plugin
from kit.pi import PATIENCE, Pi, call, install
from kit.pi_program import pi_command

DOWN, ENTER, TAB, ESCAPE = "\x1b[B", "\r", "\t", "\x1b"
OPTIONS = [{"label": "Red", "description": "Warm " * 40, "preview": "x" * 200}, {"label": "Blue", "description": ""}]


class Terminal:
    def __init__(self, pi: Pi) -> None:
        self.model = pi.model
        self.descriptor, theirs = os.openpty()
        termios.tcsetwinsize(theirs, (40, 80))
        streams = dict.fromkeys(("stdin", "stdout", "stderr"), theirs)
        env = pi.env | {"TERM": "xterm-256color"}
        command = pi_command(*pi.args, "Hello.")
        self.process = subprocess.Popen(command, **streams, cwd=pi.cwd, env=env, start_new_session=True)
        os.close(theirs)

    def press(self, keys: str, until: str) -> None:
        """Type, and wait for this text to be drawn."""
        os.write(self.descriptor, keys.encode())
        drawn = b""
        while until not in re.sub(r"\x1b\[[\d;]*m", "", drawn.decode(errors="replace")):
            assert select.select([self.descriptor], [], [], PATIENCE)[0], drawn
            drawn += os.read(self.descriptor, 65536)


@pytest.fixture
def terminal(cli: Cli) -> Iterator[Terminal]:
    install(cli, Plugin("kit").command("work", "Use AskUserQuestion and TodoWrite."))
    pi = Pi(cli)
    pi.model.script = ["Ready."]
    pi.model.start()
    terminal = Terminal(pi)
    try:
        terminal.press("", until="Ready.")
        yield terminal
    finally:
        terminal.process.terminate()
        terminal.process.wait(PATIENCE)
        os.close(terminal.descriptor)
        pi.model.stop()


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
