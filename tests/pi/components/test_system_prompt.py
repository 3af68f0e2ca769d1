"""A main agent and output styles shape the system prompt, in real pi."""

from __future__ import annotations

from collections.abc import Iterator
from pathlib import Path

import pytest
from kit import Cli, Plugin
from kit.pi import Pi, install

OWN_PROMPT = "You are a coding assistant"


def styles() -> Plugin:
    return (
        Plugin("styles")
        .markdown("output-styles/pirate.md", "Talk like a pirate.")
        .markdown("output-styles/terse.md", "Use few words.", **{"keep-coding-instructions": True})
    )


@pytest.fixture(scope="module")
def pi(shared_cli: Cli) -> Iterator[Pi]:
    cli = shared_cli
    install(cli, styles())
    with Pi(cli) as pi:
        yield pi


def test_a_main_agent_sets_prompt_tools_and_model_until_it_is_disabled(cli: Cli) -> None:
    boss = Plugin("boss", settings={"agent": "chief"}).agent("chief", "You only read.", tools="Read, LS", model="haiku")
    install(cli, boss)
    with Pi(cli) as pi:
        first = pi.prompt("hi").first
        pi.prompt("/plugin disable boss")
        after = pi.prompt("hi").first
    assert first.system.startswith("You only read.") and OWN_PROMPT not in first.system
    assert (sorted(first.tools), first.body["model"]) == (["ls", "read"], "m2-haiku")
    assert OWN_PROMPT in after.system
    assert sorted(after.tools) == ["bash", "edit", "read", "write"] and after.body["model"] == "m1"


def test_a_style_can_keep_the_coding_instructions(pi: Pi) -> None:
    pi.prompt("/output-style", answers=["styles:terse"])
    system = pi.prompt("hi").first.system
    assert OWN_PROMPT in system and "Use few words." in system


def test_an_unknown_style_is_an_error(pi: Pi) -> None:
    assert (
        pi.prompt("/output-style loud").shown
        == "There is no output style `loud`; there are `default`, `Concise`, `Explanatory`, `Learning`, `Proactive`, "
        "`styles:pirate`, `styles:terse`"
    )


def test_a_style_replaces_the_prompt_in_later_sessions_too(pi: Pi) -> None:
    pi.prompt("/output-style Pirate")
    pi.rpc("new_session")
    system = pi.prompt("hi").first.system
    assert system.startswith("Talk like a pirate.") and OWN_PROMPT not in system


def test_default_ends_a_style_in_later_sessions_too(pi: Pi) -> None:
    pi.prompt("/output-style Pirate")
    pi.prompt("/output-style default")
    pi.rpc("new_session")
    assert "pirate" not in pi.prompt("hi").first.system


def test_a_style_whose_file_is_gone_is_named_and_left_out(cli: Cli) -> None:
    install(cli, styles())
    with Pi(cli) as pi:
        pi.prompt("/output-style pirate")
        Path(cli.listed()["styles"]["path"], "output-styles/pirate.md").unlink()
        turn = pi.prompt("hi")
    assert OWN_PROMPT in turn.first.system
    assert turn.shown == "piplug: `styles:pirate` cannot be read, and is left out. Run `/plugin verify --repair`"
