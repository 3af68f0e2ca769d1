"""What an MCP server says about itself reaches the model, in real pi."""

import sys
from collections.abc import Iterator

import pytest
from kit import Cli, Plugin
from kit.pi import Pi, call, install

SERVER = """
import json, os, sys
for request in map(json.loads, sys.stdin):
    about = {"protocolVersion": "2025-06-18", "serverInfo": {"name": "s", "version": "1"}}
    results = {
        "initialize": {**about, "capabilities": {"tools": {}}, "instructions": os.environ["SAY"]},
        "tools/list": {"tools": [{"name": "ask", "inputSchema": {"type": "object"}}]},
    }
    if "id" in request:
        result = results.get(request["method"], {})
        print(json.dumps({"jsonrpc": "2.0", "id": request["id"], "result": result}), flush=True)
"""
SAID = "From the MCP server `plugin_kit_my-db`:\nAsk with [sensitive option]."


@pytest.fixture(scope="module")
def pi(shared_cli: Cli) -> Iterator[Pi]:
    plugin = Plugin("kit", userConfig={"key": {"type": "string", "sensitive": True}}).file("server.py", SERVER)
    for name, say in {"my-db": "Ask with ${user_config.key}.", "wordy": "x" * 5000}.items():
        plugin.mcp(name, command=sys.executable, args=["${CLAUDE_PLUGIN_ROOT}/server.py"], env={"SAY": say})
    install(shared_cli, plugin.agent("asker", tools="mcp__plugin_kit_my-db"))
    shared_cli.ok("config", "kit", "key=hunter2-hunter2")
    with Pi(shared_cli) as pi:
        pi.prompt("hi")
        yield pi


def test_the_first_request_has_them_without_secrets(pi: Pi) -> None:
    assert pi.model.seen[0].system.count(SAID) == 1


def test_long_ones_are_cut(pi: Pi) -> None:
    assert f":\n{'x' * 2048}\n[Cut at 2,048 characters]" in pi.model.seen[0].system


def test_an_agent_gets_those_of_the_servers_that_it_may_use(pi: Pi) -> None:
    inner = pi.prompt("go", call("Agent", subagent_type="asker", prompt="Ask.")).requests[1]
    assert SAID in inner.system and "wordy" not in inner.system
