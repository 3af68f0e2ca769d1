"""The help, and the hints for what people type from habit."""

import json

import pytest
from kit import Cli, Marketplace, Plugin, Tree, stable

from piplug.cli.main import EVERYDAY, MODULES, TOPICS


def test_the_help_names_every_command_once() -> None:
    assert sorted([*EVERYDAY, *(name for names in TOPICS.values() for name in names)]) == sorted(MODULES)


def test_the_help_fits_one_screen(cli: Cli) -> None:
    lines = cli.ok("--help").stdout.splitlines()
    assert len(lines) < 24 and max(map(len, lines)) <= 80


@pytest.mark.parametrize("command", ["", "add", "marketplace bump"])
def test_help_before_a_command_gives_its_help(cli: Cli, command: str) -> None:
    assert cli.ok("help", *command.split()).stdout == cli.ok(*command.split(), "--help").stdout


@pytest.mark.parametrize(
    ("typed", "hint"),
    [
        ("unlink notes", "Did you mean `remove`?"),
        ("bump", "Did you mean `marketplace bump`?"),
        ("plugin install notes", "Leave that word out, as in `piplug list`"),
        ("install notes --scope user", "Leave it out for your own plugins, or write `--project` for the project's"),
    ],
)
def test_a_habit_from_another_tool_gets_a_hint(cli: Cli, typed: str, hint: str) -> None:
    assert cli.refused(*typed.split(), exit_code=2)["hint"] == hint


def test_a_marketplace_that_only_claude_code_has_comes_with_the_command_that_adds_it(cli: Cli) -> None:
    known = {"shop": {"source": {"source": "github", "repo": "acme/shop", "ref": "stable"}}}
    Tree().json("plugins/known_marketplaces.json", known).write(cli.claude)

    hint = cli.refused("add", "notes@shop")["hint"]

    assert hint == "Claude Code has it; add it here with `piplug marketplace add github:acme/shop@stable`"


def test_a_folder_in_place_of_a_name_gets_the_name(cli: Cli) -> None:
    folder = Plugin("notes").skill().write(cli.cwd / "work")
    cli.ok("link", folder, "--yes")

    (warning,) = json.loads(cli.ok("remove", ".", "--json", cwd=folder).stdout)["warnings"]

    assert warning == "`.` is not installed. The plugin from that folder is called `notes`"


def test_import_says_so_when_it_finds_only_marketplaces(cli: Cli) -> None:
    folder = str(Marketplace("shop", Plugin("notes").skill()).write(cli.root / "shop"))
    known = {"shop": {"source": {"source": "directory", "path": folder}, "installLocation": folder}}
    Tree().json("plugins/known_marketplaces.json", known).write(cli.claude)

    assert stable(cli.ok("import").output).splitlines() == [
        "warning: Claude Code has no plugins in `<tmp>/machine/home/claude`",
        "Added its marketplaces: `shop`",
    ]


def test_a_repository_written_as_a_path_gets_its_spelling_from_the_audit(cli: Cli) -> None:
    catalog = {"name": "shop", "owner": {"name": "Acme"}, "plugins": [{"name": "notes", "source": "acme/notes"}]}
    Tree().json(".claude-plugin/marketplace.json", catalog).write(cli.cwd)

    findings = json.loads(cli.run("validate", "--json").stdout)["findings"]

    fix = 'Correct the path, or for a repository write `{"source": "github", "repo": "acme/notes"}`'
    assert [finding["fix"] for finding in findings if finding["rule"] == "missing-path"] == [fix]
