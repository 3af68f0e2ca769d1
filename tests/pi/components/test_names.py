"""The names by which a skill or command can be typed or loaded, in real pi."""

from collections.abc import Iterator

import pytest
from kit import Cli, Plugin, Tree
from kit.pi import Pi, call, install

RIVAL = 'export default (pi) => pi.registerCommand("deploy", { handler: async (_, ctx) => ctx.ui.notify("Rival") });'


@pytest.fixture(scope="module")
def pi(shared_cli: Cli) -> Iterator[Pi]:
    cli = shared_cli
    first = (
        Plugin("kit")
        .markdown("skills/greet/SKILL.md", "Greet $0.", name="greet")
        .markdown("skills/folder/SKILL.md", "Renamed.", name="renamed")
        .markdown("skills/secret/SKILL.md", name="manual", **{"disable-model-invocation": True})
        .markdown("skills/inner/SKILL.md", name="inner", **{"user-invocable": False})
        .markdown("commands/stem.md", "Titled.", name="titled")
        .markdown("commands/squat.md", "Squatter.", name="later:go")
        .command("nameless")
    )
    for name in ("deploy", "mine", "model", "plugin", "late"):
        first.markdown(f"commands/{name}.md", "The plugin's.", name=name)
    install(cli, first)
    install(cli, Plugin("later").markdown("skills/greet/SKILL.md", "Later.", name="greet"), Plugin("spare").skill())
    Tree().file("extensions/rival.js", RIVAL).file("prompts/mine.md", "My own.").write(cli.agent)
    with Pi(cli) as pi:
        yield pi


def test_a_skill_is_typed_by_its_bare_name_and_the_earlier_plugin_has_it(pi: Pi) -> None:
    assert "Greet Sam." in pi.prompt("/greet Sam").prompt


@pytest.mark.parametrize("name", ["renamed", "kit:renamed", "kit:folder", "skill:renamed", "skill:folder"])
def test_a_skill_whose_name_differs_from_its_folder_has_both(pi: Pi, name: str) -> None:
    assert "Renamed." in pi.prompt(f"/{name}").prompt


def test_a_command_has_its_frontmatter_name_too(pi: Pi) -> None:
    assert pi.prompt("/titled").prompt == pi.prompt("/kit:titled").prompt == "Titled."


def test_the_menu_has_the_free_names(pi: Pi) -> None:
    menu = pi.commands().keys()
    assert {"greet", "renamed", "kit:renamed", "titled"} <= menu and not {"model", "inner", "nameless"} & menu


@pytest.mark.parametrize("line", ["/model", "/inner", "/later:go", "/nameless"])
def test_a_name_that_is_not_the_plugins_to_take_does_not_expand(pi: Pi, line: str) -> None:
    assert pi.prompt(line).prompt == line


def test_another_extension_keeps_its_command(pi: Pi) -> None:
    assert pi.prompt("/deploy").notices == ["Rival"]


def test_the_persons_own_template_keeps_its_name(pi: Pi) -> None:
    assert pi.prompt("/mine").prompt == "My own."


@pytest.mark.parametrize("name", ["kit:renamed", "renamed"])
def test_the_model_loads_a_skill_by_its_frontmatter_name(pi: Pi, name: str) -> None:
    assert "Renamed." in pi.tool(call("Skill", skill=name))


def test_a_frontmatter_name_gives_the_model_no_skill_that_is_for_the_user(pi: Pi) -> None:
    assert pi.tool(call("Skill", skill="kit:manual")) == "Only the user can invoke `kit:manual`"


def test_a_reload_keeps_bare_names_but_yields_to_a_new_template(pi: Pi) -> None:
    Tree().file("prompts/late.md", "Mine too.").write(pi.cli.agent)
    pi.prompt("/plugin disable spare")
    assert (pi.prompt("/titled").prompt, pi.prompt("/late").prompt) == ("Titled.", "Mine too.")
    assert "titled" in pi.commands()


def test_a_new_session_keeps_bare_names(pi: Pi) -> None:
    pi.rpc("new_session")
    assert pi.prompt("/titled").prompt == "Titled." and "titled" in pi.commands()
