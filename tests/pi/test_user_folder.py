"""The user's own Claude Code folder, read in place after one yes."""

from __future__ import annotations

import json
from collections.abc import Iterator

import pytest
from kit import Cli, Tree, stable
from kit.claude import ClaudeCode
from kit.configuration import components, hook, server, write_settings
from kit.pi import ACCEPT, Pi, bash, call, eventually
from kit.plugin import Plugin, read_tree

OFFER = (
    "piplug: Your Claude Code configuration in `~/claude`, with its rules, is not used in pi; "
    "`/plugin setup` asks you about it"
)
GUARD = {"PreToolUse": [hook("echo Not that. >&2; exit 2", "Bash", **{"if": "Bash(rm *)"})]}


@pytest.fixture(scope="module")
def pi(shared_cli: Cli) -> Iterator[Pi]:
    """In a project that shares some of the user's names. Neither folder may change."""
    cli = shared_cli
    mine = components().command("ship", "Ship $ARGUMENTS").command("git/tidy", "Tidy !`echo up`")
    mine.skill("greet", "Mine.").agent("critic", "The user's critic.").link("skills/linked", "../../dotfiles/linked")
    mine.markdown("output-styles/terse.md", "Be terse.", name="Terse").write(cli.claude)
    Tree().file("dotfiles/linked/SKILL.md", "From the dotfiles.").write(cli.home)
    counted = hook(f"echo ran >> {cli.root}/starts")
    write_settings(cli.claude, hooks=GUARD | {"SessionStart": [counted]}, outputStyle="Terse")
    private = {"mcpServers": {"private": server(MODE="local")}, "disabledMcpServers": ["off"]}
    projects = {str(cli.cwd): private, "/elsewhere": {"mcpServers": {"far": server()}}}
    servers = {name: server(MODE="user") for name in ("db", "shared", "private", "off")}
    write_settings(cli.claude, ".claude.json", mcpServers=servers, projects=projects)
    components().skill("greet", "Theirs.").agent("critic", "The project's critic.").write(cli.cwd / ".claude")
    write_settings(cli.cwd / ".claude", hooks={"SessionStart": [counted]}, disabledMcpjsonServers=["refused"])
    servers = {name: server(MODE="project") for name in ("shared", "private", "refused")}
    write_settings(cli.cwd, ".mcp.json", mcpServers=servers)
    before = read_tree(cli.claude), read_tree(cli.cwd)
    cli.ok("setup", "--yes")
    cli.ok("trust", "--yes")
    with Pi(cli) as running:
        yield running
    assert (read_tree(cli.claude), read_tree(cli.cwd)) == before


def test_commands_and_skills_go_by_their_own_names(pi: Pi) -> None:
    ours = {name for name, command in pi.commands().items() if command["source"] == "prompt"}

    assert ours == {"ship", "git:tidy", "greet", "linked"}
    assert (pi.prompt("/ship it").prompt, pi.prompt("/git:tidy").prompt) == ("Ship it", "Tidy up")
    assert pi.notices == []


def test_the_users_skill_wins_and_the_projects_agent(pi: Pi) -> None:
    assert "Mine." in pi.tool(call("Skill", skill="greet"))
    turn = pi.prompt("Go.", call("Agent", subagent_type="critic", prompt="Well?"))
    assert "The project's critic." in turn.requests[1].system


def test_hooks_run_and_one_that_both_have_runs_once(pi: Pi) -> None:
    assert pi.tool(bash("rm x")) == "Not that."
    assert (pi.cli.root / "starts").read_text() == "ran\n"


def test_the_style_of_the_settings_applies(pi: Pi) -> None:
    assert "Be terse." in pi.prompt("Go.").first.system


def test_of_servers_with_one_name_the_most_local_wins(pi: Pi) -> None:
    tools = [name for name in pi.prompt("Go.").first.tools if name.startswith("mcp__")]

    modes = {name.split("__")[1]: json.loads(pi.tool(call(name)))["mode"] for name in tools}
    assert modes == {"db": "user", "shared": "project", "private": "local"}


