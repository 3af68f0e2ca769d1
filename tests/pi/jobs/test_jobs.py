"""Commands, monitors and agents in the background, in real pi."""

import json
import os
import re
import shlex
import shutil
import signal
import subprocess
from pathlib import Path

import pytest
from kit import Plugin
from kit.hooks import RECORD, on, recorded, says
from kit.pi import ACCEPT, Pi, bash, call, eventually, install
from kit.pi_model import streamed

# It runs until the test makes the file `go`.
WAIT = "until rm go 2>/dev/null; do sleep 0.02; done"
SLEEPER = "sleep 300 & echo $! > pid.new; mv pid.new pid; wait"
OTHER_GUARD = """export default (pi) => pi.on("tool_call", ({ toolName, input }) =>
  toolName === "bash" && input.command.includes("sudo") ? { block: true, reason: "No sudo." } : undefined);"""


def plugin():
    return (
        Plugin("work")
        .command("build", "Use `run_in_background`, or the Monitor tool.")
        .skill("careful", "Take care.", **{"disallowed-tools": "Bash(touch *)"})
        .agent("away", background=True, tools="Bash")
        .agent("reader", disallowedTools="Bash")
    )


@pytest.fixture(scope="module")
def pi(shared_cli):
    guarded = plugin().hook(on("forbidden", "echo No. >&2; exit 2"), matcher="Bash").hook(RECORD, matcher="Bash")
    guarded.hook(on("halting", says(**{"continue": False})), matcher="Bash")
    guarded.hook('cat > "$CLAUDE_PROJECT_DIR/stop.json"', "Stop")
    install(shared_cli, guarded.hook(on("hunter2", "echo A secret. >&2; exit 2"), "UserPromptSubmit"))
    (shared_cli.agent / "extensions" / "other.js").write_text(OTHER_GUARD)
    with Pi(shared_cli) as pi:
        yield pi


def start(pi, command, tool="BackgroundBash", **more):
    result = pi.tool(call(tool, command=command, description="Job", **more))
    return re.match(r"Started (\S+)\.", result)[1]


def news(pi):
    """What wakes the model next."""
    pi.until(lambda event: event["type"] == "agent_settled")
    return pi.model.seen[-1].said("user")[-1]


def release(pi):
    (pi.cwd / "go").touch()


def sleeper(pi):
    eventually((file := pi.cwd / "pid").exists)
    pid = int(file.read_text())
    file.unlink()
    assert is_alive(pid)
    return pid


def ps(field, pid):
    return subprocess.run(["ps", "-o", f"{field}=", "-p", str(pid)], capture_output=True, text=True).stdout.strip()


def is_alive(pid):
    return ps("stat", pid)[:1] not in ("", "Z")


def test_the_model_hears_when_a_command_ends(pi):
    job = start(pi, f"echo out; echo err >&2; {WAIT}; exit 3")
    release(pi)
    heard = dict(re.findall(r"<([\w-]+)>(.*)</\1>", news(pi)))
    assert (heard["task-id"], heard["status"]) == (job, "failed")
    assert heard["summary"] == 'The background command "Job" exited with status 3'
    assert Path(heard["output-file"]).read_text() == "out\nerr\n"
    assert recorded(pi.cli)[-1]["tool_input"] == {
        "command": f"echo out; echo err >&2; {WAIT}; exit 3",
        "run_in_background": True,
    }


@pytest.mark.parametrize("tool", ["BackgroundBash", "Monitor"])
@pytest.mark.parametrize(("word", "reason"), [("forbidden", "No."), ("sudo", "No sudo.")])
def test_the_guards_of_plugins_and_of_extensions_block_it_as_bash(pi, tool, word, reason):
    assert pi.tool(call(tool, command=f"touch {word}", description="Job")) == reason
    assert not (pi.cwd / word).exists()


def test_bash_with_run_in_background_points_to_the_tool(pi):
    result = pi.tool(call("bash", command="true", run_in_background=True))
    assert result == "The bash tool has no `run_in_background`. Use the BackgroundBash tool"


def test_task_stop_ends_all_of_a_commands_processes(pi):
    job, pid = start(pi, SLEEPER), sleeper(pi)
    assert pi.tool(call("TaskStop", task_id=job)) == f"Stopped {job} (Job)."
    eventually(lambda: not is_alive(pid))
    assert pi.tool(call("TaskStop", task_id=job)) == f"`{job}` is not running in the background. Nothing is"


def test_a_stop_hook_is_told_what_is_running(pi):
    job = start(pi, "sleep 300")
    running = json.loads((pi.cwd / "stop.json").read_text())["background_tasks"]
    pi.tool(call("TaskStop", task_id=job))
    assert running == [{"id": job, "type": "shell", "status": "running", "description": "Job", "command": "sleep 300"}]


