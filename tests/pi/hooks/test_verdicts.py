"""A guard's answer is never lost, and a guard that gave none has allowed nothing."""

from __future__ import annotations

import json
import re
import shlex

import pytest
from kit import Plugin, Reply, Server
from kit.hooks import on
from kit.pi import ACCEPT, DECLINE, Pi, bash, eventually, install

DENY = shlex.quote(
    json.dumps({"hookSpecificOutput": {"permissionDecision": "deny", "permissionDecisionReason": "No."}})
)
BLOCK = shlex.quote(json.dumps({"decision": "block", "reason": "No."}))


def blocked(failure, event="PreToolUse"):
    return (
        f"`guard`'s {event} hook gave no verdict, so this is blocked: it {failure}. "
        "`/plugin disable guard:hooks` turns it off"
    )


REFUSALS = {
    "deny-then-1": f"echo {DENY}; exit 1",
    "block-then-1": f"echo {BLOCK}; exit 1",
    "deny-not-found": f"echo {DENY}; exit 127",
    "deny-then-killed": f"echo {DENY}; kill -9 $$",
    "deny-then-hangs": f"echo {DENY}; sleep 600",
    "through-tee": f"exec > >(sleep 0.2; tee log); echo {DENY}",
    "with-a-bom": f"printf '\\357\\273\\277'; echo {DENY}",
    "capitalised": f"echo {DENY.replace('deny', 'Deny')}",
    "wrong-key": f"echo {BLOCK.replace('block', 'deny')}",
}


def test_a_refusal_counts_however_the_guard_ends(cli):
    plugin = Plugin("guard")
    for word, command in REFUSALS.items():
        plugin.hook(on(word, command), shell="bash", timeout=3)
    install(cli, plugin)
    with Pi(cli) as pi:
        assert {word: pi.tool(bash(f"echo {word}")) for word in REFUSALS} == dict.fromkeys(REFUSALS, "No.")


def test_json_counts_on_every_exit_code_for_every_event(cli):
    context = shlex.quote(json.dumps({"hookSpecificOutput": {"additionalContext": "Noted."}}))
    plugin = (
        Plugin("guard")
        .hook(on("rude", f"echo {BLOCK}; exit 1"), "UserPromptSubmit")
        .hook(f"echo {context}; exit 3", "PostToolUse")
        .hook(on("lazy", f"echo {BLOCK}; exit 1"), "Stop")
    )
    install(cli, plugin)
    with Pi(cli) as pi:
        assert pi.prompt("rude").notices == ["A hook blocked this prompt: No."]
        assert pi.tool(bash("echo out")) == "out\n\n[From a plugin's hook]\nNoted."
        assert pi.prompt("work", "lazy", "done").last.user.endswith("Stop hook feedback:\nNo.")


def test_a_background_job_lives_on_and_holds_nothing_up(cli):
    job = "(until [ -e go ]; do echo waiting; sleep 0.05; done; echo out; echo err >&2; touch survived) &"
    install(cli, Plugin("guard").hook(job))
    with Pi(cli) as pi:
        assert pi.tool(bash("echo ran")) == "ran\n"
    (cli.cwd / "go").touch()
    eventually((cli.cwd / "survived").exists)


LOSSES = {
    "late": ("sleep 600", "did not finish in 2 s"),
    "missing": ("no-such-program 2>/dev/null", "exited with status 127"),
    "not-executable": ("./plain 2>/dev/null", "exited with status 126"),
    "crlf": ("./crlf 2>/dev/null", "exited with status 127"),
    "signalled": ("kill -9 $$", "was ended by signal 9"),
    "child-signalled": ("exec 2>/dev/null; sh -c 'kill -9 $$'; exit $?", "exited with status 137"),
    "crashed": ("python3 -c 'import lost'", "exited with status 1: ModuleNotFoundError: No module named 'lost'"),
    "cut-short": ("echo '{\"hookSpecificOutput\": '", "printed something that starts like JSON and is not"),
    "after-noise": (f"echo Loading; echo {DENY}", "printed a refusal that is not one valid JSON object"),
    "same-line": (f"printf 'checking... '; echo {DENY}", "printed a refusal that is not one valid JSON object"),
    "lost-library": (
        "bash -c 'set -e; source ./lost.sh' guard.sh",
        "exited with status 1: guard.sh: line 1: ./lost.sh: No such file or directory",
    ),
    "misspelt": ("""echo '{"decision": "denied"}'""", "answered `denied`, which is no decision"),
    "bad-input": ("""echo '{"updatedInput": "true"}'""", "gave an `updatedInput` that is not an object"),
    "endless": (f"head -c 9000000 /dev/zero; echo {DENY}", "printed more than piplug reads"),
}


def test_every_way_to_lose_a_verdict_blocks_the_call(cli):
    (cli.cwd / "plain").write_text("exit 0\n")
    (cli.cwd / "crlf").write_bytes(b"#!/bin/sh\r\nexit 0\r\n")
    (cli.cwd / "crlf").chmod(0o755)
    plugin = Plugin("guard")
    for word, (command, _) in LOSSES.items():
        plugin.hook(on(f"for-{word}", command), timeout=2)
    install(cli, plugin)
    with Pi(cli) as pi:
        results = {word: pi.tool(bash(f"echo for-{word}")) for word in LOSSES}
    assert results == {word: blocked(failure) for word, (_, failure) in LOSSES.items()}


