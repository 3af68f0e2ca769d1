"""Every event that pi carries reaches its hook. One session is played, and the tests read what its hooks got."""

from __future__ import annotations

import json
import shutil
from typing import Any

import pytest
from kit import Cli, Plugin, Reply
from kit.hooks import RECORD, recorded
from kit.pi import Pi, bash, call, eventually, install

from piplug.model import events

# The worktree events need a repository and bring another folder, so `components/test_worktrees.py` plays them.
# PermissionRequest needs a rule, as in `test_permissions.py`.
ELSEWHERE = ("WorktreeCreate", "WorktreeRemove", "PermissionRequest")
EVENTS = [name for name, event in events.EVENTS.items() if event.fires and name not in ELSEWHERE]


@pytest.fixture(scope="module")
def played(shared_cli: Cli) -> Pi:
    cli = shared_cli
    plugin = Plugin("spy").command("go", "Go !`echo $ARGUMENTS`").agent("helper")
    for event in EVENTS:
        plugin.hook(RECORD, event, ".env" if event == "FileChanged" else "")
    install(cli, plugin)
    (cli.cwd / "AGENTS.md").write_text("Be brief.")
    with Pi(cli, "--plugin-setup", "init") as pi:
        helper = call("Agent", subagent_type="spy:helper", prompt="Look.")
        pi.prompt("/spy:go far", [call("bash", command="echo hi", timeout=5), bash("exit 7")], helper, "Seen.", "Fine.")
        shutil.copy(recorded(cli, "Stop")[0]["transcript_path"], cli.root / "transcript")
        (cli.cwd / ".env").write_text("A=1")
        tasks = [call("TaskCreate", subject="A", description="B"), call("TaskUpdate", taskId="1", status="completed")]
        pi.prompt("again", tasks, Reply(429, b'{"error": {"message": "slow down"}}'))
        pi.rpc("set_model", provider="mock", modelId="m2-haiku")
        assert pi.rpc("compact")["success"]
        eventually(lambda: recorded(cli, "FileChanged") and recorded(cli, "Notification"))
        pi.rpc("new_session")
    return pi


@pytest.fixture
def cli(played: Pi) -> Cli:
    return played.cli


def has(cli: Cli, event: str, /, **fields: Any) -> bool:
    return any(fields.items() <= row.items() for row in recorded(cli, event))


def transcript(cli: Cli) -> str:
    """The transcript as it was after the first run."""
    return (cli.root / "transcript").read_text()


def test_hooks_that_succeed_cause_no_notice(played: Pi) -> None:
    assert played.notices == []


def test_no_event_is_left_out(cli: Cli) -> None:
    assert {row["hook_event_name"] for row in recorded(cli)} == set(EVENTS)


def test_every_event_names_the_folder_and_the_session(cli: Cli) -> None:
    assert all(row["cwd"] == str(cli.cwd) and row["session_id"] for row in recorded(cli))


def test_session_start_says_how_the_session_began(cli: Cli) -> None:
    assert [row["source"] for row in recorded(cli, "SessionStart")] == ["startup", "compact", "clear"]


def test_session_end_says_why_the_session_ended(cli: Cli) -> None:
    assert [row["reason"] for row in recorded(cli, "SessionEnd")] == ["clear", "prompt_input_exit"]


def test_setup_gets_its_trigger(cli: Cli) -> None:
    assert has(cli, "Setup", trigger="init")


def test_instructions_loaded_names_the_file(cli: Cli) -> None:
    assert has(cli, "InstructionsLoaded", file_path=str(cli.cwd / "AGENTS.md"))


def test_prompt_submit_gets_the_line_as_typed(cli: Cli) -> None:
    assert has(cli, "UserPromptSubmit", prompt="/spy:go far")


def test_prompt_expansion_gets_the_command_and_its_arguments(cli: Cli) -> None:
    assert has(cli, "UserPromptExpansion", command_name="spy:go", command_args="far")


def test_pre_tool_use_gets_claude_codes_tool_name_and_units(cli: Cli) -> None:
    assert has(cli, "PreToolUse", tool_name="Bash", tool_input={"command": "echo hi", "timeout": 5000})


def test_post_tool_use_gets_the_output(cli: Cli) -> None:
    output = {"stdout": "hi", "stderr": "", "interrupted": False, "isImage": False, "noOutputExpected": False}
    assert has(cli, "PostToolUse", tool_response=output)


def test_an_agents_result_holds_its_report(cli: Cli) -> None:
    (result,) = (row["tool_response"] for row in recorded(cli, "PostToolUse") if row["tool_name"] == "Agent")
    assert (result["status"], result["content"]) == ("completed", [{"type": "text", "text": "Seen."}])


def test_a_failed_call_has_its_own_event(cli: Cli) -> None:
    assert has(cli, "PostToolUseFailure", tool_input={"command": "exit 7"}, error="Exit code 7")


def test_a_batch_holds_the_calls_of_one_answer(cli: Cli) -> None:
    assert [len(row["tool_calls"]) for row in recorded(cli, "PostToolBatch")] == [2, 1, 2]


def test_a_skills_shell_command_says_who_invoked_it(cli: Cli) -> None:
    assert has(
        cli, "PreSkillShellCommand", tool_input={"command": "echo far"}, command_name="spy:go", invoked_by="user"
    )


def test_subagent_start_names_the_agent(cli: Cli) -> None:
    assert has(cli, "SubagentStart", agent_type="spy:helper")


def test_subagent_stop_gets_the_agents_last_message(cli: Cli) -> None:
    assert has(cli, "SubagentStop", last_assistant_message="Seen.")


def test_stop_gets_the_last_message(cli: Cli) -> None:
    assert has(cli, "Stop", last_assistant_message="Fine.", stop_hook_active=False)


def test_stop_failure_names_the_kind_of_error(cli: Cli) -> None:
    assert has(cli, "StopFailure", error="rate_limit")


def test_an_idle_prompt_is_a_notification(cli: Cli) -> None:
    assert has(cli, "Notification", notification_type="idle_prompt")


def test_compaction_has_an_event_before_and_after(cli: Cli) -> None:
    assert has(cli, "PreCompact", trigger="manual") and has(cli, "PostCompact", trigger="manual")


def test_a_model_switch_names_both_models(cli: Cli) -> None:
    assert has(cli, "PostModelSwitch", from_model="m1", to_model="m2-haiku")


def test_a_new_watched_file_is_reported_as_added(cli: Cli) -> None:
    assert has(cli, "FileChanged", file_path=str(cli.cwd / ".env"), event="add")


def test_the_transcript_holds_the_whole_run_in_claude_codes_format(cli: Cli) -> None:
    messages = [json.loads(line)["message"] for line in transcript(cli).splitlines()]
    typed = "<command-message>spy:go</command-message>\n<command-name>/spy:go</command-name>\n"
    typed += "<command-args>far</command-args>"
    assert messages[:2] == [{"role": "user", "content": typed}, {"role": "user", "content": "Go far"}]
    assert [block["name"] for block in messages[2]["content"]] == ["Bash", "Bash"]
    assert (messages[2]["model"], messages[2]["stop_reason"]) == ("m1", "tool_use")
    assert '"content":[{"type":"text","text":"Fine."}]' in transcript(cli).splitlines()[-1]


def test_each_prompt_has_an_id_that_its_events_and_the_transcript_share(cli: Cli) -> None:
    first, second = (row["prompt_id"] for row in recorded(cli, "UserPromptSubmit"))
    assert first != second
    assert recorded(cli, "Stop")[0]["prompt_id"] == json.loads(transcript(cli).splitlines()[0])["promptId"] == first
