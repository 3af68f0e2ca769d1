"""What diagnostics add to an edit in real pi. The server is a toy that answers at once, so nearly all is piplug's."""

import json
from pathlib import Path

from kit.lsp import diagnostics, edit, toy_plugin
from kit.pi_model import Seen, call, streamed, write_models
from kit.pi_program import pi_command

from benchmarks.goals import adds_under
from benchmarks.groups.pi import OPTIONS, start_command
from benchmarks.machine import Machine, Run, expect
from benchmarks.scenario import Group, Job, Start
from benchmarks.tools import Tools

GROUP = Group("lsp", "Language servers")
EDITS, LINES, GOAL_MS = 200, 500, 10
ON, OFF = "with diagnostics", "the server turned off"
MODEL = "/lsp/v1/chat/completions"


@GROUP.scenario(
    "lsp-edits",
    f"{EDITS} edits of a file of {LINES} lines, each with a new error",
    # The server's start and its own work, and the import of pygls, are counted against the edits.
    adds_under(GOAL_MS, EDITS, "edit"),
    network=False,
)
def edits(tools: Tools) -> list[Job]:
    host = tools.inputs.host

    def script(_: Machine) -> None:
        """All in one answer. A request after each edit would also time the growth of the conversation."""
        calls = [edit("code.toy", f"bad {number};", f"bad {number + 1};") for number in range(EDITS)]
        host.fail(streamed([*calls, call("in_turn")]), MODEL, times=1)
        host.fail(streamed("Done."), MODEL, times=1)

    def job(label: str) -> Job:
        def prepare(machine: Machine) -> None:
            machine.run(tools.piplug("add", str(toy_plugin().write(machine.home / "toy")), "--yes"))
            if label == OFF:
                machine.run(tools.piplug("disable", "toy:toy"))
            write_models(machine.agent, f"{host.url}/lsp")
            machine.env["TMPDIR"] = str(machine.home.parent)
            (machine.project / "code.toy").write_text("a line of code that is all right\n" * (LINES - 1) + "bad 0;\n")
            machine.run(start_command())  # Fills the caches of compiled code.

        def check(machine: Machine, _: Run) -> None:
            expect(f"bad {EDITS};" in (machine.project / "code.toy").read_text(), "not every edit was made")
            results = Seen(json.loads(host.log[-1].body)).said("tool")
            told = sum(f"`bad {number};`" in "".join(diagnostics(result)) for number, result in enumerate(results, 1))
            expect(told == (EDITS if label == ON else 0), f"{told} edits came back with their own error")

        command = pi_command("-p", "Go.", "-e", str(Path(__file__).with_name("lsp_in_turn.js")), *OPTIONS)
        return Job(label, Start(f"lsp {label}", prepare), [command], check, before=script)

    return [job(ON), job(OFF)]
