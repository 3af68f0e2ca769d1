"""What hooks that were written in Claude Code count on, in real pi."""

from __future__ import annotations

import json
import os
import random
import stat
import sys
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import pytest
from kit import Cli, Plugin, pi_mcp
from kit.hooks import RECORD, context, on, recorded, says, specific
from kit.pi import Pi, bash, call, eventually, install
from kit.pi_model import Call

from piplug.pi.hooks.patches import structured_patch
from piplug.pi.tools.mapping import to_claude
from piplug.pi.tools.rules import fits_rule

ASYNC = """echo '{"async": true}'"""
OWN = {"PreToolUse": [{"hooks": [{"type": "command", "command": on("whose", 'ls "${CLAUDE_SKILL_DIR}" >&2; exit 2')}]}]}


@pytest.fixture(scope="module")
def pi(shared_cli: Cli) -> Iterator[Pi]:
    plugin = (
        Plugin("kit")
        .file(".mcp.json", json.dumps({"my-db": {"command": sys.executable, "args": [pi_mcp.__file__]}}))
        .skill("own", hooks=OWN)
        .hook(RECORD, "PostToolUse")
        .hook(RECORD, matcher="mcp__.*")
        .hook(f"{ASYNC}; until [ -e go ]; do sleep 0.02; done; {says(systemMessage='Installed.')}", "SessionStart")
        .hook(on("first-line", f"{ASYNC}; exit 2"), matcher="Bash")
        .hook(on("both", says(**{"async": True}, decision="block", reason="No.")), matcher="Bash")
        .hook(on("here-string", 'cat <<< "Claude Code $CLAUDECODE" >&2; exit 2'), matcher="Bash")
        .hook(on("only-stdout", "echo Chatter.; exit 2"), matcher="Bash")
        .hook(on("misplaced", context("SessionStart", "Hello.")), matcher="Bash")
        .hook(on("for-mcp", specific(updatedMCPToolOutput="Replaced.")), "PostToolUse", "Bash")
        .hook(on("not-bash", "exit 2"), matcher="^(?!Bash)")
        .hook(on("unfinished", context("Stop", "Run the tests.")), "Stop")
    )
    install(shared_cli, plugin)
    with Pi(shared_cli) as pi:
        yield pi


def response(pi: Pi, one: Call) -> Any:
    pi.tool(one)
    return recorded(pi.cli, "PostToolUse")[-1]["tool_response"]


def test_a_start_hook_goes_to_the_background_by_its_first_line(pi: Pi) -> None:
    assert pi.prompt("hello").first.user.endswith("hello") and "async" not in pi.model.seen[0].user
    (pi.cwd / "go").touch()
    pi.until(lambda _: "Installed." in pi.notices)


@pytest.mark.parametrize(
    ("word", "result"),
    [
        ("first-line", "first-line\n"),
        ("both", "No."),
        ("here-string", "Claude Code 1"),
        ("only-stdout", "`kit`'s PreToolUse hook exited with status 2"),
        ("for-mcp", "for-mcp\n"),
        ("not-bash", "not-bash\n"),
    ],
)
def test_what_the_model_gets_after_each_kind_of_hook(pi: Pi, word: str, result: str) -> None:
    assert pi.tool(bash(f"echo {word}")) == result


def test_context_for_another_event_is_left_out_and_named(pi: Pi) -> None:
    assert pi.tool(bash("echo misplaced")) == "misplaced\n"
    assert pi.notices[-1] == (
        'piplug: `kit`\'s PreToolUse hook gave context outside a `hookSpecificOutput` with `"hookEventName": '
        '"PreToolUse"`, so it is left out, as in Claude Code'
    )


def test_context_from_a_stop_hook_keeps_the_run_going(pi: Pi) -> None:
    assert pi.prompt("work", "unfinished", "done").last.user.endswith("Stop hook feedback:\nRun the tests.")


def test_a_skills_own_hook_knows_its_folder(pi: Pi) -> None:
    assert pi.prompt("/kit:own", bash("echo whose")).results == ["SKILL.md"]


def test_the_bash_tool_knows_the_session(pi: Pi) -> None:
    assert response(pi, bash("echo $CLAUDE_CODE_SESSION_ID"))["stdout"] == recorded(pi.cli)[-1]["session_id"]


