"""Running a child process: with a deadline, a cap on its output, and nothing left behind if it is stopped."""

from __future__ import annotations

import os
import select
import signal
import sys
import threading
import time
from collections.abc import Callable, Mapping, Sequence
from contextlib import suppress
from subprocess import DEVNULL, PIPE, Popen
from typing import NamedTuple

from piplug.util.threads import Task

_TICK = 0.05


class Output(NamedTuple):
    code: int | None  # `None` if it was stopped
    stdout: bytes
    stderr: bytes
    overflowed: bool  # some of the output was dropped


def start(
    command: Sequence[str], cwd: str, env: Mapping[str, str] | None = None, *, keep_terminal: bool = False
) -> Popen[bytes]:
    """Unless it keeps the terminal, the process leads a group of its own, which is stopped as one."""
    return Popen(command, stdin=PIPE, stdout=PIPE, stderr=PIPE, cwd=cwd, env=env, start_new_session=not keep_terminal)


def finish(
    process: Popen[bytes],
    *,
    seconds: float,
    limit: int,
    stdin: bytes = b"",
    linger: float = 0.5,
    stop_when: Callable[[Pipes], bool] = lambda pipes: False,
) -> Output:
    """Feed a process from `start`, and keep about `limit` bytes of each output, until it exits or is stopped.

    After it exits, its output is read for up to `linger` seconds more, since a `tee` that it started may still have
    its answer. A background job that keeps the pipes open for longer is left running.
    """
    with process:
        try:
            pipes = Pipes(process, stdin, limit)
            pipes.exchange(lambda: stop_when(pipes) or process.poll() is not None, time.monotonic() + seconds)
            if (code := process.poll()) is not None:
                pipes.exchange(lambda: stop_when(pipes) or not pipes.open_outputs, time.monotonic() + linger)
                pipes.discard_the_rest()
        finally:
            end_group(process)
    return Output(code, bytes(pipes.stdout), bytes(pipes.stderr), pipes.overflowed)


class Pipes:
    """Unlike `communicate`, this can stop while something that the process started still holds the pipes."""

    def __init__(self, process: Popen[bytes], stdin: bytes, limit: int) -> None:
        assert process.stdin and process.stdout and process.stderr
        self._stdin = process.stdin
        self._unwritten = memoryview(stdin)
        self._limit = limit
        self.stdout, self.stderr = bytearray(), bytearray()
        self.outputs = {process.stdout.fileno(): self.stdout, process.stderr.fileno(): self.stderr}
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
        elif len(self.outputs[descriptor]) < self._limit:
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
        """A job that prints to a closed pipe is killed, so each open one gets a reader that outlives piplug."""
        for descriptor in self.open_outputs:
            with suppress(OSError):
                Popen(
                    ["cat"], stdin=descriptor, stdout=DEVNULL, stderr=DEVNULL, cwd="/", env={}, start_new_session=True
                )


def end_group(process: Popen[bytes]) -> None:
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
        self._process: Popen[bytes] | None = None
        self._stopped = False

    def start(self, spawn: Callable[[], Popen[bytes]]) -> Popen[bytes]:
        def guarded() -> Popen[bytes]:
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
