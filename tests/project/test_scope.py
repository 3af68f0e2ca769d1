"""`--project`, and the two files that it keeps."""

import os
from pathlib import Path

import pytest
from kit import Cli, GitHost, Marketplace, Plugin, read_tree
from kit.project import LOCK, WANTED, clone, digest_of, locked, project_files, pull, want, wanted
from kit.server import basic


def active(cli: Cli, folder: Path) -> dict[str, tuple[str, str]]:
    rows = cli.json("list", cwd=folder)["plugins"]
    return {row["name"]: (row["scope"], row["version"]) for row in rows if row["enabled"] and not row.get("hidden")}


def test_a_dry_run_writes_neither_file(cli: Cli, host: GitHost) -> None:
    host.publish(Plugin("notes").skill())
    assert cli.plugin("add", "acme/notes", "--project", "--dry-run")["scope"] == "project"
    assert project_files(cli) == {}


def test_add_writes_both_files_and_leaves_the_users_plugins_alone(cli: Cli, host: GitHost) -> None:
    plugin = Plugin("notes").skill()
    repo = host.publish(plugin)
    cli.ok("add", "acme/notes", "--project")
    row = locked(cli)["notes"]
    assert wanted(cli) == {"plugins": {"notes": "github:acme/notes"}}
    assert (row["digest"], row["pin"]) == (digest_of(plugin), {"ref": "v1.0.0", "commit": repo.head})
    assert cli.installed() == []


def test_update_moves_the_lock(cli: Cli, host: GitHost) -> None:
    repo = host.publish(Plugin("notes").skill())
    cli.ok("add", "acme/notes", "--project")
    repo.release(second := Plugin("notes", "2.0.0").skill("more"))
    assert cli.statuses("update", "--project") == {"notes": "updated"}
    assert locked(cli)["notes"]["digest"] == digest_of(second)


def test_disable_and_enable_change_both_files(cli: Cli, host: GitHost) -> None:
    host.publish(Plugin("notes").skill())
    cli.ok("add", "acme/notes", "--project")
    enabled = project_files(cli)
    cli.ok("disable", "notes", "--project")
    assert wanted(cli)["plugins"]["notes"]["enabled"] is locked(cli)["notes"]["enabled"] is False
    cli.ok("enable", "notes", "--project")
    assert project_files(cli)[LOCK] == enabled[LOCK]


def test_naming_a_projects_plugin_without_the_flag_gets_a_hint(cli: Cli, host: GitHost) -> None:
    host.publish(Plugin("notes").skill())
    cli.ok("add", "acme/notes", "--project")
    assert cli.refused("disable", "notes")["hint"] == "Run it with `--project`"


def test_remove_takes_the_plugin_out_of_both_files(cli: Cli, host: GitHost) -> None:
    host.publish(Plugin("notes").skill())
    cli.ok("add", "acme/notes", "--project")
    cli.ok("remove", "notes", "--project")
    assert wanted(cli)["plugins"] == locked(cli) == {}


def test_two_projects_and_the_user_hold_three_versions(cli: Cli, host: GitHost) -> None:
    repo = host.repo("acme/notes")
    for version in ("1.0.0", "2.0.0", "3.0.0"):
        repo.release(Plugin("notes", version).skill())
    one, two = cli.cwd / "app", cli.cwd / "app-two"
    for folder in (one / "src" / "deep", one / ".git", two):
        folder.mkdir(parents=True)

    cli.ok("add", "acme/notes@v3.0.0")
    token = cli.asked("add", "acme/notes@v1.0.0", "--project", cwd=one)["notes"]["token"]
    cli.ok("add", "acme/notes@v1.0.0", "--project", "--accept", token, cwd=one / "src")
    assert list(cli.asked("add", "acme/notes@v1.0.0", "--project", "--accept", token, cwd=two)) == ["notes"]
    cli.ok("add", "acme/notes@v2.0.0", "--project", "--yes", cwd=two)

    assert active(cli, one / "src" / "deep") == {"notes": ("project", "1.0.0")}
    assert active(cli, two) == {"notes": ("project", "2.0.0")}
    assert active(cli, cli.cwd) == {"notes": ("user", "3.0.0")}
    cli.ok("remove", "notes", "--project", cwd=two)
    assert active(cli, two) == {"notes": ("user", "3.0.0")}


