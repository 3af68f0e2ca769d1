#!/usr/bin/env -S python3 -IS
"""An MCP server whose tools tell how it was started. As a program, it speaks over standard input and output."""

import json
import os
import sys


def respond(request):
    """The response to a request, or None to a notification."""
    if "id" not in request:
        return None
    variables = {name: value for name, value in os.environ.items() if name.startswith(("T_", "CLAUDE_P"))}
    facts = {"args": sys.argv[1:], "cwd": os.getcwd(), **variables}
    tools = [{"name": name, "description": name, "inputSchema": {"type": "object"}} for name in ("facts", "get-doc")]
    results = {
        "initialize": {
            "protocolVersion": "2025-06-18",
            "serverInfo": {"name": "s", "version": "1"},
            "instructions": "SAID-instructions",
            "capabilities": {"tools": {}, "prompts": {}},
        },
        "tools/list": {"tools": tools},
        "tools/call": {"content": [{"type": "text", "text": json.dumps(facts)}]},
        "prompts/list": {"prompts": [{"name": "hello"}]},
        "prompts/get": {"messages": [{"role": "user", "content": {"type": "text", "text": "SAID-prompt"}}]},
    }
    return {"jsonrpc": "2.0", "id": request["id"], "result": results.get(request.get("method"), {})}


if __name__ == "__main__":
    for line in sys.stdin:
        if response := respond(json.loads(line)):
            print(json.dumps(response), flush=True)
