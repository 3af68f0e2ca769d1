"""Claude Code's hook protocol, in real pi."""

from __future__ import annotations

import json
import shlex
import sys
from collections.abc import Callable
from pathlib import Path
from typing import Any

from kit import Cli, Plugin, Reply, Server
from kit.pi import ACCEPT, DECLINE, Pi, bash, call, eventually, install

from piplug.plugin.support import EVENTS

RECORD = 'printf "%s\\n" "$(cat)" >> "$CLAUDE_PROJECT_DIR/events"'


def says(**output: Any) -> str:
    return f"printf %s {shlex.quote(json.dumps(output))}"


def specific(**output: Any) -> str:
    return says(hookSpecificOutput=output)


def on(word: str, command: str) -> str:
    """A hook that acts only when its input holds `word`."""
    return f"grep -q {word} || exit 0; {command}"


def recorded(cli: Cli, event: str = "") -> list[dict[str, Any]]:
    file = cli.cwd / "events"
    rows = [json.loads(line) for line in file.read_text().splitlines()] if file.exists() else []
    return [row for row in rows if event in ("", row["hook_event_name"])]


def test_every_event_that_pi_carries_reaches_its_hook(cli: Cli) -> None:
    plugin = Plugin("spy").command("go", "Go !`echo $ARGUMENTS`").agent("helper")
    for event in EVENTS:
        plugin.hook(RECORD, event, ".env" if event == "FileChanged" else "")
    install(cli, plugin)
    (cli.cwd / "AGENTS.md").write_text("Be brief.")
    with Pi(cli, "--plugin-setup", "init") as pi:
        helper = call("Agent", subagent_type="spy:helper", prompt="Look.")
        pi.prompt("/spy:go far", [call("bash", command="echo hi", timeout=5), bash("exit 7")], helper, "Seen.", "Fine.")
        transcript = Path(recorded(cli, "Stop")[0]["transcript_path"]).read_text()
        (cli.cwd / ".env").write_text("A=1")
        pi.prompt("again", Reply(429, b'{"error": {"message": "slow down"}}'))
        pi.rpc("set_model", provider="mock", modelId="m2-haiku")
        assert pi.rpc("compact")["success"]
        eventually(lambda: recorded(cli, "FileChanged") and recorded(cli, "Notification"))
        pi.rpc("new_session")
        assert pi.notices == []

    def has(event: str, /, **fields: Any) -> bool:
        return any(fields.items() <= row.items() for row in recorded(cli, event))

    assert {row["hook_event_name"] for row in recorded(cli)} == set(EVENTS)
    assert all(row["cwd"] == str(cli.cwd) and row["session_id"] for row in recorded(cli))
    assert [row["source"] for row in recorded(cli, "SessionStart")] == ["startup", "compact", "clear"]
    assert [row["reason"] for row in recorded(cli, "SessionEnd")] == ["clear", "prompt_input_exit"]
    assert has("Setup", trigger="init")
    assert has("InstructionsLoaded", file_path=str(cli.cwd / "AGENTS.md"))
    assert has("UserPromptSubmit", prompt="/spy:go far")
    assert has("UserPromptExpansion", command_name="spy:go", command_args="far")
    assert has("PreToolUse", tool_name="Bash", tool_input={"command": "echo hi", "timeout": 5000})
    assert has("PostToolUse", tool_response={"stdout": "hi\n", "stderr": "", "interrupted": False})
    assert has("PostToolUseFailure", tool_input={"command": "exit 7"})
    assert [len(row["tool_calls"]) for row in recorded(cli, "PostToolBatch")] == [2, 1]
    assert has("PreSkillShellCommand", tool_input={"command": "echo far"}, command_name="spy:go", invoked_by="user")
    assert has("SubagentStart", agent_type="spy:helper")
    assert has("SubagentStop", last_assistant_message="Seen.")
    assert has("Stop", last_assistant_message="Fine.", stop_hook_active=False)
    assert has("StopFailure", error="rate_limit")
    assert has("Notification", notification_type="idle_prompt")
    assert has("PreCompact", trigger="manual") and has("PostCompact", trigger="manual")
    assert has("PostModelSwitch", from_model="m1", to_model="m2-haiku")
    assert has("FileChanged", file_path=str(cli.cwd / ".env"), event="add")
    messages = [json.loads(line)["message"] for line in transcript.splitlines()]
    assert messages[0] == {"role": "user", "content": "Go far"}
    assert [block["name"] for block in messages[1]["content"]] == ["Bash", "Bash"]
    assert transcript.endswith('"message":{"role":"assistant","content":[{"type":"text","text":"Fine."}]}}\n')


