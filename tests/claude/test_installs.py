"""Plugins that Claude Code installed: listed and imported, and never changed."""

from collections.abc import Iterator

import pytest
from kit import Cli, GitHost, Marketplace, Plugin, Tree, read_tree

PLUGINS = {"notes": Plugin("notes").skill(), "guard": Plugin("guard").hook(), "idle": Plugin("idle").skill()}


def claude_folder(cli: Cli, commit: str) -> Tree:
    """Claude Code's config folder after it installed `PLUGINS` from `acme/shop` and disabled `idle`."""
    shop = Marketplace("shop", *PLUGINS.values())
    tree = Tree().include("plugins/marketplaces/shop", shop)
    records = {}
    for name, plugin in PLUGINS.items():
        path = f"plugins/cache/shop/{name}/1.0.0"
        tree.include(path, plugin).file(f"{path}/.in_use/4242", "")
        record = {"scope": "user", "installPath": str(cli.claude / path), "version": "1.0.0", "gitCommitSha": commit}
        records[f"{name}@shop"] = [record | {"entryDeclarations": {"relativeSource": f"./plugins/{name}"}}]
    records["theirs@shop"] = [record | {"scope": "project", "projectPath": str(cli.home / "elsewhere")}]
    known = {
        "source": {"source": "github", "repo": "acme/shop"},
        "installLocation": str(cli.claude / "plugins/marketplaces/shop"),
    }
    tree.include("plugins/cache/shop/leftover/0.9.0", Plugin("leftover"))
    tree.json("plugins/installed_plugins.json", {"version": 2, "plugins": records})
    tree.json("plugins/known_marketplaces.json", {"shop": known})
    return tree.json("settings.json", {"enabledPlugins": {f"{name}@shop": name != "idle" for name in PLUGINS}})


@pytest.fixture
def claude(cli: Cli, host: GitHost) -> Iterator[Tree]:
    """The folder, written. It must be the same when the test ends."""
    tree = claude_folder(cli, host.publish(Marketplace("shop", *PLUGINS.values())).head)
    tree.write(cli.claude)
    yield tree
    assert read_tree(cli.claude) == tree.entries


def test_they_are_listed_as_claude_codes_settings_say(cli: Cli, claude: Tree) -> None:
    rows = cli.listed()

    assert {name: row["enabled"] for name, row in rows.items()} == {"notes": True, "guard": True, "idle": False}
    assert {row["origin"] for row in rows.values()} == {"claude"}
    assert rows["notes"]["path"] == str(cli.claude / "plugins/cache/shop/notes/1.0.0")
    assert cli.plugin("show", "notes")["provides"]["skills"] == ["notes:greet"]


def test_they_cannot_be_changed(cli: Cli, claude: Tree) -> None:
    for command in ("remove", "update", "enable", "disable"):
        error = cli.refused(command, "notes")
        assert error["code"] == "read-only"
        assert error["hint"] == "Use `claude plugin` for it, or copy it with `piplug import notes`"

    assert cli.json("update")["plugins"] == []


def test_ours_of_the_same_name_wins_with_a_notice(cli: Cli, claude: Tree) -> None:
    cli.ok("add", Plugin("notes", "2.0.0").skill().write(cli.cwd / "notes"))

    listing = cli.json("list")

    hidden = {row["origin"]: row["hidden"] for row in listing["plugins"] if row["name"] == "notes"}
    assert hidden == {"piplug": False}
    assert "Claude Code's `notes` does not load in pi, since piplug has one of that name" in listing["warnings"]
    cli.ok("remove", "notes")
    assert cli.listed()["notes"]["origin"] == "claude"


def test_import_copies_plugins_and_marketplaces_under_the_usual_consent(cli: Cli, host: GitHost, claude: Tree) -> None:
    assert list(cli.asked("import")) == ["guard"]

    rows = cli.json("import", "--yes")["plugins"]

    assert {row["name"]: read_tree(row["path"]) for row in rows} == {n: p.entries for n, p in PLUGINS.items()}
    assert {row["name"]: row["enabled"] for row in rows} == {"notes": True, "guard": True, "idle": False}
    assert {(row["origin"], row["marketplace"]) for row in rows} == {("piplug", "shop")}
    assert "added" not in cli.statuses("import").values()
    assert cli.statuses("update") == dict.fromkeys(PLUGINS, "current")


def test_a_damaged_claude_file_is_a_warning(cli: Cli, claude: Tree) -> None:
    cli.ok("add", Plugin("ours").skill().write(cli.cwd / "ours"))

    for path, text, fault in (
        ("settings.json", "[]", "does not hold a JSON object"),
        (
            "plugins/installed_plugins.json",
            '{"version": 2, "plu',
            "is not valid JSON: Unterminated string starting at (line 1, column 16)",
        ),
    ):
        claude.file(path, text).write(cli.claude)
        listing = cli.json("list")
        assert "ours" in [row["name"] for row in listing["plugins"]]
        assert listing["warnings"] == [f"A file of Claude Code's is left out: `{cli.claude / path}` {fault}"]


def test_old_records_and_folder_marketplaces_are_read_where_claude_code_reads_them(cli: Cli) -> None:
    folder = Marketplace("local", Plugin("live", "2.0.0").skill()).write(cli.home / "local")
    live = {"version": "1.0.0", "entryDeclarations": {"strict": True, "relativeSource": "./plugins/live"}}
    records = {"old@shop": {"version": "1.0.0"}, "live@local": live}
    known = {"local": {"source": {"source": "directory", "path": str(folder)}, "installLocation": str(folder)}}
    tree = Tree().json("plugins/installed_plugins.json", {"version": 1, "plugins": records})
    tree.json("plugins/known_marketplaces.json", known)
    tree.json("settings.json", {"enabledPlugins": dict.fromkeys([*records, "tool@builtin"], True)})
    tree.include("plugins/cache/shop/old/1.0.0", Plugin("old")).include(
        "plugins/cache/local/live/1.0.0", Plugin("live")
    )
    tree.write(cli.claude)

    paths = {name: row["path"] for name, row in cli.listed().items()}

    assert paths == {"old": str(cli.claude / "plugins/cache/shop/old/1.0.0"), "live": str(folder / "plugins/live")}
