"""pi's messages in Claude Code's form, as its transcripts and its headless output have them."""

from collections.abc import Callable, Mapping
from typing import TypedDict, cast

from piplug.pi.messages import Block, Entry, Message, text_of
from piplug.pi.tools.mapping import Call

STOP_REASONS = {"stop": "end_turn", "toolUse": "tool_use", "length": "max_tokens"}
USAGE_FIELDS = {
    "input": "input_tokens",
    "cacheWrite": "cache_creation_input_tokens",
    "cacheRead": "cache_read_input_tokens",
    "output": "output_tokens",
}
CallReader = Callable[[Block], Call]  # gives one of the model's tool calls in Claude Code's terms


class MessageFacts(TypedDict, total=False):
    """What pi records of a message besides its content."""

    timestamp: int  # in milliseconds
    responseId: str


def claude_usage(usage: Mapping[str, object]) -> dict[str, object]:
    return {theirs: usage.get(ours, 0) for ours, theirs in USAGE_FIELDS.items()}


def claude_block(block: Block, read_call: CallReader) -> dict[str, object] | None:
    if block["type"] != "toolCall":
        return {"type": kind, kind: block.get(kind)} if (kind := block["type"]) in ("text", "thinking") else None
    call = read_call(block)
    return {"type": "tool_use", "id": block["id"], "name": call.name, "input": call.input}


def claude_message(message: Message, read_call: CallReader) -> dict[str, object] | None:
    """`None` for a kind of message that Claude Code does not have."""
    role = message.get("role")
    if role == "user":
        return {"role": role, "content": text_of(message["content"])}
    if role == "toolResult":
        result = {"type": "tool_result", "tool_use_id": message["toolCallId"]}
        blocks = [{**result, "content": text_of(message["content"]), "is_error": message["isError"]}]
        return {"role": "user", "content": blocks}
    if role != "assistant":
        return None
    facts = cast(MessageFacts, message)
    return {
        "id": facts.get("responseId") or f"msg_{facts.get('timestamp')}",
        "type": "message",
        "role": role,
        "model": message.get("model"),
        "content": [written for block in message["content"] if (written := claude_block(block, read_call))],
        "stop_reason": STOP_REASONS.get(message.get("stopReason", "")),
        "stop_sequence": None,
        "usage": claude_usage(message.get("usage", {})),
    }


def transcript_line(entry: Entry, session_id: str, cwd: str, read_call: CallReader) -> dict[str, object] | None:
    """`None` for an entry that is no message."""
    is_added = entry["type"] == "custom_message"  # by a hook or an extension
    message: Message = {"role": "user", "content": entry["content"]} if is_added else entry.get("message", {})
    if not (written := claude_message(message, read_call)):
        return None
    line: dict[str, object] = {
        "type": written["role"],
        "uuid": entry["id"],
        "parentUuid": entry["parentId"],
        "isSidechain": False,
        "userType": "external",
        "sessionId": session_id,
        "cwd": cwd,
        "timestamp": entry["timestamp"],
    }
    if is_added:
        line["isMeta"] = True
    return {**line, "message": written}
