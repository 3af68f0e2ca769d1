"""`rollback`: back to the version before, with no network."""

from pathlib import Path

from kit import Cli, GitHost, Marketplace, Plugin, Tree, read_tree
from kit.project import clone, locked


def test_rollback_returns_offline_drops_the_newer_hooks_and_keeps_the_data(cli: Cli, host: GitHost) -> None:
    first = Plugin("notes").hook("echo old")
    repo = host.publish(first)
    cli.ok("add", "acme/notes", "--yes")
    assert cli.refused("rollback", "notes")["code"] == "not-found"
    repo.release(Plugin("notes", "2.0.0").hook("echo new").hook("echo more", "Stop"))
    cli.ok("update", "--yes")
    shown = cli.plugin("show", "notes")
    assert [version["version"] for version in shown["versions"]] == ["1.0.0"]
    Tree().file("state.txt").write(Path(shown["data"]))
    cli.ok("gc")
    host.log.clear()

    assert cli.statuses("rollback", "notes", "--dry-run") == {"notes": "rolled-back"}
    assert [run["detail"] for run in cli.asked("rollback", "notes")["notes"]["runs"]] == ["echo old"]
    row = cli.plugin("rollback", "notes", "--yes")

    assert (row["status"], row["ref"], read_tree(row["path"])) == ("rolled-back", "v1.0.0", first.entries)
    shown = cli.plugin("show", "notes")
    assert [hook["command"] for hook in shown["provides"]["hooks"]] == ["echo old"]
    assert list(read_tree(shown["data"])) == ["state.txt"]
    assert host.log == []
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

    assert "app" in cli.refused("rollback", "base")["message"]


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
