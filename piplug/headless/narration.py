"""Telling the caller what the model writes and what its tools return, as pi reports them."""

import json
import re
import time
from collections.abc import Mapping
from typing import NamedTuple, TypedDict, cast

from piplug.headless import wire
from piplug.headless.output import Output
from piplug.pi.claude_messages import STOP_REASONS, CallReader, claude_block, claude_message, claude_usage
from piplug.pi.messages import Block, Message, text_of
from piplug.pi.tools.mapping import shell_output

_ERROR_KINDS = {401: "authentication_failed", 402: "billing_error", 403: "authentication_failed", 429: "rate_limit"}


class Update(TypedDict, total=False):
    """pi's `assistantMessageEvent`."""

    type: str  # such as `text_delta`: the kind of block, and start, delta or end
    contentIndex: int
    delta: str
    content: str
    id: str
    toolName: str
    toolCall: Block


class ModelError(NamedTuple):
    text: str
    status: int | None

    @classmethod
    def of(cls, message: Message) -> "ModelError":
        said = message.get("errorMessage", "The model did not answer")
        status = re.match(r"[45]\d\d\b", said)
        return cls(f"API Error: {said}", int(status[0]) if status else None)


class Narrator:
    def __init__(self, output: Output, read_call: CallReader, *, is_partial: bool) -> None:
        self._output, self._read_call, self._is_partial = output, read_call, is_partial
        self._opening: Message = {}  # of the answer that is being written
        self._head: wire.ApiMessage | None = None  # the same as the caller has it, once it has
        self._told: set[int] = set()  # its blocks that are out

    def request(self) -> None:
        if self._is_partial:
            self._output.send({"type": "system", "subtype": "status", "status": "requesting"})

    def open_answer(self, message: Message) -> None:
        """Nothing is told yet, since pi also opens an answer for a request that fails."""
        self._opening, self._head, self._told = message, None, set()

    def update_answer(self, update: Update, usage: Mapping[str, object]) -> None:
        kind, _, phase = update["type"].partition("_")
        index = update["contentIndex"]
        self._begin(usage)
        if phase == "start":
            self._start_block(index, self._empty_block(kind, update))
        elif phase == "delta" and kind != "toolcall":
            self._add_to_block(index, cast(wire.Delta, {"type": f"{kind}_delta", kind: update["delta"]}))
        elif phase == "end":
            block = update["toolCall"] if kind == "toolcall" else cast(Block, {"type": kind, kind: update["content"]})
            self._end_block(index, block, usage)

    def close_answer(self, message: Message) -> None:
        """For one that neither failed nor was stopped. A provider need not have streamed its blocks."""
        usage = message.get("usage", {})
        self._begin(usage)
        for index, block in enumerate(message["content"]):
            if index not in self._told:
                self._end_block(index, block, usage)
        delta: wire.Delta = {"stop_reason": STOP_REASONS.get(message["stopReason"])}
        self._stream({"type": "message_delta", "delta": delta, "usage": cast(wire.Usage, claude_usage(usage))})
        self._stream({"type": "message_stop"})

    def model_error(self, error: ModelError) -> None:
        message: wire.ApiMessage = {
            "id": wire.new_id(),
            "type": "message",
            "role": "assistant",
            "model": "<synthetic>",
            "content": [{"type": "text", "text": error.text}],
            "stop_reason": "stop_sequence",
            "stop_sequence": "",
            "usage": cast(wire.Usage, claude_usage({})),
        }
        status = error.status or 0
        kind = _ERROR_KINDS.get(status, "server_error" if status >= 500 else "unknown")
        self._output.send({**_assistant(message), "error": kind, "api_error_status": error.status})

    def tool_result(self, message: Message, tool: str) -> None:
        said = text_of(message["content"])
        plain = shell_output(said) if tool == "bash" and not message["isError"] else said
        block: wire.ContentBlock = {"type": "tool_result", "tool_use_id": message["toolCallId"], "content": plain}
        if message["isError"] or tool == "bash":
            block["is_error"] = message["isError"]
        parts = cast(list[dict[str, str]], message["content"])
        if images := [wire.image_block(part["mimeType"], part["data"]) for part in parts if part["type"] == "image"]:
            block["content"] = [{"type": "text", "text": said}, *images]
        summary: object = f"Error: {said}" if message["isError"] else said
        if tool == "bash" and not message["isError"]:
            summary = {"stdout": plain, "stderr": "", "interrupted": False, "isImage": False, "noOutputExpected": False}
        self._output.send({**wire.user_message([block]), "timestamp": _now(), "tool_use_result": summary})

    def remark(self, text: str, *, is_synthetic: bool = False) -> None:
        """A user's message that the caller did not write."""
        message: wire.User = {**wire.user_message([{"type": "text", "text": text}]), "timestamp": _now()}
        if is_synthetic:
            message["isSynthetic"] = True
        self._output.send(message)

    def _begin(self, usage: Mapping[str, object]) -> None:
        if not self._head:
            opening: Message = {**self._opening, "content": [], "stopReason": "", "usage": usage}
            self._head = cast(wire.ApiMessage, claude_message(opening, self._read_call))
            self._stream({"type": "message_start", "message": self._head})

    def _empty_block(self, kind: str, update: Update) -> wire.ContentBlock:
        if kind != "toolcall":
            return cast(wire.ContentBlock, {"type": kind, kind: ""})
        name = self._read_call({"name": update["toolName"], "arguments": {}}).name
        return {"type": "tool_use", "id": update["id"], "name": name, "input": {}}

    def _start_block(self, index: int, block: wire.ContentBlock) -> None:
        self._stream({"type": "content_block_start", "index": index, "content_block": block})

    def _add_to_block(self, index: int, delta: wire.Delta) -> None:
        self._stream({"type": "content_block_delta", "index": index, "delta": delta})

    def _end_block(self, index: int, block: Block, usage: Mapping[str, object]) -> None:
        if not (written := cast(wire.ContentBlock | None, claude_block(block, self._read_call))):
            return
        assert self._head
        self._told.add(index)
        if written["type"] == "thinking":
            written["signature"] = ""  # The SDK requires one. pi keeps the real one, and sends it back itself.
        elif written["type"] == "tool_use":
            # In one piece, since pi's fields get Claude Code's names only when all of them are there.
            self._add_to_block(index, {"type": "input_json_delta", "partial_json": json.dumps(written["input"])})
        self._output.send(
            _assistant({**self._head, "content": [written], "usage": cast(wire.Usage, claude_usage(usage))})
        )
        self._stream({"type": "content_block_stop", "index": index})

    def _stream(self, event: wire.ApiEvent) -> None:
        if self._is_partial:
            self._output.send({"type": "stream_event", "event": event, "parent_tool_use_id": None})


def _assistant(message: wire.ApiMessage) -> wire.Assistant:
    return {"type": "assistant", "message": message, "parent_tool_use_id": None, "timestamp": _now()}


def _now() -> str:
    seconds, fraction = divmod(time.time(), 1)
    return f"{time.strftime('%Y-%m-%dT%H:%M:%S', time.gmtime(seconds))}.{int(fraction * 1000):03}Z"
