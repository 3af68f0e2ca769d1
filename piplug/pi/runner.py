"""Running a plugin's process: with a deadline, a cap on its output, and nothing left behind if it is stopped."""

from __future__ import annotations

import os
import time
from collections.abc import Mapping, Sequence
from contextlib import suppress
from typing import TYPE_CHECKING, NamedTuple

from piplug.pi.channel import Host, Refused

if TYPE_CHECKING:
    from subprocess import Popen

MAX_OUTPUT = 8 << 20
_TICK = 0.05
_running: set[Popen[bytes]] = set()


class Finished(NamedTuple):
    code: int | None  # nothing if it was stopped
    stdout: str
    stderr: str

    def ending(self, seconds: float) -> str:
        if self.code is None:
            return f"did not finish in {seconds:g} s"
        return f"was ended by signal {-self.code}" if self.code < 0 else f"exited with status {self.code}"


def bash() -> str:
    import shutil

    return shutil.which("bash") or "/bin/sh"


def run(
    host: Host, command: Sequence[str], *, cwd: str, env: Mapping[str, str], seconds: float, stdin: bytes = b""
) -> Finished:
    """Raises `Refused` if the process cannot start."""
    from subprocess import PIPE, Popen

    from piplug.processes import end_group

    try:
        process = Popen(command, stdin=PIPE, stdout=PIPE, stderr=PIPE, cwd=cwd, env=env, start_new_session=True)
    except OSError as error:
        raise Refused(f"cannot use `{error.filename}`: {error.strerror}") from error
    except ValueError as error:
        raise Refused("its command or environment holds a character that a process cannot be given") from error
    _running.add(process)
    with process:
        try:
            outputs = _exchange(host, process, stdin, time.monotonic() + seconds)
            code = process.poll()
        finally:
            end_group(process)
            _running.discard(process)
    return Finished(code, *(output.decode(errors="replace") for output in outputs))


def _exchange(host: Host, process: Popen[bytes], stdin: bytes, deadline: float) -> list[bytearray]:
    """Unlike `communicate`, this ends with the process even if something that it started keeps the pipes open."""
    import select

    assert process.stdin and process.stdout and process.stderr
    outputs = {process.stdout.fileno(): bytearray(), process.stderr.fileno(): bytearray()}
    reading, writing, rest = list(outputs), [process.stdin.fileno()], memoryview(stdin)
    os.set_blocking(writing[0], False)
    pause = 0.0001
    while not host.cancelled and time.monotonic() < deadline:
        ended = process.poll() is not None
        if not reading:
            pause = min(pause * 2, _TICK)  # the pipes close a moment before the exit can be seen
        readable, writable, _ = select.select(reading, writing, [], 0 if ended else _TICK if reading else pause)
        if ended and not readable:
            break
        for descriptor in readable:
            if not (chunk := os.read(descriptor, 1 << 16)):
                reading.remove(descriptor)
            elif len(outputs[descriptor]) < MAX_OUTPUT:
                outputs[descriptor] += chunk
        if writable:
            try:
                rest = rest[os.write(writing[0], rest) :]
            except BrokenPipeError:
                rest = rest[:0]
            if not rest:
                writing.clear()
                process.stdin.close()
    return list(outputs.values())


def end_all() -> None:
    for process in list(_running):
        from piplug.processes import end_group

        with suppress(OSError):
            end_group(process)
