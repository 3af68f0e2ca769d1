"""Running a plugin's process: with a deadline, a cap on its output, and nothing left behind if it is stopped."""

from __future__ import annotations

import os
import time
from collections.abc import Callable, Mapping, Sequence
from contextlib import suppress
from typing import TYPE_CHECKING, NamedTuple

from piplug.pi.channel import Host, Refused

if TYPE_CHECKING:
    from subprocess import Popen

MAX_OUTPUT = 8 << 20
LINGER_SECONDS = 0.5  # as in Claude Code
_TICK = 0.05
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
    """Raises `Refused` if the process cannot start.

    After it exits, its output is read for up to `linger` seconds more, since a `tee` that it started may still have
    its answer. A background job that keeps the pipes open for longer is left running.
    """
    from subprocess import PIPE, Popen

    from piplug.util.processes import end_group

    try:
        process = Popen(command, stdin=PIPE, stdout=PIPE, stderr=PIPE, cwd=cwd, env=env, start_new_session=True)
    except OSError as error:
        raise Refused(f"cannot use `{error.filename}`: {error.strerror}") from error
    except ValueError as error:
        raise Refused("its command or environment holds a character that a process cannot be given") from error
    _running.add(process)
    with process:
        try:
            pipes = _Pipes(process, stdin)
            deadline = time.monotonic() + seconds
            pipes.exchange(lambda: host.cancelled or process.poll() is not None, deadline)
            if (code := process.poll()) is not None:
                pipes.exchange(lambda: host.cancelled or not pipes.open_outputs, time.monotonic() + linger)
                pipes.discard_the_rest()
        finally:
            end_group(process)
            _running.discard(process)
    stdout, stderr = (output.decode(errors="replace") for output in pipes.outputs.values())
    return Finished(code, stdout, stderr, pipes.overflowed)


class _Pipes:
    """Unlike `communicate`, this can stop while something that the process started still holds the pipes."""

    def __init__(self, process: Popen[bytes], stdin: bytes) -> None:
        import select

        assert process.stdin and process.stdout and process.stderr
        self._stdin = process.stdin
        self._unwritten = memoryview(stdin)
        self.outputs = {process.stdout.fileno(): bytearray(), process.stderr.fileno(): bytearray()}
        self.open_outputs = set(self.outputs)
        self.overflowed = False
        # `select` cannot watch a descriptor above 1023, which many hooks at once would reach.
        self._poll = select.poll()
        for descriptor in self.outputs:
            self._poll.register(descriptor, select.POLLIN)
        os.set_blocking(self._stdin.fileno(), False)
        self._poll.register(self._stdin, select.POLLOUT)

    def exchange(self, is_done: Callable[[], bool], deadline: float) -> None:
        pause = 0.0001
        while not is_done() and time.monotonic() < deadline:
            if not self.open_outputs:
                # The pipes close a moment before the exit can be seen, and `poll` cannot wait less than 1 ms.
                time.sleep(pause := min(pause * 2, _TICK))
            for descriptor, _ in self._poll.poll(_TICK * 1000 if self.open_outputs else 0):
                if descriptor in self.outputs:
                    self._read(descriptor)
                else:
                    self._write(descriptor)

    def _read(self, descriptor: int) -> None:
        if not (chunk := os.read(descriptor, 1 << 16)):
            self._poll.unregister(descriptor)
            self.open_outputs.remove(descriptor)
        elif len(self.outputs[descriptor]) < MAX_OUTPUT:
            self.outputs[descriptor] += chunk
        else:
            self.overflowed = True

    def _write(self, descriptor: int) -> None:
        try:
            written = os.write(descriptor, self._unwritten)
        except BrokenPipeError:
            written = len(self._unwritten)
        self._unwritten = self._unwritten[written:]
        if not self._unwritten:
            self._poll.unregister(descriptor)
            self._stdin.close()

    def discard_the_rest(self) -> None:
        """A job that prints to a closed pipe is killed, so each open one gets a reader that outlives pi."""
        from subprocess import DEVNULL, Popen

        for descriptor in self.open_outputs:
            with suppress(OSError):
                Popen(
                    ["cat"], stdin=descriptor, stdout=DEVNULL, stderr=DEVNULL, cwd="/", env={}, start_new_session=True
                )


def end_all() -> None:
    for process in list(_running):
        from piplug.util.processes import end_group

        with suppress(OSError):
            end_group(process)