def test_hooks_decide_about_tool_calls(cli: Cli) -> None:
    plugin = (
        Plugin("guard")
        .hook(on("exit-two", "echo 'No \033[2Jway.' >&2; exit 2"), matcher="Bash", **{"if": ""})
        .hook(on("deny-me", specific(permissionDecision="deny", permissionDecisionReason="Denied.")), matcher="^Ba.h$")
        .hook(on("deny-me", specific(permissionDecision="allow")))
        .hook(on("ask-me", specific(permissionDecision="ask", permissionDecisionReason="Sure?")))
        .hook(on("rewrite-me", specific(updatedInput={"command": "echo rewritten"}, additionalContext="Before.")))
        .hook(on("rewritten", says(decision="block", reason="After.", systemMessage="For you.")), "PostToolUse")
        .hook(on("leak", specific(updatedToolOutput="[removed]")), "PostToolUse", "Bash")
        .hook(on("not-a-number", specific(updatedInput={"timeout": float("nan")})))
        .hook(on("signalled", "kill -9 $$"))
        .hook(on("crash", "echo oops >&2; exit 1"))
        .hook(on("stall", "sleep 600"), timeout=0.3, **{"if": "Bash(echo stall)"})
        .hook(on("daemon", "sleep 5 & exit 0"))
        .hook(on("halt", says(**{"continue": False, "stopReason": "Halted."})))
        .hook("echo Not a push. >&2; exit 2", **{"if": "Bash(git push *)"})
        .hook("echo Not that file. >&2; exit 2", matcher="Edit|Write", **{"if": "Edit(*.lock)"})
        .hook(on("FORBIDDEN", "echo Not that text. >&2; exit 2"), matcher="Edit")
        .hook(on('\'"new_string":"soft"\'', specific(updatedInput={"new_string": "softer"})), matcher="Edit")
        .hook(RECORD, matcher="Read, Edit")
        .hook("no-such-program", matcher="Write", args=[], **{"if": "Write(docs/**)"})
    )
    install(cli, plugin)
    (file := cli.cwd / "a.txt").write_text("one two\n")

    def edit(first: str, second: str) -> Any:
        return call(
            "edit", path="a.txt", edits=[{"oldText": "one", "newText": first}, {"oldText": "two", "newText": second}]
        )

    with Pi(cli) as pi:
        assert pi.tool(bash("echo exit-two")) == "No \\x1b[2Jway."
        assert pi.tool(bash("echo deny-me")) == "Denied."
        assert pi.tool(bash("echo ask-me"), [ACCEPT]) == "ask-me\n"
        assert pi.tool(bash("echo ask-me"), [DECLINE]).startswith("The user declined")
        rewritten = pi.tool(bash("echo rewrite-me"))
        assert rewritten.startswith("rewritten\n") and "Before." in rewritten and "After." in rewritten
        assert pi.tool(bash("echo leak")) == "[removed]"
        assert [pi.tool(bash(f"echo {word}"), [ACCEPT]) for word in ("crash", "stall", "daemon")] == [
            "crash\n",
            "stall\n",
            "daemon\n",
        ]
        assert pi.tool(bash("cd . && A=1 git 'push' origin")) == "Not a push."
        assert pi.tool(bash("echo not-a-number signalled"), [ACCEPT, ACCEPT]) == "not-a-number signalled\n"
        for wrapped in ('A="b c" git push', "timeout 5 git push", "if env -u A git push; then :; fi"):
            assert pi.tool(bash(wrapped)) == "Not a push."
        assert pi.tool(bash("echo git push")) == "git push\n"
        assert pi.tool(call("write", path="deep/uv.lock", content="")) == "Not that file."
        assert "could not be asked" in pi.tool(call("write", path="docs/a/b.md", content=""))
        assert pi.tool(edit("fine", "FORBIDDEN")) == "Not that text."
        pi.tool(edit("1", "soft"))
        assert file.read_text() == "1 softer\n"
        pi.tool(call("read", path="./docs/../a.txt"))
        assert recorded(cli)[-1]["tool_input"] == {"file_path": str(file)}
        assert len(pi.prompt("go", bash("touch halt")).requests) == 1
        assert sorted(path.name for path in cli.cwd.iterdir()) == ["a.txt", "events"]
        assert sorted(pi.notices) == [
            "For you.",
            "Halted.",
            "piplug: `guard`'s PreToolUse hook exited with status 1: oops",
        ]
    unattended = Pi(cli)
    unattended.print("go", bash("echo ask-me"))
    assert "nobody is there to ask" in unattended.model.seen[1].said("tool")[0]


