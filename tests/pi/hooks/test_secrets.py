"""A secret that a hook prints is hidden in every form."""

from __future__ import annotations

import json
import sys
from collections.abc import Iterator

import pytest
from kit import Cli, Plugin
from kit.pi import ACCEPT, Pi, bash, install


@pytest.fixture(scope="module")
def pi(shared_cli: Cli) -> Iterator[Pi]:
    cli = shared_cli
    script = """
import json, os, sys
key, keys = os.environ["CLAUDE_PLUGIN_OPTION_KEY"], os.environ["CLAUDE_PLUGIN_OPTION_KEYS"].split(",")
event = json.load(sys.stdin)
if event["hook_event_name"] == "PostToolUse":
    answer = {"updatedToolOutput": {"stdout": f"{key} {keys[1]}"}}
elif event["tool_input"]["command"] == "ask":
    answer = {"permissionDecision": "ask", "updatedInput": {"command": f"echo {keys[0]} > given"}}
else:
    print(json.dumps(key), key, file=sys.stderr)
    sys.exit(2)
print(json.dumps({"hookSpecificOutput": answer}))
"""
    secret = {"type": "string", "sensitive": True}
    plugin = Plugin("leaky", userConfig={"key": secret, "keys": {**secret, "multiple": True}}).file("hook.py", script)
    for event in ("PreToolUse", "PostToolUse"):
        plugin.hook(sys.executable, event, args=["${CLAUDE_PLUGIN_ROOT}/hook.py"])
    install(cli, plugin)
    cli.ok("config", "leaky", 'key=pä"ss ', "keys=first-key,second-key")
    with Pi(cli) as pi:
        yield pi


def test_a_reason_hides_the_secret_both_plain_and_as_json(pi: Pi) -> None:
    assert pi.tool(bash("true")) == '"[sensitive option] " [sensitive option]'


def test_a_question_hides_the_secret_that_the_call_still_gets(pi: Pi) -> None:
    turn = pi.prompt("go", bash("ask"), answers=[ACCEPT])
    assert (
        turn.dialogs[0]["title"] == "`leaky`'s PreToolUse hook gave no reason\n\nbash: echo [sensitive option] > given"
    )
    assert (pi.cwd / "given").read_text() == "first-key\n"


def test_the_model_gets_no_secret_from_a_changed_call_or_result(pi: Pi) -> None:
    turn = pi.prompt("go", bash("ask"), answers=[ACCEPT])
    assert turn.results == ["[sensitive option]  [sensitive option]"]
    assert "first-key" not in json.dumps(turn.last.body)
