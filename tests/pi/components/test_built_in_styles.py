"""The built-in output styles, and the settings' `outputStyle`."""

import pytest
from kit import Cli, Plugin, Tree
from kit.pi import Pi, install

from piplug.pi.components.built_in_styles import BUILT_IN_STYLES


def configure(cli: Cli, style: str | None, files: Tree | None = None) -> None:
    settings = {"outputStyle": style} if style else {}
    (files or Tree()).file("commands/c.md").json("settings.json", settings).write(cli.claude)
    cli.ok("setup", "--yes")


def built_in(system: str) -> list[str]:
    return [name for name, style in BUILT_IN_STYLES.items() if style.text in system]


def test_a_style_costs_nothing_until_it_is_chosen_and_then_adds_to_pis_instructions(cli):
    configure(cli, None)

    with Pi(cli) as pi:
        usual = pi.prompt("Go.").last.system
        assert "output_style" not in usual
        for name in ("Concise", "Explanatory", "Learning", "Proactive"):
            assert (
                pi.prompt(f"/output-style {name.lower()}").shown == f"The output style in this project is now `{name}`"
            )
            pi.rpc("new_session")
            system = pi.prompt("Go.").last.system
            assert built_in(system) == [name]
            assert set(usual.splitlines()) <= set(system.splitlines())


def test_a_choice_in_pi_outranks_the_settings(cli):
    configure(cli, "Learning")

    with Pi(cli) as pi:
        assert built_in(pi.prompt("Go.").last.system) == ["Learning"]
        pi.prompt("/output-style default")
        pi.rpc("new_session")
        assert built_in(pi.prompt("Go.").last.system) == []


@pytest.mark.parametrize("written", ["Concise", "concise"])
def test_the_persons_own_style_takes_the_place_of_a_built_in_one(cli, written):
    configure(cli, written, Tree().file("output-styles/Concise.md", "My own brevity."))

    with Pi(cli) as pi:
        system = pi.prompt("Go.").last.system

    assert "My own brevity." in system
    assert built_in(system) == []


def test_an_unknown_style_in_the_settings_is_named(cli):
    configure(cli, "Pirate")

    with Pi(cli) as pi:
        pi.prompt("Go.")

    assert pi.notices == [
        "piplug: The settings' `outputStyle` is `Pirate`, but there is no such style; "
        "there are `default`, `Concise`, `Explanatory`, `Learning`, `Proactive`"
    ]


def test_without_configuration_or_styles_there_is_no_command(cli):
    install(cli, Plugin("notes").skill("s"))

    with Pi(cli) as pi:
        assert "output-style" not in pi.commands()
