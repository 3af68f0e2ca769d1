"""`verify`, `verify --repair` and `gc`."""

import json
import os
import shutil
from pathlib import Path
from typing import NamedTuple

import pytest
from kit import Cli, GitHost, Marketplace, Plugin, Tree, read_tree, stable
from kit.project import snapshot_path


def set_aside(cli: Cli) -> list[bytes]:
    return [getattr(entry, "data", b"") for entry in read_tree(cli.store.parent / "set-aside").values()]


def snapshot(cli: Cli, row: dict) -> Path:
    return cli.store.parent / snapshot_path(row["digest"])


class Damaged(NamedTuple):
    plugin: Plugin
    root: Path
    twin: Path
    outside: Path


@pytest.fixture
def damaged(cli: Cli, host: GitHost) -> Damaged:
    """`notes` has every kind of damage, and `twin`, a second install of it, has none."""
    plugin = Plugin("notes").script("run.sh").link("alias", "a.txt").file("node_modules/dep/index.js")
    for name in "abcd":
        plugin.file(f"{name}.txt", "text\n")
    host.publish(plugin)
    root = Path(cli.plugin("add", "acme/notes", "--yes")["path"])
    twin = Path(cli.plugin("add", "acme/notes", "--name", "twin", "--yes")["path"])
    host.log.clear()

    Tree().file("cache.db", "made by the plugin").write(root)
    outside = Tree().file("c.txt", "text\n").write(cli.home / "outside")
    (root / "b.txt").unlink()
    (root / "d.txt").unlink()
    os.mkfifo(root / "d.txt")
    (root / "run.sh").chmod(0o644)
    damage = Tree().file("a.txt", "EDIT\n").link("alias", "b.txt").link("c.txt", str(outside / "c.txt"))
    damage.file("node_modules/dep/index.js", "patched").write(root)
    return Damaged(plugin, root, twin, outside)


def test_a_file_that_a_plugin_adds_is_listed_and_is_no_damage(cli: Cli, host: GitHost) -> None:
    host.publish(Plugin("notes").skill())
    root = Path(cli.plugin("add", "acme/notes")["path"])
    cli.ok("add", "acme/notes", "--name", "twin", "--yes")
    Tree().file("cache.db", "made by the plugin").write(root)
    assert [row["extra"] for row in cli.json("verify")["plugins"]] == [["cache.db"], []]


def test_verify_names_each_kind_of_damage(cli: Cli, damaged: Damaged) -> None:
    before = cli.picture()
    row, other = cli.json("verify", exit_code=1)["plugins"]
    assert row["changed"] == ["a.txt", "alias", "c.txt", "node_modules/dep/index.js", "run.sh"]
    assert (row["missing"], row["extra"], other["status"]) == (["b.txt", "d.txt"], ["cache.db"], "current")
    assert cli.picture() == before


def test_a_dry_run_of_repair_lists_the_damage_and_changes_nothing(cli: Cli, damaged: Damaged) -> None:
    before = cli.picture()
    assert cli.run("verify", "--repair", "--dry-run").stdout == (
        "notes: damaged\n"
        "  changed  a.txt\n"
        "  changed  alias\n"
        "  changed  c.txt\n"
        "  changed  node_modules/dep/index.js\n"
        "  changed  run.sh\n"
        "  missing  b.txt\n"
        "  missing  d.txt\n"
        "  added    cache.db\n"
        "1 of 2 plugins whole.\n"
    )
    assert cli.picture() == before


def test_repair_says_what_it_restored_and_where_the_edits_are(cli: Cli, damaged: Damaged) -> None:
    shutil.rmtree(damaged.twin)
    assert stable(cli.ok("verify", "--repair").output) == (
        "notes: repaired\n"
        "  changed  a.txt\n"
        "  changed  alias\n"
        "  changed  c.txt\n"
        "  changed  node_modules/dep/index.js\n"
        "  changed  run.sh\n"
        "  missing  b.txt\n"
        "  missing  d.txt\n"
        "  added    cache.db\n"
        "twin: repaired\n"
        "  missing  .claude-plugin/plugin.json\n"
        "  missing  a.txt\n"
        "  missing  alias\n"
        "  missing  b.txt\n"
        "  missing  c.txt\n"
        "  missing  d.txt\n"
        "  missing  node_modules/dep/index.js\n"
        "  missing  run.sh\n"
        "Restored `notes`\n"
        "Restored `twin`\n"
        "2 of 2 plugins whole.\n"
        "warning: Files that were edited or added in `notes` are kept in "
        "`<tmp>/machine/home/agent/pi-claude/set-aside/notes/<time>`\n"
    )


