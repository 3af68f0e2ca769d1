"""Agents and forked skills, in real pi."""

from __future__ import annotations

from collections.abc import Iterator
from datetime import date

import pytest
from kit import Cli, Plugin
from kit.pi import Pi, Turn, bash, call, install

READ = call("read", path="a.txt")


@pytest.fixture(scope="module")
def pi(shared_cli: Cli) -> Iterator[Pi]:
    cli = shared_cli
    again = 'grep -q \'"last_assistant_message":"Draft' + "\"' || exit 0; echo Check again. >&2; exit 2"
    plugin = (
        Plugin("team")
        .agent(
            "reviewer", "You review in ${CLAUDE_PROJECT_DIR}.", tools="Read, LS, Bash(git *), WebSearch", model="haiku"
        )
        .agent("brief", maxTurns=2, disallowedTools=["Write", "Edit"], skills=["rules"])
        .agent("lead", tools="Task")
        .skill("rules", "Follow the rules.")
        .skill("apart", "Study $0.", context="fork", agent="brief", **{"disable-model-invocation": True})
        .skill("loop", "Once more.", context="fork")
        .hook('grep -o \'"agent_type":"[^"]*"\' >&2; exit 2', matcher="LS|Bash")
        .hook("""echo '{"hookSpecificOutput": {"additionalContext": "Be quick."}}'""", "SubagentStart", "reviewer")
        .hook(again, "SubagentStop", "team:reviewer")
    )
    install(cli, plugin)
    (cli.cwd / "a.txt").write_text("content")
    with Pi(cli) as pi:
        yield pi


@pytest.fixture(scope="module")
def review(pi: Pi) -> Turn:
    """Its requests are pi's own, the agent's first, the one after its tools, the one after its draft, and pi's last."""
    task = call("Task", subagent_type="team:reviewer", prompt="Review a.txt.", description="Review")
    return pi.prompt("go", task, [READ, call("ls"), bash("ls")], "Draft", "Final")


@pytest.fixture(scope="module")
def fork(pi: Pi) -> Turn:
    return pi.prompt("/team:apart birds", call("Skill", skill="team:apart"), READ, READ)


def test_the_agent_tool_lists_the_agents(review: Turn) -> None:
    assert "- team:reviewer: For tests" in review.first.tools["Agent"]


def test_an_agent_has_its_own_prompt_and_model(pi: Pi, review: Turn) -> None:
    inner = review.requests[1]
    assert inner.system.startswith(f"You review in {pi.cwd}.") and inner.body["model"] == "m2-haiku"


def test_an_agent_has_only_the_tools_that_it_names(review: Turn) -> None:
    assert sorted(review.requests[1].tools) == ["bash", "ls", "read"]


def test_a_start_hook_adds_to_the_agents_task(review: Turn) -> None:
    assert review.requests[1].user == "Review a.txt.\n\nBe quick."


def test_an_agents_calls_pass_the_hooks_under_its_name(review: Turn) -> None:
    assert review.requests[2].said("tool") == ["content", *['"agent_type":"team:reviewer"'] * 2]


def test_a_stop_hook_sends_the_agent_back_to_work(review: Turn) -> None:
    assert review.requests[3].user.endswith("Check again.")


def test_only_the_agents_last_answer_comes_back(review: Turn) -> None:
    assert (len(review.requests), review.results) == (5, ["Final"])


def test_a_forked_skill_runs_in_its_agent_with_that_agents_skills(fork: Turn) -> None:
    inner = fork.requests[1]
    assert "Study birds." in inner.user and "Follow the rules." in inner.system


def test_an_agent_lacks_its_disallowed_tools(fork: Turn) -> None:
    assert not {"write", "edit"} & fork.requests[1].tools.keys()


def test_an_agent_stops_at_its_limit_of_turns(fork: Turn) -> None:
    assert fork.results[0] == "[The agent was stopped at its limit of 2 turns]"


def test_a_forked_skill_that_invokes_itself_does_not_fork_again(pi: Pi) -> None:
    turn = pi.prompt("go", call("Skill", skill="loop"), call("Skill", skill="loop"), "Report")
    assert "Once more." in turn.requests[2].said("tool")[0] and turn.results == ["Report"]


def test_an_unknown_agent_is_an_error(pi: Pi) -> None:
    assert pi.tool(call("Agent", subagent_type="nobody", prompt="x")) == (
        "There is no agent `nobody`; there are `team:brief`, `team:lead`, `team:reviewer`, "
        "`general-purpose`, `Explore`, `Plan`"
    )


def hand_over(name: str = "general-purpose", **more: str):
    return call("Agent", subagent_type=name, prompt="Work.", **more)


def test_task_is_not_declared_though_a_call_of_it_works(review: Turn) -> None:
    assert "Task" not in review.first.tools and review.results == ["Final"]


def test_an_agent_can_call_task_undeclared_too(pi: Pi) -> None:
    turn = pi.prompt("go", hand_over(), call("Task", prompt="Deeper."), "Inner")
    assert "Task" not in turn.requests[1].tools and turn.requests[3].said("tool") == ["Inner"]


def test_task_in_a_tool_list_means_the_agent_tool(pi: Pi) -> None:
    assert list(pi.prompt("go", hand_over("lead")).requests[1].tools) == ["Agent"]


def test_the_model_in_a_call_wins_over_the_agents_own(pi: Pi) -> None:
    assert pi.prompt("go", hand_over("team:reviewer", model="m1")).requests[1].body["model"] == "m1"


def test_agents_nest_three_deep(pi: Pi) -> None:
    turn = pi.prompt("go", *[hand_over()] * 4)
    assert ["Agent" in seen.tools for seen in turn.requests[:4]] == [True, True, True, False]
    assert turn.requests[4].said("tool") == ["Tool Agent not found"]


def test_a_nested_agents_calls_pass_the_hooks_under_its_own_name(pi: Pi) -> None:
    turn = pi.prompt("go", hand_over("lead"), hand_over("Explore"), bash("ls"))
    assert turn.requests[3].said("tool") == ['"agent_type":"Explore"']


def test_an_agent_cannot_get_a_disallowed_tool_by_starting_another(pi: Pi) -> None:
    inner = pi.prompt("go", hand_over("brief"), hand_over()).requests[2]
    assert "read" in inner.tools and not {"write", "edit"} & inner.tools.keys()


def test_an_agent_without_the_agent_tool_follows_a_forked_skill_itself(pi: Pi) -> None:
    turn = pi.prompt("go", hand_over("Explore"), call("Skill", skill="loop"))
    assert "Once more." in turn.requests[2].said("tool")[0]


@pytest.mark.parametrize("name", ["Explore", "Plan", "explore"])
def test_the_agents_that_only_look_have_bash_and_skills(pi: Pi, name: str) -> None:
    tools = pi.prompt("go", hand_over(name)).requests[1].tools.keys() - {"WebFetch", "WebSearch"}
    assert sorted(tools) == ["Skill", "bash", "find", "grep", "ls", "read"]


def test_an_agent_knows_the_date(pi: Pi) -> None:
    before = date.today()
    system = pi.prompt("go", hand_over()).requests[1].system
    assert any(f"Today's date is {day}." in system for day in (before, date.today()))


def test_pi_keeps_an_agents_details_with_its_result(pi: Pi) -> None:
    pi.prompt("go", hand_over(model="haiku"), READ, "Report")
    details = pi.rpc("get_messages")["data"]["messages"][-2]["details"]
    expected = {"status": "completed", "resolvedModel": "m2-haiku", "totalTokens": 110, "totalToolUseCount": 1}
    assert {key: details[key] for key in expected} == expected
