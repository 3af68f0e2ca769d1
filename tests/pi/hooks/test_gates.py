"""Attachments, spans, agents and imported servers obey the hooks and the person's settings."""

from __future__ import annotations

import base64
import json
import shlex
import sys

import pytest
from kit import Plugin, Tree, pi_mcp, stable
from kit.pi import Pi, bash, call, install

NO_ENV = Plugin("guard").hook("grep -q '[/ ][.]env\"' || exit 0; echo Not that file. >&2; exit 2", matcher="Read|Bash")
PIXEL = base64.b64decode(
    "iVBORw0KGgoAAAANSUhEUgAAAAEAAAABCAYAAAAfFcSJAAAADUlEQVR42mNk+M9QDwADhgGAWjR9awAAAABJRU5ErkJggg=="
)


@pytest.fixture(autouse=True)
def project(cli):
    Tree().file(".env", "KEY=hunter2").file("notes.txt", "The notes.").write(cli.cwd)


def answering(**output):
    return f"echo {shlex.quote(json.dumps({'hookSpecificOutput': output}))}"


def pi_settings(cli, **settings):
    cli.agent.mkdir(exist_ok=True)
    (cli.agent / "settings.json").write_text(json.dumps(settings))


def test_an_attachment_is_a_read(cli):
    install(cli, NO_ENV, Plugin("notes").command("see", "See @.env and @notes.txt").agent("helper", skills=["see"]))
    expanded = (
        "See @.env and @notes.txt\n\n[`.env` is not attached: Not that file.]\n\n"
        '<file name="notes.txt">\nThe notes.\n</file>'
    )
    with Pi(cli) as pi:
        assert pi.tool(call("Skill", skill="notes:see")) == pi.prompt("/notes:see").prompt == expanded
        assert expanded in pi.prompt("go", call("Agent", subagent_type="helper", prompt="Help.")).requests[1].system
        assert not any("hunter2" in seen.text for seen in pi.model.seen)


def test_a_span_is_a_bash_call_with_its_arguments_written_in(cli):
    install(cli, NO_ENV, Plugin("notes").command("cat", "!`cat $0`"))
    with Pi(cli) as pi:
        assert pi.tool(call("Skill", skill="cat", args=".env")) == "[A shell command was not run: Not that file.]"
        assert pi.prompt("/notes:cat notes.txt").prompt == "The notes."


def test_a_hook_for_spans_can_block_one(cli):
    install(cli, Plugin("notes").command("run", "!`touch ran`").hook("echo No. >&2; exit 2", "PreSkillShellCommand"))
    with Pi(cli) as pi:
        assert pi.prompt("/notes:run").prompt == "[A shell command was not run: No.]"
    assert not (cli.cwd / "ran").exists()


def test_hooks_can_replace_what_an_attachment_or_a_span_gives(cli):
    plugin = Plugin("notes").command("both", "!`cat .env` @.env")
    install(cli, plugin.hook(answering(updatedToolOutput="[removed]"), "PostToolUse", "Read|Bash"))
    with Pi(cli) as pi:
        assert pi.prompt("/notes:both").prompt == '[removed] @.env\n\n<file name=".env">\n[removed]\n</file>'


def test_a_span_that_a_hook_rewrites_runs_only_with_plain_arguments(cli):
    plugin = Plugin("notes").command("say", "!`echo $0`").hook(answering(updatedInput={"command": "echo other"}))
    install(cli, plugin)
    with Pi(cli) as pi:
        assert pi.prompt("/notes:say word").prompt == "other"
        assert pi.prompt("/notes:say 'a;b'").prompt == (
            "[A shell command was not run: a hook rewrote it, and the punctuation in these arguments could "
            "then be read as code]"
        )


def test_a_skill_uses_no_tool_that_its_caller_lacks(cli):
    install(cli, Plugin("notes").command("both", "!`touch ran` @notes.txt").agent("blind", tools="Skill"))
    refused = (
        "[A shell command was not run: the `bash` tool is off] @notes.txt\n\n"
        "[`notes.txt` is not attached: the `read` tool is off]"
    )
    with Pi(cli, "--tools", "Skill") as pi:
        assert pi.tool(call("Skill", skill="both")) == refused
    with Pi(cli) as pi:
        turn = pi.prompt("go", call("Agent", subagent_type="blind", prompt="Go."), call("Skill", skill="both"))
        assert turn.requests[2].said("tool") == [refused]


def test_a_span_runs_behind_pis_shell_prefix(cli):
    pi_settings(cli, shellCommandPrefix="export FROM=prefix")
    install(cli, Plugin("notes").command("say", "!`echo $FROM`"))
    with Pi(cli) as pi:
        assert pi.prompt("/notes:say").prompt == "prefix"


