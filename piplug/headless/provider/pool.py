"""The conversations of one pi, and how long their processes stay."""

import threading
import time
from collections.abc import Callable
from contextlib import suppress

from piplug.headless import wire
from piplug.headless.provider.conversation import Conversation, Emit
from piplug.headless.provider.history import items_of
from piplug.headless.provider.process import OutOfStep
from piplug.headless.provider.setup import Setup
from piplug.pi.channel import background

MOST_WARM = 8
IDLE_SECONDS = 3600  # the longest that the service keeps a prompt in its cache


class Pool:
    def __init__(self) -> None:
        self._lock = threading.Lock()
        self._warm: dict[str, Conversation] = {}  # by pi's session id, the one used last at the end
        self._all: set[Conversation] = set()  # with those that are answering or closing
        background(self._close_idle)

    def answer(
        self,
        session_id: str | None,
        setup: Setup,
        messages: list[wire.ApiMessage],
        emit: Emit,
        is_cancelled: Callable[[], bool],
    ) -> None:
        """Without a `session_id`, the process serves this request alone."""
        items = items_of(messages)

        def answer_in(conversation: Conversation) -> None:
            self._all.add(conversation)
            can_go_on = False
            try:
                can_go_on = conversation.answer(items, emit, is_cancelled)
            finally:
                if can_go_on and session_id:
                    self._keep(session_id, conversation)
                else:
                    background(self._close, conversation)

        with self._lock:
            warm = self._warm.pop(session_id, None) if session_id else None
        if warm and warm.can_continue(setup, items):
            with suppress(OutOfStep):
                return answer_in(warm)
        elif warm:
            background(self._close, warm)
        return answer_in(Conversation(setup))

    def running(self) -> list[Conversation]:
        return sorted((one for one in self._all.copy() if one.process.is_usable), key=lambda one: one.last_used)

    def end(self, session_id: str) -> None:
        with self._lock:
            conversation = self._warm.pop(session_id, None)
        if conversation:
            self._close(conversation)

    def clear(self) -> int:
        """Close the processes that are not answering, and say how many there were."""
        with self._lock:
            warm, self._warm = list(self._warm.values()), {}
        running = sum(conversation.process.is_usable for conversation in warm)
        self._close_each(warm)
        return running

    def close(self) -> None:
        self._close_each(list(self._all))

    def _keep(self, session_id: str, conversation: Conversation) -> None:
        conversation.last_used = time.monotonic()
        with self._lock:
            if rival := self._warm.pop(session_id, None):
                background(self._close, rival)
            self._warm[session_id] = conversation
            if len(self._warm) > MOST_WARM:
                background(self._close, self._warm.pop(next(iter(self._warm))))

    def _close(self, conversation: Conversation) -> None:
        conversation.process.close()
        self._all.discard(conversation)

    def _close_each(self, conversations: list[Conversation]) -> None:
        for thread in [background(self._close, conversation) for conversation in conversations]:
            thread.join()

    def _close_idle(self) -> None:
        while True:
            time.sleep(60)
            for session_id, conversation in self._warm.copy().items():
                if time.monotonic() - conversation.last_used > IDLE_SECONDS:
                    self.end(session_id)