def test_it_is_offered_once_and_loads_after_the_yes_with_each_edit(cli: Cli) -> None:
    ClaudeCode(cli).install(Plugin("notes").hook("true", "Stop"))
    cli.ok("setup", "--yes")  # A yes to the plugins, from before there was a folder to ask about.
    components().command("ship", "Ship it").write(cli.claude)

    with Pi(cli) as pi:
        assert (pi.notices, pi.prompt("/ship").prompt) == ([OFFER], "/ship")
    with Pi(cli) as pi:
        assert pi.notices == []
        pi.prompt("/plugin setup", answers=[ACCEPT])
        assert pi.prompt("/ship").prompt == "Ship it"

        components().command("ship", "Ship !`echo again`").write(cli.claude)
        assert pi.prompt("/plugin list").dialogs == []
        assert pi.prompt("/ship").prompt == "Ship again"

        pi.prompt("/plugin setup --no-claude")
        assert pi.prompt("/ship").prompt == "/ship"


def test_guards_hold_while_the_settings_cannot_be_read(cli: Cli) -> None:
    write_settings(cli.claude, hooks={"UserPromptSubmit": [hook("echo Not now. >&2; exit 2")]})
    cli.ok("setup", "--yes")
    (cli.claude / "settings.json").write_text("{")

    with Pi(cli) as pi:
        turn = pi.prompt("Go.")

    assert stable(pi.notices[0]) == (
        "piplug: A file of Claude Code's is left out: `<tmp>/machine/home/claude/settings.json` is not valid JSON: "
        "Expecting property name enclosed in double quotes (line 1, column 2)"
    )
    assert turn.requests == [] and "Not now." in turn.shown


def test_nothing_loads_twice_beside_a_copy(cli: Cli) -> None:
    components().command("ship").command("dropped").write(cli.claude)
    write_settings(cli.claude, hooks={"SessionStart": [hook(f"echo ran >> {cli.root}/starts")]})
    write_settings(cli.claude, ".claude.json", mcpServers={"db": server()})
    components().command("build").write(cli.cwd / ".claude")
    cli.ok("import", "--config", "--yes")
    cli.ok("import", "--config", "--project", "--yes")
    (cli.claude / "commands/dropped.md").unlink()
    cli.ok("setup", "--yes")
    cli.ok("trust", "--yes")

    with Pi(cli) as pi:
        commands = {name for name, command in pi.commands().items() if command["source"] == "prompt"}
        tools = [name for name in pi.prompt("Go.").first.tools if name.startswith("mcp__")]

    assert commands == {"ship", "build", "claude-config:dropped"}
    assert (len(tools), (cli.root / "starts").read_text()) == (1, "ran\n")


def test_with_no_configuration_pi_imports_nothing_for_it(cli: Cli) -> None:
    cli.ok("setup")
    cli.at_exit(f"import sys; open({str(cli.root / 'modules')!r}, 'w').write(' '.join(sys.modules))")

    with Pi(cli):
        pass

    eventually(lambda: (cli.root / "modules").exists() and "piplug.pi.loading" in (cli.root / "modules").read_text())
    readers = {"piplug.pi.folders", "piplug.pi.introduction", "piplug.claude.reading", "piplug.claude.settings"}
    assert readers.isdisjoint((cli.root / "modules").read_text().split())


def test_a_hook_that_was_edited_since_the_copy_runs_only_as_it_is_now(cli: Cli) -> None:
    def says(word: str, matcher: str = "Bash") -> object:
        return hook(f"echo {word} >> {cli.root}/said", matcher)

    write_settings(cli.claude, hooks={"PreToolUse": [says("same"), says("old"), says("wider")], "Stop": [says("gone")]})
    cli.ok("import", "--config", "--yes")
    write_settings(cli.claude, hooks={"PreToolUse": [says("wider", "Bash|Read"), says("new"), says("same")]})
    cli.ok("setup", "--yes")

    with Pi(cli) as pi:
        pi.tool(bash("true"))

    assert sorted((cli.root / "said").read_text().split()) == ["gone", "new", "same", "wider"]


def test_a_skill_outranks_a_command_and_otherwise_the_users_wins(cli: Cli) -> None:
    guard = {"PreToolUse": [hook("echo Outranked. >&2; exit 2")]}
    components().command("a", "Mine.", hooks=guard).skill("b", "Mine.").skill("c", "Mine.").write(cli.claude)
    theirs = components().skill("a", "Ours.").command("b", "Ours.", hooks=guard).skill("c", "Ours.", hooks=guard)
    theirs.write(cli.cwd / ".claude")
    cli.ok("setup", "--yes")
    cli.ok("trust", "--yes")

    with Pi(cli) as pi:
        assert ["Mine." in pi.prompt(f"/{name}").prompt for name in "abc"] == [False, True, True]
        assert pi.tool(bash("echo ran")) == "ran\n"
