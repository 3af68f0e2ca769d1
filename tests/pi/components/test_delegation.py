"""The lists in an agent's `Agent(…)` entries, in real pi."""

from collections.abc import Iterator

import pytest
from kit import Cli, Plugin
from kit.pi import Pi, call, install

LIMITS = {
    "only": "tools: Read, Skill, Agent(Explore, worker)",
    "flow": "tools: [Read, Task(Explore, worker)]",
    "barred": "disallowedTools: Task(Plan, worker)",
    "barred-flow": "disallowedTools: [Task(Plan, worker), Write]",
}


@pytest.fixture(scope="module")
def pi(shared_cli: Cli) -> Iterator[Pi]:
    plugin = Plugin("p").agent("worker").skill("forked", context="fork")
    for name, limit in LIMITS.items():
        plugin.file(f"agents/{name}.md", f"---\nname: {name}\ndescription: Leads.\n{limit}\n---\nLead.")
    install(shared_cli, plugin, Plugin("q").agent("worker"))
    with Pi(shared_cli) as pi:
        yield pi


def start(name: str):
    return call("Agent", subagent_type=name, prompt="Work.")


def told(pi: Pi, *script) -> str:
    """The result of the first tool call to finish."""
    pi.rpc("new_session")
    return next(said[-1] for seen in pi.prompt("go", *script).requests if (said := seen.said("tool")))


@pytest.mark.parametrize(
    ("caller", "name"), [("only", "explore"), ("only", "p:worker"), ("flow", "p:worker"), ("barred", "Explore")]
)
def test_an_agent_starts_what_its_lists_allow(pi: Pi, caller: str, name: str) -> None:
    assert told(pi, start(caller), start(name), "Worked.") == "Worked."


@pytest.mark.parametrize(("caller", "name"), [("only", "general-purpose"), ("only", "q:worker"), ("flow", "Plan")])
def test_an_agent_starts_no_other_than_its_tools_name(pi: Pi, caller: str, name: str) -> None:
    refusal = f"`{name}` was not started, since `p:{caller}` may start only `Agent(Explore, worker)`"
    assert told(pi, start(caller), start(name)) == refusal


def test_a_forked_skill_is_no_way_around_the_list(pi: Pi) -> None:
    refusal = "`general-purpose` was not started, since `p:only` may start only `Agent(Explore, worker)`"
    assert told(pi, start("only"), call("Skill", skill="forked")) == refusal


@pytest.mark.parametrize("between", [[], ["general-purpose"]])
def test_a_disallowed_agent_is_barred_at_every_level(pi: Pi, between: list[str]) -> None:
    refusal = "`Plan` was not started, since `disallowedTools` has `Task(Plan, worker)`"
    assert told(pi, *map(start, ["barred", *between, "plan"])) == refusal


def test_a_barred_list_that_yaml_cuts_at_its_commas_holds_whole(pi: Pi) -> None:
    refusal = "`p:worker` was not started, since `disallowedTools` has `Task(Plan, worker)`"
    assert told(pi, start("barred-flow"), start("p:worker")) == refusal


def test_the_list_holds_for_a_main_agent(cli: Cli) -> None:
    install(cli, Plugin("p").agent("lead", tools="Agent(Explore)").json("settings.json", {"agent": "lead"}))
    with Pi(cli) as pi:
        assert pi.tool(start("Plan")) == "`Plan` was not started, since `p:lead` may start only `Agent(Explore)`"
