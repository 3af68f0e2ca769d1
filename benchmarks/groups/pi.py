"""What the bridge adds to real pi, with 40 plugins enabled: 200 skills and commands, 40 agents and 40 hooks."""

import json
from pathlib import Path

from kit import Plugin
from kit.pi_model import call, streamed, write_models
from kit.pi_program import pi_command

from benchmarks.goals import adds_under, at_most
from benchmarks.machine import Command, Machine, Run, expect
from benchmarks.scenario import Group, Job, Start
from benchmarks.tools import Tools

GROUP = Group("pi", "Inside pi, with 40 plugins enabled")
CALLS = 1000
WITH, WITHOUT, HOOK_ALONE = "pi with piplug", "pi alone", "the hook alone"
HOOK = "echo >> hook-runs"
OPTIONS = ("--offline", "--no-session", "--model", "mock/m1")


def start_command() -> Command:
    """Asks for the menu, which pi gives once it is ready. The end of its input then makes it exit."""
    return ["sh", "-c", """echo '{"type": "get_commands"}' | "$@" """, "sh", *pi_command("--mode", "rpc", *OPTIONS)]


def starts(tools: Tools, tool: str = "") -> dict[str, Start]:
    """A home with the plugins and one without. In each, the model answers by having `tool` called many times."""
    host = tools.inputs.host
    host.fail(streamed(call("repeat", name=tool, times=CALLS)), f"/{tool or 'idle'}/v1/chat/completions")

    def bare(machine: Machine) -> None:
        write_models(machine.agent, f"{host.url}/{tool or 'idle'}")
        machine.env["TMPDIR"] = str(machine.home.parent)
        # Fills the caches of compiled code, as any earlier run of pi has.
        machine.run(start_command(), *([calls_command()] if tool else []))
        (machine.project / "hook-runs").unlink(missing_ok=True)

    def loaded(machine: Machine) -> None:
        tools.piplug.installed(tools.inputs.pinned(40)).prepare(machine)
        if tool:
            folder = Plugin("counter").hook(HOOK, matcher="hooked").write(machine.home / "counter")
            machine.run(tools.piplug("add", str(folder), "--yes"))
        bare(machine)

    return {WITH: Start(f"{WITH} {tool}", loaded), WITHOUT: Start(f"{WITHOUT} {tool}", bare)}


def calls_command() -> Command:
    return pi_command("-p", "Go.", "-e", str(Path(__file__).with_name("pi_calls.js")), *OPTIONS)


def call_jobs(tools: Tools, tool: str) -> list[Job]:
    def job(label: str, start: Start) -> Job:
        def check(machine: Machine, run: Run) -> None:
            expect(f"{CALLS} calls passed" in run.stdout, "not every call passed")
            expect_hook_runs(machine, CALLS if (label, tool) == (WITH, "hooked") else 0)

        return Job(label, start, [calls_command()], check)

    return [job(label, start) for label, start in starts(tools, tool).items()]


def expect_hook_runs(machine: Machine, times: int) -> None:
    log = machine.project / "hook-runs"
    expect((log.stat().st_size if log.exists() else 0) == times, f"the hook did not run {times} times")


@GROUP.scenario("pi-start", "Start, list the commands and exit", at_most(1.2, WITHOUT), network=False)
def start(tools: Tools) -> list[Job]:
    def job(label: str, start: Start) -> Job:
        def check(_: Machine, run: Run) -> None:
            commands = json.loads(run.stdout.splitlines()[-1])["data"]["commands"]
            found = sum(command["source"] == "prompt" and ":" in command["name"] for command in commands)
            expect(found == (200 if label == WITH else 0), f"the menu has {found} skills and commands")

        return Job(label, start, [start_command()], check, read_only=True)

    return [job(label, start) for label, start in starts(tools).items()]


@GROUP.scenario(
    "pi-unhooked", f"{CALLS:,} tool calls that match no hook", adds_under(2, CALLS, "call", 1), network=False
)
def unhooked(tools: Tools) -> list[Job]:
    return call_jobs(tools, "unhooked")


@GROUP.scenario(
    "pi-hooked", f"{CALLS:,} tool calls that match one hook", adds_under(5, CALLS, "call", 2), network=False
)
def hooked(tools: Tools) -> list[Job]:
    jobs = call_jobs(tools, "hooked")
    loop = ["sh", "-c", f'for _ in $(seq {CALLS}); do /bin/sh -c "{HOOK}"; done']
    return [*jobs, Job(HOOK_ALONE, jobs[1].start, [loop], lambda machine, _: expect_hook_runs(machine, CALLS))]


@GROUP.scenario("pi-commands", "`pi -p '/plugin …'`, pi's start and exit included")
def commands(tools: Tools) -> list[Job]:
    """`list` does next to nothing, so each other row's excess over it is that command's own time."""
    catalog = tools.inputs.pinned(40)
    name = catalog.plugins[0].name
    printed = {
        "list": name,
        f"show {name}": "It runs:",
        f"search {name}": name,
        "add git-workflow@starter": "added",
        f"disable {name}": "disabled",
        f"remove {name}": "removed",
        f"config {name} tone=terse": "terse",
        "update": "current",
        "outdated": "Nothing is outdated",
        f"diff {name}": "no difference",
        "marketplace update": catalog.name,
        "verify": "40 of 40",
        "gc": "Nothing to clean up",
        "init draft": "created",
        "hooks": name,
        "doctor --notes": "tokens to every prompt",
        "audit --installed --offline --fail-on never": "40",
    }

    def job(typed: str, text: str) -> Job:
        def check(_: Machine, run: Run) -> None:
            expect(text in run.stdout, f"the output lacks {text!r}")

        return Job(f"`{typed}`", starts(tools)[WITH], [pi_command("-p", f"/plugin {typed}", *OPTIONS)], check)

    return [job(typed, text) for typed, text in printed.items()]
