"""A shell command as a job: its output goes to a file, and its processes end with the job or with piplug."""

import math
import os
import shlex
import threading
import time
from collections import deque
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import NamedTuple

from piplug.pi.channel import Host, background
from piplug.pi.jobs.board import Ending, Job, board_of
from piplug.pi.session import visible_lines
from piplug.util import text

MAX_OUTPUT = 100 << 20
MAX_EVENTS_A_MINUTE = 20  # each one costs a request to the model
MAX_EVENT = 4_000
_PAUSE = 0.25  # lines that come within this are one event


class Exit(NamedTuple):
    code: int | None
    remarks: str  # of hooks; with no code, also why it has none


class Command:
    def __init__(self, job: Job, seconds: float = math.inf, until: threading.Event | None = None) -> None:
        self._job = job
        self._board = board_of(job.hooks.session)
        self._seconds = seconds
        self._until = until
        self._errors = f"{job.output}.stderr" if job.kind == "monitor" else None
        self._position = 0  # in the output, of the first line that is not passed on yet
        self._event_times: deque[float] = deque(maxlen=MAX_EVENTS_A_MINUTE)

    @property
    def has_started(self) -> bool:
        """Whether the guards have let it through."""
        return os.path.exists(self._job.output)

    def run(self, host: Host, launch: Callable[[str], Exit]) -> Ending:
        """`launch` gets shell code to put before the command, once hooks have judged that."""
        finished = threading.Event()
        follower = background(self._follow, host, finished)
        try:
            with self._prelude() as prelude:
                code, remarks = launch(prelude)
        finally:
            finished.set()
            follower.join()
        if self._errors and _size(self._errors):
            remarks = f"{remarks}\nIts error output is in {self._errors}".strip()
        if code is None:
            return Ending("failed", "failed", "" if self._job.stopped else remarks)
        return Ending("failed" if code else "completed", f"exited with status {code}", remarks)

    @contextmanager
    def _prelude(self) -> Iterator[str]:
        """A watcher kills the command's processes when a pipe closes, however piplug has ended.

        `timeout` in a pipeline leaves the command's process group, so the whole session is killed where `pkill` can.
        `set -m` gives the watcher a group of its own, where it survives pi's killing of the command's.
        """
        os.mkfifo(pipe := f"{self._job.output}.pipe", 0o600)
        held = os.open(pipe, os.O_RDWR)
        errors = f">{shlex.quote(self._errors)}" if self._errors else "&1"
        try:
            yield (
                f"exec 9<{shlex.quote(pipe)} || exit; "
                "( set -m; (trap '' TERM; read _ <&9; pkill -KILL -s $$; kill -KILL -$$) & ) >/dev/null 2>&1; "
                f"exec 9<&- >>{shlex.quote(self._job.output)} 2>{errors} || exit; "
            )
        finally:
            os.unlink(pipe)
            os.close(held)

    def _follow(self, host: Host, finished: threading.Event) -> None:
        job, began = self._job, time.monotonic()
        while not finished.wait(_PAUSE) and not job.stopped:
            if not self.has_started:
                began = time.monotonic()  # The person may take long over a guard's question.
            if self._until and self._until.is_set():
                job.is_quiet = True
                self._board.stop(host, job, "with its plugin")
            elif time.monotonic() - began > self._seconds:
                self._board.stop(host, job, f"at its limit of {self._seconds:g} s")
            elif max(_size(job.output), _size(self._errors or job.output)) > MAX_OUTPUT:
                self._board.stop(host, job, f"for printing more than {text.size(MAX_OUTPUT)}")
            else:
                self._pass_on_lines(host, is_last=False)
        if not job.stopped:
            self._pass_on_lines(host, is_last=True)

    def _pass_on_lines(self, host: Host, *, is_last: bool) -> None:
        job = self._job
        if job.kind != "monitor" or _size(job.output) <= self._position:
            return
        with open(job.output, "rb") as file:
            file.seek(self._position)
            printed = file.read(MAX_OUTPUT)
        if not is_last:
            printed = printed[: printed.rfind(b"\n") + 1]
        self._position += len(printed)
        if not (event := printed[: 4 * MAX_EVENT].decode(errors="replace").strip()):
            return
        times, now = self._event_times, time.monotonic()
        if len(times) == MAX_EVENTS_A_MINUTE and now - times[0] < 60:
            self._board.stop(host, job, f"for reporting more than {MAX_EVENTS_A_MINUTE} times in a minute")
            return
        times.append(now)
        for plugin in job.hooks.plugins:
            event = plugin.hide_secrets(event)
        if len(event) > MAX_EVENT:
            event = f"{event[:MAX_EVENT]}\n[Cut; all of it is in {job.output}]"
        if job.hooks.session.has_ui:
            job.hooks.session.say(host, f"{job.description}: {text.shorten(event.splitlines()[-1], 200)}")
        summary = f'The monitor "{job.description}" printed this'
        self._board.tell_model(host, job, {"summary": summary, "event": visible_lines(event)})


def _size(path: str) -> int:
    try:
        return os.path.getsize(path)
    except OSError:
        return 0
