"""What hooks decide about tool calls, in real pi."""

from __future__ import annotations

from collections.abc import Iterator

import pytest
from kit import Cli, Plugin
from kit.hooks import RECORD, on, recorded, says, specific
from kit.pi import ACCEPT, DECLINE, Pi, bash, call, install
from kit.pi_model import Call

REWRITE = {"hookEventName": "PreToolUse", "updatedInput": {"command": "echo rewritten"}, "additionalContext": "Before."}


@pytest.fixture(scope="module")
def running(shared_cli: Cli) -> Iterator[Pi]:
    cli = shared_cli
    plugin = (
        Plugin("guard")
        .hook(on("exit-two", "echo 'No \033[2Jway.' >&2; exit 2"), matcher="Bash", **{"if": ""})
        .hook(on("deny-me", specific(permissionDecision="deny", permissionDecisionReason="Denied.")), matcher="^Ba.h$")
        .hook(on("deny-me", specific(permissionDecision="allow")))
        .hook(on("curt", specific(permissionDecision="deny")))
        .hook(on("ask-me", specific(permissionDecision="ask", permissionDecisionReason="Sure?")))
        .hook(on("rewrite-me", specific(**REWRITE)))
        .hook(on("rewritten", says(decision="block", reason="After.", systemMessage="For you.")), "PostToolUse")
        .hook(on("leak", specific(updatedToolOutput="[removed]")), "PostToolUse", "Bash")
        .hook(on("not-a-number", specific(updatedInput={"timeout": float("nan")})))
        .hook(on("signalled", "kill -9 $$"))
        .hook(on("crash", "echo oops >&2; exit 1"))
        .hook(on("stall", "sleep 600"), timeout=0.3, **{"if": "Bash(echo stall)"})
        .hook(on("daemon", "sleep 5 & exit 0"))
        .hook(on("halt", says(**{"continue": False, "stopReason": "Halted."})))
        .hook("echo Not a push. >&2; exit 2", **{"if": "Bash(git push *)"})
        .hook("echo Not that file. >&2; exit 2", matcher="Edit|Write", **{"if": "Edit(*.lock)"})
        .hook(on("FORBIDDEN", "echo Not that text. >&2; exit 2"), matcher="Edit")
        .hook(on('\'"new_string":"soft"\'', specific(updatedInput={"new_string": "softer"})), matcher="Edit")
        .hook(RECORD, matcher="Read, Edit")
        .hook("no-such-program", matcher="Write", args=[], **{"if": "Write(docs/**)"})
    )
    install(cli, plugin)
    with Pi(cli) as pi:
        assert pi.notices == []
        yield pi


@pytest.fixture
def pi(running: Pi) -> Iterator[Pi]:
    """Fails a test that leaves a notice unread, or in which a blocked call makes a file."""
    running.notices.clear()
    (running.cwd / "a.txt").write_text("one two\n")
    yield running
    assert running.notices == []
    assert {path.name for path in running.cwd.iterdir()} - {"events"} == {"a.txt"}


def edit(first: str, second: str) -> Call:
    return call(
        "edit", path="a.txt", edits=[{"oldText": "one", "newText": first}, {"oldText": "two", "newText": second}]
    )


def test_status_two_blocks_with_the_reason_as_plain_text(pi: Pi) -> None:
    assert pi.tool(bash("echo exit-two")) == "No \\x1b[2Jway."


def test_deny_beats_allow(pi: Pi) -> None:
    assert pi.tool(bash("echo deny-me")) == "Denied."


def test_a_refusal_without_a_reason_still_says_that_the_call_was_blocked(pi: Pi) -> None:
    assert pi.tool(bash("echo curt")) == "`guard`'s PreToolUse hook blocked this, and gave no reason"


def test_ask_runs_the_call_after_a_yes(pi: Pi) -> None:
    assert pi.tool(bash("echo ask-me"), [ACCEPT]) == "ask-me\n"


