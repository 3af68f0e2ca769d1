"""What `piplug-claude` adds to real pi. The model answers at once, so nothing hides the difference."""

import json
import shlex
import sys
from pathlib import Path

from kit import Tree
from kit.pi_model import streamed, write_models
from kit.pi_program import pi_command

from benchmarks.goals import adds_under, at_most
from benchmarks.machine import Machine, Run, expect
from benchmarks.scenario import Group, Job, Start
from benchmarks.tools import Tools

GROUP = Group("headless", "Claude Code's headless command line")
TURNS = 200
TURN_GOAL = adds_under(5, TURNS, "turn")
OURS, PI = "piplug-claude", "pi"
ANSWER = "ANSWERED"


def start(tools: Tools, *, with_plugins: bool) -> Start:
    host = tools.inputs.host
    host.fail(streamed(ANSWER), "/headless/v1/chat/completions")

    def prepare(machine: Machine) -> None:
        if with_plugins:
            tools.piplug.installed(tools.inputs.pinned(40)).prepare(machine)
        write_models(machine.agent, f"{host.url}/headless")
        Tree().json("settings.json", {"defaultProvider": "mock", "defaultModel": "m1"}).write(machine.agent)
        Tree().script("pi", f'exec {shlex.join(pi_command())} "$@"').write(machine.home / "bin")
        machine.env["PATH"] += f":{machine.home / 'bin'}"
        machine.env |= {"TMPDIR": str(machine.home.parent), "PI_OFFLINE": "1"}
        machine.run(["pi", "-p", "Go."], [program(tools), "-p", "Go."])  # Fills the caches of compiled code.

    return Start(f"headless, with plugins: {with_plugins}", prepare)


def program(tools: Tools) -> str:
    return str(Path(tools.piplug.program).with_name(OURS))


def print_jobs(tools: Tools, *, with_plugins: bool) -> list[Job]:
    def check(_: Machine, run: Run) -> None:
        expect(run.stdout == f"{ANSWER}\n", "the answer was not printed")

    ready = start(tools, with_plugins=with_plugins)
    return [Job(OURS, ready, [[program(tools), "-p", "Go."]], check), Job(PI, ready, [[PI, "-p", "Go."]], check)]


@GROUP.scenario("headless-print", "`-p` with one answer, and no plugins", at_most(1.25, PI), network=False)
def print_alone(tools: Tools) -> list[Job]:
    return print_jobs(tools, with_plugins=False)


@GROUP.scenario("headless-print-40", "`-p` with one answer, and 40 plugins", at_most(1.25, PI), network=False)
def print_with_plugins(tools: Tools) -> list[Job]:
    return print_jobs(tools, with_plugins=True)


@GROUP.scenario(
    "headless-turns",
    f"{TURNS} turns of one saved conversation, over stream-json and over pi's RPC",
    TURN_GOAL,
    network=False,
)
def turns(tools: Tools) -> list[Job]:
    def check(_: Machine, run: Run) -> None:
        expect(run.stdout == f"{TURNS}\n", f"only {run.stdout.strip()} turns were answered")

    def job(label: str, prompt: object, last: str, command: list[str]) -> Job:
        caller = [sys.executable, "-I", "-S", str(Path(__file__).with_name("headless_caller.py"))]
        return Job(label, ready, [[*caller, str(TURNS), json.dumps(prompt), last, ANSWER, *command]], check)

    ready, prompt = start(tools, with_plugins=False), {"type": "user", "message": {"content": "Go."}}
    formats = ["--input-format", "stream-json", "--output-format", "stream-json", "--include-partial-messages"]
    return [
        job(OURS, prompt, "result", [program(tools), *formats]),
        job(PI, {"type": "prompt", "message": "Go."}, "agent_settled", [PI, "--mode", "rpc"]),
    ]
