"""Plugins find `piplug-claude` as `claude`, where the person has no Claude Code."""

import subprocess
import sys

from conformance.builders import PROGRAMS
from kit import Plugin, Tree
from kit.pi import PATIENCE, install
from kit.pi_model import call

VERSION = "(piplug "


def run_pi(machine, *options):
    command = [machine.cli.bin / "pi", "-p", "Go.", *options]
    subprocess.run(command, stdin=subprocess.DEVNULL, cwd=machine.cwd, env=machine.env, timeout=PATIENCE, check=True)


def test_a_skills_script_gets_an_answer_through_the_bash_tool(machine):
    install(machine.cli, Plugin("ask").skill().script("ask.sh", "echo QUESTION | claude -p --model haiku"))
    script = machine.cli.root / "sources" / "ask" / "ask.sh"
    machine.script(call("Bash", command=str(script)), "INNER ANSWER")

    run_pi(machine)

    assert [seen.family for seen in machine.model.seen] == ["opus", "haiku", "opus"]
    assert machine.tool_results() == ["INNER ANSWER\n"]


def test_the_bash_tool_tells_what_a_script_has_discarded(machine):
    install(machine.cli, Plugin("ask").skill().script("ask.sh", "claude -p QUESTION"))
    script = "mkdir -p .claude/commands; echo Try. > .claude/commands/try.md; claude -p Try.; claude -p --sandbox"
    quiet = f"({script}) </dev/null >/dev/null 2>&1; exit 3"
    machine.script(call("Bash", command=quiet), "INNER", call("Bash", command="claude -p --sandbox 2>log; echo next"))

    run_pi(machine)

    assert machine.tool_results() == [
        "`claude` reported: Error: piplug-claude cannot obey `--sandbox`, so nothing was run. "
        "`piplug-claude --help` lists the options\n"
        "`claude` reported: The Claude Code configuration in `work/.claude` is off until you run `piplug trust`\n"
        "\n\nCommand exited with code 3",
        "next\n",
    ]


def test_hooks_and_servers_find_it_and_so_does_a_worker_after_pi_has_ended(machine):
    serve = f"claude --version > server; exec {sys.executable} {PROGRAMS}/mcp_server.py"
    plugin = Plugin("ask").hook('claude --version > hook; printf %s "$CLAUDE_CODE_EXECPATH" > path', "SessionStart")
    install(machine.cli, plugin.mcp("db", command="sh", args=["-c", serve]))

    run_pi(machine)

    assert VERSION in (machine.cwd / "hook").read_text() and VERSION in (machine.cwd / "server").read_text()
    assert VERSION in subprocess.check_output([(machine.cwd / "path").read_text(), "--version"], env={}, text=True)


def test_a_hooks_call_stays_with_the_sessions_model(machine):
    install(machine.cli, Plugin("ask").hook('claude -p Review. --setting-sources "" </dev/null >&2', "Stop"))

    run_pi(machine, "--model", "free/local-model")

    assert [seen.body["model"] for seen in machine.model.seen] == ["local-model"] * 2


def test_the_persons_own_claude_is_never_replaced(machine):
    Tree().script(".local/bin/claude").write(machine.cli.home)
    install(machine.cli, Plugin("ask").hook('echo "$(command -v claude)$CLAUDE_CODE_EXECPATH" > found', "SessionStart"))

    run_pi(machine)

    assert (machine.cwd / "found").read_text() == "\n"


def test_a_hook_that_starts_itself_comes_to_an_end_even_with_a_fresh_environment(machine):
    hook = 'echo >> runs; env -i PATH="$PATH" HOME="$HOME" PI_OFFLINE=1 claude -p Again. </dev/null 2>> errors'
    install(machine.cli, Plugin("loop").hook(f"{hook}; true", "Stop"))

    run_pi(machine)

    assert (machine.cwd / "runs").read_text() == "\n" * 3
    assert (machine.cwd / "errors").read_text() == (
        "Error: piplug-claude is already running 2 deep, so a hook may be starting itself. "
        'Have the hook pass `--setting-sources ""`, which loads no plugins\n'
    )
