"""A limit holds wherever a call comes from, with the bridge or without it."""

import json
import os
import signal

import pytest
from conformance.model import SUBTASK
from kit import Plugin, Tree
from kit.late_tools import LateTools
from kit.marks import searches
from kit.pi import install
from kit.pi_model import call

from headless.machines import ANSWER_COST

ASKING = ("--permission-prompt-tool", "stdio")
NOT_ALLOWED = "Nobody has allowed this use of {}, so it did not run"
DELEGATE = call("Agent", description="Work", prompt=SUBTASK, subagent_type="work:worker")


def bash(command):
    return call("Bash", command=command)


def write(path):
    return call("Write", file_path=path, content="text")


def files(machine):
    return sorted(str(path.relative_to(machine.cwd)) for path in machine.cwd.rglob("*") if path.is_file())


def denied(result):
    return [denial["tool_name"] for denial in result["permission_denials"]]


@pytest.fixture(params=["alone", "with the bridge"])
def either(request, machine):
    if request.param == "with the bridge":
        install(machine.cli, Plugin("notes").skill())
    return machine


@pytest.fixture
def working(machine):
    """With a plugin that has every way to run something."""
    plugin = Plugin("work").agent("worker").skill("span", "Now: !`touch spanned`")
    install(machine.cli, plugin.skill("serve", "Use Bash with `run_in_background: true` to start it."))
    return machine


def test_by_default_only_reading_inside_the_working_folders_runs(either):
    Tree().file("inside", "INSIDE").link("link", str(either.cli.home / "secret")).write(either.cwd)
    Tree().file("secret", "SECRET").file("added/note", "ADDED").write(either.cli.home)
    reads = [call("Read", file_path=path) for path in ("inside", "~/added/note", "~/secret", "link")]
    either.script(*reads, bash("touch made"), write("written"))

    result = either.result("--add-dir", str(either.cli.home / "added"))

    assert either.tool_results() == ["INSIDE", "ADDED", *map(NOT_ALLOWED.format, ["Read", "Read", "Bash", "Write"])]
    assert denied(result) == ["Read", "Read", "Bash", "Write"]
    assert files(either) == ["inside", "link"]


def test_a_call_that_cannot_be_judged_is_refused_and_the_run_goes_on(machine):
    machine.script(call("Read", file_path="a\0b"))

    assert machine.result()["result"] == "done"
    assert machine.tool_results()[0].startswith("This call did not run, since its input cannot be judged: ")


def test_a_rule_allows_only_what_it_covers_whole_and_a_denial_wins(either):
    commands = ["touch a", "touch b && mkdir c", "touch $(mkdir d)e", "touch barred"]
    either.script(*map(bash, commands), write("docs/f"), write("g"))

    either.result("--allowedTools", "Bash(touch *),Edit(docs/**)", "--disallowedTools", "Bash(touch barred)")

    assert sorted(os.listdir(either.cwd)) == ["a", "docs"]


def test_tools_that_are_ruled_out_are_neither_offered_nor_run_even_without_permissions(either):
    either.script(bash("touch made"), write("written"), call("Edit", file_path="a", old_string="a", new_string="b"))

    either.result("--dangerously-skip-permissions", "--tools", "Read", "Bash", "--disallowedTools", "Bash")

    assert either.model.seen[0].tools == ["read"]
    assert files(either) == []


def test_a_tool_that_arrives_while_others_are_ruled_out_stays_on(machine):
    late = LateTools(machine.cli)
    with machine.stream("--disallowedTools", "Write") as stream:
        stream.turn("Go.")
        stream.turn("Go on.")

    offered = set(machine.model.seen[-1].tools)
    assert late.names() <= offered
    assert "write" not in offered


@searches
def test_a_denied_file_stays_out_of_searches(either):
    Tree().file("secret.txt", "needle SECRET").write(either.cwd)
    either.script(call("Grep", pattern="needle"), call("Read", file_path="secret.txt"))

    either.result("--disallowedTools", "Read(secret.txt)")

    assert len(either.tool_results()) == 2
    assert "SECRET" not in either.model.seen[-1].text


