"""Trying a login once, however many repositories wait for it. A host bans whoever fails too often."""

import threading
from collections.abc import Iterator
from contextlib import contextmanager


class Trial:
    """Until the host has accepted or refused a login, one request at a time may carry it."""

    def __init__(self) -> None:
        self.accepted: bool | None = None
        self._state = threading.Condition()
        self._holder: object = None
        self._open = False

    @contextmanager
    def turn(self) -> Iterator[None]:
        """Look at `accepted` inside the block: the login may have been refused during the wait."""
        me = object()
        with self._state:
            self._state.wait_for(lambda: self._open or self._holder is None)
            self._holder = me
        try:
            yield
        finally:
            with self._state:
                if self._holder is me:
                    self._holder = None
                self._state.notify()

    def settle(self, accepted: bool) -> bool:
        """Whether this is the first verdict, which is the one that counts."""
        with self._state:
            if first := self.accepted is None:
                self.accepted = accepted
            self.abandon()
            return first

    def abandon(self) -> None:
        """Let everyone go on. Behind a host that does not answer, they would time out one after another."""
        with self._state:
            self._open = True
            self._state.notify_all()
