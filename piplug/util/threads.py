"""Threads for waiting on the network. They are daemons, so Ctrl-C never waits for a slow server."""

import threading
from collections.abc import Callable, Hashable, Sequence
from typing import Any, Generic, TypeVar, cast

from piplug.errors import PiplugError, as_error

T = TypeVar("T")
R = TypeVar("R")

WORKERS = 48
# Taken for work that waits for no server: dozens of threads would only pass the interpreter's lock around.
BUSY = threading.Semaphore(2)
_WAKE_SECONDS = 0.1


class Task(Generic[R]):
    """A call that runs in its own thread."""

    def __init__(self, work: Callable[[], R]) -> None:
        self._value: R
        self._error: BaseException | None = None
        self._thread = threading.Thread(target=self._run, args=(work,), daemon=True)
        self._thread.start()

    def _run(self, work: Callable[[], R]) -> None:
        try:
            self._value = work()
        except BaseException as error:
            self._error = error

    def done(self, timeout: float | None = 0) -> bool:
        # A Ctrl-C that reaches another thread, or comes just before the wait begins, is acted on only after it.
        while timeout is None and self._thread.is_alive():
            self._thread.join(_WAKE_SECONDS)
        self._thread.join(timeout)
        return not self._thread.is_alive()

    def result(self, timeout: float | None = None) -> R:
        if not self.done(timeout):
            raise TimeoutError
        if self._error:
            raise self._error
        return self._value


def attempt_each(work: Callable[[T], R], items: Sequence[T], workers: int = WORKERS) -> list[R | PiplugError]:
    """Each item's result or its error, in order."""
    results: dict[int, R | PiplugError] = {}
    queue = list(enumerate(items))[::-1]

    def drain() -> None:
        while True:
            try:
                position, item = queue.pop()
            except IndexError:
                return
            try:
                results[position] = work(item)
            except (PiplugError, OSError) as error:
                results[position] = as_error(error)

    try:
        if len(items) == 1:
            drain()
        tasks: list[Task[None]] = []
        # Work that waits for nothing is done by the first thread, before a second could start.
        while queue and len(tasks) < workers:
            tasks.append(Task(drain))
        for task in tasks:
            task.result()
    finally:
        queue.clear()
    return [results[position] for position in range(len(items))]


def run_each(work: Callable[[T], R], items: Sequence[T]) -> list[R]:
    """Each item's result, or the error of the first one that failed."""
    results = attempt_each(work, items)
    for result in results:
        if isinstance(result, PiplugError):
            raise result
    return cast(list[R], results)


class Memo:
    """Computes each key once, however many threads ask at the same time. A refusal is remembered too."""

    def __init__(self) -> None:
        self._locks: dict[Hashable, threading.Lock] = {}
        self.values: dict[Hashable, Any] = {}

    def get(self, key: Hashable, compute: Callable[[], R]) -> R:
        with self._locks.setdefault(key, threading.Lock()):
            if key not in self.values:
                try:
                    self.values[key] = compute()
                except PiplugError as error:
                    self.values[key] = error
            value = self.values[key]
        if isinstance(value, PiplugError):
            raise value
        return cast(R, value)