def test_repair_undoes_the_damage_offline_and_keeps_the_edits(cli: Cli, host: GitHost, damaged: Damaged) -> None:
    plugin, root, twin, outside = damaged
    shutil.rmtree(twin)
    cli.ok("verify", "--repair")
    assert read_tree(root) == read_tree(twin) == plugin.entries
    assert {b"EDIT\n", b"made by the plugin", b"patched"} <= set(set_aside(cli))
    assert (host.log, list(read_tree(outside))) == ([], ["c.txt"])
    cli.ok("verify")


def test_repair_remakes_a_snapshot_from_the_tree_and_fetches_when_both_are_gone(cli: Cli, host: GitHost) -> None:
    plugin = Plugin("notes").skill()
    repo = host.publish(plugin)
    row = cli.plugin("add", "acme/notes", "--project")
    good = snapshot(cli, row).read_bytes()

    snapshot(cli, row).write_bytes(good[:20])
    assert cli.json("verify", cwd=cli.home)["warnings"] == [
        "The snapshot of `notes` is missing or damaged; `--repair` makes it again"
    ]
    cli.ok("verify", "--repair", "--offline")
    assert snapshot(cli, row).read_bytes() == good

    snapshot(cli, row).unlink()
    Tree().file("skills/greet/SKILL.md", "My edit.").write(Path(row["path"]))
    repo.commit(Plugin("notes").hook(), tag="v1.0.0")
    assert cli.refused("verify", "--repair", "--offline")["code"] == "offline"
    cli.ok("verify", "--repair", cwd=cli.home)
    assert read_tree(row["path"]) == plugin.entries
    assert b"My edit." in set_aside(cli)


