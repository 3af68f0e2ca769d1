"""`piplug setup`, and Claude Code's own plugins in pi."""

from __future__ import annotations

import itertools
import json
import sys

from kit import Cli, Plugin, Tree, read_tree
from kit.pi import Pi, bash, install


def test_the_extension_is_written_once_kept_fresh_and_never_over_another_file(cli: Cli) -> None:
    stub = cli.agent / "extensions" / "piplug.js"
    names = (f"notes{number}" for number in itertools.count())

    def add(*flags: str) -> str:
        name = next(names)
        return cli.ok("add", Plugin(name).skill().write(cli.root / name), *flags).stderr

    add("--dry-run")
    cli.ok("setup", "--dry-run")
    assert not stub.exists()
    assert f"Wrote `{stub}`" in add()
    written = stub.read_text()
    assert add() == ""

    (cli.store.parent / "setup-done").unlink()  # as a kill just after the first write leaves it
    assert add() == ""
    stub.unlink()
    add()
    assert not stub.exists()

    stub.write_text(written.replace(sys.executable, "/bin/sh"))
    assert add() == ""  # another install that still exists keeps it
    stub.write_text(written.replace(sys.executable, "/gone/python"))
    assert f"Updated `{stub}`" in add()
    assert stub.read_text() == written

    assert cli.json("setup", "--remove")["extension"]["status"] == "removed"
    add()
    assert not stub.exists()

    stub.write_text("// mine")
    assert "was not written by piplug" in add()
    assert cli.refused("setup")["code"] == cli.refused("setup", "--remove")["code"] == "conflict"
    assert stub.read_text() == "// mine"


def test_claude_codes_plugins_load_after_a_yes(cli: Cli) -> None:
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

    (item,) = cli.asked("setup").values()
    assert item["name"] == "guard" and item["runs"][0]["kind"] == "hook"
    with Pi(cli) as pi:
        assert pi.tool(bash("echo free")) == "free\n"
        pi.prompt(f"/plugin setup --accept {item['token']}")
        assert pi.tool(bash("echo free")) == "Stop."
        assert {"guard:greet", "notes:greet"} == {name for name in pi.commands() if name.endswith(":greet")}
        assert "Ours." in pi.prompt("/notes:greet").prompt
    assert read_tree(cli.claude) == folder.entries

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

    assert cli.json("setup")["plugins"][0]["name"] == "guard"
    cli.ok("setup", "--no-claude")
    assert json.loads(cli.index.read_text())["settings"] == {"claude_plugins": False}