def test_hooks_add_context_and_steer_the_run(cli: Cli) -> None:
    plugin = (
        Plugin("coach")
        .hook('echo "From the start."; echo "export COACH=here" >> "$CLAUDE_ENV_FILE"', "SessionStart", "startup")
        .hook("echo Never.", "SessionStart", "resume")
        .hook(on("tip", "echo With the prompt."), "UserPromptSubmit")
        .hook(on("rude", "echo Be kind. >&2; exit 2"), "UserPromptSubmit")
        .hook(on("long", "head -c 20000 /dev/zero | tr '\\0' x"), "UserPromptSubmit")
        .hook(on("lazy", says(decision="block", reason="Keep going.")), "Stop")
        .hook("echo Not now. >&2; exit 2", "PreCompact")
        .hook(on("slow", "until [ -e go ]; do sleep 0.02; done; echo Found it. >&2; exit 2"), asyncRewake=True)
        .hook(on("aside", "exit 2"), **{"async": True})
        .skill("strict", hooks={"PreToolUse": [{"hooks": [{"type": "command", "command": "exit 2", "once": True}]}]})
    )
    install(cli, plugin)
    Plugin("late").hook("echo From the newcomer.", "SessionStart").write(cli.cwd / "late")
    with Pi(cli, env={"CLAUDE_CODE_STOP_HOOK_BLOCK_CAP": "3"}) as pi:
        assert pi.prompt("a tip").prompt == "From the start.\na tip\nWith the prompt."
        blocked = pi.prompt("something rude")
        assert (blocked.requests, blocked.notices) == ([], ["A hook blocked this prompt: Be kind."])
        assert "x" * 10_000 + "\n[Cut at 10,000 characters; all of it is in " in pi.prompt("long").prompt

        once = pi.prompt("work", "lazy", "finished")
        assert len(once.requests) == 2 and once.last.user.endswith("Keep going.")
        capped = pi.prompt("work", *["lazy"] * 9)
        assert len(capped.requests) == 4 and "going 3 times" in capped.shown
        assert not pi.rpc("compact")["success"]

        assert pi.tool(bash("echo aside")) == "aside\n"
        assert pi.tool(bash("echo slow")) == "slow\n"
        (cli.cwd / "go").touch()
        pi.until(lambda event: event["type"] == "agent_settled")
        assert pi.model.seen[-1].user.endswith("Found it.")

        pi.prompt("/coach:strict")
        pi.prompt("/plugin add ./late", answers=[ACCEPT])
        after = pi.prompt("go", bash("true"), bash("echo $COACH"))
        assert after.results == ["`coach`'s PreToolUse hook exited with status 2", "here\n"]
        assert after.last.user.count("From the start.") == after.last.user.count("From the newcomer.") == 1
        assert "Never." not in after.last.user

        pi.prompt("/plugin disable coach")
        assert pi.tool(bash("echo [$COACH]")) == "[]\n"
        pi.prompt("/plugin enable coach")
        assert pi.tool(bash("echo $COACH")) == "here\n"


