"""Each failure gives one error in the caller's format, and leaves no process."""

import json
import os
import signal
from pathlib import Path

import pytest
from kit import Tree
from kit.pi import eventually
from kit.pi_model import call

from headless.machines import STREAMING

NO_PI = "Cannot run `pi`: No such file or directory. Install pi, or name its program in `PIPLUG_PI`"
linux = pytest.mark.skipif(not os.path.isdir("/proc"), reason="It reads /proc")


def is_running(pid):
    try:
        return Path(f"/proc/{pid}/stat").read_text().rpartition(")")[2].split()[0] != "Z"
    except OSError:
        return False


def start_command(machine, stream):
    """The ids of a command that never ends, and of pi."""
    machine.script(call("Bash", command="echo $$ $PPID > new; mv new pids; exec tail -f /dev/null"))
    stream.say("Go.")
    eventually((machine.cwd / "pids").exists)
    return [int(word) for word in (machine.cwd / "pids").read_text().split()]


def test_a_missing_pi_is_an_error_in_each_format(machine):
    (machine.cli.bin / "pi").unlink()

    text, streamed = machine.run("-p", "Go."), machine.run(*STREAMING)

    assert (text.exit_code, text.stdout, text.stderr) == (1, "", f"Error: {NO_PI}\n")
    assert (streamed.exit_code, json.loads(streamed.stdout)["errors"], streamed.stderr) == (1, [NO_PI], "")
    assert machine.result()["errors"] == [NO_PI]


def test_a_pi_without_a_login_is_named(machine):
    (machine.cli.agent / "models.json").unlink()

    assert machine.result()["errors"] == ["pi has no model that it can use. Start pi, and run `/login`"]


def test_a_pi_that_cannot_start_gives_its_reason(machine):
    Tree().file("extensions/bad.js", 'export default () => { throw new Error("BROKEN") }').write(machine.cli.agent)

    (error,) = machine.result()["errors"]

    assert error.startswith("pi exited with status 1: ") and "BROKEN" in error


def test_a_malformed_line_ends_the_run(machine):
    done = machine.run(*STREAMING, stdin='\n{"type": "user", "message": "hello"}\n')

    assert (done.exit_code, done.stderr) == (1, "")
    assert json.loads(done.stdout)["errors"] == [
        "Line 2 of the input is a `user` message without a valid `message.content`. "
        "Write one stream-json message to a line"
    ]


@linux
def test_a_pi_that_dies_ends_the_turn_and_its_command(machine):
    with machine.stream("--allowedTools", "Bash") as stream:
        command, pi = start_command(machine, stream)
        os.kill(pi, signal.SIGKILL)
        result = stream.until("result")

    assert result["errors"] == ["pi was ended by signal 9. See whether `pi -p hello` works here"]
    assert stream.process.returncode == 1
    eventually(lambda: not is_running(command))


@linux
@pytest.mark.parametrize("number", [signal.SIGTERM, signal.SIGKILL])
def test_pi_and_its_command_end_with_the_program(machine, number):
    with machine.stream("--allowedTools", "Bash") as stream:
        processes = start_command(machine, stream)
        stream.process.send_signal(number)

    eventually(lambda: not any(map(is_running, processes)))
    assert len(machine.model.seen) == 1
