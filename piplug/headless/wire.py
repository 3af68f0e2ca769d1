"""The messages of stream-json, for either end. Each is one line of JSON.

The *caller* writes user messages, and the *CLI* answers each with `system`, `stream_event`, `assistant` and `user`
messages and one `result`. Either end may send a control request, which the other answers under the same id.
"""

import json
from collections.abc import Mapping
from typing import Literal, NotRequired, Required, TypedDict, cast

from piplug.errors import PiplugError
from piplug.util.documents import parse_json
from piplug.util.ids import new_id as new_id

VERSION = "2.1.358"  # of the Claude Code that these were compared with
OWN_NAME = "piplug"  # in the `--version` of `piplug-claude`, and of no real CLI


class ImageSource(TypedDict):
    type: Literal["base64"]
    media_type: str
    data: str


class ContentBlock(TypedDict, total=False):
    """`type` says which of the other keys it has."""

    type: Required[str]  # text, thinking, image, tool_use or tool_result
    text: str
    thinking: str
    signature: str
    source: ImageSource
    id: str
    name: str
    input: Mapping[str, object]
    tool_use_id: str
    content: "str | list[ContentBlock]"
    is_error: bool


class Usage(TypedDict, total=False):
    input_tokens: int
    cache_creation_input_tokens: int
    cache_read_input_tokens: int
    output_tokens: int


class ApiMessage(TypedDict, total=False):
    """A message as Anthropic's Messages API has it. A user's has only the first two keys."""

    role: Required[str]
    content: Required[str | list[ContentBlock]]
    id: str
    type: Literal["message"]
    model: str
    stop_reason: str | None
    stop_sequence: str | None
    usage: Usage


class Delta(TypedDict, total=False):
    type: str  # text_delta, thinking_delta, signature_delta or input_json_delta
    text: str
    thinking: str
    signature: str
    partial_json: str
    stop_reason: str | None  # in a `message_delta`, which has no `type`


class ApiEvent(TypedDict, total=False):
    type: Required[str]  # message_start, content_block_start, _delta or _stop, message_delta or message_stop
    message: ApiMessage
    index: int
    content_block: ContentBlock
    delta: Delta
    usage: Usage


class Stamped(TypedDict, total=False):
    """What the CLI adds to every message but those of control."""

    session_id: str
    uuid: str


class User(Stamped, total=False):
    """From the caller, a prompt. From the CLI, a tool's result or text that it has added."""

    type: Required[Literal["user"]]
    message: Required[ApiMessage]
    parent_tool_use_id: str | None
    timestamp: str
    tool_use_result: object
    isSynthetic: bool
    isReplay: bool
    client_composed: bool  # the prompt is plain text, even if it starts with a slash


class Assistant(Stamped):
    """One block of the model's answer. The blocks of one answer share its `id`."""

    type: Literal["assistant"]
    message: ApiMessage
    parent_tool_use_id: str | None
    timestamp: str
    error: NotRequired[str]  # its kind, if the text tells of a failed request
    api_error_status: NotRequired[int | None]


class StreamEvent(Stamped):
    type: Literal["stream_event"]
    event: ApiEvent
    parent_tool_use_id: str | None


class System(Stamped, total=False):
    type: Required[Literal["system"]]
    subtype: Required[str]
    # init, which opens each turn
    cwd: str
    model: str
    tools: list[str]
    mcp_servers: list[dict[str, str]]
    permissionMode: str
    slash_commands: list[str]
    skills: list[str]
    agents: list[str]
    plugins: list[dict[str, str]]
    output_style: str
    apiKeySource: str
    claude_code_version: str
    # status
    status: str | None
    # permission_denied
    tool_name: str
    tool_use_id: str
    message: str
    # compact_boundary
    compact_metadata: Mapping[str, object]


class ModelUsage(TypedDict):
    inputTokens: int
    outputTokens: int
    cacheReadInputTokens: int
    cacheCreationInputTokens: int
    webSearchRequests: int
    costUSD: float
    contextWindow: int
    maxOutputTokens: int


class Denial(TypedDict):
    tool_name: str
    tool_use_id: str
    tool_input: Mapping[str, object]


