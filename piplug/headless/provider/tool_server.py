"""pi's tools, as an MCP server that Claude Code reaches through control requests. It needs no port.

It runs nothing. pi learns of a call from the model's answer, and its next request has the result.
"""

import threading
from collections.abc import Callable, Mapping
from typing import TypedDict, cast

from piplug.errors import PiplugError
from piplug.headless import wire
from piplug.util import text

SERVER = "pi"
PREFIX = f"mcp__{SERVER}__"  # of each tool's name, as the model sees it
_WHOLE_RESULTS = {"anthropic/maxResultSizeChars": 500_000}  # the most that Claude Code allows


class Tool(TypedDict):
    name: str
    description: str
    input_schema: Mapping[str, object]


class _Params(TypedDict, total=False):
    protocolVersion: str
    _meta: Mapping[str, str]


class _Rpc(TypedDict, total=False):
    id: int | str
    method: str
    params: _Params


class ToolServer:
    """A call and its result may come in either order, since Claude Code makes one call at a time."""

    def __init__(self, tools: list[Tool], send: Callable[[wire.Message], None]) -> None:
        self._tools, self._send = tools, send
        self._lock = threading.Lock()
        self._calls: dict[str, wire.ControlRequest] = {}
        self._results: dict[str, wire.ContentBlock] = {}
        self.answered: set[str] = set()  # the ids of the calls whose results came from pi

    def handle(self, request: wire.ControlRequest) -> None:
        rpc = _rpc(request)
        params = rpc.get("params", {})
        match rpc.get("method"):
            case "initialize":
                facts = {"capabilities": {"tools": {}}, "serverInfo": {"name": SERVER, "version": "1"}}
                self._reply(request, {"protocolVersion": params.get("protocolVersion"), **facts})
            case "tools/list":
                self._reply(request, {"tools": [_listed(tool) for tool in self._tools]})
            case "tools/call" if call_id := params.get("_meta", {}).get("claudecode/toolUseId"):
                self._calls[call_id] = request
                self._reply_if_ready(call_id)
            case "tools/call":
                self._send(wire.control_error(request["request_id"], "This call has no id"))
            case _:
                self._reply(request, {})

    def check_offered(self, names: list[str]) -> None:
        """`names` are the tools that Claude Code is about to offer the model."""
        if missing := [tool["name"] for tool in self._tools if PREFIX + tool["name"] not in names]:
            hint = f"Remove any rule against `mcp__{SERVER}` from its settings, or leave these out with pi's `--tools`"
            raise PiplugError("conflict", f"Claude Code keeps pi's {text.listing(missing)} from the model", hint)

    def resolve(self, result: wire.ContentBlock) -> None:
        self._results[result["tool_use_id"]] = result
        self._reply_if_ready(result["tool_use_id"])

    def _reply_if_ready(self, call_id: str) -> None:
        with self._lock:
            if call_id not in self._calls or call_id not in self._results:
                return
            request, result = self._calls.pop(call_id), self._results.pop(call_id)
            self.answered.add(call_id)
        content = [_mcp_block(block) for block in blocks_of(result["content"])]
        self._reply(request, {"content": content, "isError": result.get("is_error", False)})

    def _reply(self, request: wire.ControlRequest, result: Mapping[str, object]) -> None:
        response = {"jsonrpc": "2.0", "id": _rpc(request).get("id"), "result": result}
        self._send(wire.control_success(request["request_id"], {"mcp_response": response}))


def blocks_of(content: str | list[wire.ContentBlock]) -> list[wire.ContentBlock]:
    return [{"type": "text", "text": content}] if isinstance(content, str) else content


def _rpc(request: wire.ControlRequest) -> _Rpc:
    return cast(_Rpc, request["request"].get("message", {}))


def _listed(tool: Tool) -> Mapping[str, object]:
    named = {"name": tool["name"], "description": tool["description"]}
    return {**named, "inputSchema": tool["input_schema"], "_meta": _WHOLE_RESULTS}


def _mcp_block(block: wire.ContentBlock) -> Mapping[str, object]:
    if block["type"] == "image":
        return {"type": "image", "mimeType": block["source"]["media_type"], "data": block["source"]["data"]}
    return block
