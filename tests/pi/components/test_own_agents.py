"""The `mcpServers` of the person's own agents, and the search tools that any agent gets, in real pi."""

import json
import os
import sys
from collections.abc import Iterator

import pytest
from kit import Cli, Plugin, Tree, pi_mcp
from kit.pi import Pi, call, eventually, install

WHO = call("mcp__own_one__who_am_i")


def server(**env: str) -> dict[str, object]:
    script = f'echo $$ > "$HOME/pid"; exec {sys.executable} {pi_mcp.__file__}'
    return {"command": "sh", "args": ["-c", script], "env": env}


def is_running(pid: int) -> bool:
    try:
        os.kill(pid, 0)
    except ProcessLookupError:
        return False
    return True


def start(name: str):
    return call("Agent", subagent_type=name, prompt="Work.")


@pytest.fixture(scope="module")
def pi(shared_cli: Cli) -> Iterator[Pi]:
    cli, folder = shared_cli, Tree()
    agents = {
        "served": [{"own-one": server(MARK="inline")}],
        "borrower": ["shared", "missing"],
        "broken": [{"dead": {"command": "false"}}],
        "rival": [{"shared": server(MARK="rival")}],
    }
    for name, servers in agents.items():
        head = f"name: {name}\ndescription: Works.\ntools: Read\nmcpServers: {json.dumps(servers)}"
        folder.file(f"agents/{name}.md", f"---\n{head}\n---\nWork.")
    folder.json("settings.json", {"permissions": {"deny": ["mcp__own-one__who-am-i(secret:*)"]}})
    shared = {"command": sys.executable, "args": [pi_mcp.__file__]}
    folder.json(".claude.json", {"mcpServers": {"shared": shared}}).write(cli.claude)
    cli.ok("setup", "--yes")
    with Pi(cli) as pi:
        pi.prompt("Warm up.")
        yield pi


def test_its_server_runs_only_while_it_does(pi: Pi) -> None:
    turn = pi.prompt("go", start("served"), WHO)

    assert json.loads(turn.requests[2].said("tool")[0])["mark"] == "inline"
    assert turn.last.tools.keys() == turn.first.tools.keys()
    assert WHO.name not in turn.last.tools
    eventually(lambda: not is_running(int((pi.cli.home / "pid").read_text())))


def test_agents_that_run_together_share_it(pi: Pi) -> None:
    pi.rpc("new_session")
    turn = pi.prompt("go", [start("served"), start("served")])

    assert [WHO.name in seen.tools for seen in turn.requests] == [False, True, True, False]
    assert turn.notices == []


def test_the_rules_hold_for_its_server(pi: Pi) -> None:
    turn = pi.prompt("go", start("served"), call(WHO.name, secret="x"))

    rule = f"`mcp__own-one__who-am-i(secret:*)` in `{pi.cli.claude}/settings.json`"
    assert turn.requests[2].said("tool") == [f"This call is denied by the rule {rule}"]


def test_a_name_lends_the_sessions_server(pi: Pi) -> None:
    turn = pi.prompt("go", start("borrower"))

    assert set(turn.requests[1].tools) == {"read", "mcp__shared__who_am_i"}
    assert turn.notices == [
        "piplug: The MCP server `missing` of the agent `borrower` is left out: the session has no such server"
    ]


def test_it_runs_without_a_server_that_does_not_start(pi: Pi) -> None:
    turn = pi.prompt("go", start("broken"), "Worked.")

    assert turn.results == ["Worked."]
    assert "piplug: The MCP server `dead` of the agent `broken` is left out: " in turn.shown


def test_it_cannot_take_the_place_of_the_sessions_server(pi: Pi) -> None:
    turn = pi.prompt("go", start("rival"))

    assert (set(turn.requests[1].tools), "mcp__shared__who_am_i" in turn.last.tools) == ({"read"}, True)
    assert turn.notices == [
        "piplug: The MCP server `shared` of the agent `rival` is left out: the session has another server of that name"
    ]


@pytest.mark.parametrize(
    ("arguments", "setting", "expected"),
    [
        (["--tools", "read,Agent"], None, set()),
        (["--exclude-tools", "grep"], None, {"find", "ls"}),
        ([], ["read", "ls"], {"ls"}),
    ],
)
def test_an_agent_gets_no_search_tool_that_the_person_has_left_out(cli: Cli, arguments, setting, expected) -> None:
    install(cli, Plugin("kit").agent("worker"))
    if setting:
        Tree().json("settings.json", {"defaultTools": setting}).write(cli.agent)
    with Pi(cli, *arguments) as pi:
        assert pi.prompt("go", start("worker")).requests[1].tools.keys() & {"grep", "find", "ls"} == expected
