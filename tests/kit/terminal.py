"""Runs a command on a pseudo-terminal and answers its questions."""

from __future__ import annotations

import os
import select
import subprocess
import termios
from collections.abc import Callable, Sequence
from pathlib import Path

QUESTION = b"[y/N]"
Answer = str | Callable[[], str]  # A function is called while the question waits.


def converse(command: list[str], answers: Sequence[Answer], *, cwd: Path, env: dict[str, str]) -> tuple[int, str]:
    """The exit code and all that the screen showed. A question beyond `answers` gets an empty line."""
    ours, theirs = os.openpty()
    termios.tcsetwinsize(theirs, (24, 80))
    process = subprocess.Popen(
        command, stdin=theirs, stdout=theirs, stderr=theirs, cwd=cwd, env=env, start_new_session=True
    )
    os.close(theirs)
    screen, answered = b"", 0
    try:
        while select.select([ours], [], [], 60)[0]:
            try:
                data = os.read(ours, 65536)
            except OSError:  # Linux reports the other side's exit as EIO.
                break
            if not data:
                break
            screen += data
            if screen.count(QUESTION) > answered:
                answer = answers[answered] if answered < len(answers) else ""
                os.write(ours, (answer() if callable(answer) else answer).encode() + b"\n")
                answered += 1
        return process.wait(5), screen.decode(errors="replace").replace("\r\n", "\n")
    finally:
        process.kill()
        os.close(ours)