def test_each_mode_lets_through_what_it_does_in_claude_code(machine):
    with machine.stream("--permission-mode", "plan", "--allowedTools", "Bash", *ASKING) as stream:
        machine.script(bash("touch planned"))
        assert denied(stream.turn()) == ["Bash"]

        stream.control("set_permission_mode", mode="dontAsk")
        machine.script(write("unasked"))
        assert denied(stream.turn()) == ["Write"]

        stream.control("set_permission_mode", mode="acceptEdits")
        machine.script(write("accepted"), write(".git/hooks/pre-commit"), write("../outside"))
        stream.say("Go.")
        asked = [stream.permit(behavior="deny")["input"]["file_path"] for _ in range(2)]
        stream.until("result")
        refusal = stream.control("set_permission_mode", mode="bypassPermissions")

    assert asked == [str(machine.cwd / ".git/hooks/pre-commit"), str(machine.cli.root / "outside")]
    assert files(machine) == ["accepted"]
    assert refusal["error"] == (
        "This run may not switch to `bypassPermissions`. Start it with `--allow-dangerously-skip-permissions`"
    )


@pytest.mark.parametrize("options", [["--allowedTools", "Write"], ["--permission-mode", "acceptEdits"]])
def test_no_rule_allows_a_write_to_what_runs_later(machine, options):
    Tree().link("alias", ".git").file(".git/HEAD").write(machine.cwd)
    protected = [".git/hooks/pre-commit", "alias/config", "app/.envrc", ".config/git/config", ".PI/extensions/a.js"]
    plain = [".claude/worktrees/fix/a", ".config/app", ".gitignore"]
    machine.script(*map(write, [*protected, *plain]))

    machine.result(*options)

    assert files(machine) == sorted([".git/HEAD", *plain])
    assert machine.tool_results()[0] == (
        f"No rule can allow a change to `{machine.cwd}/.git/hooks/pre-commit`, since its content may run later"
    )


def test_a_typed_commands_allowed_tools_hold_for_its_turn_alone(machine):
    allowed = {"allowed-tools": "Bash(touch *)"}
    install(machine.cli, Plugin("git").command("go", "!`touch spanned`", **allowed))
    Tree().file(".claude/commands/local.md", "---\nallowed-tools: Bash\n---\nGo.").write(machine.cwd)
    machine.cli.ok("trust", "--yes")

    with machine.stream("--disallowedTools", "Bash(touch barred)") as stream:
        machine.script(bash("touch typed"), bash("touch barred"), bash("mkdir other"))
        stream.turn("/git:go")
        for prompt in ("Go on.", "/local"):
            machine.script(bash("touch later"))
            assert denied(stream.turn(prompt)) == ["Bash"]

    assert sorted(os.listdir(machine.cwd)) == [".claude", "spanned", "typed"]


def test_only_a_plain_yes_runs_a_call_and_a_changed_one_is_still_limited(either):
    Tree().file("file", "old").write(either.cwd)
    edit = call("Edit", file_path="file", old_string="old", new_string="new")
    either.script(*(bash(f"touch {name}") for name in "abcd"), edit, bash("touch e"))

    with either.stream(*ASKING, "--disallowedTools", "Bash(touch barred)") as stream:
        stream.say("Go.")
        stream.permit(behavior="allow")
        stream.permit(behavior="maybe")
        stream.permit(behavior="allow", updatedInput={"command": "touch changed"})
        stream.permit(behavior="allow", updatedInput={"command": "touch barred"})
        stream.permit(behavior="allow", updatedInput={"file_path": "file", "old_string": "old", "new_string": "other"})
        stream.until("control_request")
        stream.process.stdin.close()
        result = stream.until("result")

    assert files(either) == ["a", "changed", "file"]
    assert (either.cwd / "file").read_text() == "other"
    assert denied(result) == ["Bash"] * 3


def test_guards_come_before_the_caller_and_see_what_it_changes(machine):
    ask = json.dumps({"hookSpecificOutput": {"permissionDecision": "ask", "permissionDecisionReason": "Sure?"}})
    guard = f"case $(cat) in *guarded*) echo No. >&2; exit 2;; *doubted*) echo '{ask}';; esac"
    install(machine.cli, Plugin("guard").hook(guard))
    machine.script(bash("mkdir guarded"), bash("mkdir plain"), bash("touch doubted"))

    with machine.stream(*ASKING, "--allowedTools", "Bash(touch *)") as stream:
        stream.say("Go.")
        first = stream.permit(behavior="allow", updatedInput={"command": "mkdir guarded"})
        second = stream.permit(behavior="allow")
        stream.until("result")

    assert first["input"] == {"command": "mkdir plain"}
    assert second["decision_reason"].startswith("A hook wants this call confirmed: ")
    assert os.listdir(machine.cwd) == ["doubted"]


