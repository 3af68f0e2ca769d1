"""Whatever is broken, pi starts and says so once; and a guard that cannot be asked blocks."""

from __future__ import annotations

import json
import os
import sys
from pathlib import Path

import pytest
from kit import Cli, Plugin, stable
from kit.pi import ACCEPT, Pi, bash, eventually, install, lend_python

from piplug.store.locking import is_held


def stub(cli: Cli) -> Path:
    return cli.agent / "extensions" / "piplug.js"


def lose_python(cli: Cli) -> None:
    install(cli, Plugin("guard").hook("exit 2"))
    stub(cli).write_text(stub(cli).read_text().replace(sys.executable, "/gone/python"))


def test_without_python_pi_starts_and_the_person_decides_about_the_guards(cli: Cli) -> None:
    lose_python(cli)
    with Pi(cli) as pi:
        assert pi.tool(bash("echo works")) == (
            "This is blocked, since piplug cannot run your plugins' guards: cannot run `/gone/python` (ENOENT)"
        )
        assert pi.tool(bash("echo works"), [ACCEPT]) == pi.tool(bash("echo works")) == "works\n"
        (notice,) = pi.notices
        assert notice == (
            "piplug is off, so no plugin is active: cannot run `/gone/python` (ENOENT). If Python or piplug "
            "has moved, run `piplug setup`"
        )


def test_without_python_the_plugin_command_fails_and_never_reaches_the_model(cli: Cli) -> None:
    lose_python(cli)
    with Pi(cli) as pi:
        typed = pi.prompt("/plugin list")
    assert typed.requests == [] and typed.shown == "piplug cannot run `/plugin`: cannot run `/gone/python` (ENOENT)"


@pytest.mark.parametrize(("event", "enabled", "runs"), [
    ("PreToolUse", True, False), ("UserPromptSubmit", True, False), ("PreToolUse", False, True), ("Stop", True, True)
])  # fmt: skip
def test_without_piplug_only_guards_hold_up_a_script(cli: Cli, event: str, enabled: bool, runs: bool) -> None:
    install(cli, Plugin("guard").hook("exit 0", event))
    cli.ok("enable" if enabled else "disable", "guard")
    stub(cli).write_text(stub(cli).read_text().replace("bridge.mjs", "gone.mjs"))

    result = Pi(cli).print("hello", bash("touch ran"))

    assert (result.exit_code, result.stderr.count("piplug is off")) == (0, 1)
    assert (cli.cwd / "ran").exists() is runs


@pytest.mark.parametrize(
    ("damage", "damaged"),
    [
        (lambda _: '{"format": "pip', "The index `<tmp>/machine/home/agent/pi-claude/plugins/index.json`"),
        (lambda good: good.replace('"hooks": [', '"x": ['), "The record of `guard`"),
    ],
)
def test_the_spare_copy_keeps_guards_on_while_the_index_is_damaged(cli: Cli, damage, damaged: str) -> None:
    install(cli, Plugin("guard").hook("exit 2"))
    cli.index.write_text(damage(cli.index.read_text()))
    with Pi(cli) as pi:
        assert pi.tool(bash("echo works")) == "`guard`'s PreToolUse hook exited with status 2"
        (notice,) = pi.notices
        assert stable(notice) == (
            f"piplug: {damaged} is damaged, so its spare copy is used. "
            "Run `piplug verify --repair`; it keeps the damaged file"
        )


def test_with_no_spare_copy_a_damaged_index_blocks_until_it_is_repaired(cli: Cli) -> None:
    install(cli, Plugin("guard").hook("exit 2"))
    cli.index.write_text(cli.index.read_text()[:-5])
    (cli.store.parent / "index.copy.json").unlink()
    with Pi(cli) as pi:
        assert stable(pi.tool(bash("echo works"))) == (
            "This is blocked, since piplug cannot run your plugins' guards: The index "
            "`<tmp>/machine/home/agent/pi-claude/plugins/index.json` is damaged. Run `piplug verify --repair`; "
            "it keeps the damaged file"
        )
        (notice,) = pi.notices
        assert stable(notice) == (
            "piplug: No plugin is active: The index `<tmp>/machine/home/agent/pi-claude/plugins/index.json` is "
            "damaged. Run `piplug verify --repair`; it keeps the damaged file"
        )
        pi.prompt("/plugin verify --repair")
        assert pi.tool(bash("echo works")) == "`guard`'s PreToolUse hook exited with status 2"


def install_fatal_guard(cli: Cli) -> Path:
    """Its hook kills piplug's process at the word `fatal`. Gives the script through which pi starts that process."""
    guard = 'case "$(cat)" in *fatal*) kill -9 $PPID;; *danger*) echo No. >&2; exit 2;; esac'
    install(cli, Plugin("guard").hook(guard).command("mute", **{"disallowed-tools": "Bash(echo *)"}))
    return lend_python(cli, "printf stray")


def test_a_dead_child_blocks_the_call_and_gives_up_its_lease(cli: Cli) -> None:
    install_fatal_guard(cli)
    with Pi(cli) as pi:
        claims = list((cli.agent / "pi-claude" / "leases").glob("*.json"))
        assert json.loads(claims[0].read_text()) == [json.loads(cli.index.read_text())["plugins"]["guard"]["folder"]]
        assert is_held(str(claims[0].with_suffix(".lock")))

        assert pi.tool(bash("touch fatal")) == (
            "piplug blocked this call, since it could not ask the plugins' hooks about it: "
            "its Python process ended with SIGKILL"
        )
        assert not is_held(str(claims[0].with_suffix(".lock")))
    assert list(cli.cwd.iterdir()) == []


def test_a_dead_child_comes_back_with_the_same_plugins_whatever_the_index_says(cli: Cli) -> None:
    install_fatal_guard(cli)
    with Pi(cli) as pi:
        cli.index.write_text("damaged")
        pi.tool(bash("touch fatal"))
        assert pi.tool(bash("echo danger")) == "No."


def test_a_commands_disallowed_tools_outlast_a_dead_child_until_the_run_ends(cli: Cli) -> None:
    install_fatal_guard(cli)
    with Pi(cli) as pi:
        barred = pi.prompt("/guard:mute", bash("touch fatal"), bash("echo loud")).results[1]
        assert barred == "`guard:mute` does not allow `Bash(echo *)`"
        assert pi.tool(bash("echo fine")) == "fine\n"


def test_a_child_that_cannot_come_back_blocks_every_call(cli: Cli) -> None:
    python = install_fatal_guard(cli)
    with Pi(cli) as pi:
        python.unlink()
        results = pi.prompt("go", bash("touch fatal"), bash("touch other")).results
    assert stable(results[1]) == (
        "piplug blocked this call, since it could not ask the plugins' hooks about it: cannot run "
        "`<tmp>/machine/bin/python` (ENOENT)"
    )
    assert list(cli.cwd.iterdir()) == []


def test_interrupting_a_run_ends_the_hook_that_it_waits_for(cli: Cli) -> None:
    install(cli, Plugin("slow").hook("grep -q stall || exit 0; echo $$ > pid.new; mv pid.new pid; exec sleep 600"))
    with Pi(cli) as pi:
        pi.model.script = [bash("touch stall")]
        pi.rpc("prompt", message="go")
        eventually((cli.cwd / "pid").exists)
        assert pi.rpc("abort")["success"]
        with pytest.raises(ProcessLookupError):
            os.kill(int((cli.cwd / "pid").read_text()), 0)
        assert not (cli.cwd / "stall").exists() and pi.notices == []
