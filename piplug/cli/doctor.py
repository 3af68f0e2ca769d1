"""`piplug doctor`."""

from __future__ import annotations

from collections.abc import Iterator

import click

from piplug.cli import flags
from piplug.cli.invocation import Invocation
from piplug.cli.lines import Line, styled
from piplug.results import DoctorResult
from piplug.util import text

_COLOURS = {"error": "red", "warning": "yellow", "note": "dim"}


@click.command()
@click.option("--notes", is_flag=True, help="Also show what needs no action, such as the prompt's cost.")
@flags.json
@click.pass_obj
def doctor(run: Invocation, /, notes: bool) -> int:
    """Say what is wrong here, and the next step for each.

    It checks pi, your plugins, and Claude Code's installs and folders, as pi would load them in this folder. It runs
    none of a plugin's code, makes no request and changes nothing. The exit code is 1 if it finds an error.
    """

    def render(result: DoctorResult, width: int) -> Iterator[Line]:
        shown = [finding for finding in result["findings"] if notes or finding["severity"] != "note"]
        for finding in shown:
            label = styled(f"{finding['severity']}: ", _COLOURS[finding["severity"]])
            yield [label, styled(f"{finding['plugin']}: " if finding["plugin"] else "", "bold"), finding["message"]]
            yield f"  {run.console.addressed(finding['hint'])}"
        if all(finding["severity"] == "note" for finding in shown):
            yield "No problems found."
        if hidden := len(result["findings"]) - len(shown):
            yield styled(f"`--notes` shows {text.count(hidden, 'note')}.", "dim")

    return run.finish(run.piplug.doctor(), render)
