"""What skills and agents add to a real request, in bytes."""

import json
import re
from collections.abc import Iterator

import pytest
from kit import Cli, Plugin
from kit.pi import Pi, call, install
from kit.pi_model import Seen

ABOUT = 'Use it when the user says "réviser" or 確認, and wants a long and careful look at the work. ' * 3


def size(seen: Seen) -> int:
    return len(json.dumps(seen.body, ensure_ascii=False, separators=(",", ":")).encode())


def request(cli: Cli, *args: str) -> Seen:
    with Pi(cli, *args) as pi:
        return pi.prompt("hi").first


@pytest.fixture(scope="module")
def bare(shared_cli: Cli) -> int:
    return size(request(shared_cli, "--no-extensions"))


@pytest.fixture(scope="module")
def crowded(shared_cli: Cli) -> Iterator[Pi]:
    """1,500 skills and 300 agents."""
    large = Plugin("large").agent("limited", tools="Skill")
    for number in range(1497):
        large.skill(f"skill-{number}", description=ABOUT)
    for number in range(298):
        large.agent(f"agent-{number}", description=ABOUT)
    large.skill("zoo", "Feed the okapi.", description="Feeds okapis with care")
    large.skill("zoo-keys", description="Locks okapis in", **{"disable-model-invocation": True})
    install(shared_cli, large.agent("zookeeper", "You keep a zoo.", description="Knows every okapi"))
    install(shared_cli, Plugin("small").skill("only"))
    with Pi(shared_cli) as pi:
        yield pi


@pytest.fixture(scope="module")
def first(crowded: Pi) -> Seen:
    return crowded.prompt("hi").first


def test_one_skill_adds_under_2500_bytes_even_with_the_longest_description(cli: Cli) -> None:
    without = size(request(cli))
    install(cli, Plugin("notes").skill(description="word " * 400))
    seen = request(cli)
    assert "- notes:greet: word" in seen.system and size(seen) - without < 2500


def test_1500_skills_and_300_agents_add_under_12500_bytes(first: Seen, bare: int) -> None:
    assert 10_000 < size(first) - bare < 12_500


def test_list_gives_the_cost_to_within_a_tenth(crowded: Pi, first: Seen, bare: int) -> None:
    assert crowded.cli.json("list")["prompt_tokens"] == pytest.approx((size(first) - bare) / 4, rel=0.1)


def test_list_says_the_cost(crowded: Pi) -> None:
    assert crowded.prompt("/plugin list").shown.endswith("\nSkills and agents add about 2,850 tokens to every prompt.")


def test_a_pipe_gets_the_cost_on_standard_error(crowded: Pi) -> None:
    assert crowded.cli.ok("list").stderr == "Skills and agents add about 2,850 tokens to every prompt.\n"


def test_a_large_plugin_crowds_out_no_small_one(first: Seen) -> None:
    assert "- small:only" in first.system


def test_the_listing_says_how_many_it_lacks(first: Seen) -> None:
    listed = len(re.findall(r"^- (?:large|small):", first.system, re.MULTILINE))
    assert f"\n{1499 - listed:,} more are not listed; search them all with the SkillSearch tool.\n" in first.system


def test_the_model_finds_and_uses_what_is_not_listed(crowded: Pi, first: Seen) -> None:
    search, load = call("SkillSearch", query="feeding okapis"), call("Skill", skill="large:zoo")
    turn = crowded.prompt("go", search, load, call("Agent", subagent_type="large:zookeeper", prompt="Count."))
    assert "zoo" not in first.text
    assert (
        turn.results[0] == "Skills:\n- large:zoo: Feeds okapis with care\nAgents:\n- large:zookeeper: Knows every okapi"
    )
    assert "Feed the okapi." in turn.results[1] and turn.requests[3].system.startswith("You keep a zoo.")


def test_a_search_gives_a_few_with_an_exact_name_first(crowded: Pi) -> None:
    lines = crowded.tool(call("SkillSearch", query="skill-99")).splitlines()
    assert lines[1].startswith("- large:skill-99: ") and lines[11] == "(13 more match less well)"


def test_a_search_that_finds_nothing_says_so(crowded: Pi) -> None:
    assert crowded.tool(call("SkillSearch", query="(*")) == "No skill or agent matches. Try other words."


def test_an_agent_that_may_load_skills_may_search_them(crowded: Pi) -> None:
    inner = crowded.prompt("go", call("Agent", subagent_type="limited", prompt="Work.")).requests[1]
    assert sorted(inner.tools) == ["Skill", "SkillSearch"]


def test_long_descriptions_shorten_before_any_entry_goes(cli: Cli) -> None:
    plugin = Plugin("notes").skill("short", description="Brief.")
    for number in range(50):
        plugin.skill(f"long-{number}", description=ABOUT)
    install(cli, plugin)
    system = request(cli).system
    assert len(re.findall(r"^- notes:long-\d+: .{100,}…$", system, re.MULTILINE)) == 50
    assert "- notes:short: Brief.\nThis list is shortened; search them all with the SkillSearch tool." in system