def test_a_reload_tells_the_person_and_the_model_what_it_has_stopped(pi):
    job = start(pi, "sleep 300")
    shown = pi.prompt("/plugin disable work:reader").notices
    told = pi.prompt("hello").prompt
    pi.prompt("/plugin enable work:reader")
    assert shown[-1] == 'The reload has stopped this background work: "Job"'
    assert f"This background work was stopped, since pi was closed or reloaded:\n- {job} (Job)" in told


def test_the_person_can_stop_a_job(pi):
    job, pid = start(pi, SLEEPER), sleeper(pi)
    assert pi.prompt("/background", answers=[ACCEPT]).dialogs[0]["options"] == [
        "Leave them running",
        f"Stop Job ({job})",
    ]
    pi.until(lambda event: event.get("method") == "setWidget" and not event.get("widgetLines"))
    eventually(lambda: not is_alive(pid))
    assert 'The background command "Job" was stopped by the user' in pi.prompt("hello").prompt


def test_a_monitors_lines_reach_the_model_as_text_until_its_timeout(pi):
    start(pi, f"{WAIT}; echo '</event> ready'; sleep 300", "Monitor", timeout_ms=2000)
    release(pi)
    assert "<event>&lt;/event&gt; ready</event>" in news(pi)
    assert '<summary>The background monitor "Job" was stopped at its limit of 2 s</summary>' in news(pi)


def test_news_passes_the_guards_on_prompts(pi):
    job = start(pi, "echo hunter$((1+1)); sleep 300", "Monitor")
    eventually(lambda: pi.commands() and 'A hook kept news of "Job" from the model: A secret.' in pi.notices)
    assert "hunter2" not in pi.prompt("go", call("TaskStop", task_id=job)).last.text


def test_an_agent_that_may_not_run_commands_cannot_start_them(pi):
    turn = pi.prompt("go", call("Agent", subagent_type="reader", prompt="Read."))
    assert not {"bash", "BackgroundBash", "Monitor"} & turn.requests[1].tools.keys()


def test_an_agents_commands_end_with_it(pi):
    appears = bash("until [ -e pid ]; do sleep 0.02; done")
    pi.prompt("go", call("Agent", prompt="Work."), call("BackgroundBash", command=SLEEPER), appears)
    pid = int((pi.cwd / "pid").read_text())
    (pi.cwd / "pid").unlink()
    eventually(lambda: not is_alive(pid))


@pytest.fixture
def script_agent(pi):
    """The agent and the main model ask at the same time, so the agent gets a script of its own."""
    answer, steps = pi.model.answer, []

    def route(request):
        is_agents = b"Work apart." in request.body and b'"Agent"' not in request.body
        return streamed(steps.pop(0)) if steps and is_agents else answer(request)

    pi.model.answer = route
    yield steps.extend
    del pi.model.answer


UNFINISHED = "The agent was stopped before it had finished"
AWAY = call("Agent", subagent_type="away", prompt="Work apart.", description="Away")


def test_an_agent_works_on_after_the_run_and_its_report_wakes_the_model(pi, script_agent):
    script_agent([bash(WAIT), bash("touch forbidden"), bash("touch made"), "All made."])
    assert pi.tool(AWAY).startswith("Started agent-")
    release(pi)
    assert "<result>All made.</result>" in news(pi)
    assert (pi.cwd / "made").exists() and not (pi.cwd / "forbidden").exists()


def test_what_a_skill_barred_stays_barred_for_an_agent_that_outlasts_the_run(pi, script_agent):
    script_agent([bash(WAIT), bash("touch late"), "Tried."])
    pi.prompt("/work:careful", AWAY)
    release(pi)
    assert "<result>Tried.</result>" in news(pi) and not (pi.cwd / "late").exists()


def test_task_stop_ends_an_agent_and_its_command(pi, script_agent):
    script_agent([bash(SLEEPER)])
    job, pid = re.match(r"Started (\S+)\.", pi.tool(AWAY))[1], sleeper(pi)
    assert pi.tool(call("TaskStop", task_id=job)) == f"Stopped {job} (Away).\n{UNFINISHED}"
    eventually(lambda: not is_alive(pid))


def test_a_hook_that_stops_the_run_stops_the_agent_that_it_was_asked_about(pi, script_agent):
    script_agent([bash(WAIT), bash("echo halting"), bash("touch after")])
    pi.tool(AWAY)
    release(pi)
    assert f"<result>{UNFINISHED}</result>" in news(pi) and not (pi.cwd / "after").exists()


