"""One conversation with a warm Claude Code, which is sent only what it has not seen."""

import time
from collections.abc import Callable
from contextlib import suppress
from queue import Empty

from piplug.headless import wire
from piplug.headless.provider.history import Item, items_of, prompt_of, replay
from piplug.headless.provider.process import ClaudeProcess
from piplug.headless.provider.setup import Setup
from piplug.headless.provider.tool_server import PREFIX
from piplug.pi.channel import Refused

Emit = Callable[[wire.ApiEvent], None]
_TICK = 0.02
_INTERRUPT_SECONDS = 2  # pi ends a child that takes five to give up


class Answer:
    """One message of the model, on its way to pi."""

    def __init__(self, emit: Emit) -> None:
        self._emit = emit
        self._blocks: dict[int, wire.ContentBlock] = {}
        self.stop_reason: str | None = None
        self.is_whole = False

    def take(self, event: wire.ApiEvent) -> None:
        match event:
            case {"type": "message_start"} if self._blocks:
                raise Refused("Connection lost in the middle of the answer")  # pi retries after these words.
            case {"type": "content_block_start"}:
                block = event["content_block"]
                if block["type"] == "tool_use":
                    block["name"] = block["name"].removeprefix(PREFIX)
                self._blocks[event["index"]] = block.copy()
            case {"type": "content_block_delta", "delta": {"type": "text_delta"}}:
                self._blocks[event["index"]]["text"] += event["delta"]["text"]
            case {"type": "message_delta"}:
                self.stop_reason = event["delta"].get("stop_reason")
            case {"type": "message_stop"}:
                self.is_whole = self.stop_reason is not None
        self._emit(event)

    def items(self) -> list[Item]:
        return items_of([{"role": "assistant", "content": list(self._blocks.values())}])


class Conversation:
    def __init__(self, setup: Setup) -> None:
        self.setup = setup
        self.process = ClaudeProcess(setup)
        self.last_used = time.monotonic()
        self.answers = 0
        self._seen: list[object] = []  # the identity of each item that the process has
        self._open_calls: set[str] = set()

    def can_continue(self, setup: Setup, items: list[Item]) -> bool:
        known, new = items[: len(self._seen)], items[len(self._seen) :]
        return (
            self.process.is_usable
            and self.process.inbox.empty()
            and setup == self.setup
            and [item.identity() for item in known] == self._seen
            and {item.role for item in new} == {"user"}
            and {block["tool_use_id"] for _, block in new if block["type"] == "tool_result"} == self._open_calls
        )

    def answer(self, items: list[Item], emit: Emit, is_cancelled: Callable[[], bool]) -> bool:
        """Whether the process can go on afterwards."""
        is_steered = self._send(items)
        answer = Answer(emit)
        while not is_cancelled():
            try:
                message = self.process.inbox.get(timeout=_TICK)
            except Empty:
                continue
            if isinstance(message, Exception):
                raise message
            if message["type"] == "result":
                if message["is_error"] or not answer.is_whole:
                    raise _failure(message)
                return self._record(answer)
            if answer.is_whole:
                # Claude Code has asked again by itself, as it does after an empty answer.
                if answer.items():
                    return False
                answer = Answer(emit)
            answer.take(message["event"])
            if answer.is_whole and answer.stop_reason != "end_turn":
                # A cut or refused answer has ended the process.
                return answer.stop_reason == "tool_use" and self._record(answer)
        # A prompt that is still queued would start a turn of its own.
        return not is_steered and self._interrupt()

    def _send(self, items: list[Item]) -> bool:
        """Whether a prompt went along with the results of calls."""
        new = items[len(self._seen) :]
        results = [block for _, block in new if block["type"] == "tool_result"] if self._seen else []
        # The prompt goes first: Claude Code adds what is queued to the results, once it has them all.
        if prompt := prompt_of(new) if self._seen else replay(items):
            self.process.send({**wire.user_message(prompt), "client_composed": True})
        elif not results:
            raise Refused("There is no prompt to answer")
        for result in results:
            self.process.tools.resolve(result)
        self._seen += [item.identity() for item in new]
        self._open_calls = set()
        return bool(prompt and results)

    def _record(self, answer: Answer) -> bool:
        said = answer.items()
        self._seen += [item.identity() for item in said]
        self._open_calls = {block["id"] for _, block in said if block["type"] == "tool_use"}
        self.answers += 1
        return True

    def _interrupt(self) -> bool:
        """Whether the turn has ended without an answer. pi forgets a part of one, and so this does not record it."""
        self.process.send(wire.control_request({"subtype": "interrupt"}))
        deadline = time.monotonic() + _INTERRUPT_SECONDS
        with suppress(Empty):
            while (left := deadline - time.monotonic()) > 0:
                message = self.process.inbox.get(timeout=left)
                if isinstance(message, Exception):
                    break
                if message["type"] == "result":
                    return message.get("terminal_reason") == "aborted_streaming"
        return False


def _failure(result: wire.Result) -> Refused:
    """The service's own words, by which pi also tells whether to retry or to compact."""
    said = result.get("result") or "; ".join(result.get("errors", ()))
    if not result["is_error"] or not said:
        return Refused("Claude Code ended its turn without streaming an answer")
    if "/login" in said:
        return Refused(f"{said} (in Claude Code, not in pi: run `claude auth login`)")
    return Refused(said)
