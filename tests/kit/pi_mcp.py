"""An MCP server with one tool, `who-am-i`, which reports what the server was given. As a script it speaks stdio."""

from __future__ import annotations

import json
import os
import sys
from collections.abc import Mapping
from typing import Any


def respond(message: dict[str, Any], facts: Mapping[str, str]) -> dict[str, Any] | None:
    if "id" not in message:
        return None
    report = json.dumps({key.lower(): value for key, value in facts.items()})
    results = {
        "initialize": {
            "protocolVersion": "2025-06-18",
            "capabilities": {"tools": {}},
            "serverInfo": {"name": "tests", "version": "1"},
        },
        "tools/list": {"tools": [{"name": "who-am-i", "description": "Reports", "inputSchema": {"type": "object"}}]},
        "tools/call": {"content": [{"type": "text", "text": report}]},
    }
    unknown = {"error": {"code": -32601, "message": "No such method"}}
    outcome = {"result": results[message["method"]]} if message["method"] in results else unknown
    return {"jsonrpc": "2.0", "id": message["id"], **outcome}


if __name__ == "__main__":
    for line in sys.stdin:
        if reply := respond(json.loads(line), os.environ):
            print(json.dumps(reply), flush=True)
