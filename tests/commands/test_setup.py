"""`piplug setup`, and Claude Code's own plugins in pi."""

from __future__ import annotations

import json
import sys
from pathlib import Path

import pytest
from kit import Cli, Plugin, Tree, read_tree, stable
from kit.pi import Pi, bash, install


@pytest.fixture
def stub(cli: Cli) -> Path:
    return cli.agent / "extensions" / "piplug.js"


def add(cli: Cli, *flags: str) -> str:
    """Add one more plugin, and give what that says on stderr."""
    name = f"notes{len(cli.installed())}"
    return cli.ok("add", Plugin(name).skill().write(cli.root / name), *flags).stderr


def test_a_dry_run_writes_no_extension(cli: Cli, stub: Path) -> None:
    add(cli, "--dry-run")
    cli.ok("setup", "--dry-run")
    assert not stub.exists()


def test_only_the_first_add_writes_the_extension(cli: Cli, stub: Path) -> None:
    assert stable(add(cli)) == (
        "Wrote `<tmp>/machine/home/agent/extensions/piplug.js`, so pi loads your plugins; `piplug setup "
        "--remove` undoes it\n"
    )
    assert stub.exists()
    assert add(cli) == ""


def test_a_deleted_extension_stays_deleted_even_after_an_interrupted_setup(cli: Cli, stub: Path) -> None:
    add(cli)
    (cli.store.parent / "setup-done").unlink()  # as a kill just after the first write leaves it
    assert add(cli) == ""
    stub.unlink()
    add(cli)
    assert not stub.exists()


def test_the_extension_of_another_install_that_still_exists_is_kept(cli: Cli, stub: Path) -> None:
    add(cli)
    stub.write_text(stub.read_text().replace(sys.executable, "/bin/sh"))
    assert add(cli) == ""


def test_the_extension_of_an_install_that_is_gone_is_updated(cli: Cli, stub: Path) -> None:
    add(cli)
    written = stub.read_text()
    stub.write_text(written.replace(sys.executable, "/gone/python"))
    assert stable(add(cli)) == "Updated `<tmp>/machine/home/agent/extensions/piplug.js` for this copy of piplug\n"
    assert stub.read_text() == written


def test_a_removed_extension_stays_removed(cli: Cli, stub: Path) -> None:
    add(cli)
    assert cli.json("setup", "--remove")["extension"]["status"] == "removed"
    add(cli)
    assert not stub.exists()


def test_another_file_of_that_name_is_never_replaced_or_removed(cli: Cli, stub: Path) -> None:
    add(cli)
    stub.write_text("// mine")
    assert stable(add(cli)) == (
        "warning: pi does not load your plugins yet: `<tmp>/machine/home/agent/extensions/piplug.js` was "
        "not written by piplug. Move that file aside and run `piplug setup`\n"
    )
    assert cli.refused("setup")["code"] == cli.refused("setup", "--remove")["code"] == "conflict"
    assert stub.read_text() == "// mine"


@pytest.fixture
def claude_folder(cli: Cli) -> Tree:
    """Claude Code has a guard, a disabled plugin, and `notes`, which piplug has too."""
    option = {"type": "string", "default": "default"}
    theirs = [
        Plugin("guard", userConfig={"word": option}).hook('echo "$CLAUDE_PLUGIN_OPTION_WORD" >&2; exit 2').skill(),
        Plugin("off").skill(),
        Plugin("notes").skill(body="Claude Code's."),
    ]
    folder = Tree()
    for plugin in theirs:
        folder.include(f"plugins/cache/acme/{plugin.name}/1.0.0", plugin)
    records = {f"{plugin.name}@acme": [{"scope": "user", "version": "1.0.0"}] for plugin in theirs}
    settings = {
        "enabledPlugins": {"guard@acme": True, "off@acme": False, "notes@acme": True},
        "pluginConfigs": {"guard@acme": {"options": {"word": "Stop."}}},
    }
    folder.json("plugins/installed_plugins.json", {"version": 2, "plugins": records}).json("settings.json", settings)
    folder.write(cli.claude)
    install(cli, Plugin("notes").skill(body="Ours."))
    return folder


def accept_guard(cli: Cli) -> None:
    cli.ok("setup", "--accept", cli.asked("setup")["guard"]["token"])


def test_setup_asks_only_about_the_plugin_that_runs_something(cli: Cli, claude_folder: Tree) -> None:
    (item,) = cli.asked("setup").values()
    assert item["name"] == "guard" and item["runs"][0]["kind"] == "hook"


def test_claude_codes_guard_works_with_its_options_after_a_yes_in_pi(cli: Cli, claude_folder: Tree) -> None:
    token = cli.asked("setup")["guard"]["token"]
    with Pi(cli) as pi:
        assert pi.tool(bash("echo free")) == "free\n"
        pi.prompt(f"/plugin setup --accept {token}")
        assert pi.tool(bash("echo free")) == "Stop."
    assert read_tree(cli.claude) == claude_folder.entries


def test_claude_codes_plugins_load_unless_disabled_there_or_installed_here(cli: Cli, claude_folder: Tree) -> None:
    accept_guard(cli)
    with Pi(cli) as pi:
        assert {"guard:greet", "notes:greet"} == {name for name in pi.commands() if name.endswith(":greet")}
        assert "Ours." in pi.prompt("/notes:greet").prompt


def test_a_second_start_with_claude_codes_plugins_imports_no_heavy_library(cli: Cli, claude_folder: Tree) -> None:
    accept_guard(cli)
    Pi(cli).print("hello")
    imports = cli.root / "imports"
    cli.inject(f"""
        import sys
        log = open({str(imports)!r}, "w", buffering=1)
        sys.addaudithook(lambda event, args: event == "import" and log.write(args[0] + "\\n"))
    """)
    pi = Pi(cli)
    pi.print("hello")
    assert "guard:greet" in pi.model.seen[0].system
    assert "piplug.pi.bridge" in imports.read_text().split()
    assert not {"pydantic_core", "httpx", "dulwich", "click", "yaml"} & set(imports.read_text().split())


def test_setup_lists_an_accepted_plugin_without_asking_again(cli: Cli, claude_folder: Tree) -> None:
    accept_guard(cli)
    assert cli.json("setup")["plugins"][0]["name"] == "guard"


def test_no_claude_turns_claude_codes_plugins_off(cli: Cli, claude_folder: Tree) -> None:
    accept_guard(cli)
    cli.ok("setup", "--no-claude")
    assert json.loads(cli.index.read_text())["settings"] == {"claude_plugins": False, "claude_folders_off": True}
