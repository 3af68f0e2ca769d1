"""Hooks that add context and steer a run, in real pi."""

from __future__ import annotations

import re
from collections.abc import Iterator

import pytest
from kit import Cli, Plugin
from kit.hooks import on, says
from kit.pi import ACCEPT, Pi, bash, install


def coach() -> Plugin:
    return (
        Plugin("coach")
        .hook('echo "From the start."; echo "export COACH=here" >> "$CLAUDE_ENV_FILE"', "SessionStart", "startup")
        .hook("echo Never.", "SessionStart", "resume")
        .hook(on("tip", "echo With the prompt."), "UserPromptSubmit")
        .hook(on("rude", "echo Be kind. >&2; exit 2"), "UserPromptSubmit")
        .hook(on("long", "head -c 20000 /dev/zero | tr '\\0' x"), "UserPromptSubmit")
        .hook(on("lazy", says(decision="block", reason="Keep going.")), "Stop")
        .hook("echo Not now. >&2; exit 2", "PreCompact")
        .hook(on("slow", "until [ -e go ]; do sleep 0.02; done; echo Found it. >&2; exit 2"), asyncRewake=True)
        .hook(on("aside", "exit 2"), **{"async": True})
        .skill("strict", hooks={"PreToolUse": [{"hooks": [{"type": "command", "command": "exit 2", "once": True}]}]})
    )


@pytest.fixture(scope="module")
def pi(shared_cli: Cli) -> Iterator[Pi]:
    cli = shared_cli
    install(cli, coach())
    with Pi(cli, env={"CLAUDE_CODE_STOP_HOOK_BLOCK_CAP": "3"}) as pi:
        pi.prompt("a tip")
        yield pi


def test_context_from_the_start_and_for_the_prompt_surrounds_the_first_prompt(pi: Pi) -> None:
    assert pi.model.seen[0].user == "From the start.\na tip\nWith the prompt."


def test_a_blocked_prompt_never_reaches_the_model(pi: Pi) -> None:
    blocked = pi.prompt("something rude")
    assert (blocked.requests, blocked.notices) == ([], ["A hook blocked this prompt: Be kind."])


def test_long_context_is_cut(pi: Pi) -> None:
    kept, note = pi.prompt("long").prompt.rsplit("\n", 1)
    assert kept == "long\n" + "x" * 2_000
    assert re.sub(r"/[\w./-]+", "<file>", note) == "[Cut at 2,000 characters; all of it is in <file>]"


def test_a_stop_hook_keeps_the_run_going(pi: Pi) -> None:
    once = pi.prompt("work", "lazy", "finished")
    assert len(once.requests) == 2 and once.last.user.endswith("Keep going.")


def test_a_stop_hook_keeps_the_run_going_only_up_to_the_cap(pi: Pi) -> None:
    capped = pi.prompt("work", *["lazy"] * 9)
    assert len(capped.requests) == 4
    assert capped.shown == (
        "piplug: Hooks have kept this run going 3 times, so it ends; `CLAUDE_CODE_STOP_HOOK_BLOCK_CAP` sets the limit"
    )


def test_a_hook_blocks_compaction(pi: Pi) -> None:
    pi.prompt("work")
    assert not pi.rpc("compact")["success"]


def test_a_background_hook_cannot_block(pi: Pi) -> None:
    assert pi.tool(bash("echo aside")) == "aside\n"


def test_a_background_hook_wakes_the_model_with_what_it_found(pi: Pi) -> None:
    assert pi.tool(bash("echo slow")) == "slow\n"
    (pi.cwd / "go").touch()
    pi.until(lambda event: event["type"] == "agent_settled")
    assert pi.model.seen[-1].user.endswith("Found it.")


def test_a_skills_one_time_hook_outlasts_a_change_of_plugins_and_runs_once(cli: Cli) -> None:
    install(cli, coach())
    Plugin("late").hook("echo From the newcomer.", "SessionStart").write(cli.cwd / "late")
    with Pi(cli) as pi:
        pi.prompt("/coach:strict")
        pi.prompt("/plugin add ./late", answers=[ACCEPT])
        after = pi.prompt("go", bash("true"), bash("echo $COACH"))
    assert after.results == ["`coach`'s PreToolUse hook exited with status 2", "here\n"]


def test_adding_a_plugin_runs_only_its_own_start_hook(cli: Cli) -> None:
    install(cli, coach())
    Plugin("late").hook("echo From the newcomer.", "SessionStart").write(cli.cwd / "late")
    with Pi(cli) as pi:
        pi.prompt("hello")
        pi.prompt("/plugin add ./late", answers=[ACCEPT])
        after = pi.prompt("go")
    assert after.last.user.count("From the start.") == after.last.user.count("From the newcomer.") == 1
    assert "Never." not in after.last.user


def test_exported_variables_go_and_come_with_their_plugin(cli: Cli) -> None:
    install(cli, coach())
    with Pi(cli) as pi:
        pi.prompt("/plugin disable coach")
        assert pi.tool(bash("echo [$COACH]")) == "[]\n"
        pi.prompt("/plugin enable coach")
        assert pi.tool(bash("echo $COACH")) == "here\n"
