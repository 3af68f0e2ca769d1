"""pi keeps a copy of the active plugins, so that a child that replaces this one has the very same."""

import threading
from collections.abc import Callable

from piplug.pi.channel import Host, later
from piplug.pi.plugins import Plugin
from piplug.pi.startup import as_text

_AFTER_START_SECONDS = 0.2


class Handover:
    """The copy can be megabytes, so pi's start does not wait for it. It arrives before any prompt or call is answered.

    Until then pi holds an empty text, and a child that gets that reads the store, as this one has just done.
    """

    def __init__(self, plugins: Callable[[], list[Plugin]], *, is_deferred: bool) -> None:
        self._plugins = plugins
        self._is_due = is_deferred
        self._lock = threading.Lock()

    def at_load(self) -> str:
        return "" if self._is_due else as_text(self._plugins())

    def send(self, host: Host) -> None:
        """Does nothing once pi has the copy."""
        with self._lock:
            if self._is_due:
                host.tell("keepPlugins", plugins=as_text(self._plugins()))
                self._is_due = False

    def send_soon(self, host: Host) -> None:
        later(_AFTER_START_SECONDS, self.send, host)
