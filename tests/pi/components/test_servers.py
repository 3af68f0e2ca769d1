"""A plugin's MCP servers and options, through pi's own client."""

from __future__ import annotations

import json
import socket
import sys
from collections.abc import Iterator
from pathlib import Path

import pytest
from kit import Cli, Plugin, Reply, Server, pi_mcp
from kit.pi import Pi, bash, call, eventually, install
from kit.server import Request

SECRET = "!pa$sword ${HOME}"


class HttpServer(Server):
    def answer(self, request: Request) -> Reply:
        if request.method != "POST":
            return Reply(405)
        reply = pi_mcp.respond(json.loads(request.body), dict(request.headers))
        return Reply(200, json.dumps(reply).encode(), {"Content-Type": "application/json"}) if reply else Reply(202)


def tool(server: str) -> str:
    return f"mcp__plugin_my_db_{server}__who_am_i"


@pytest.fixture(scope="module")
def url() -> Iterator[str]:
    server = HttpServer().start()
    yield f"{server.url}/mcp"
    server.stop()


def install_servers(cli: Cli, url: str) -> None:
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


@pytest.fixture(scope="module")
def pi(shared_cli: Cli, url: str) -> Iterator[Pi]:
    cli = shared_cli
    install_servers(cli, url)
    with Pi(cli, env={"MY_TOKEN": "private"}) as pi:
        yield pi


def test_only_servers_that_are_enabled_safe_and_supported_offer_tools(pi: Pi) -> None:
    offered = {name for name in pi.prompt("go").first.tools if "mcp" in name}
    assert offered == {tool(server) for server in ("local", "remote", "fallback")}


def test_a_local_server_gets_its_options_defaults_and_folder(pi: Pi) -> None:
    local = json.loads(pi.tool(call(tool("local"))))
    assert (local["key"], local["mode"]) == (SECRET, "plain")
    assert local["claude_plugin_root"] == pi.cli.listed()["my-db"]["path"]


def test_a_remote_server_gets_headers_from_options_and_from_a_helper_that_sees_no_token(pi: Pi) -> None:
    remote = json.loads(pi.tool(call(tool("remote"))))
    assert (remote["authorization"], remote["x-key"]) == ("fresh [] remote", SECRET)


def test_a_servers_tool_passes_the_hooks_under_claude_codes_name(pi: Pi) -> None:
    assert pi.tool(call(tool("fallback"))) == '"tool_name":"mcp__plugin_my-db_fallback__who-am-i"'


def test_a_hook_gets_the_secret_option_and_cannot_print_it(pi: Pi) -> None:
    assert pi.tool(bash("true")) == "key is [sensitive option]"


def test_a_failed_headers_helper_is_named_once_without_its_output(pi: Pi) -> None:
    pi.prompt("go")
    assert pi.notices == [
        "piplug: `my-db`'s MCP server `fallback` connects with its fixed headers only, "
        "since its `headersHelper` did not print a JSON object of texts"
    ]


def test_an_agent_can_be_limited_to_one_tool_of_a_server(pi: Pi) -> None:
    turn = pi.prompt("go", call("Agent", subagent_type="clerk", prompt="Who?"), call(tool("local")))
    assert list(turn.requests[1].tools) == [tool("local")] and "plain" in turn.requests[2].said("tool")[0]


def test_disabling_a_plugin_takes_its_servers_tools_away(cli: Cli, url: str) -> None:
    install_servers(cli, url)
    with Pi(cli) as pi:
        assert tool("local") in pi.prompt("go").first.tools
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


class LoginServer(Server):
    """An MCP server that wants a login, with an authorization server that only its own metadata address names."""

    registered: dict | None = None

    def answer(self, request: Request) -> Reply:
        if request.path == "/metadata":
            endpoints = {
                f"{name}_endpoint": f"{self.url}/{name}" for name in ("authorization", "token", "registration")
            }
            abilities = {"response_types_supported": ["code"], "code_challenge_methods_supported": ["S256"]}
            document = {"issuer": self.url, **endpoints, **abilities}
        elif request.path == "/registration":
            self.registered = json.loads(request.body)
            document = {**self.registered, "client_id": "issued"}
        else:
            return Reply(401, b"", {"WWW-Authenticate": "Bearer"}) if request.path == "/mcp" else Reply(404)
        return Reply(200, json.dumps(document).encode(), {"Content-Type": "application/json"})


def test_a_login_uses_claude_codes_redirect_and_the_entrys_name_scopes_and_metadata(cli: Cli) -> None:
    with socket.create_server(("127.0.0.1", 0)) as spare:
        port = spare.getsockname()[1]
    server = LoginServer().start()
    oauth = {"callbackPort": port, "clientName": "Acme", "scopes": "read write"}
    oauth["authServerMetadataUrl"] = f"{server.url}/metadata"
    install(cli, Plugin("chat").mcp("team", type="http", url=f"{server.url}/mcp", oauth=oauth))
    cli.stub("xdg-open")
    cli.stub("open")
    try:
        with Pi(cli) as pi:
            pi.prompt("go")
            pi.send(type="prompt", message="/mcp login plugin_chat_team")
            eventually(lambda: server.registered)
    finally:
        server.stop()

    assert {key: server.registered[key] for key in ("redirect_uris", "client_name", "scope")} == {
        "redirect_uris": [f"http://localhost:{port}/callback"],
        "client_name": "Acme",
        "scope": "read write",
    }


def test_an_entrys_timeout_and_blocked_tools_reach_pi(cli: Cli, url: str) -> None:
    stalls = """sed -u '/tools\\/call/d' | "$0" "$1" """
    plugin = Plugin("my-db").file("server.py", Path(pi_mcp.__file__).read_text())
    plugin.mcp(
        "slow", command="sh", args=["-c", stalls, sys.executable, "${CLAUDE_PLUGIN_ROOT}/server.py"], timeout=2000
    )
    plugin.mcp("blocked", type="http", url=url, toolPermissions={"who-am-i": "blocked"})
    plugin.mcp("denied", type="http", url=url, tools=[{"name": "who-am-i", "permission_policy": "always_deny"}])
    install(cli, plugin.mcp("open", type="http", url=url))
    with Pi(cli) as pi:
        assert {name for name in pi.prompt("go").first.tools if "mcp" in name} == {tool("slow"), tool("open")}
        assert "timed out after 2000" in pi.tool(call(tool("slow")))