class Result(Stamped):
    """Ends a turn. A failed request to the model has the subtype `success`, with `is_error` and its text."""

    type: Literal["result"]
    subtype: str
    is_error: bool
    duration_ms: int
    duration_api_ms: int
    num_turns: int
    stop_reason: str | None
    usage: Usage  # of this turn
    total_cost_usd: float  # of the process so far, as is `modelUsage`
    modelUsage: dict[str, ModelUsage]
    permission_denials: list[Denial]
    terminal_reason: NotRequired[str]
    result: NotRequired[str]  # with the subtype `success`
    structured_output: NotRequired[object]
    api_error_status: NotRequired[int | None]
    errors: NotRequired[list[str]]  # with any other subtype
    user_message_uuid: NotRequired[str]


class Request(TypedDict, total=False):
    subtype: Required[str]
    # initialize
    hooks: Mapping[str, object] | None
    # set_model and set_permission_mode
    model: str | None
    mode: str
    # can_use_tool
    tool_name: str
    display_name: str
    input: Mapping[str, object]
    tool_use_id: str
    agent_id: str
    decision_reason: str
    permission_suggestions: list[Mapping[str, object]]
    # mcp_message, for a server that lives in the caller
    server_name: str
    message: Mapping[str, object]


class ControlRequest(TypedDict):
    type: Literal["control_request"]
    request_id: str
    request: Request


class Response(TypedDict):
    subtype: Literal["success", "error"]
    request_id: str
    response: NotRequired[Mapping[str, object]]
    error: NotRequired[str]


class ControlResponse(TypedDict):
    type: Literal["control_response"]
    response: Response


class ControlCancel(TypedDict):
    type: Literal["control_cancel_request"]
    request_id: str


Message = User | Assistant | StreamEvent | System | Result | ControlRequest | ControlResponse | ControlCancel

# What a message must hold before a reader may trust its type.
_REQUIRED: dict[str, dict[str, type | tuple[type, ...]]] = {
    "user": {"message.content": (str, list)},
    "assistant": {"message.content": list},
    "stream_event": {"event.type": str},
    "system": {"subtype": str},
    "result": {"subtype": str, "is_error": bool},
    "control_request": {"request_id": str, "request.subtype": str},
    "control_response": {"response.request_id": str, "response.subtype": str},
    "control_cancel_request": {"request_id": str},
}


class MalformedLine(ValueError):
    """Its text completes "The line ...", and quotes nothing of the line."""


def encode(message: Mapping[str, object]) -> bytes:
    # Half a surrogate pair can only stand inside a string, where its backslash form is JSON's own.
    return json.dumps(message, ensure_ascii=False, separators=(",", ":")).encode(errors="backslashreplace") + b"\n"


def decode(line: bytes) -> Message | None:
    """`None` for a blank line, and for a type that is not known here, since each release adds some."""
    if not line.strip():
        return None
    try:
        message = parse_json(line, "line", "usage")
    except PiplugError as error:
        raise MalformedLine("is not JSON") from error
    if not isinstance(message, dict) or not isinstance(kind := message.get("type"), str):
        raise MalformedLine("is not an object with a `type`")
    if kind not in _REQUIRED:
        return None
    for path, expected in _REQUIRED[kind].items():
        value: object = message
        for key in path.split("."):
            value = value.get(key) if isinstance(value, dict) else None
        if not isinstance(value, expected):
            raise MalformedLine(f"is a `{kind}` message without a valid `{path}`")
    return cast(Message, message)


def user_message(content: str | list[ContentBlock]) -> User:
    return {"type": "user", "message": {"role": "user", "content": content}, "parent_tool_use_id": None}


def image_block(media_type: str, data: str) -> ContentBlock:
    return {"type": "image", "source": {"type": "base64", "media_type": media_type, "data": data}}


def control_request(request: Request) -> ControlRequest:
    return {"type": "control_request", "request_id": new_id(), "request": request}


def control_success(request_id: str, response: Mapping[str, object]) -> ControlResponse:
    answer: Response = {"subtype": "success", "request_id": request_id, "response": response}
    return {"type": "control_response", "response": answer}


def control_error(request_id: str, error: str) -> ControlResponse:
    return {"type": "control_response", "response": {"subtype": "error", "request_id": request_id, "error": error}}
