"""What needs no real Claude Code: consent, finding the program, and programs that misbehave."""

import os
import signal
from collections.abc import Iterator

import pytest
from kit import Cli, Tree
from kit.pi import eventually

from headless.machines import PIPLUG_CLAUDE
from headless.provider.sessions import MODEL, ClaudePi, is_running, process_facts, write_toy

TRY_IT = "See whether `claude -p hello` works here, and run `claude update`"


@pytest.fixture(scope="module")
def pi(shared_cli: Cli) -> Iterator[ClaudePi]:
    """Before the toy, its PATH has `piplug-claude` as `claude`, and a relative folder."""
    Tree().link("claude", PIPLUG_CLAUDE).write(shared_cli.root / "first")
    Tree().script("claude", "echo '9.9.9 (Claude Code)'").write(shared_cli.cwd)
    folders = [shared_cli.root / "first", ".", write_toy(shared_cli.root / "toy").parent, shared_cli.env["PATH"]]
    with ClaudePi(shared_cli, PATH=os.pathsep.join(map(str, folders))) as pi:
        yield pi


def test_consent_says_that_it_starts_claude_code(cli: Cli) -> None:
    said = " ".join(cli.run("add", "claude-provider@starter").output.split())

    assert (
        "It runs by itself: extension provider.js: runs inside pi, and starts your Claude Code "
        "(`claude -p`, or `PI_CLAUDE_BIN`) for the models `claude/*` token"
    ) in said


def test_piplug_claude_and_a_projects_program_are_passed_over(pi: ClaudePi) -> None:
    assert pi.say("Hello") == "ok"
    assert pi.prompt("/claude").shown.splitlines()[0] == f"Claude Code 2.1.358: {pi.cli.root}/toy/claude"


@pytest.mark.parametrize(
    ("word", "error"),
    [
        ("die", f"Claude Code exited with status 1: out of luck. {TRY_IT}"),
        ("babble", f"A line from Claude Code is not JSON. {TRY_IT}"),
        ("restart", "Connection lost in the middle of the answer"),
    ],
)
def test_a_fault_gives_one_error_and_leaves_no_process(pi: ClaudePi, word: str, error: str) -> None:
    pi.say("Hello")
    (pid,) = pi.processes()

    assert pi.say(word) == error
    eventually(lambda: not is_running(pid))
    assert pi.say("Again") == "ok"


def test_after_a_refusal_the_process_gets_no_time_to_ask_again(pi: ClaudePi) -> None:
    pi.say("Hello")
    (pid,) = pi.processes()

    assert pi.say("refuse") == "The model refused to complete the request"
    eventually(lambda: not is_running(pid))
    assert not (pi.cwd / "asked-again").exists()


def test_a_process_that_died_while_idle_is_replaced(pi: ClaudePi) -> None:
    pi.say("Hello")
    os.kill(*pi.processes(), signal.SIGKILL)
    eventually(lambda: not pi.processes())

    assert pi.say("Again") == "ok"


def test_a_process_that_ignores_an_abort_is_ended(pi: ClaudePi) -> None:
    pi.say("Hello")
    (pid,) = pi.processes()
    pi.rpc("prompt", message="hang")
    pi.until(lambda event: event["type"] == "message_update")
    pi.rpc("abort")

    assert pi.last_message()["stopReason"] == "aborted"
    eventually(lambda: not is_running(pid))


def test_a_killed_python_child_leaves_no_process(pi: ClaudePi) -> None:
    pi.say("Hello")
    (pid,) = pi.processes()
    pi.rpc("prompt", message="hang")
    pi.until(lambda event: event["type"] == "message_update")
    os.kill(int(process_facts(pid)[1]), signal.SIGKILL)
    pi.until(lambda event: event["type"] == "agent_settled")

    error = pi.last_message()["errorMessage"]
    assert error == "The provider `claude` failed, since its Python process ended with SIGKILL"
    eventually(lambda: not is_running(pid) and not list(pi.cli.root.glob("pi-tmp/piplug-prompt-*")))


def test_clear_closes_the_process(pi: ClaudePi) -> None:
    pi.say("Hello")
    (pid,) = pi.processes()

    assert pi.prompt("/claude clear").shown == "Closed 1 process"
    assert not is_running(pid)


def test_a_new_session_closes_the_process(pi: ClaudePi) -> None:
    pi.say("Hello")
    (pid,) = pi.processes()
    pi.rpc("new_session")

    assert not is_running(pid)
    assert pi.say("Again") == "ok"


def test_the_models_are_those_that_pi_offers(pi: ClaudePi) -> None:
    available = pi.rpc("get_available_models")["data"]["models"]
    listed = pi.prompt("/claude models").shown.splitlines()

    assert f"claude/{MODEL}" in listed
    assert listed == [f"claude/{model['id']}" for model in available if model["provider"] == "claude"]


def test_an_unknown_word_is_refused(pi: ClaudePi) -> None:
    assert pi.prompt("/claude login").shown == "`/claude` has no `login`. Use `status`, `models` or `clear`"


def test_without_claude_code_pi_fails_with_the_next_step(cli: Cli) -> None:
    done = ClaudePi(cli).print("Hello")

    assert (done.exit_code, done.output) == (
        1,
        "The provider `claude` needs Claude Code, and finds none. Install it, or name its program in `PI_CLAUDE_BIN`\n",
    )


def test_a_named_program_must_be_a_recent_claude_code(cli: Cli) -> None:
    errors = []
    with ClaudePi(cli, PI_CLAUDE_BIN="./named") as pi:
        errors.append(pi.say("Hello"))
        for body in (f'exec {PIPLUG_CLAUDE} "$@"', "echo 3.2.1", "echo '2.0.14 (Claude Code)'"):
            Tree().script("named", body).write(cli.cwd)
            errors.append(pi.say("Hello"))

    assert [error.replace(str(cli.cwd), "") for error in errors] == [
        "Cannot run `/named`: No such file or directory. Install Claude Code, or name its program in `PI_CLAUDE_BIN`",
        "`PI_CLAUDE_BIN` names piplug-claude, which would only start pi again. Set it to Claude Code's own program",
        "`/named` does not answer `--version` as Claude Code does. Name Claude Code's program in `PI_CLAUDE_BIN`",
        "Claude Code 2.0.14 is too old to be a provider. Run `claude update`",
    ]


def test_a_killed_pi_leaves_no_process(cli: Cli) -> None:
    with ClaudePi(cli, PI_CLAUDE_BIN=str(write_toy(cli.root / "toy"))) as pi:
        pi.say("Hello")
        (pid,) = pi.processes()
        pi.rpc("prompt", message="hang")
        pi.until(lambda event: event["type"] == "message_update")
        pi.process.kill()

    eventually(lambda: not is_running(pid))
