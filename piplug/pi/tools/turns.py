"""Taking turns, for tool calls that run together: those of one answer, and those of agents."""

import threading
from collections.abc import Iterator
from contextlib import contextmanager

from piplug.pi.channel import Host, Refused


class Turns:
    """A lock that serves in the order of arrival, and that a cancelled call stops waiting for."""

    def __init__(self) -> None:
        self._changed = threading.Condition()
        self._waiting: list[Host] = []  # the first has the turn

    @contextmanager
    def take(self, host: Host) -> Iterator[None]:
        with self._changed:
            self._waiting.append(host)
            while self._waiting[0] is not host and not host.cancelled:
                self._changed.wait(0.1)
        try:
            if host.cancelled:
                raise Refused("The run was interrupted")
            yield
        finally:
            with self._changed:
                self._waiting.remove(host)
                self._changed.notify_all()
