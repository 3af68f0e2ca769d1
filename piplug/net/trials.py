"""Trying a login once, however many repositories wait for it. A host bans whoever fails too often."""

import threading
from collections.abc import Iterator
from contextlib import contextmanager

from piplug.errors import PiplugError
from piplug.net.addresses import parse_address
from piplug.net.pacing import HostError

MAX_DENIALS = 5  # with nothing served, after which a login is taken to open nothing


class Denied(Exception):
    """A refusal that may be about one repository or package, or about the login."""

    def __init__(self, alone: PiplugError, url: str, status: int, place: str) -> None:
        self.alone = alone
        message = f"`{parse_address(url).authority}` denied access to the login from {place} (HTTP {status})"
        self.for_host = HostError("auth", message, "Check that the login has not expired, and that it has access")


class Trial:
    """Until the host has accepted or refused a login, one request at a time may carry it."""

    def __init__(self) -> None:
        self.accepted: bool | None = None
        self.challenge = ""  # the `WWW-Authenticate` of the reply that refused it
        self._state = threading.Condition()
        self._entrants = 0  # requests that have their turn or wait for it
        self._denials: list[HostError] = []
        self._holder: object = None
        self._open = False

    @contextmanager
    def turn(self) -> Iterator[None]:
        """Look at `accepted` inside the block: the login may have been refused during the wait."""
        me = object()
        with self._state:
            self._entrants += 1
            self._state.wait_for(lambda: self._open or self._holder is None)
            self._holder = me
        try:
            yield
        finally:
            with self._state:
                if self._holder is me:
                    self._holder = None
                self._entrants -= 1
                self._state.notify_all()

    @contextmanager
    def attempt(self) -> Iterator[None]:
        """A turn for an HTTP request. `Denied` becomes the host's one error, unless the login opens something else."""
        try:
            with self.turn():
                if not self.accepted and len(self._denials) >= MAX_DENIALS:
                    raise self._denials[0]
                try:
                    yield
                except Denied as denied:
                    self._denials.append(denied.for_host)
                    raise
                except PiplugError as error:
                    if error.code == "network":
                        self.abandon()
                    raise
        except Denied as denied:
            with self._state:
                self._state.wait_for(lambda: self.accepted or not self._entrants)
            raise (denied.alone if self.accepted else self._denials[0]) from None

    def settle(self, accepted: bool) -> bool:
        """Whether this verdict is news. One acceptance outweighs any refusals."""
        with self._state:
            if is_news := not self.accepted and self.accepted != accepted:
                self.accepted = accepted
            self.abandon()
            return is_news

    def abandon(self) -> None:
        """Let everyone go on. Behind a host that does not answer, they would time out one after another."""
        with self._state:
            self._open = True
            self._state.notify_all()
