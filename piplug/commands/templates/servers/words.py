"""An MCP server with one tool. Each line of its input and output is a JSON-RPC message, so log to standard error."""

import json
import sys
from typing import Any

COUNT_WORDS = {
    "name": "count_words",
    "description": "Count the words in a text",
    "inputSchema": {"type": "object", "properties": {"text": {"type": "string"}}, "required": ["text"]},
}


def answer(method: str, params: dict[str, Any]) -> dict[str, Any]:
    if method == "initialize":
        about = {"name": "words", "version": "0.1.0"}
        return {"result": {"protocolVersion": "2025-06-18", "capabilities": {"tools": {}}, "serverInfo": about}}
    if method == "ping":
        return {"result": {}}
    if method == "tools/list":
        return {"result": {"tools": [COUNT_WORDS]}}
    if method != "tools/call":
        return {"error": {"code": -32601, "message": f"Unknown method: {method}"}}
    text = params.get("arguments", {}).get("text")
    if params.get("name") != COUNT_WORDS["name"] or not isinstance(text, str):
        return {"error": {"code": -32602, "message": "Call count_words with a text"}}
    return {"result": {"content": [{"type": "text", "text": str(len(text.split()))}]}}


for line in sys.stdin:
    request = json.loads(line)
    if "id" in request:  # A notification has none, and gets no reply.
        reply = answer(request["method"], request.get("params") or {})
        print(json.dumps({"jsonrpc": "2.0", "id": request["id"], **reply}), flush=True)