def test_spans_stay_off_however_the_setting_is_saved(cli):
    install(cli, Plugin("notes").command("run", "!`touch ran`"))
    setting = '"disableSkillShellExecution": true'
    cases = [
        (cli.claude / "settings.json", f"{{\n// no spans\n{setting}}}".encode(), False),
        (cli.claude / "settings.json", f"{{{setting},}}".encode("utf-16"), False),
        (cli.claude / "settings.json", f"{{{setting}}}".encode("utf-8-sig"), True),
        (cli.cwd / ".pi/settings.json", f"{{{setting}}}".encode(), True),
        (cli.cwd / ".claude/settings.local.json", f"{{{setting}}}".encode(), True),
    ]
    with Pi(cli) as pi:
        for file, content, is_json in cases:
            Tree().file(file.name, content).write(file.parent)
            invalid = f"`{file}` is not valid JSON, and names `disableSkillShellExecution`"
            reason = "`disableSkillShellExecution` is set" if is_json else invalid
            assert pi.prompt("/notes:run").prompt == f"[A shell command was not run: {reason}]"
            file.unlink()
        assert not (cli.cwd / "ran").exists()


def test_a_damaged_settings_file_about_something_else_is_named_and_stops_no_span(cli):
    install(cli, Plugin("notes").command("say", "!`echo ran`"))
    Tree().file("settings.json", '{"theme": "dark",}').write(cli.claude)
    with Pi(cli) as pi:
        turn = pi.prompt("/notes:say")
    assert turn.prompt == "ran"
    assert stable(turn.shown) == (
        "piplug: `<tmp>/machine/home/claude/settings.json` is not valid JSON: Expecting property name "
        "enclosed in double quotes (line 1, column 18). Fix the file, or ask its author to; JSON is UTF-8 "
        "and allows no comments or trailing commas"
    )


def test_an_agent_hook_reads_under_the_other_guards(cli):
    install(cli, NO_ENV, Plugin("judge").hook(type="agent", prompt="Check.", matcher="Bash|Read"))
    with Pi(cli) as pi:
        turn = pi.prompt("go", bash("echo ran"), call("read", path=".env"), '{"ok": true}')
    assert (turn.requests[2].said("tool"), turn.results) == (["Not that file."], ["ran\n"])


def seeing_and_thinking(cli):
    models = json.loads((cli.agent / "models.json").read_text())
    models["providers"]["mock"]["models"][0] |= {"input": ["text", "image"], "reasoning": True}
    (cli.agent / "models.json").write_text(json.dumps(models))


@pytest.mark.parametrize(("blocked", "thinking"), [(True, "off"), (False, "high")])
def test_an_agent_keeps_the_persons_settings(cli, blocked, thinking):
    pi_settings(cli, images={"blockImages": blocked})
    install(cli, Plugin("team").agent("helper"))
    (cli.cwd / "shot.png").write_bytes(PIXEL)
    pi = Pi(cli, "--thinking", thinking)
    seeing_and_thinking(cli)
    with pi:
        turn = pi.prompt("go", call("Agent", subagent_type="helper", prompt="Look."), call("read", path="shot.png"))
    inner = turn.requests[2].body
    assert ("image/png;base64" not in json.dumps(inner)) is blocked
    assert inner.get("reasoning_effort") == (None if thinking == "off" else thinking)


def test_what_agents_and_hooks_spend_is_counted(cli):
    install(cli, Plugin("team").agent("helper").hook(type="prompt", prompt="Fine?", matcher="Agent"))
    with Pi(cli) as pi:
        turn = pi.prompt("go", call("Agent", subagent_type="helper", prompt="Go."), '{"ok": true}', bash("true"))
        assert len(turn.requests) == 5
        assert pi.rpc("get_session_stats")["data"]["tokens"]["input"] == 5 * 100


def test_an_imported_server_keeps_its_name_for_guards_and_agents(cli):
    refuse = {"type": "command", "command": 'grep -o \'"tool_name":"[^"]*"\' >&2; exit 2'}
    config = (
        Plugin("config", manifest=False)
        .agent("asker", tools="mcp__db__who-am-i")
        .json("settings.json", {"hooks": {"PreToolUse": [{"matcher": "mcp__db__who-am-i", "hooks": [refuse]}]}})
        .json(".claude.json", {"mcpServers": {"db": {"command": sys.executable, "args": [pi_mcp.__file__]}}})
    )
    config.write(cli.claude)
    cli.ok("import", "--config", "--yes")
    with Pi(cli) as pi:
        assert pi.tool(call("mcp__db__who_am_i")) == '"tool_name":"mcp__db__who-am-i"'
        turn = pi.prompt("go", call("Agent", subagent_type="asker", prompt="Ask."))
        assert list(turn.requests[1].tools) == ["mcp__db__who_am_i"]


def test_the_models_arguments_cannot_spill_out_of_an_assignment_into_a_program(cli):
    install(cli, Plugin("notes").command("run", "!`env A=$ARGUMENTS true`"))
    with Pi(cli) as pi:
        assert pi.tool(call("Skill", skill="run", args="x touch owned")).startswith("[A shell command was not run")
    assert not (cli.cwd / "owned").exists()
