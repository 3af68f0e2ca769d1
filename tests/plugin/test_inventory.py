"""What `show` says that a plugin provides and runs."""

from kit import Cli, Plugin, Tree, read_tree, stable
from kit.cli import Json
from kit.plugin import MANIFEST


def show(cli: Cli, plugin: Plugin) -> Json:
    result = cli.json("show", plugin.write(cli.cwd / plugin.name))
    return result["plugins"][0] | {"warnings": "\n".join(result["warnings"])}


def handler(command: str) -> list[Json]:
    return [{"hooks": [{"type": "command", "command": command}]}]


def test_components_are_found_in_their_default_places(cli: Cli) -> None:
    plugin = Plugin("kit").markdown("skills/folder/SKILL.md", name="frontmatter").markdown("SKILL.md")
    plugin.markdown("skills/too/deep/SKILL.md").markdown("skills/lower/skill.md").file("commands/notes.txt")
    plugin.command("go").command("git/push").agent("critic").agent("team/lead").hook("echo hi", "SessionStart")

    provides = show(cli, plugin)["provides"]

    assert provides["skills"] == ["kit:folder"]
    assert provides["commands"] == ["kit:git:push", "kit:go"]
    assert provides["agents"] == ["kit:critic", "kit:team:lead"]
    assert provides["hooks"] == [{"event": "SessionStart", "type": "command", "command": "echo hi"}]


def test_manifest_fields_add_skills_replace_commands_and_agents_and_merge_hooks(cli: Cli) -> None:
    plugin = Plugin("kit").skill("default").command("hidden").agent("hidden").hook("echo default")
    plugin.markdown("more/extra/SKILL.md").markdown("single/SKILL.md").markdown("c/run.md").markdown("a/one.md")
    plugin.json("more.json", {"hooks": {"Stop": handler("echo file")}})
    plugin.fields(skills=["./more", "./single"], commands="./c", agents=["./a/one.md"])
    plugin.fields(hooks=["./hooks/hooks.json", "./more.json", {"SessionStart": handler("echo inline")}])

    provides = show(cli, plugin)["provides"]

    assert provides["skills"] == ["kit:default", "kit:extra", "kit:single"]
    assert (provides["commands"], provides["agents"]) == (["kit:run"], ["kit:one"])
    assert sorted(hook["command"] for hook in provides["hooks"]) == ["echo default", "echo file", "echo inline"]


def test_commands_may_be_a_map_and_a_lone_skill_may_sit_at_the_top(cli: Cli) -> None:
    commands = {"file": {"source": "./x.md"}, "inline": {"content": "Today is !`date`."}}

    mapped = show(cli, Plugin("kit", commands=commands).markdown("x.md"))
    lone = show(cli, Plugin("lone", manifest=False).markdown("SKILL.md", name="only"))

    assert mapped["provides"]["commands"] == ["kit:file", "kit:inline"]
    assert [run["detail"] for run in mapped["runs"]] == ["date"]
    assert lone["provides"]["skills"] == ["lone:only"]


def test_servers_merge_with_the_later_name_winning(cli: Cli) -> None:
    plugin = Plugin("kit", mcpServers={"db": {"command": "new-db", "args": ["--port", "1"]}})
    plugin.json(".mcp.json", {"db": {"command": "old-db"}, "web": {"type": "http", "url": "https://mcp.test/v1"}})

    runs = {run["name"]: run["detail"] for run in show(cli, plugin)["runs"]}

    assert runs == {"db": "new-db --port 1", "web": "https://mcp.test/v1"}


def test_what_pi_cannot_do_is_named(cli: Cli) -> None:
    plugin = Plugin("kit").hook("echo idle", "TeammateIdle")
    plugin.json(".lsp.json", {"go": {"command": "gopls", "extensionToLanguage": {".go": "go"}}})

    unsupported = show(cli, plugin)["unsupported"]

    assert unsupported == [
        "TeammateIdle hook: pi has no agent teams",
    ]
    assert show(cli, Plugin("plain").skill().command("go"))["unsupported"] == []