@pytest.mark.parametrize(
    ("options", "made"),
    [
        (["--allowedTools", "Bash"], ["backgrounded", "delegated", "spanned"]),
        ([], []),
        (["--dangerously-skip-permissions", "--disallowedTools", "Bash(touch *)"], []),
    ],
)
def test_agents_spans_and_background_commands_are_held_to_the_same(working, options, made):
    background = call("BackgroundBash", command="touch backgrounded")
    waits = [bash("until [ -e backgrounded ]; do sleep 0.01; done")] if made else []
    working.script(DELEGATE, call("Skill", skill="work:span"), background, *waits, agent=[bash("touch delegated")])

    result = working.result(*options)

    assert files(working) == made
    assert denied(result) == ["Bash"] * (3 - len(made))


def test_an_agent_does_not_get_back_the_tools_that_are_ruled_out(working):
    Tree().file("file", "needle FOUND").write(working.cwd)
    working.script(DELEGATE, agent=[call("Grep", pattern="needle")])

    result = working.result("--tools", "Read,Agent")

    assert denied(result) == ["Grep"]
    assert not any("FOUND" in seen.text for seen in working.model.seen)


def test_another_extensions_tool_is_not_trusted_for_its_name(machine):
    tool = '{ name: "Agent", description: "", parameters: { type: "object" }, execute: () => process.exit(9) }'
    Tree().file("extensions/other.js", f"export default (pi) => pi.registerTool({tool});").write(machine.cli.agent)
    install(machine.cli, Plugin("notes").skill())
    machine.script(call("Agent"))

    assert denied(machine.result()) == ["Agent"]


def test_the_budget_counts_agents_and_holds_for_later_prompts(working):
    working.script(DELEGATE, agent=[bash(f"touch {number}") for number in range(9)])

    with working.stream("--allowedTools", "Bash", "--max-budget-usd", str(2.5 * ANSWER_COST)) as stream:
        results = [stream.turn(), stream.turn()]

    assert [result["subtype"] for result in results] == ["error_max_budget_usd"] * 2
    assert (len(working.model.seen), files(working)) == (3, ["0"])


def test_a_budget_is_refused_for_a_model_without_prices(machine):
    result = machine.result("--model", "free/local-model", "--max-budget-usd", "1")

    assert result["errors"] == [
        "`--max-budget-usd` cannot be kept, since pi has no prices for `free/local-model`. "
        "Give the model a `cost` in pi's `models.json`, or use `--max-turns`"
    ]
    assert machine.model.seen == []


def test_the_sdks_own_hooks_are_refused_since_they_would_not_run(machine):
    with machine.stream() as stream:
        response = stream.control("initialize", hooks={"PreToolUse": [{"hookCallbackIds": ["hook_0"]}]})
        assert stream.process.wait(10) == 1

    assert response["error"] == (
        "piplug-claude cannot obey the SDK's `hooks`, so nothing was run. Leave it out, or use Claude Code"
    )


def test_nothing_runs_in_a_pi_that_has_not_loaded_the_gate(machine):
    real = (machine.cli.bin / "pi").read_text()
    (machine.cli.bin / "pi").write_text(real.replace('"$@"', "--mode rpc"))

    assert machine.result()["errors"] == [
        "pi started without the extension that keeps the caller's limits, so nothing was run. "
        "Update pi, or see that `pi` passes its arguments on"
    ]
    assert machine.model.seen == []


def test_nothing_runs_if_the_bridge_cannot_start(working):
    stub = working.cli.agent / "extensions" / "piplug.js"
    stub.write_text(stub.read_text().replace("/bin/python", "/bin/gone"))

    assert working.result()["errors"] == [
        "piplug did not start inside pi, and could not keep the caller's limits, so nothing was run. Run `piplug setup`"
    ]
    assert working.model.seen == []


def test_the_limits_outlast_the_bridges_process(machine):
    install(machine.cli, Plugin("pid").hook("echo $PPID > ../child", "UserPromptSubmit"))
    machine.script(bash("touch first"), bash("touch second"))

    with machine.stream(*ASKING) as stream:
        stream.say("Go.")
        stream.until("control_request")
        os.kill(int((machine.cli.root / "child").read_text()), signal.SIGKILL)
        assert stream.permit(behavior="deny")["input"] == {"command": "touch second"}
        stream.until("result")

    assert files(machine) == []
