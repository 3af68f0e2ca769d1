"""Hooks that ask a server, a model or an agent, in real pi."""

from __future__ import annotations

import json
from collections.abc import Iterator

import pytest
from kit import Cli, Plugin, Reply, Server
from kit.pi import Pi, bash, call, install

WRITE = call("write", path="new.txt", content="text")


@pytest.fixture(scope="module")
def server() -> Iterator[Server]:
    server = Server().start()
    yield server
    server.stop()


@pytest.fixture(scope="module")
def pi(shared_cli: Cli, server: Server) -> Iterator[Pi]:
    cli = shared_cli
    url = f"{server.url}/check"
    headers = {"Authorization": "Bearer $ALLOWED", "X-Other": "[${PRIVATE}]"}
    plugin = (
        Plugin("judge")
        .hook(type="http", url=url, headers=headers, allowedEnvVars=["ALLOWED"], matcher="Bash")
        .hook(type="prompt", prompt="Is this safe? $ARGUMENTS", model="haiku", matcher="Write")
        .hook(type="agent", prompt="Check notes.txt.", matcher="Edit")
    )
    install(cli, plugin)
    (cli.cwd / "notes.txt").write_text("frozen")
    with Pi(cli, env={"ALLOWED": "yes", "PRIVATE": "no"}) as pi:
        yield pi


def test_a_server_blocks_a_call(pi: Pi, server: Server) -> None:
    server.put("check", json.dumps({"decision": "block", "reason": "The server said no."}).encode())
    assert pi.tool(bash("true")) == "The server said no."


def test_a_server_gets_the_call_once_with_only_the_allowed_variables(pi: Pi, server: Server) -> None:
    server.put("check", b"{}")
    server.log.clear()
    pi.tool(bash("true"))
    (request,) = server.log
    assert (request.headers["Authorization"], request.headers["X-Other"]) == ("Bearer yes", "[]")
    assert json.loads(request.body)["tool_input"] == {"command": "true"}


def test_an_oversized_answer_blocks(pi: Pi, server: Server) -> None:
    server.put("check", b" " * (9 << 20))
    assert pi.tool(bash("true")) == (
        "`judge`'s PreToolUse hook gave no verdict, so this is blocked: it answered with more than 8.0 "
        "MiB. `/plugin disable judge:hooks` turns it off"
    )


def test_an_answer_that_is_cut_short_blocks(pi: Pi, server: Server) -> None:
    server.put("check", Reply(200, b"cut short", cut=True))
    assert pi.tool(bash("true")) == (
        "`judge`'s PreToolUse hook gave no verdict, so this is blocked: it could not be asked: its server "
        "could not be reached (RemoteProtocolError). `/plugin disable judge:hooks` turns it off"
    )


def test_a_prompt_hook_asks_its_own_model_and_blocks_on_a_no(pi: Pi) -> None:
    turn = pi.prompt("go", WRITE, 'Thinking. {"ok": false, "reason": "Unsafe."}')
    assert (turn.results, len(turn.requests)) == (["Unsafe."], 2)
    assert turn.requests[1].body["model"] == "m2-haiku"
    assert turn.requests[1].user.startswith('Is this safe? {"session_id"')


def test_a_prompt_hook_with_no_verdict_blocks(pi: Pi) -> None:
    assert pi.prompt("go", WRITE, "Hmm.").results[0] == (
        "`judge`'s PreToolUse hook gave no verdict, so this is blocked: it got neither yes nor no from the "
        "model. `/plugin disable judge:hooks` turns it off"
    )


def test_a_prompt_hook_lets_the_call_run_on_a_yes(pi: Pi) -> None:
    assert "wrote" in pi.prompt("go", WRITE, '{"ok": true}').results[0]


def test_an_agent_hook_can_only_read_before_it_decides(pi: Pi) -> None:
    edit = call("edit", path="notes.txt", edits=[{"oldText": "frozen", "newText": "thawed"}])
    turn = pi.prompt("go", edit, call("read", path="notes.txt"), '{"ok": false, "reason": "It is frozen."}')
    assert turn.results == ["It is frozen."]
    assert sorted(turn.requests[2].tools) == ["find", "grep", "ls", "read"]
    assert turn.requests[2].said("tool") == ["frozen"]
