"""What looks like a component and will not load, and a server that cannot start, are named. Nothing else is."""

import pytest
from kit import Plugin

ROOT = "${CLAUDE_PLUGIN_ROOT}"
SKILL = "a skill must be at `skills/NAME/SKILL.md`, or in a folder that the manifest's `skills` names"
HOOKS = "hooks belong in `hooks/hooks.json`, or in a file that the manifest names"
STRAYS = {
    "skills/writing/poems/SKILL.md": SKILL,
    "skills/poems/skill.md": SKILL,
    "skills/poems.md": SKILL,
    "poems/SKILL.md": SKILL,
    "Hooks/hooks.json": HOOKS,
    ".claude-plugin/hooks.json": HOOKS,
    "mcp.json": "MCP servers belong in `.mcp.json`, or in a file that the manifest names",
    ".claude-plugin/commands/go.md": "such files belong in `commands/`, at the top of the plugin",
    "Agents/critic.md": "such files belong in `agents/`, at the top of the plugin",
}


def warnings(cli, plugin):
    return cli.json("show", plugin.write(cli.cwd / "kit"))["warnings"]


@pytest.mark.parametrize("path", STRAYS)
def test_a_misplaced_file_is_named_with_its_place(cli, path):
    assert warnings(cli, Plugin("kit").skill().markdown(path, description="Text")) == [
        f"kit: {path}: it does not load: {STRAYS[path]}"
    ]


def test_samples_notes_and_copies_for_other_agents_are_not_named(cli):
    plugin = Plugin("kit").skill().command("go").hook("true").file("skills/README.md").file("Agents/notes.md")
    for path in (
        *("skills/greet/inner/SKILL.md", "skills/_template/one/SKILL.md", "examples/one/SKILL.md", "greet/SKILL.md"),
        *(".claude/skills/release/SKILL.md", "command/go.md", "hooks.json"),
    ):
        plugin.markdown(path, description="Text")

    assert warnings(cli, plugin) == []


def test_a_default_folder_that_the_manifest_replaces_is_named_once(cli):
    plugin = Plugin("kit", commands=["./commands/a.md"]).command("a")
    plugin.command("b", description="B").command("c", description="C")

    assert warnings(cli, plugin) == [
        "kit: commands/b.md: it does not load: the manifest's `commands` takes the place of `commands/`, and does "
        "not name it. The same goes for `commands/c.md`"
    ]


def test_a_manifest_at_the_top_is_named_if_it_declares_something(cli):
    plugin = Plugin("kit", manifest=False).skill().json("plugin.json", {"mcpServers": {"db": {"command": "sh"}}})

    assert warnings(cli, plugin) == [
        "kit: plugin.json: it does not load: the manifest belongs in `.claude-plugin/plugin.json`"
    ]


def test_a_source_with_no_component_says_where_its_plugins_are(cli):
    assert warnings(cli, Plugin("kit").include("plugins/inner", Plugin("inner").skill())) == [
        "kit: it has no skill, command, agent, hook or server; it holds other plugins, which `--path` can name: "
        "`plugins/inner`"
    ]


def test_a_server_that_cannot_start_is_named(cli):
    plugin = Plugin("kit").file("serve.sh").mcp("absent", command="absent-tool").mcp("line", command="sh serve.sh")
    plugin.mcp("gone", command="sh", args=[f"{ROOT}/gone.sh"]).mcp("relative", command="sh", args=["serve.sh"])
    plugin.mcp("off", command="sh", disabled=True)

    assert warnings(cli, plugin) == [
        "kit: .mcp.json: `line` cannot start: its `command` must be only the program, with the rest in `args`",
        "kit: .mcp.json: `disabled` has no effect, so `off` starts",
        "kit: .mcp.json: its MCP server `absent` runs `absent-tool`, which is not on your PATH",
        "kit: .mcp.json: its MCP server `gone` runs `gone.sh`, which the plugin does not have",
        "kit: .mcp.json: its MCP server `relative` runs `serve.sh` from the user's project, not from the plugin",
    ]


def test_a_server_that_may_start_is_not_named(cli):
    plugin = Plugin("kit").file("serve.sh").mcp("rooted", command="sh", args=[f"{ROOT}/serve.sh", 8080])
    plugin.mcp("moved", command="sh", args=["serve.sh"], cwd=".").mcp("chosen", command="${MY_SERVER:-serve}")
    plugin.mcp("own-path", command="absent-tool", env={"PATH": "/opt/tools"})
    plugin.mcp("built", command=f"{ROOT}/.venv/bin/serve")

    assert warnings(cli, plugin) == []


def test_add_show_and_audit_agree_until_the_cause_is_gone(cli):
    plugin = Plugin("kit").markdown("skills/writing/poems/SKILL.md").mcp("db", command="absent-tool")
    folder = plugin.write(cli.cwd / "kit")
    stray = f"kit: skills/writing/poems/SKILL.md: it does not load: {SKILL}"
    server = "kit: .mcp.json: its MCP server `db` runs `absent-tool`, which is not on your PATH"

    assert cli.json("add", folder, "--yes")["warnings"] == cli.json("show", "kit")["warnings"] == [server, stray]
    assert [(found["rule"], found["message"]) for found in cli.json("audit", folder)["findings"]] == [
        ("left-out", f"It does not load: {SKILL}")
    ]
    cli.stub("absent-tool")
    assert cli.json("show", "kit")["warnings"] == [stray]
