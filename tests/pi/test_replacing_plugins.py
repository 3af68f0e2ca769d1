"""`/plugin` when pi cannot reload at once: during a run, or without a UI."""

from __future__ import annotations

from kit import Plugin
from kit.pi import Pi, bash, eventually, install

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
        eventually(lambda: "greeter:wave" in pi.commands())  # Only the reload changes the menu.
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
