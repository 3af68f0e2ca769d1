"""Slowing down for a host that pushes back. Until it does, nothing waits."""

import threading
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Self

from piplug.errors import PiplugError

FIRST_GAP = 0.11  # seconds between requests, once a host has pushed back
MAX_GAP = 5.0
PROOF = 50  # requests served in a row, after which a faster pace is tried
MAX_REFUSALS = 7  # in a row, each after a longer pause than the last
MAX_WAIT = 90  # seconds that a host may ask for, in all, without serving anything in between


class HostError(PiplugError):
    """A failure of a whole host. It reads the same for every plugin there, so that it is reported once."""

    def about(self, subject: str) -> Self:
        return self


def retry_after(headers: dict[str, str]) -> float:
    """The seconds that `Retry-After` asks for, as a number or as a date. 0 if it is absent or unreadable."""
    value = headers.get("retry-after", "").strip()
    if not value or value.isdecimal():
        return int(value.lstrip("0")[:9] or 0)
    from email.utils import mktime_tz, parsedate_tz

    # A date is by the server's clock, which may differ from this machine's.
    until, now = parsedate_tz(value), parsedate_tz(headers.get("date", ""))
    try:
        return max(mktime_tz(until) - (mktime_tz(now) if now else time.time()), 0) if until else 0
    except (ValueError, OverflowError):
        return 0


class Pacer:
    """The pace of one host: how far apart requests start, and how many run at once.

    Requests that start under one pace are a round. However many of them are refused, the pace changes once.
    """

    def __init__(self, host: str, notify: Callable[[str], None]) -> None:
        self._host = host
        self._notify = notify
        self._queue = threading.Lock()  # held by the request that is next
        self._state = threading.Condition()
        self._round = 0
        self._gap = 0.0
        self._proven_gap = FIRST_GAP  # what to go back to if a narrower one is refused
        self._last_start = 0.0
        self._resume_at = 0.0
        self._running = 0
        self._most_running: int | None = None
        self._served = 0  # since the last refusal
        self._refusals = 0  # rounds since something was last served
        self._waited = 0.0  # what those rounds asked for
        self._failure: HostError | None = None
        self._long_pause: HostError | None = None  # the error until `_resume_at`, if that is too far off to wait for

    @property
    def slowed(self) -> bool:
        return self._round > 0

    @contextmanager
    def turn(self) -> Iterator[int]:
        """Wait until a request may start. The value is its round, for `refused`."""
        earlier_failure = self._failure
        with self._queue:
            while True:
                with self._state:
                    self._state.wait_for(lambda: self._most_running is None or self._running < self._most_running)
                    plan, pause = (self._round, self._resume_at), self._pause()
                    if self._long_pause and pause > 0:
                        raise self._long_pause
                    self._long_pause = None
                    # Those that were waiting fail together. A later request gets a try.
                    if self._failure and self._failure is not earlier_failure:
                        raise self._failure
                if pause > 0:
                    time.sleep(pause)
                with self._state:
                    if plan == (self._round, self._resume_at):
                        self._running += 1
                        self._last_start = time.monotonic()
                        break
        try:
            yield plan[0]
        finally:
            with self._state:
                self._running -= 1
                self._state.notify()

    def _pause(self) -> float:
        if not self.slowed:
            return 0
        import random

        # The jitter keeps machines that were refused together from coming back together.
        next_start = self._last_start + self._gap * random.uniform(1, 1.1)
        return max(next_start, self._resume_at) - time.monotonic()

    def served(self) -> None:
        with self._state:
            self._served += 1
            self._refusals, self._waited, self._failure = 0, 0, None
            if self._gap > FIRST_GAP:
                self._gap = max(self._gap * 0.95, FIRST_GAP)
            if self._served % PROOF == 0:
                self._proven_gap = min(self._gap, FIRST_GAP)
                self._gap *= 0.7
            if self._most_running and self._served % 5 == 0:
                self._most_running += 1
                self._state.notify()

    def refused(self, its_round: int, reason: str, wait: float = 0) -> None:
        """Call this during the request's turn. It raises if there is no point in asking again."""
        with self._state:
            resume_at = time.monotonic() + wait
            prolongs = resume_at >= self._resume_at + 5
            self._resume_at = max(self._resume_at, resume_at)
            is_news = its_round == self._round
            if is_news:
                self._slow_down(wait)
            if wait > MAX_WAIT:
                self._long_pause = self._long_pause or self.failure(reason, wait)
            if self._long_pause:
                raise self._long_pause
            if self._refusals >= MAX_REFUSALS or self._waited > MAX_WAIT:
                self._failure = self.failure(reason, wait)
                raise self._failure
        if (is_news or prolongs) and wait >= 5:
            self._notify(f"Waiting {wait:.0f} s, as `{self._host}` asks ({reason})")
        elif is_news and its_round == 0:
            self._notify(f"Slowing down for `{self._host}`, which is refusing requests ({reason})")

    def _slow_down(self, wait: float) -> None:
        if self._refusals:
            # A wider gap did not help, so the host may be counting connections.
            self._most_running = max(self._running - 1, 1)
        self._gap = min(max(self._gap * (2 if self._refusals else 1.15), self._proven_gap), MAX_GAP)
        self._round += 1
        self._refusals += 1
        self._waited += wait
        self._served = 0

    def failure(self, reason: str, wait: float = 0) -> HostError:
        hint = f"It asks for a pause; try again in {-(-wait // 60):.0f} min" if wait else "Try again later"
        return HostError("network", f"`{self._host}` keeps refusing requests ({reason})", hint)
