"""What `claude-provider` adds to a turn in real pi. Claude Code is a toy that answers at once, so all is piplug's."""

import json
import sys
from pathlib import Path

from headless.provider.sessions import MODEL, write_toy
from headless.provider.toy_claude import EVENTS
from kit.pi_program import pi_command

from benchmarks.groups.headless import TURN_GOAL, TURNS
from benchmarks.machine import Machine, Run, expect
from benchmarks.scenario import Group, Job, Start
from benchmarks.tools import Tools

GROUP = Group("provider", "Claude Code as pi's provider")


@GROUP.scenario(
    "provider-turns",
    f"{TURNS} turns of one conversation, through `claude-provider` and answered inside pi",
    TURN_GOAL,
    network=False,
)
def turns(tools: Tools) -> list[Job]:
    here = Path(__file__).parent

    def command(provider: str, turns: int) -> list[str]:
        caller = [sys.executable, "-I", "-S", str(here / "headless_caller.py"), str(turns)]
        prompt = json.dumps({"type": "prompt", "message": "Go."})
        options = ["--offline", "--no-session", "-e", str(here / "provider_at_once.js")]
        pi = pi_command("--mode", "rpc", *options, "--model", f"{provider}/{MODEL}")
        return [*caller, prompt, "agent_settled", '"text":"ok"', *pi]

    def prepare(machine: Machine) -> None:
        machine.run(tools.piplug("add", "claude-provider@starter", "--yes"))
        machine.env |= {"PI_CLAUDE_BIN": str(write_toy(machine.home / "toy")), "EVENTS": json.dumps(EVENTS)}
        machine.env["TMPDIR"] = str(machine.home.parent)
        machine.run(command("claude", 1))  # Fills the caches of compiled code.

    def check(_: Machine, run: Run) -> None:
        expect(run.stdout == f"{TURNS}\n", f"only {run.stdout.strip()} turns were answered")

    ready = Start("with claude-provider", prepare)
    return [
        Job("claude-provider", ready, [command("claude", TURNS)], check),
        Job("answered inside pi", ready, [command("instant", TURNS)], check),
    ]
