"""A plugin's MCP servers and options, through pi's own client."""

from __future__ import annotations

import json
import sys
from collections.abc import Callable
from pathlib import Path

from kit import Cli, Plugin, Reply, Server, pi_mcp
from kit.pi import Pi, bash, call, install
from kit.server import Request

SECRET = "!pa$sword ${HOME}"


class HttpServer(Server):
    def answer(self, request: Request) -> Reply:
        if request.method != "POST":
            return Reply(405)
        reply = pi_mcp.respond(json.loads(request.body), dict(request.headers))
        return Reply(200, json.dumps(reply).encode(), {"Content-Type": "application/json"}) if reply else Reply(202)


def test_servers_start_with_their_options_and_pass_the_hooks(cli: Cli, serve: Callable) -> None:
    url = f"{serve(HttpServer()).url}/mcp"
    script = "${CLAUDE_PLUGIN_ROOT}/server.py"
    env = {"KEY": "${user_config.key}", "MODE": "${UNSET_MODE:-plain}"}
    helper = 'printf \'{"authorization": "fresh [%s] %s"}\' "$MY_TOKEN" "$CLAUDE_CODE_MCP_SERVER_NAME"'
    plugin = (
        Plugin("my-db", userConfig={"key": {"type": "string", "sensitive": True}})
        .file("server.py", Path(pi_mcp.__file__).read_text())
        .mcp("local", command="sh", args=["-c", f"exec {sys.executable} '{script}'"], env=env)
        .mcp("spare", command=sys.executable, args=[script])
        .mcp("leaky", command=sys.executable, args=[script, "${user_config.key}"])
        .mcp("coded", command="sh", args=["-c", "exec ${user_config.name}"])
        .mcp("old", type="sse", url=url)
        .mcp(
            "remote",
            type="http",
            url=url,
            headers={"Authorization": "stale", "X-Key": "${user_config.key}"},
            headersHelper=helper,
        )
        .mcp("fallback", type="http", url=url, headers={"Authorization": "fixed"}, headersHelper="echo not-json-secret")
        .agent("clerk", tools="mcp__plugin_my-db_local__who-am-i")
        .hook('grep -o \'"tool_name":"[^"]*"\' >&2; exit 2', matcher="mcp__plugin_my-db_fallback__who-.*")
        .hook('echo "key is $CLAUDE_PLUGIN_OPTION_KEY" >&2; exit 2', matcher="Bash")
    )
    install(cli, plugin)
    cli.ok("config", "my-db", f"key={SECRET}")
    cli.ok("disable", "my-db:spare")

    def tool(server: str) -> str:
        return f"mcp__plugin_my_db_{server}__who_am_i"

    with Pi(cli, env={"MY_TOKEN": "private"}) as pi:
        turn = pi.prompt("go", [call(tool(name)) for name in ("local", "remote", "fallback")])
        assert {name for name in turn.first.tools if "mcp" in name} == {
            tool(n) for n in ("local", "remote", "fallback")
        }
        local, remote = (json.loads(result) for result in turn.results[:2])
        assert (local["key"], local["mode"]) == (SECRET, "plain")
        assert local["claude_plugin_root"] == cli.listed()["my-db"]["path"]
        assert (remote["authorization"], remote["x-key"]) == ("fresh [] remote", SECRET)
        assert turn.results[2] == '"tool_name":"mcp__plugin_my-db_fallback__who_am_i"'
        assert pi.tool(bash("true")) == "key is [sensitive option]"
        assert pi.notices == [
            "piplug: `my-db`'s MCP server `fallback` connects with its fixed headers only, "
            "since its `headersHelper` did not print a JSON object of texts"
        ]

        turn = pi.prompt("go", call("Agent", subagent_type="clerk", prompt="Who?"), call(tool("local")))
        assert list(turn.requests[1].tools) == [tool("local")] and "plain" in turn.requests[2].said("tool")[0]

        pi.prompt("/plugin disable my-db")
        assert not [name for name in pi.prompt("go").first.tools if "mcp" in name]


def test_a_main_agent_keeps_to_its_tools_when_a_server_connects_late(cli: Cli) -> None:
    server = Plugin("db").file("server.py", Path(pi_mcp.__file__).read_text())
    server.mcp("main", command="sh", args=["-c", f"sleep 0.3; exec {sys.executable} ${{CLAUDE_PLUGIN_ROOT}}/server.py"])
    install(cli, server, Plugin("boss", settings={"agent": "chief"}).agent("chief", tools="Read"))
    ask = call("mcp__plugin_db_main__who_am_i")
    with Pi(cli) as pi:
        assert "claude_plugin_root" not in pi.tool(ask)
        pi.prompt("/plugin disable boss")
        assert "claude_plugin_root" in pi.tool(ask)
