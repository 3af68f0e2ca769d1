"""What passes between pi and the child. pi's own keys keep pi's spelling; `js/bridge.mjs` picks them."""

from collections.abc import Mapping
from typing import Literal, NotRequired, TypedDict

from piplug.util.documents import Json


class Block(TypedDict, total=False):
    """A piece of a message. `type` says which of the other keys it has."""

    type: str
    text: str
    thinking: str
    id: str
    name: str
    arguments: Json


class Message(TypedDict, total=False):
    role: str
    content: list[Block]  # a person's message may be plain text instead
    model: str
    usage: Mapping[str, object]
    stopReason: str
    errorMessage: str
    toolCallId: str
    isError: bool


class Entry(TypedDict):
    """One step in a conversation's history."""

    type: str
    id: str
    parentId: str | None
    timestamp: str
    message: NotRequired[Message]
    content: NotRequired[list[Block]]  # of a `custom_message`
    firstKeptEntryId: NotRequired[str]  # of a `compaction`


class Facts(TypedDict):
    """What `load` tells of the session."""

    id: str
    cwd: str
    mode: Literal["tui", "rpc", "print", "json"]
    memory: NotRequired[dict[str, list[str]]]
    plugins: NotRequired[str]  # those of the child that this one replaces
    keepsPluginsLater: NotRequired[bool]  # pi has the action `keepPlugins`
    startKey: NotRequired[str]  # the name under which to prepare the next start like this one


class Loaded(TypedDict):
    """What pi must know of the active plugins."""

    plugins: str  # pi only keeps this text, for a child that replaces this one
    events: list[str]  # worth forwarding
    guarded: list[str]  # blocked if the child gives no answer
    guardedTools: list[str]  # the same, for calls of these tools
    filteredTools: list[str]  # their results are withheld if the child gives no answer
    failure: str | None


class Reason(TypedDict):
    reason: str


class SessionStart(TypedDict):
    event: Reason
    taken: bool  # another extension has `/plugin`
    setup: NotRequired[str]
    channels: NotRequired[str]
    model: NotRequired[str]


class Compaction(Reason, total=False):
    customInstructions: str  # before it
    summary: str  # after it


class ModelSelect(TypedDict):
    model: str
    previous: NotRequired[str]
    source: str


class Input(TypedDict):
    text: str
    queued: bool  # typed during a run


class RunStart(TypedDict):
    files: list[str]  # the instruction files in the system prompt
    withoutFiles: NotRequired[bool]  # the person has turned instruction files off


class PromptChanges(TypedDict):
    sections: dict[str, str]
    customPrompt: str


class RunEnd(TypedDict, total=False):
    outcome: str  # before the run settles
    aborted: bool  # once it has


class TurnEnd(TypedDict):
    message: Message
    toolResults: list[Message]


class ToolCall(TypedDict):
    toolName: str
    toolCallId: str
    parentToolCallId: NotRequired[str | None]  # of the call that started the agent that makes this one
    input: Json
    isBounded: NotRequired[bool]  # it must not run outside the bounds of the work that makes it


class ToolResult(ToolCall):
    content: list[Block]
    structuredContent: NotRequired[object]
    details: NotRequired[object]  # what the tool keeps beside its content
    isError: bool


class CallChanges(TypedDict, total=False):
    block: bool
    reason: str
    terminate: bool
    input: Mapping[str, object]


class ResultChanges(TypedDict):
    content: list[Block]
    structuredContent: NotRequired[object]


class ToolRequest(TypedDict):
    """A call of one of piplug's own tools. pi has checked `input` against the tool's parameters."""

    id: str
    input: Json
    takesDetails: NotRequired[bool]


class Typed(TypedDict):
    """What follows one of piplug's commands."""

    typed: str
    command: NotRequired[str]  # the command that is being completed
    busy: NotRequired[bool]  # a run is under way


class CommandOutcome(TypedDict):
    code: int
    reload: NotRequired[bool]


def text_of(content: list[Block] | str) -> str:
    return content if isinstance(content, str) else "\n".join(b["text"] for b in content if b.get("type") == "text")


def with_note(event: ToolResult, changes: ResultChanges | None, note: str) -> ResultChanges:
    """A result as `changes` leave it, with a note for the model at its end."""
    result = changes or {"content": event["content"]}
    if not changes and "structuredContent" in event:
        result["structuredContent"] = event["structuredContent"]
    return {**result, "content": [*result["content"], {"type": "text", "text": f"\n{note}"}]}