def test_repair_recovers_a_cut_garbled_or_lost_index_with_its_states(cli: Cli, host: GitHost) -> None:
    cli.subscribe(Marketplace("shop", Plugin("on").hook(), Plugin("off").skill(), Plugin("team").skill()))
    cli.ok("add", "on@shop", "off@shop", "--yes")
    cli.ok("add", "team@shop", "--project")
    cli.ok("disable", "off")
    good = cli.index.read_bytes()
    without_field = json.loads(good)
    del without_field["plugins"]["off"]["digest"]
    host.stop()

    for damaged in (good[: len(good) // 2], b"\0" * 100, json.dumps(without_field).encode()):
        cli.index.write_bytes(damaged)
        assert cli.refused("gc")["code"] == "index-damaged"
        assert stable(cli.json("verify", "--repair")["repairs"][-1]) == (
            "The damaged index is kept as `<tmp>/machine/home/agent/pi-claude/set-aside/index.json/<time>.json`"
        )
        assert cli.index.read_bytes() == good and damaged in set_aside(cli)

    shutil.rmtree(cli.store)
    assert stable(cli.ok("verify", "--repair").stdout) == (
        "off: repaired\n"
        "  missing  .claude-plugin/plugin.json\n"
        "  missing  skills/greet/SKILL.md\n"
        "on: repaired\n"
        "  missing  .claude-plugin/plugin.json\n"
        "  missing  hooks/hooks.json\n"
        "team in <tmp>/machine/work: repaired\n"
        "  missing  .claude-plugin/plugin.json\n"
        "  missing  skills/greet/SKILL.md\n"
        "Rebuilt the index from its spare copy, with 3 plugins\n"
        "Restored `off`\n"
        "Restored `on`\n"
        "Restored `team`\n"
        "3 of 3 plugins whole.\n"
    )
    assert cli.index.read_bytes() == good
    assert {name: (row["enabled"], os.path.isdir(row["path"])) for name, row in cli.listed().items()} == {
        "off": (False, True),
        "on": (True, True),
        "team": (True, True),
    }


def test_with_no_spare_copy_repair_saves_what_it_can_and_names_the_rest(cli: Cli) -> None:
    cli.ok("add", *(Plugin(name).skill().write(cli.cwd / name) for name in ("first", "second")))
    good = cli.index.read_bytes()
    (cli.store.parent / "index.copy.json").unlink()
    cli.index.write_bytes(good[: good.index(b'"second"') + 30])

    assert [stable(repair) for repair in cli.json("verify", "--repair")["repairs"]] == [
        "Rebuilt the index from what could be read of it, with 1 plugin",
        "No record was found of `second`; add again those that you want",
        "The damaged index is kept as `<tmp>/machine/home/agent/pi-claude/set-aside/index.json/<time>.json`",
    ]
    assert cli.installed() == ["first"]

    cli.index.write_text('{"plugins": {"theirs": {}}}')
    assert cli.refused("verify", "--repair")["code"] == "index-damaged"


def test_gc_frees_what_nothing_needs_and_says_how_much(cli: Cli, host: GitHost) -> None:
    repo = host.publish(Plugin("notes").skill())
    team = cli.plugin("add", "acme/notes", "--project")
    cli.ok("add", "acme/notes")
    repo.release(Plugin("notes", "2.0.0").skill())
    middle = cli.plugin("update")
    repo.release(Plugin("notes", "3.0.0").skill())
    newest = cli.plugin("update")
    gone = cli.plugin("add", Plugin("gone").file("large.txt", "x" * 50_000).write(cli.home / "gone"))
    data = Tree().file("state.txt").write(Path(cli.plugin("show", "gone")["data"]))
    cli.ok("remove", "gone")
    Tree().file("mine.md", "My notes.").file("node_modules/x.js", "installed").write(Path(middle["path"]))
    foreign = Tree().file("keep.txt").write(cli.store / "theirs" / "folder")
    before = cli.picture()

    planned = cli.json("gc", "--dry-run", cwd=cli.home)
    assert cli.picture() == before
    assert cli.json("gc", cwd=cli.home)["garbage"] == planned["garbage"]

    paths = {item["path"] for item in planned["garbage"]}
    assert {middle["path"], gone["path"], str(snapshot(cli, gone))} <= paths
    assert planned["bytes"] > 50_000 and not any(map(os.path.exists, paths))
    assert all(map(os.path.exists, (team["path"], newest["path"], snapshot(cli, middle), data, foreign)))
    assert set_aside(cli) == [b"My notes."]
    assert cli.json("gc")["garbage"] == []


def test_gc_clears_up_after_killed_runs(cli: Cli) -> None:
    cli.ok("add", Plugin("first").skill().write(cli.cwd / "first"))
    folder = Plugin("notes").skill().write(cli.cwd / "notes")
    before = cli.picture()

    for target in (".zst", "index.json"):
        cli.inject(f"""
            import os, sys
            def die(event, args):
                if event == "os.rename" and str(args[1]).endswith({target!r}):
                    os.kill(os.getpid(), 9)
            sys.addaudithook(die)
        """)
        assert cli.run("add", folder).exit_code == -9
    cli.inject("")

    assert "leftover" in cli.ok("gc").stdout
    assert cli.picture() == before
    assert not list((cli.store.parent / "staging").iterdir())


def test_gc_spares_an_install_that_is_waiting_for_its_answer(cli: Cli, host: GitHost) -> None:
    plugin = Plugin("notes").hook()
    host.publish(plugin)
    cli.ok("add", "acme/notes", "--yes")
    cli.ok("remove", "notes")

    def clean_then_agree() -> str:
        assert cli.json("gc")["bytes"]
        return "y"

    assert cli.terminal("add", "acme/notes", answers=[clean_then_agree]).exit_code == 0
    verified = cli.json("verify")
    assert (verified["warnings"], read_tree(verified["plugins"][0]["path"])) == ([], plugin.entries)


def test_gc_forgets_a_deleted_project(cli: Cli, host: GitHost) -> None:
    host.publish(Plugin("notes").skill())
    row = cli.plugin("add", "acme/notes", "--project")
    shutil.rmtree(cli.cwd)

    assert [stable(warning) for warning in cli.json("gc", cwd=cli.home)["warnings"]] == [
        "The project `<tmp>/machine/work` no longer exists, so its plugins are forgotten"
    ]
    assert not os.path.exists(row["path"])