def test_ask_blocks_the_call_after_a_no(pi: Pi) -> None:
    assert pi.tool(bash("echo ask-me"), [DECLINE]) == "The user declined this call. A hook had asked: Sure?"


def test_ask_blocks_the_call_when_nobody_is_there(cli: Cli) -> None:
    install(cli, Plugin("guard").hook(specific(permissionDecision="ask", permissionDecisionReason="Sure?")))
    unattended = Pi(cli)
    unattended.print("go", bash("echo ask-me"))
    assert (
        unattended.model.seen[1].said("tool")[0]
        == "A hook wants this call confirmed, and nobody is there to ask: Sure?"
    )


def test_hooks_rewrite_a_call_and_add_to_its_result(pi: Pi) -> None:
    assert (
        pi.tool(bash("echo rewrite-me"))
        == "rewritten\n\n[From a plugin's hook]\nBefore.\n[From a plugin's hook]\nAfter."
    )
    assert pi.notices.pop() == "For you."


def test_a_hook_replaces_the_output(pi: Pi) -> None:
    assert pi.tool(bash("echo leak")) == "[removed]"


def test_a_hook_that_crashes_is_named_and_the_call_runs(pi: Pi) -> None:
    assert pi.tool(bash("echo crash"), [ACCEPT]) == "crash\n"
    assert pi.notices.pop() == "piplug: `guard`'s PreToolUse hook exited with status 1: oops"


def test_a_call_runs_after_a_yes_when_its_hook_times_out(pi: Pi) -> None:
    assert pi.tool(bash("echo stall"), [ACCEPT]) == "stall\n"


def test_a_hooks_background_process_does_not_hold_up_the_call(pi: Pi) -> None:
    assert pi.tool(bash("echo daemon"), [ACCEPT]) == "daemon\n"


def test_a_call_runs_after_a_yes_for_each_hook_that_gave_no_usable_answer(pi: Pi) -> None:
    assert pi.tool(bash("echo not-a-number signalled"), [ACCEPT, ACCEPT]) == "not-a-number signalled\n"


@pytest.mark.parametrize(
    "command",
    ["cd . && A=1 git 'push' origin", 'A="b c" git push', "timeout 5 git push", "if env -u A git push; then :; fi"],
)
def test_a_condition_finds_its_command_inside_a_line(pi: Pi, command: str) -> None:
    assert pi.tool(bash(command)) == "Not a push."


def test_a_condition_does_not_match_another_commands_arguments(pi: Pi) -> None:
    assert pi.tool(bash("echo git push")) == "git push\n"


def test_a_condition_on_edits_matches_a_write_in_any_folder(pi: Pi) -> None:
    assert pi.tool(call("write", path="deep/uv.lock", content="")) == "Not that file."


def test_a_hook_whose_program_is_missing_blocks(pi: Pi) -> None:
    assert pi.tool(call("write", path="docs/a/b.md", content="")) == (
        "`guard`'s PreToolUse hook gave no verdict, so this is blocked: it could not be asked: cannot use "
        "`no-such-program`: No such file or directory. `/plugin disable guard:hooks` turns it off"
    )


def test_each_of_several_edits_is_checked(pi: Pi) -> None:
    assert pi.tool(edit("fine", "FORBIDDEN")) == "Not that text."


def test_a_hook_rewrites_one_of_several_edits(pi: Pi) -> None:
    pi.tool(edit("1", "soft"))
    assert (pi.cwd / "a.txt").read_text() == "1 softer\n"


def test_a_hook_gets_a_path_in_its_absolute_form(pi: Pi) -> None:
    pi.tool(call("read", path="./docs/../a.txt"))
    assert recorded(pi.cli)[-1]["tool_input"] == {"file_path": str(pi.cwd / "a.txt")}


def test_continue_false_ends_the_run(pi: Pi) -> None:
    assert len(pi.prompt("go", bash("touch halt")).requests) == 1
    assert pi.notices.pop() == "Halted."