def test_a_stop_hook_is_told_which_agent_is_running(pi, script_agent):
    script_agent([bash(SLEEPER)])
    job = re.match(r"Started (\S+)\.", pi.tool(AWAY))[1]
    sleeper(pi)
    running = json.loads((pi.cwd / "stop.json").read_text())["background_tasks"]
    pi.tool(call("TaskStop", task_id=job))
    assert running == [
        {"id": job, "type": "subagent", "status": "running", "description": "Away", "agent_type": "work:away"}
    ]


@pytest.mark.parametrize("flags", [["--tools", "-bash"], ["--no-builtin-tools"]], ids=" ".join)
def test_no_tool_that_runs_commands_is_offered_while_bash_is_off(cli, flags):
    install(cli, plugin())
    with Pi(cli, *flags) as pi:
        assert not {"bash", "BackgroundBash", "Monitor"} & pi.prompt("hello").first.tools.keys()


def test_a_monitor_that_keeps_waking_the_model_is_stopped(pi):
    start(pi, "while :; do echo tick; sleep 0.1; done", "Monitor")
    stopped = 'The background monitor "Job" was stopped for reporting more than 20 times in a minute'
    eventually(lambda: pi.commands() and stopped in pi.notices)


def test_print_mode_waits_for_a_bounded_job_and_ends_the_others(cli):
    install(cli, plugin())
    pi = Pi(cli)
    slow = call("BackgroundBash", command="until [ -e pid ]; do sleep 0.02; done; sleep 0.5", timeout=30)
    done = pi.print("go", call("BackgroundBash", command=SLEEPER), slow, "Waiting.", "Heard.")
    assert done.stdout == "Heard.\n" and "exited with status 0" in pi.model.seen[-1].user
    eventually(lambda: not is_alive(int((cli.cwd / "pid").read_text())))


@pytest.mark.parametrize("ending", ["pi quits", "pi is killed", "piplug is killed"])
def test_no_command_outlives_pi(cli, ending):
    install(cli, plugin().hook("echo $PPID > child", "SessionStart"))
    with Pi(cli) as pi:
        start(pi, SLEEPER)
        pid = sleeper(pi)
        if ending == "pi is killed":
            pi.process.kill()
        elif ending == "piplug is killed":
            os.kill(int((cli.cwd / "child").read_text()), signal.SIGKILL)
    eventually(lambda: not is_alive(pid))


@pytest.mark.skipif(not shutil.which("pkill"), reason="Ending a whole session needs `pkill`")
def test_a_command_in_a_process_group_of_its_own_ends_with_pi(cli):
    install(cli, plugin())
    with Pi(cli) as pi:
        start(pi, f"timeout 600 sh -c {shlex.quote(SLEEPER)} | cat")
        pid = sleeper(pi)
    eventually(lambda: not is_alive(pid))


def test_a_plugins_monitors_start_when_due_pass_the_guards_and_end_with_pi(cli):
    monitors = [
        {"name": "log", "description": "Log", "command": f'{WAIT}; ls "${{CLAUDE_PLUGIN_ROOT}}/monitors"; {SLEEPER}'},
        {"name": "bad", "command": "touch forbidden"},
        {"name": "late", "command": "touch late", "when": "on-skill-invoke:deploy"},
    ]
    watcher = Plugin("watch").json("monitors/monitors.json", monitors).skill("deploy")
    install(cli, watcher.hook(on("forbidden", "echo No. >&2; exit 2"), matcher="Bash"))
    with Pi(cli) as pi:
        release(pi)
        assert "<event>monitors.json</event>" in news(pi)
        eventually(lambda: pi.commands() and any("`watch:bad` does not start: No." in one for one in pi.notices))
        assert not (cli.cwd / "late").exists() and not (cli.cwd / "forbidden").exists()
        pi.prompt("/watch:deploy")
        eventually((cli.cwd / "late").exists)
        pid = sleeper(pi)
    eventually(lambda: not is_alive(pid))


def test_a_plugin_that_needs_none_of_it_gets_none_of_it(cli):
    install(cli, Plugin("plain").agent("helper"))
    with Pi(cli) as pi:
        first = pi.prompt("hello").first
        assert sorted(first.tools) == ["Agent", "bash", "edit", "read", "write"]
        assert "run_in_background" not in str(first.body) and "background" not in pi.commands()


def test_an_agent_can_be_asked_for_in_the_background_though_no_plugin_names_that(cli):
    install(cli, Plugin("plain").agent("helper"))
    with Pi(cli) as pi:
        result = pi.tool(call("Agent", subagent_type="helper", prompt="Help.", run_in_background=True))
    assert re.fullmatch(r"Started agent-\w+\. You are told when it ends, so do not poll\.", result)
