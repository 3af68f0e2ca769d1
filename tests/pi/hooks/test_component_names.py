"""A guard on a skill or an agent holds under every name of it, in real pi."""

import json
from collections.abc import Iterator

import pytest
from kit import Cli, Plugin
from kit.pi import Pi, call, install

REFUSE = "echo No. >&2; exit 2"


@pytest.fixture(scope="module")
def pi(shared_cli: Cli) -> Iterator[Pi]:
    plugin = (
        Plugin("p")
        .markdown("skills/danger/SKILL.md", name="deploy")
        .markdown("skills/folder/SKILL.md", name="renamed")
        .markdown("skills/free/SKILL.md", "Free.", name="open")
        .command("careful", **{"disallowed-tools": "Skill(open)"})
        .agent("bad")
        .agent("good")
        .hook("cat > ~/seen.json", matcher="Skill|Agent")
        .hook(REFUSE, "UserPromptExpansion", "deploy")
        .hook(REFUSE, "UserPromptExpansion", "^p:renamed$")
    )
    for rule in ("Skill(p:danger)", "Skill(renamed *)", "Agent(p:bad)", "Task(Explore, general-purpose)"):
        plugin.hook(REFUSE, **{"if": rule})
    install(shared_cli, plugin)
    with Pi(shared_cli) as pi:
        yield pi


def seen(pi: Pi):
    return json.loads((pi.cli.home / "seen.json").read_text())["tool_input"]


@pytest.mark.parametrize("name", ["p:danger", "danger", " /p:danger", "deploy", "p:deploy", "p:folder"])
def test_a_rule_fits_a_skill_by_any_name(pi: Pi, name: str) -> None:
    assert pi.tool(call("Skill", skill=name)) == "No."


@pytest.mark.parametrize("name", ["p:bad", "bad", "P:BAD", "explore", "General-Purpose", ""])
def test_a_rule_fits_an_agent_by_any_name(pi: Pi, name: str) -> None:
    assert pi.tool(call("Agent", subagent_type=name, prompt="Work.")) == "No."


@pytest.mark.parametrize("field", ["path", "subagent_type"])
def test_a_stray_field_does_not_hide_the_skill(pi: Pi, field: str) -> None:
    assert pi.tool(call("Skill", skill="p:danger", **{field: "other"})) == "No."


def test_a_script_reads_a_skills_full_name(pi: Pi) -> None:
    assert "Free." in pi.tool(call("Skill", skill="/open"))
    assert seen(pi) == {"skill": "p:free"}


def test_a_script_reads_an_agents_full_name(pi: Pi) -> None:
    assert pi.prompt("go", call("Agent", subagent_type="GOOD", prompt="Work."), "Worked.").results == ["Worked."]
    assert seen(pi) == {"subagent_type": "p:good", "prompt": "Work."}


@pytest.mark.parametrize("line", ["/deploy", "/p:danger", "/skill:danger", "/p:folder"])
def test_a_matcher_fits_a_typed_skill_by_its_frontmatter_name(pi: Pi, line: str) -> None:
    turn = pi.prompt(line)
    assert (turn.requests, turn.notices) == ([], ["A hook blocked this prompt: No."])


def test_disallowed_tools_bar_a_skill_by_any_name(pi: Pi) -> None:
    turn = pi.prompt("/p:careful", call("Skill", skill="p:free"))
    assert turn.results == ["`p:careful` does not allow `Skill(open)`"]
