"""Real pi on a pseudo-terminal, which a test types into."""

from __future__ import annotations

import os
import re
import select
import subprocess
import termios
from typing import Self

from kit.pi import PATIENCE, Pi
from kit.pi_program import quick_pi_command

DOWN, ENTER, TAB, ESCAPE, CLEAR = "\x1b[B", "\r", "\t", "\x1b", "\x15"


class Terminal:
    """Starts on entering a `with` block, and has then answered a first prompt, or has drawn what comes `first`."""

    def __init__(self, pi: Pi, columns: int = 80, rows: int = 40, first: str = "Ready.") -> None:
        self.pi = pi
        self.first = first
        self.model = pi.model
        self.size = (rows, columns)

    def __enter__(self) -> Self:
        self.model.script = ["Ready."]
        self.model.start()
        self.descriptor, theirs = os.openpty()
        termios.tcsetwinsize(theirs, self.size)
        streams = dict.fromkeys(("stdin", "stdout", "stderr"), theirs)
        env = self.pi.env | {"TERM": "xterm-256color"}
        command = quick_pi_command(*self.pi.args, "Hello.")
        self.process = subprocess.Popen(command, **streams, cwd=self.pi.cwd, env=env, start_new_session=True)
        os.close(theirs)
        try:
            self.press("", until=self.first)
        except BaseException:
            self.__exit__()
            raise
        return self

    def __exit__(self, *_: object) -> None:
        self.process.terminate()
        self.process.wait(PATIENCE)
        os.close(self.descriptor)
        self.model.stop()

    def press(self, keys: str, until: str) -> None:
        """Type, and wait for this text to be drawn."""
        os.write(self.descriptor, keys.encode())
        drawn = b""
        while until not in re.sub(r"\x1b\[[\d;]*m", "", drawn.decode(errors="replace")):
            assert select.select([self.descriptor], [], [], PATIENCE)[0], drawn
            drawn += os.read(self.descriptor, 65536)