@pytest.mark.parametrize(("answer", "result"), [(ACCEPT, "ran\n"), (DECLINE, blocked("exited with status 127"))])
def test_the_person_chooses_once_for_the_session(cli, answer, result):
    install(cli, Plugin("guard").hook("exit 127"))
    Plugin("other").skill().write(cli.cwd / "other")
    with Pi(cli) as pi:
        first = pi.prompt("go", bash("echo ran"), answers=[answer])
        pi.prompt("/plugin add ./other")
        second = pi.prompt("go", bash("echo ran"))
        pi.rpc("new_session")
        third = pi.prompt("go", bash("echo ran"))

    assert [(dialog["title"], dialog["options"]) for dialog in first.dialogs] == [
        (
            "`guard`'s PreToolUse hook gave no verdict: it exited with status 127\n\n"
            "Go on without it whenever that happens in this session?",
            ["No, block what it cannot check", "Yes, go on without it"],
        )
    ]
    assert (first.results, second.results, second.dialogs) == ([result], [result], [])
    assert len(third.dialogs) == 1


def test_going_on_without_a_guard_waives_no_other_and_no_refusal(cli):
    flaky = 'case "$(cat)" in *danger*) echo No. >&2; exit 2;; *) exit 127;; esac'
    install(cli, Plugin("guard").hook(flaky).hook(on("other", "exit 126")))
    with Pi(cli) as pi:
        assert pi.tool(bash("echo ran"), [ACCEPT]) == "ran\n"
        assert pi.tool(bash("echo danger")) == "No."
        assert pi.tool(bash("echo other")) == blocked("exited with status 126")


def test_with_nobody_to_ask_the_call_and_the_prompt_are_blocked(cli):
    install(cli, Plugin("guard").hook("exit 127").hook(on("doubtful", "exit 126"), "UserPromptSubmit"))
    calling = Pi(cli)
    calling.print("go", bash("touch ran"))
    assert calling.model.seen[1].said("tool") == [blocked("exited with status 127")]
    prompting = Pi(cli)
    result = prompting.print("doubtful")
    assert result.stderr == f"A hook blocked this prompt: {blocked('exited with status 126', 'UserPromptSubmit')}\n"
    assert prompting.model.seen == []


def test_a_once_guard_is_spent_only_by_a_verdict(cli):
    install(cli, Plugin("guard").hook("exit 127", once=True))
    with Pi(cli) as pi:
        assert [pi.tool(bash("true")) for _ in range(2)] == [blocked("exited with status 127")] * 2


def test_a_server_that_answers_with_an_error_has_allowed_nothing(cli, serve):
    server = serve(Server())
    server.fail(Reply(404, b""))
    install(cli, Plugin("guard").hook(type="http", url=server.put("check", b"{}")))
    with Pi(cli) as pi:
        assert pi.tool(bash("true")) == blocked("answered 404")


def test_a_guard_that_pi_cannot_run_gives_no_verdict(cli):
    install(cli, Plugin("guard").hook(type="mcp_tool", server="db", tool="check", matcher="Bash"))
    with Pi(cli) as pi:
        assert pi.tool(bash("true")) == blocked(
            "could not be asked: pi cannot use its mcp_tool hook: pi gives a hook no way to call an MCP tool"
        )


def test_a_rule_with_arguments_covers_what_a_substitution_could_give(cli):
    install(cli, Plugin("guard").hook("echo No. >&2; exit 2", **{"if": "Bash(git push *)"}))
    with Pi(cli) as pi:
        assert pi.tool(bash("git $(echo push) origin")) == pi.tool(bash("A=push; git $A")) == "No."


def test_hooks_that_hang_are_bounded_and_guards_still_work(cli):
    plugin = Plugin("guard").hook(on("danger", "echo No. >&2; exit 2"))
    for number in range(500):
        plugin.hook(f"echo $$ >> started; exec sleep 600 # {number}", "PostToolUse", **{"async": True})
    install(cli, plugin)
    with Pi(cli) as pi:
        assert [pi.tool(bash(f"echo {word}")) for word in ("a", "b", "danger")] == ["a\n", "b\n", "No."]
        eventually(lambda: len((cli.cwd / "started").read_text().split()) == 32)
        assert pi.notices == ["piplug: `guard` has too many unfinished `async` hooks, so further ones are left out"]
    assert len((cli.cwd / "started").read_text().split()) == 32


def test_a_hook_whose_complaint_varies_is_reported_once(cli):
    install(cli, Plugin("guard").hook("echo failed in $$ >&2; exit 1").hook("echo $$ >&2; exit 1", "PostToolUse"))
    with Pi(cli) as pi:
        assert [pi.tool(bash("echo ran")) for _ in range(3)] == ["ran\n"] * 3
        assert [re.sub(r"\d+$", "<pid>", notice) for notice in pi.notices] == [
            "piplug: `guard`'s PreToolUse hook exited with status 1: failed in <pid>",
            "piplug: `guard`'s PostToolUse hook exited with status 1: <pid>",
        ]


@pytest.mark.parametrize("variable", ["PYTHONPATH", "PYTHONHOME"])
def test_the_bridge_ignores_pythons_variables_and_hooks_get_them(cli, variable):
    (cli.cwd / "queue.py").write_text("raise SystemExit('imported')")
    install(cli, Plugin("guard").hook(f'echo "${variable}" >&2; exit 2'))
    with Pi(cli, env={variable: str(cli.cwd)}) as pi:
        assert (pi.tool(bash("true")), pi.notices) == (str(cli.cwd), [])


def test_harmless_hooks_block_nothing(cli):
    plugin = (
        Plugin("guard")
        .hook("git status", "UserPromptSubmit")
        .hook("""echo '[memory] Why does my hook print {"decision": "block"}?'""", "UserPromptSubmit")
        .hook("""echo '{"continue": true}'; echo '{"continue": true}'""")
    )
    install(cli, plugin)
    with Pi(cli) as pi:
        turn = pi.prompt("go", bash("echo ran"))
    assert (turn.results, turn.dialogs) == (["ran\n"], [])