def test_a_project_plugin_hides_a_later_user_plugin_only_after_consent(cli: Cli, host: GitHost) -> None:
    host.publish(Plugin("guard").skill())
    cli.ok("add", "acme/guard", "--project")
    cli.ok("add", Plugin("guard", "9.0.0").hook().write(cli.home / "guard"), "--yes", cwd=cli.home)

    assert list(cli.asked("sync")) == ["guard"]
    assert active(cli, cli.cwd) == {"guard": ("user", "9.0.0")}


def test_a_projects_marketplace_stays_in_that_project(cli: Cli, host: GitHost) -> None:
    host.publish(Marketplace("shop", Plugin("notes").skill()))
    cli.ok("marketplace", "add", "acme/shop", "--project")

    assert wanted(cli) == {"marketplaces": {"shop": "github:acme/shop"}}
    assert cli.refused("add", "notes@shop")["code"] == "not-found"
    assert cli.refused("add", "notes@shop", "--project", cwd=cli.home)["code"] == "not-found"

    cli.ok("add", "notes@shop", "--project")
    assert cli.refused("marketplace", "remove", "shop", "--project")["message"] == "The project gets `notes` from there"
    cli.ok("marketplace", "remove", "shop", "--project", "--plugins")
    assert wanted(cli) == {"marketplaces": {}, "plugins": {}} and locked(cli) == {}


def test_the_lock_has_dependencies_and_entries_but_no_secret_or_machine_path(cli: Cli, host: GitHost) -> None:
    app = Plugin("app", dependencies=["base"], userConfig={"key": {"type": "string", "title": "K", "sensitive": True}})
    shop = Marketplace("shop", app).plugin(Plugin("base", manifest=False).skill("a").skill("b"), skills=["./skills/a"])
    cli.subscribe(shop)
    host.publish(Plugin("private").skill())
    Plugin("local").skill().write(cli.cwd / "tools" / "local")

    cli.ok("add", "app@shop", cli.cwd / "tools" / "local", "--project")
    cli.ok("config", "app", "key=dummy-option", "--project")
    host.authorization = basic("me:dummy-password")
    cli.ok("add", f"http://me:dummy-password@127.0.0.1:{host.port}/acme/private", "--project")

    rows = locked(cli)
    assert list(rows) == ["app", "base", "local", "private"]
    assert rows["base"]["dependency"] and "./skills/a" in rows["base"]["entry"]
    assert wanted(cli)["marketplaces"] == {"shop": "github:acme/shop"}
    assert list(wanted(cli)["plugins"]) == ["app", "local", "private"]
    text = b"".join(project_files(cli).values()).decode()
    assert "dummy" not in text and str(cli.root) not in text and "consent" not in text


def test_a_path_outside_the_project_is_not_written_to_its_files(cli: Cli) -> None:
    folder = Plugin("mine").skill().write(cli.home / "mine")

    assert cli.refused("add", folder, "--project")["code"] == "unsafe-address"
    assert project_files(cli) == {}


HAND_WRITTEN = {
    "comments": """\
# What the team uses.
title = 'ours'   # not piplug's

[plugins]
# Held until the migration.
notes   = "acme/notes@v1.0.0"   # see the changelog

# Settings of another tool.
[tool.other]
numbers = [ 1,2 , 0x10 ]
""",
    "tables apart": """\
[plugins.notes]  # see the changelog
source = 'acme/notes'
ref = "v1.0.0"  # held

[policy]
allow-commands = false""",
    "inline": 'plugins = { notes = { source = "acme/notes", ref = "v1.0.0" } }  # see the changelog\n',
    "dotted": '# see the changelog\nplugins.notes.source = "acme/notes@v1.0.0"\ntitle = "ours"\n',
    "windows": '\ufeff[plugins]\r\nnotes = "acme/notes@v1.0.0" # see the changelog\r\n',
}


@pytest.mark.parametrize("style", HAND_WRITTEN)
def test_saving_changes_only_the_plugins_own_line(cli: Cli, host: GitHost, style: str) -> None:
    host.publish(Plugin("notes").skill()).release(Plugin("notes", "2.0.0").skill())
    Plugin("extra").skill().write(cli.cwd / "extra")
    original = HAND_WRITTEN[style]
    (cli.cwd / WANTED).write_bytes(original.encode())
    others = wanted(cli) | {"plugins": None}

    assert cli.plugin("sync")["version"] == "1.0.0"
    assert project_files(cli)[WANTED] == original.encode()
    cli.ok("add", "./extra", "--project", "--disabled")
    cli.ok("update", "notes@v2.0.0", "--project")

    saved = project_files(cli)[WANTED].decode()
    for line in original.splitlines():
        assert (line if "1.0.0" not in line else line.partition("#")[2]) in saved
    assert wanted(cli) | {"plugins": None} == others
    assert wanted(cli)["plugins"]["extra"] == {"source": "./extra", "enabled": False}
    assert "v2.0.0" in saved and "v1.0.0" not in saved
    assert saved.count("\r\n") == (saved.count("\n") if style == "windows" else 0)


