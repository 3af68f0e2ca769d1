"""`init`: what it writes passes the audit, and it overwrites nothing."""

import json

import pytest
from kit import Cli, Plugin, Tree, read_tree, stable

from piplug.commands.init import KINDS

MANIFEST, CATALOG = ".claude-plugin/plugin.json", ".claude-plugin/marketplace.json"


def entries(cli: Cli, folder: str) -> dict[str, str]:
    return {row["name"]: row["source"] for row in json.loads((cli.cwd / folder / CATALOG).read_text())["plugins"]}


def test_a_plugin_starts_with_a_skill_and_is_named_for_its_folder(cli: Cli) -> None:
    cli.git_config("user", name="Zoë Tester", email="private@example.test")
    assert stable(cli.ok("init", "My Notes").stdout).splitlines() == [
        "created  my-notes  <tmp>/machine/work/My Notes",
        "  .claude-plugin/plugin.json",
        "  skills/summarise-changes/SKILL.md",
    ]
    assert json.loads((cli.cwd / "My Notes" / MANIFEST).read_text()) == {
        "name": "my-notes",
        "version": "0.1.0",
        "description": "The my-notes plugin",
        "author": {"name": "Zoë Tester"},
    }


@pytest.mark.parametrize(
    "flags", [*(["--with", kind] for kind in KINDS), ["--marketplace"], ["--marketplace", "--with", *KINDS]], ids=str
)
def test_the_audit_finds_nothing_in_what_it_writes(cli: Cli, flags: list[str]) -> None:
    cli.ok("init", "kit", *flags)
    report = cli.json("audit", "kit")
    assert ([row["name"] for row in report["entries"]], report["findings"], report["warnings"]) == (["kit"], [], [])


@pytest.mark.parametrize("spelling", ["--with agent hook", "--with agents,hooks", "--with Hook --with agent"])
def test_kinds_may_be_listed_in_any_usual_way(cli: Cli, spelling: str) -> None:
    files = cli.json("init", "kit", *spelling.split())["files"]
    assert files == [MANIFEST, "agents/proofreader.md", "hooks/check_command.py", "hooks/hooks.json"]


def test_a_marketplace_lists_the_plugins_that_its_folder_has(cli: Cli) -> None:
    Tree().include("plugins/b", Plugin("bee")).include("plugins/a", Plugin("ant")).write(cli.cwd / "shop")
    Plugin("solo").write(cli.cwd / "solo")
    for folder in ("shop", "solo"):
        assert cli.json("init", folder, "--marketplace")["files"] == [CATALOG]
    assert entries(cli, "shop") == {"ant": "./plugins/a", "bee": "./plugins/b"}
    assert entries(cli, "solo") == {"solo": "./"}


@pytest.mark.parametrize(
    ("tree", "obstacle"),
    [
        (Tree().file(MANIFEST, ""), MANIFEST),
        (Tree().file("hooks/hooks.json", "mine"), "hooks/hooks.json"),
        (Tree().file("hooks", "a file"), "hooks"),
        (Tree().file("hooks/hooks.json/inner"), "hooks/hooks.json"),
        (Tree().link("hooks/hooks.json", "../../elsewhere"), "hooks/hooks.json"),
    ],
)
def test_with_anything_in_the_way_nothing_is_written(cli: Cli, tree: Tree, obstacle: str) -> None:
    tree.write(cli.cwd / "kit")
    before = read_tree(cli.cwd)
    error = cli.refused("init", "kit", "--with", "skill", "hook")
    message = f"`init` overwrites nothing, and would have to replace `<tmp>/machine/work/kit/{obstacle}`"
    assert (error["code"], stable(error["message"])) == ("conflict", message)
    assert read_tree(cli.cwd) == before


def test_repeating_it_changes_nothing_and_other_files_stay(cli: Cli) -> None:
    Tree().file("README.md", "mine").write(cli.cwd)
    cli.ok("init", ".")
    assert cli.json("init", ".")["files"] == []
    assert (cli.cwd / "README.md").read_text() == "mine"


def test_a_dry_run_only_names_the_files(cli: Cli) -> None:
    assert cli.json("init", "kit", "--with", "command", "--dry-run")["files"] == [MANIFEST, "commands/explain.md"]
    assert not list(cli.cwd.iterdir())


@pytest.mark.parametrize(
    ("arguments", "exit_code", "message"),
    [
        ("kit --with hok", 2, "`--with` has no kind `hok`"),
        ("kit other", 2, "`init` takes one folder; name the kinds after `--with`"),
        ("~", 1, "`<tmp>/machine/home` is or holds your home folder"),
        ("日本", 1, "`日本` cannot be the name of a plugin"),
        ("claude-kit", 1, "Claude Code's validator refuses the name `claude-kit`, which passes for one of Anthropic's"),
        ("starter --marketplace", 1, "The marketplace name `starter` belongs to piplug itself"),
    ],
)
def test_bad_input_writes_nothing(cli: Cli, arguments: str, exit_code: int, message: str) -> None:
    assert stable(cli.refused("init", *arguments.split(), exit_code=exit_code)["message"]) == message
    assert not list(cli.cwd.iterdir())