def test_odd_metadata_is_a_warning_that_names_it(cli: Cli) -> None:
    plugin = Plugin("kit", mascot="owl", description=7, author="text", icon=3, skills=["./absent"]).skill()
    plugin.hook("echo fine").hook("echo odd", "NoSuchEvent").file(".mcp.json", "{broken")

    result = cli.json("add", plugin.write(cli.cwd / "kit"), "--yes")

    assert result["warnings"] == [
        "kit: .claude-plugin/plugin.json: `mascot` is not a field that Claude Code defines, and is ignored",
        "kit: .claude-plugin/plugin.json: `description` should be text; it is ignored",
        "kit: .claude-plugin/plugin.json: `author` should be an object; it is ignored",
        "kit: .claude-plugin/plugin.json: `skills` path `./absent` does not exist",
        "kit: hooks/hooks.json: `NoSuchEvent` is not a hook event, so its hooks never run",
        (
            "kit: .mcp.json: it is not valid JSON: Expecting property name enclosed in double quotes (line 1, "
            "column 2); it is ignored"
        ),
    ]


def test_a_manifest_that_is_not_a_json_object_is_refused(cli: Cli) -> None:
    faults = {
        b'{"name": "kit",}': "is not valid JSON: Expecting property name enclosed in double quotes (line 1, column 16)",
        b"[]": "does not hold a JSON object",
        b"\xff\xfe{": "is not valid JSON: It is not UTF-8 text",
        b"[" * 100_000: "is not valid JSON: It is nested too deeply",
    }
    for text, fault in faults.items():
        error = cli.refused("add", Tree().file(MANIFEST, text).write(cli.cwd / "kit"))
        assert error["code"] == "bad-manifest"
        assert error["message"] == f"`{MANIFEST}` {fault}"


def test_component_paths_cannot_reach_outside_the_plugin(cli: Cli) -> None:
    outside = Plugin("outside").skill("secret").command("secret").hook("echo secret").write(cli.cwd / "outside")
    plugin = Plugin("kit", skills="./../outside/skills", commands=f"{outside}/commands").skill()

    row = show(cli, plugin.fields(hooks="../outside/hooks/hooks.json"))

    assert (row["provides"]["skills"], row["provides"]["commands"], row["runs"]) == (["kit:greet"], [], [])
    assert stable(row["warnings"]) == (
        "kit: .claude-plugin/plugin.json: `skills` path `./../outside/skills` leaves the plugin\n"
        "kit: .claude-plugin/plugin.json: `commands` path `<tmp>/machine/work/outside/commands` leaves the "
        "plugin\n"
        "kit: .claude-plugin/plugin.json: `hooks` path `../outside/hooks/hooks.json` leaves the plugin"
    )


def test_a_byte_order_mark_hides_nothing_and_is_kept(cli: Cli) -> None:
    plugin = Plugin("marked", "4.0.0").skill(hooks={"Stop": handler("echo skill")}).hook("echo file")
    for path, entry in list(plugin.entries.items()):
        plugin.file(path, b"\xef\xbb\xbf" + entry.data.replace(b"\n", b"\r\n"))
    folder = plugin.write(cli.cwd / "folder")

    runs = cli.asked("add", folder)["marked"]["runs"]
    assert sorted(run["detail"] for run in runs) == ["echo file", "echo skill (with marked:greet)"]
    row = cli.plugin("add", folder, "--yes")
    assert (row["version"], read_tree(row["path"])) == ("4.0.0", plugin.entries)


def test_loose_frontmatter_is_read_as_claude_code_reads_it(cli: Cli) -> None:
    accepted = [
        "description: Use when: tests fail",
        "argument-hint: [file] [mode]",
        "description: [beta] tool",
        "paths: **/*.ts",
        "description: `code` first",
        "description: @team only",
        "description:\xa0copied from a page",
        'description: Say\\nuser: "hi"',
        "metadata:\n\tkey: value",
        "description: one\ndescription: two",
    ]
    plugin = Plugin("kit").file("skills/hopeless/SKILL.md", '---\ndescription: "open\n<example>\n---\nText.\n')
    plugin.file("skills/plain/SKILL.md", "No frontmatter.\n")
    for number, line in enumerate(accepted):
        # A hook after the loose line shows whether the block was understood.
        hook = f"hooks:\n  Stop:\n    - hooks:\n        - type: command\n          command: echo {number}"
        plugin.file(f"skills/s{number}/SKILL.md", f"---\n{line}\n{hook}\n---\nText.\n")

    row = show(cli, plugin)

    assert [run["detail"] for run in row["runs"]] == [f"echo {n} (with kit:s{n})" for n in range(len(accepted))]
    assert len(row["provides"]["skills"]) == len(accepted) + 2
    assert row["warnings"] == (
        "kit: skills/hopeless/SKILL.md: its frontmatter is not YAML (found unexpected end of stream), so "
        "`description` is ignored"
    )