def test_a_grep_that_finds_nothing_has_not_failed(pi: Pi) -> None:
    found = response(pi, bash("echo 'a; b' | grep z 2>&1"))
    assert (found["stdout"], found["exitMeaning"]) == ("", "no_match")


def test_a_part_of_a_file_comes_with_its_place(pi: Pi) -> None:
    (file := pi.cwd / "part.txt").write_text("one\ntwo\nthree\n")
    expected = {"filePath": str(file), "content": "two", "numLines": 1, "startLine": 2, "totalLines": 4}
    assert response(pi, call("read", path="part.txt", offset=2, limit=1))["file"] == expected


def test_a_write_tells_what_it_replaced(pi: Pi) -> None:
    assert response(pi, call("write", path="new.txt", content="one\ntwo\n"))["type"] == "create"
    again = response(pi, call("write", path="new.txt", content="one\nx"))
    assert (again["type"], again["originalFile"]) == ("update", "one\ntwo\n")
    assert again["structuredPatch"][0]["lines"] == [" one", "-two", "+x", "\\ No newline at end of file"]


def test_a_guard_gets_an_mcp_tools_own_name_and_server_on_the_first_call(pi: Pi) -> None:
    turn = pi.prompt("go", call("mcp__plugin_kit_my_db__who_am_i"))
    given = recorded(pi.cli, "PreToolUse")[0]
    assert given["tool_name"] == "mcp__plugin_kit_my-db__who-am-i"
    assert given["mcp_server"] == {"name": "plugin:kit:my-db", "source": "plugin"}
    assert (turn.last.tools, turn.last.system) == (turn.first.tools, turn.first.system)


def test_a_stop_hooks_judge_sees_the_conversation(cli: Cli) -> None:
    install(cli, Plugin("judge").hook(event="Stop", type="prompt", prompt="Done?"))
    pi = Pi(cli)
    pi.print("Paint it.", "Painted.", '{"ok": true}')
    assert pi.model.seen[1].user.startswith("<conversation>\nuser: Paint it.\n\nassistant: Painted.\n</conversation>")


def test_the_run_goes_on_after_a_judges_no_with_continue_on_block(cli: Cli) -> None:
    install(cli, Plugin("judge").hook(type="prompt", prompt="Safe?", continueOnBlock=True))
    assert Pi(cli).print("go", bash("true"), '{"ok": false}', "Another way.").stdout == "Another way.\n"


def test_the_transcript_outlasts_the_session_privately_for_an_hour_or_until_gc(cli: Cli) -> None:
    install(cli, Plugin("memory").hook(RECORD, "SessionEnd"))

    def session() -> Path:
        Pi(cli).print("Remember this.")
        eventually(lambda: not list((cli.agent / "pi-claude" / "leases").iterdir()))
        return Path(recorded(cli)[-1]["transcript_path"])

    first = session()
    assert "Remember this." in first.read_text()
    assert [stat.S_IMODE(path.stat().st_mode) for path in (first.parent, first)] == [0o700, 0o600]
    os.utime(first.parent, (0, 0))
    second = session()
    assert (first.exists(), second.exists()) == (False, True)
    cli.ok("gc")
    assert not second.exists()


@pytest.mark.parametrize(
    ("command", "expected"),
    [
        ("echo 'x; git push'", False),
        ('git commit -m "fix; git push later"', False),
        ("echo 'x'; git push", True),
        ("echo 'x; git push' | sh", True),
        ("GIT_EDITOR='x; git push' git commit", True),
    ],
)
def test_text_in_quotes_fits_a_rule_only_where_it_could_run(command: str, expected: bool) -> None:
    assert fits_rule(to_claude("bash", {"command": command}, "/", ()), "Bash(git push *)", "/") is expected


def test_a_patch_turns_the_old_text_into_the_new() -> None:
    chance = random.Random(0)
    for _ in range(300):
        old = chance.choices("abcdef", k=chance.randrange(30))
        new = [chance.choice(["", "x", line * 2]) if chance.random() < 0.15 else line for line in old]
        new = list("".join(new))
        patched = list(old)
        for hunk in reversed(structured_patch(*("".join(f"{line}\n" for line in lines) for lines in (old, new)))):
            place = slice(hunk["oldStart"] - 1, hunk["oldStart"] - 1 + hunk["oldLines"])
            assert old[place] == [line[1:] for line in hunk["lines"] if line[0] != "+"]
            patched[place] = [line[1:] for line in hunk["lines"] if line[0] != "-"]
        assert patched == new
