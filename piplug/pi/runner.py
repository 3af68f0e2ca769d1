"""Running a plugin's process for pi, which can cancel it."""

from __future__ import annotations

import threading
import time
from collections.abc import Callable, Mapping, Sequence
from contextlib import suppress
from functools import cache
from typing import TYPE_CHECKING, NamedTuple

from piplug.pi.channel import Host, Refused
from piplug.util.threads import Task

if TYPE_CHECKING:
    from subprocess import Popen

    from piplug.util.processes import Pipes

MAX_OUTPUT = 8 << 20
LINGER_SECONDS = 0.5  # as in Claude Code
_running: set[Popen[bytes]] = set()


class Finished(NamedTuple):
    code: int | None  # `None` if it was stopped
    stdout: str
    stderr: str
    overflowed: bool  # some of the output was dropped

    def ending(self, seconds: float) -> str:
        if self.code is None:
            return f"did not finish in {seconds:g} s"
        return f"was ended by signal {-self.code}" if self.code < 0 else f"exited with status {self.code}"


@cache
def bash() -> str:
    import shutil

    return shutil.which("bash") or "/bin/sh"


def run(
    host: Host,
    command: Sequence[str],
    *,
    cwd: str,
    env: Mapping[str, str],
    seconds: float,
    stdin: bytes = b"",
    linger: float = LINGER_SECONDS,
) -> Finished:
    """Raises `Refused` if the process cannot start. `processes.finish` explains `linger`."""
    return _finish(_start(command, cwd, env), seconds, stdin, linger, lambda _: host.cancelled)


class Detachable:
    """A process that can ask, through its output, not to be waited for. Raises `Refused` if it cannot start.

    `asks` reads the output so far, and gives the seconds that the process may take in all once it has asked.
    """

    def __init__(
        self,
        host: Host,
        command: Sequence[str],
        *,
        cwd: str,
        env: Mapping[str, str],
        seconds: float,
        stdin: bytes,
        linger: float,
        asks: Callable[[bytearray], float | None],
    ) -> None:
        self.seconds = seconds
        self._host, self._asks = host, asks
        self._detached = False
        self._settled = threading.Event()
        self._process, self._started = _start(command, cwd, env), time.monotonic()
        self._task = Task(lambda: self._follow(stdin, linger))

    def _follow(self, stdin: bytes, linger: float) -> Finished:
        try:
            return _finish(self._process, float("inf"), stdin, linger, self._must_stop)
        finally:
            self._settled.set()

    def _must_stop(self, pipes: Pipes) -> bool:
        if not self._detached and (seconds := self._asks(pipes.stdout)) is not None:
            self.seconds, self._detached = max(seconds, self.seconds), True
            self._settled.set()
        is_late = self._process.returncode is None and time.monotonic() - self._started > self.seconds
        return is_late or (self._host.cancelled and not self._detached)

    def detaches(self) -> bool:
        """Wait until it has ended, or has asked not to be waited for."""
        self._settled.wait()
        return self._detached

    def result(self) -> Finished:
        return self._task.result()

    def stop(self) -> None:
        self.seconds = 0


def _start(command: Sequence[str], cwd: str, env: Mapping[str, str]) -> Popen[bytes]:
    from piplug.util import processes

    try:
        process = processes.start(command, cwd, env)
    except OSError as error:
        raise Refused(f"cannot use `{error.filename}`: {error.strerror}") from error
    except ValueError as error:
        raise Refused("its command or environment holds a character that a process cannot be given") from error
    _running.add(process)
    return process


def _finish(
    process: Popen[bytes], seconds: float, stdin: bytes, linger: float, stop_when: Callable[[Pipes], bool]
) -> Finished:
    from piplug.util import processes

    try:
        output = processes.finish(
            process, seconds=seconds, limit=MAX_OUTPUT, stdin=stdin, linger=linger, stop_when=stop_when
        )
    finally:
        _running.discard(process)
    stdout, stderr = output.stdout.decode(errors="replace"), output.stderr.decode(errors="replace")
    return Finished(output.code, stdout, stderr, output.overflowed)


def end_all() -> None:
    for process in list(_running):
        from piplug.util.processes import end_group

        with suppress(OSError):
            end_group(process)
