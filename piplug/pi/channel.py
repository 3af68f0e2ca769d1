"""JSON lines to and from pi. Each request runs in a thread of its own, and may ask things of pi meanwhile."""

from __future__ import annotations

import itertools
import json
import os
import threading
from collections.abc import Callable
from contextlib import suppress
from queue import SimpleQueue
from typing import Any, TypedDict

from piplug.errors import PiplugError
from piplug.util import text


class _Line(TypedDict, total=False):
    """What pi sends: a request, the answer to a call, or word that a request is cancelled."""

    id: int
    method: str
    params: object
    answer: int
    result: object
    error: str
    cancel: int


class Refused(Exception):
    """Something could not be done, for a reason that is fit to show."""


def explain(error: Exception) -> str:
    if isinstance(error, PiplugError):
        return text.visible(f"{error.message}. {error.hint}")
    return text.visible(str(error) if isinstance(error, Refused | OSError) else f"{type(error).__name__}: {error}")


class Host:
    """pi, as one request sees it. The methods are those of `js/actions.mjs`."""

    def __init__(self, channel: Channel, request: int | None = None) -> None:
        self._channel = channel
        self._request = request
        self.cancelled = False

    def detached(self) -> Host:
        """For work that outlasts the request."""
        return Host(self._channel)

    def tell(self, method: str, /, **params: object) -> None:
        self._channel.send(id=self._request, method=method, params=params)

    def ask(self, method: str, /, **params: object) -> Any:
        answer = self._channel.call(id=self._request, method=method, params=params)
        if "error" in answer:
            raise Refused(answer["error"])
        return answer.get("result")


class Channel:
    def __init__(self) -> None:
        # The channel moves to descriptors of its own, where no stray print or read can reach it.
        self._input = os.fdopen(os.dup(0), "rb")
        self._output = os.fdopen(os.dup(1), "wb")
        os.dup2(os.open(os.devnull, os.O_RDONLY), 0)
        os.dup2(2, 1)
        self._writing = threading.Lock()
        self._numbers = itertools.count(1)
        self._calls: dict[int, SimpleQueue[_Line]] = {}
        self._requests: dict[int, Host] = {}

    def send(self, **message: object) -> None:
        # The newline in front ends whatever was printed before the channel moved.
        line = f"\n{json.dumps({'piplug': 1, **message}, allow_nan=False)}\n".encode()
        with self._writing, suppress(BrokenPipeError):
            self._output.write(line)
            self._output.flush()

    def call(self, **message: object) -> _Line:
        number = next(self._numbers)
        answers = self._calls[number] = SimpleQueue()
        self.send(call=number, **message)
        return answers.get()

    def serve(self, handle: Callable[[Host, str, Any], object]) -> None:
        """Answer pi's requests until it closes the channel."""
        for line in self._input:
            message: _Line = json.loads(line)
            if "answer" in message:
                self._calls.pop(message["answer"]).put(message)
            elif "cancel" in message:
                if host := self._requests.get(message["cancel"]):
                    host.cancelled = True
            else:
                self._requests[message["id"]] = Host(self, message["id"])
                background(self._answer, handle, message)

    def _answer(self, handle: Callable[[Host, str, Any], object], request: _Line) -> None:
        number = request["id"]
        try:
            self.send(id=number, result=handle(self._requests[number], request["method"], request["params"]))
        except Exception as error:  # pi is waiting, and decides what a failure means for this event
            self.send(id=number, error=explain(error))
        finally:
            del self._requests[number]


def later(seconds: float, work: Callable[..., object], *arguments: object) -> threading.Timer:
    timer = threading.Timer(seconds, work, arguments)
    timer.daemon = True
    timer.start()
    return timer


def background(work: Callable[..., object], *arguments: object) -> threading.Thread:
    thread = threading.Thread(target=work, args=arguments, daemon=True)
    thread.start()
    return thread
