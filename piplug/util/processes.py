"""Ending a child process together with everything it started."""

from __future__ import annotations

import os
import signal
import subprocess
import sys
import threading
from collections.abc import Callable
from contextlib import suppress
from typing import Any

from piplug.util.threads import Task


def end_group(process: subprocess.Popen[Any]) -> None:
    """For a child started with `start_new_session`. One that has finished is left alone."""
    if process.poll() is not None:
        return
    with suppress(OSError):
        if sys.platform != "win32":
            os.killpg(process.pid, signal.SIGKILL)
    process.kill()
    process.wait()


class Child:
    """A process that can be stopped at any moment, even while it is being started."""

    def __init__(self) -> None:
        self._guard = threading.Lock()
        self._process: subprocess.Popen[bytes] | None = None
        self._stopped = False

    def start(self, spawn: Callable[[], subprocess.Popen[bytes]]) -> subprocess.Popen[bytes]:
        def guarded() -> subprocess.Popen[bytes]:
            with self._guard:
                if self._stopped:
                    raise InterruptedError
                self._process = spawn()
                return self._process

        # Ctrl-C lands only in the main thread, so here it cannot fall between the fork and the assignment.
        return Task(guarded).result()

    def stop(self) -> None:
        with self._guard:
            self._stopped = True
            if self._process:
                end_group(self._process)
