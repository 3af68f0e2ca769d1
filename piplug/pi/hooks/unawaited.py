"""Work that no event waits for, such as `async` hooks, with a bound on how much of it there can be."""

import threading
import time
from collections import defaultdict
from collections.abc import Callable

from piplug.pi.channel import background

MAX_RUNNING = 32
MAX_WAITING = 256


class Unawaited:
    """The bounds are for each owner, so that hooks that hang hold up only their own plugin's."""

    def __init__(self) -> None:
        self._lock = threading.Lock()
        self._threads: dict[str, list[threading.Thread]] = defaultdict(list)
        self._slots: dict[str, threading.Semaphore] = defaultdict(lambda: threading.Semaphore(MAX_RUNNING))
        self._closed = False

    def start(self, owner: str, work: Callable[[], object]) -> bool:
        """False if `owner` has too much unfinished work, and this is dropped."""
        with self._lock:
            threads = self._threads[owner] = [thread for thread in self._threads[owner] if thread.is_alive()]
            if len(threads) >= MAX_RUNNING + MAX_WAITING:
                return False
            threads.append(background(self._run, self._slots[owner], work))
        return True

    def _run(self, slots: threading.Semaphore, work: Callable[[], object]) -> None:
        with slots:
            if not self._closed:
                work()

    def finish(self, seconds: float) -> None:
        """Give the work a last moment. What has not started by then never does."""
        deadline = time.monotonic() + seconds
        with self._lock:
            threads = [thread for threads in self._threads.values() for thread in threads]
        for thread in threads:
            thread.join(max(deadline - time.monotonic(), 0))
        self._closed = True
