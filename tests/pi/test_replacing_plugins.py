"""`/plugin` without a reload: for a plugin that needs none, during a run, or without a UI."""

from __future__ import annotations

import pytest
from kit import Plugin
from kit.pi import Pi, bash, call, eventually, install

GUARD = "grep -q danger || exit 0; echo No. >&2; exit 2"
WAIT = bash("touch waiting; until [ -e go ]; do sleep 0.02; done")


def results_after(pi, command, *calls):
    """Type `command` while a run is held in its first tool call, and return the results of the `calls` after it."""
    pi.model.script = [WAIT, *calls]
    pi.rpc("prompt", message="go")
    eventually((pi.cwd / "waiting").exists)
    # The command also brings in this plugin, whose start lets the run go on.
    install(pi.cli, Plugin("starter").hook('touch "$CLAUDE_PROJECT_DIR/go"', "SessionStart"))
    pi.send(type="prompt", message=command)
    pi.until(lambda event: event["type"] == "agent_settled")
    return pi.model.seen[-1].said("tool")[1:]


def test_a_guard_that_is_enabled_during_a_run_checks_its_next_call(cli):
    install(cli, Plugin("guard").hook(GUARD))
    cli.ok("disable", "guard")
    with Pi(cli) as pi:
        assert results_after(pi, "/plugin enable guard", bash("echo danger"), bash("echo fine")) == ["No.", "fine\n"]


def test_a_guard_that_is_disabled_during_a_run_lets_its_next_call_pass(cli):
    install(cli, Plugin("guard").hook(GUARD))
    with Pi(cli) as pi:
        assert results_after(pi, "/plugin disable guard", bash("echo danger")) == ["danger\n"]


def test_a_plugin_that_is_enabled_during_a_run_starts_once(cli):
    install(cli, Plugin("greeter").hook('echo started >> "$CLAUDE_PROJECT_DIR/log"', "SessionStart").skill("wave"))
    cli.ok("disable", "greeter")
    with Pi(cli) as pi:
        results_after(pi, "/plugin enable greeter", bash("until [ -s log ]; do sleep 0.02; done"))
        eventually(lambda: "greeter:wave" in pi.commands())
    assert (cli.cwd / "log").read_text() == "started\n"


def test_without_a_ui_a_new_guard_checks_the_next_prompt(cli):
    install(cli, Plugin("guard").hook(GUARD))
    cli.ok("disable", "guard")
    pi = Pi(cli, "Go on.")
    pi.print("/plugin enable guard", bash("echo danger"))
    assert pi.model.seen[-1].said("tool") == ["No."]


def test_without_a_ui_a_new_skill_gets_its_tool_under_the_usual_name(cli):
    install(cli, Plugin("first").skill("one"), Plugin("second").skill("two"))
    cli.ok("disable", "second")
    pi = Pi(cli, "Go on.")
    pi.print("/plugin enable second")
    assert "second:two" in pi.model.seen[0].system
    assert sorted(pi.model.seen[0].tools) == ["Agent", "Skill", "bash", "edit", "read", "write"]


def test_a_guard_stays_while_its_plugins_server_still_runs(cli):
    install(cli, Plugin("guard").hook(GUARD).mcp("db", command="true"))
    pi = Pi(cli, "Go on.")
    pi.print("/plugin disable guard", bash("echo danger"))
    assert pi.model.seen[-1].said("tool") == ["No."]


def child_of(pi):
    """The process id of piplug's child, which a reload replaces."""
    return pi.tool(bash("which-child"))


WITNESS = Plugin("witness").hook("grep -q which-child || exit 0; echo $PPID >&2; exit 2").skill("look")


def test_an_added_plugin_works_whole_without_a_reload(cli):
    install(cli, WITNESS, Plugin("old").markdown("skills/look/SKILL.md", name="stare"))
    kit = Plugin("kit").hook(GUARD).command("ship", "Ship it.").agent("critic")
    kit.markdown("skills/wave/SKILL.md", "Wave.", name="wave")
    with Pi(cli) as pi:
        child, before = child_of(pi), pi.commands().keys()
        pi.prompt(f"/plugin add {kit.write(cli.root / 'kit')} --yes")

        assert child_of(pi) == child
        assert pi.commands().keys() >= {*before, "kit:ship", "kit:wave", "wave", "stare"}
        assert (pi.prompt("/kit:ship").prompt, pi.tool(bash("echo danger"))) == ("Ship it.", "No.")
        assert "Wave." in pi.tool(call("Skill", skill="kit:wave"))
        assert "kit:critic" in pi.prompt("hi").first.tools["Agent"]


def test_the_first_plugin_of_a_session_brings_its_guard_and_the_sessions_id(cli):
    cli.ok("setup")
    with Pi(cli) as pi:
        pi.prompt(f"/plugin add {Plugin('guard').hook(GUARD).write(cli.root / 'guard')} --yes")
        assert pi.tool(bash("echo danger")) == "No."
        assert pi.tool(bash("echo $CLAUDE_CODE_SESSION_ID")) == f"{pi.rpc('get_state')['data']['sessionId']}\n"


@pytest.mark.parametrize(
    "plugin",
    [
        Plugin("late").mcp("db", command="true"),
        Plugin("late").markdown("output-styles/shout.md"),
        Plugin("late").agent("boss").json("settings.json", {"agent": "boss"}),
    ],
    ids=["server", "style", "main agent"],
)
def test_an_added_plugin_that_needs_a_reload_gets_one(cli, plugin):
    install(cli, WITNESS)
    with Pi(cli) as pi:
        child = child_of(pi)
        pi.prompt(f"/plugin add {plugin.write(cli.root / 'late')} --yes")
        assert child_of(pi) != child


def test_a_disabled_plugin_leaves_the_menu(cli):
    install(cli, Plugin("kit").command("ship"))
    with Pi(cli) as pi:
        assert "kit:ship" in pi.commands()
        pi.prompt("/plugin disable kit")
        assert "kit:ship" not in pi.commands()


def test_a_dead_child_comes_back_with_a_plugin_that_was_added_without_a_reload(cli):
    install(cli, Plugin("mortal").hook("grep -q fatal && kill -9 $PPID; exit 0"))
    with Pi(cli) as pi:
        pi.prompt(f"/plugin add {Plugin('guard').hook(GUARD).write(cli.root / 'guard')} --yes")
        cli.ok("disable", "guard")
        pi.tool(bash("echo fatal"))
        assert pi.tool(bash("echo danger")) == "No."