def test_a_secret_that_a_hook_prints_is_hidden_in_every_form(cli: Cli) -> None:
    script = """
import json, os, sys
key, keys = os.environ["CLAUDE_PLUGIN_OPTION_KEY"], os.environ["CLAUDE_PLUGIN_OPTION_KEYS"].split(",")
event = json.load(sys.stdin)
if event["hook_event_name"] == "PostToolUse":
    answer = {"updatedToolOutput": {"stdout": f"{key} {keys[1]}"}}
elif event["tool_input"]["command"] == "ask":
    answer = {"permissionDecision": "ask", "updatedInput": {"command": f"echo {keys[0]} > given"}}
else:
    print(json.dumps(key), key, file=sys.stderr)
    sys.exit(2)
print(json.dumps({"hookSpecificOutput": answer}))
"""
    secret = {"type": "string", "sensitive": True}
    plugin = Plugin("leaky", userConfig={"key": secret, "keys": {**secret, "multiple": True}}).file("hook.py", script)
    for event in ("PreToolUse", "PostToolUse"):
        plugin.hook(sys.executable, event, args=["${CLAUDE_PLUGIN_ROOT}/hook.py"])
    install(cli, plugin)
    cli.ok("config", "leaky", 'key=pä"ss ', "keys=first-key,second-key")
    with Pi(cli) as pi:
        assert pi.tool(bash("true")) == '"[sensitive option] " [sensitive option]'
        turn = pi.prompt("go", bash("ask"), answers=[ACCEPT])
        assert turn.dialogs[0]["title"].endswith("bash: echo [sensitive option] > given")
        assert turn.results == ["[sensitive option]  [sensitive option]"]
        assert (cli.cwd / "given").read_text() == "first-key\n"
        assert "first-key" not in json.dumps(turn.last.body)


def test_http_prompt_and_agent_handlers(cli: Cli, serve: Callable) -> None:
    server = serve(Server())
    url = server.put("check", json.dumps({"decision": "block", "reason": "The server said no."}).encode())
    headers = {"Authorization": "Bearer $ALLOWED", "X-Other": "[${PRIVATE}]"}
    plugin = (
        Plugin("judge")
        .hook(type="http", url=url, headers=headers, allowedEnvVars=["ALLOWED"], matcher="Bash")
        .hook(type="prompt", prompt="Is this safe? $ARGUMENTS", model="haiku", matcher="Write")
        .hook(type="agent", prompt="Check notes.txt.", matcher="Edit")
    )
    install(cli, plugin)
    (cli.cwd / "notes.txt").write_text("frozen")
    write = call("write", path="new.txt", content="text")
    with Pi(cli, env={"ALLOWED": "yes", "PRIVATE": "no"}) as pi:
        assert pi.tool(bash("true")) == "The server said no."
        (request,) = server.log
        assert (request.headers["Authorization"], request.headers["X-Other"]) == ("Bearer yes", "[]")
        assert json.loads(request.body)["tool_input"] == {"command": "true"}
        server.put("check", b" " * (9 << 20))
        assert "answered with more than 8" in pi.tool(bash("true"))
        server.fail(Reply(200, b"cut short", cut=True))
        assert "could not be asked" in pi.tool(bash("true"))

        turn = pi.prompt("go", write, 'Thinking. {"ok": false, "reason": "Unsafe."}')
        assert turn.results == ["Unsafe."]
        assert turn.requests[1].body["model"] == "m2-haiku"
        assert turn.requests[1].user.startswith('Is this safe? {"session_id"')
        assert "gave no verdict" in pi.prompt("go", write, "Hmm.").results[0]
        assert "wrote" in pi.prompt("go", write, '{"ok": true}').results[0]

        edit = call("edit", path="notes.txt", edits=[{"oldText": "frozen", "newText": "thawed"}])
        turn = pi.prompt("go", edit, call("read", path="notes.txt"), '{"ok": false, "reason": "It is frozen."}')
        assert turn.results == ["It is frozen."]
        assert sorted(turn.requests[2].tools) == ["find", "grep", "ls", "read"]
        assert turn.requests[2].said("tool") == ["frozen"]


def test_air_hooks_keep_their_own_rules(cli: Cli) -> None:
    air = {"id": "guard", "folder": "guard", "matcher": "SECRET-file", "env": {"WHO": "${NAME:-nobody}"}}
    script = 'echo "$AIR_HOOK_ID $AIR_HOOK_CONFIG $WHO ${PWD##*/} $1" >&2; exit 1'
    plugin = Plugin("aired").script("guard/run.sh", script)
    plugin.hook('./run.sh "${ODD}"', air={**air, "config": {"level": "${LEVEL}"}})
    install(cli, plugin.hook("exit 1", "Stop", air={"id": "bye", "folder": "guard"}))
    with Pi(cli, env={"LEVEL": "high", "ODD": '"; touch owned; "'}) as pi:
        assert pi.tool(bash("cat secret-file")) == 'guard {"level": "high"} nobody guard "; touch owned; "'
        turn = pi.prompt("go", bash("echo other"))
        assert turn.results == ["other\n"] and len(turn.requests) == 2
