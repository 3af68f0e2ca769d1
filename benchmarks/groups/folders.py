"""What Claude Code's own configuration adds to pi's start."""

import json

from kit.configuration import components, hook, write_settings
from kit.pi_model import write_models

from benchmarks.groups.pi import WITHOUT, start_command
from benchmarks.machine import Machine, Run, expect
from benchmarks.scenario import Group, Job, Start
from benchmarks.tools import Tools

GROUP = Group("folders", "Claude Code's configuration in pi")
COMMANDS = 40  # in the user's folder, and again in the project
HOOKS = 10


def configure(machine: Machine) -> None:
    for scope, folder in (("user", machine.claude), ("project", machine.project / ".claude")):
        tree = components().file("CLAUDE.md", "Be brief.")
        for number in range(COMMANDS):
            tree.command(f"{scope}-{number}")
        for number in range(HOOKS):
            tree.script(f"hooks/{number}.sh")
        tree.write(folder)
        guards = [hook(f"{folder}/hooks/{number}.sh", "Bash") for number in range(HOOKS)]
        write_settings(folder, hooks={"PreToolUse": guards}, env={"TEAM": scope}, permissions={"deny": ["Read(.env)"]})


@GROUP.scenario("folders-start", "Start, list the commands and exit", network=False)
def start(tools: Tools) -> list[Job]:
    def job(label: str, *setup: str, configured: bool = False) -> Job:
        def prepare(machine: Machine) -> None:
            write_models(machine.agent, f"{tools.inputs.host.url}/idle")
            machine.env["TMPDIR"] = str(machine.home.parent)
            if configured:
                configure(machine)
            # The start fills the caches, as any earlier run of pi has.
            machine.run(*(tools.piplug(command, "--yes") for command in setup), start_command())

        def check(_: Machine, run: Run) -> None:
            commands = json.loads(run.stdout.splitlines()[-1])["data"]["commands"]
            found = sum(command["source"] == "prompt" for command in commands)
            expect(found == (2 * COMMANDS if configured else 0), f"the menu has {found} commands")

        return Job(label, Start(f"folders, {label}", prepare), [start_command()], check, read_only=True)

    return [
        job("a user's folder and a trusted project", "setup", "trust", configured=True),
        job("piplug with no configuration", "setup"),
        job(WITHOUT),
    ]