def test_a_linked_file_keeps_its_link_and_mode_unless_the_link_leaves_the_project(cli: Cli) -> None:
    Plugin("notes").skill().write(cli.cwd / "notes")
    real = cli.cwd / "config" / "plugins.toml"
    real.parent.mkdir()
    real.write_text("# Ours.\n")
    real.chmod(0o640)
    (cli.cwd / WANTED).symlink_to("config/plugins.toml")

    cli.ok("add", "./notes", "--project")
    assert os.readlink(cli.cwd / WANTED) == "config/plugins.toml"
    assert real.read_text().startswith("# Ours.\n") and "notes" in real.read_text()
    assert real.stat().st_mode & 0o777 == 0o640

    (cli.cwd / ".git").mkdir()
    for target in (cli.home / "planted", cli.cwd / ".git" / "planted"):
        (cli.cwd / LOCK).unlink()
        (cli.cwd / LOCK).symlink_to(target)
        assert cli.refused("sync")["code"] == "unsafe-link"
        assert not target.exists()


def test_a_change_here_keeps_a_colleagues_plugin_in_the_files_and_inactive(cli: Cli, host: GitHost) -> None:
    for plugin in (Plugin("notes").skill(), Plugin("theirs").hook(), Plugin("mine").skill()):
        host.publish(plugin)
    cli.ok("add", "acme/notes", "--project")
    other = clone(cli)
    other.ok("add", "acme/theirs", "--project", "--yes")
    pull(cli, other)

    result = cli.json("add", "acme/mine", "--project", "--yes")

    assert result["warnings"] == ["The project's files hold other changes, which `piplug sync` applies here"]
    assert list(locked(cli)) == ["mine", "notes", "theirs"]
    assert list(cli.listed()) == ["mine", "notes"]
    assert list(cli.asked("sync", "--frozen")) == ["theirs"]


def test_simultaneous_adds_all_reach_both_files(cli: Cli) -> None:
    names = ["a", "b", "c", "d"]
    for name in names:
        Plugin(name).skill().write(cli.cwd / name)

    processes = [cli.start("add", f"./{name}", "--project") for name in names]
    outputs = [process.communicate() for process in processes]

    assert [process.returncode for process in processes] == [0] * 4, outputs
    assert sorted(wanted(cli)["plugins"]) == list(locked(cli)) == names


def test_a_mistake_in_the_file_is_named_and_nothing_is_overwritten(cli: Cli) -> None:
    Plugin("notes").skill().write(cli.cwd / "notes")
    fix = "Fix the file; piplug's manual describes it under Teams"
    mistakes = {
        '[plugin]\nnotes = "./notes"\n': ("`plugin` is not a known table", "Did you mean `plugins`?"),
        '[plugins]\nnotes = { source = "./notes", enable = false }\n': (
            "`plugins.notes.enable` is not a known key",
            fix,
        ),
        '[plugins]\nnotes = { source = "./notes", enabled = "no" }\n': (
            "`plugins.notes.enabled` should be a valid boolean",
            fix,
        ),
        "<<<<<<< ours\n[plugins]\n=======\n>>>>>>> theirs\n": ("it has merge conflict markers", fix),
    }
    for content, (fault, hint) in mistakes.items():
        (cli.cwd / WANTED).write_text(content)
        before = read_tree(cli.cwd)

        error = cli.refused("add", "./notes", "--project")

        assert error["code"] == "bad-config"
        assert (error["message"], error["hint"]) == (f"Cannot read `piplug.toml`: {fault}", hint)
        assert read_tree(cli.cwd) == before


def test_a_ref_on_a_source_that_has_none_is_refused_and_not_ignored(cli: Cli) -> None:
    Plugin("notes").skill().write(cli.cwd / "notes")
    want(cli, plugins={"notes": {"source": "./notes", "ref": "v1.0.0"}})

    assert cli.refused("sync")["message"] == "`plugins.notes` in `piplug.toml`: `./notes` has no refs to choose from"
