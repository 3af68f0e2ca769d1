"""`rollback`: back to the version before, with no network."""

from pathlib import Path

import pytest
from kit import Cli, GitHost, Marketplace, Plugin, Tree, read_tree
from kit.project import clone, locked


@pytest.fixture
def first(cli: Cli, host: GitHost) -> Plugin:
    """The first version of `notes`, which is installed and then updated to one with other hooks."""
    first = Plugin("notes").hook("echo old")
    repo = host.publish(first)
    cli.ok("add", "acme/notes", "--yes")
    repo.release(Plugin("notes", "2.0.0").hook("echo new").hook("echo more", "Stop"))
    cli.ok("update", "--yes")
    return first


def test_a_plugin_that_was_never_updated_has_nothing_to_return_to(cli: Cli, host: GitHost) -> None:
    host.publish(Plugin("notes").hook("echo old"))
    cli.ok("add", "acme/notes", "--yes")
    assert cli.refused("rollback", "notes")["code"] == "not-found"


def test_show_lists_the_version_to_return_to(cli: Cli, first: Plugin) -> None:
    assert [version["version"] for version in cli.plugin("show", "notes")["versions"]] == ["1.0.0"]


def test_rollback_asks_about_the_older_hooks_except_in_a_dry_run(cli: Cli, first: Plugin) -> None:
    assert cli.statuses("rollback", "notes", "--dry-run") == {"notes": "rolled-back"}
    assert [run["detail"] for run in cli.asked("rollback", "notes")["notes"]["runs"]] == ["echo old"]


def test_rollback_returns_offline_after_gc_and_drops_the_newer_hooks(cli: Cli, host: GitHost, first: Plugin) -> None:
    cli.ok("gc")
    host.log.clear()
    cli.ok("rollback", "notes", "--dry-run")
    row = cli.plugin("rollback", "notes", "--yes")
    assert (row["status"], row["ref"], read_tree(row["path"])) == ("rolled-back", "v1.0.0", first.entries)
    assert [hook["command"] for hook in cli.plugin("show", "notes")["provides"]["hooks"]] == ["echo old"]
    assert host.log == []


def test_rollback_keeps_the_plugins_data(cli: Cli, first: Plugin) -> None:
    Tree().file("state.txt").write(Path(cli.plugin("show", "notes")["data"]))
    cli.ok("gc")
    cli.ok("rollback", "notes", "--yes")
    assert list(read_tree(cli.plugin("show", "notes")["data"])) == ["state.txt"]


def test_after_a_rollback_only_an_update_by_name_moves_the_plugin(cli: Cli, first: Plugin) -> None:
    cli.ok("rollback", "notes", "--yes")
    assert cli.statuses("update", "--yes") == {"notes": "pinned"}
    assert cli.plugin("update", "notes", "--yes")["version"] == "2.0.0"


def test_rollback_restores_the_entry_and_the_dependencies_of_that_time(cli: Cli, host: GitHost) -> None:
    app = Plugin("app", manifest=False).skill("one").skill("two")
    shop = Marketplace("shop", Plugin("kept").skill(), Plugin("dropped").skill(), Plugin("gained").skill())
    repo = cli.subscribe(shop.plugin(app, skills=["./skills/one"], strict=False, dependencies=["kept", "dropped"]))
    cli.ok("add", "app@shop")
    before = {name: row["digest"] for name, row in cli.listed().items()}
    provided = cli.plugin("show", "app")["provides"]
    hooks = {"Stop": [{"hooks": [{"type": "command", "command": "echo new"}]}]}
    shop.plugin(Plugin("kept", "2.0.0").skill())
    repo.commit(shop.plugin(app, skills=["./skills/two"], strict=False, hooks=hooks, dependencies=["kept", "gained"]))
    cli.ok("update", "--yes")
    cli.ok("gc")

    statuses = cli.statuses("rollback", "app", "--offline", "--yes")

    assert statuses == {"app": "rolled-back", "kept": "rolled-back", "dropped": "added", "gained": "removed"}
    assert cli.plugin("show", "app")["provides"] == provided
    cli.ok("update", "--yes")
    assert {name: row["digest"] for name, row in cli.listed().items() if row["enabled"]} == before


def test_rollback_steps_back_through_a_folders_versions_and_leaves_it_disabled(cli: Cli) -> None:
    for version in ("1.0.0", "2.0.0", "3.0.0"):
        cli.ok("add", Plugin("notes", version).skill().write(cli.cwd / "notes"))
    cli.ok("disable", "notes")

    rows = [cli.plugin("rollback", "notes") for _ in range(3)]

    assert [(row["version"], row["enabled"]) for row in rows] == [("2.0.0", False), ("1.0.0", False), ("1.0.0", False)]


def test_rollback_does_not_break_a_plugin_that_needs_the_newer_version(cli: Cli) -> None:
    shop = Marketplace("shop", Plugin("base").skill())
    repo = cli.subscribe(shop)
    cli.ok("add", "base@shop")
    repo.commit(
        shop.plugin(Plugin("base", "2.0.0")).plugin(Plugin("app", dependencies=[{"name": "base", "version": "^2"}]))
    )
    cli.ok("update")
    cli.ok("add", "app@shop")

    assert cli.refused("rollback", "base")["message"] == "`base` would be 1.0.0, which does not fit: app → base ^2"


def test_a_projects_rollback_reaches_colleagues_through_its_files(cli: Cli, host: GitHost) -> None:
    tagged = host.publish(Plugin("tagged").skill())
    shop = cli.subscribe(Marketplace("shop", Plugin("listed").skill()))
    cli.ok("add", "acme/tagged@v1.0.0", "listed@shop", "--project")
    before = {name: row["digest"] for name, row in locked(cli).items()}
    tagged.release(Plugin("tagged", "2.0.0"))
    shop.commit(Marketplace("shop", Plugin("listed", "2.0.0")))
    cli.ok("update", "tagged@v2.0.0", "listed", "--project")

    for name in before:
        cli.ok("rollback", name, "--project", "--offline")

    other = clone(cli)
    assert {row["name"]: row["digest"] for row in other.json("sync", "--frozen")["plugins"]} == before
    assert other.statuses("update", "--project") == {"listed": "pinned", "tagged": "pinned"}
