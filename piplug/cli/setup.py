"""`piplug setup`."""

from __future__ import annotations

from collections.abc import Iterator
from typing import Unpack

import click

from piplug.api import Flags
from piplug.cli import flags, render
from piplug.cli.invocation import Invocation
from piplug.cli.lines import Line
from piplug.results import SetupResult
from piplug.util import text


@click.command()
@click.option("--remove", is_flag=True, help="Take piplug out of pi again. Your plugins stay installed.")
@click.option("--no-claude", is_flag=True, help="Do not load the plugins that Claude Code has enabled.")
@flags.consenting
@flags.dry_run
@flags.json
@click.pass_obj
def setup(run: Invocation, /, remove: bool, no_claude: bool, **shared: Unpack[Flags]) -> int:
    """Make pi load your plugins, and give it `/plugin`.

    This writes one file, `extensions/piplug.js` in pi's agent folder. pi then loads the plugins that Claude Code
    has enabled too. Those that run code need your yes, so run this again when Claude Code adds or changes one.
    """
    result = run.piplug.setup(remove=remove, claude=not no_claude, **shared)
    return run.finish(result, _render)


def _render(result: SetupResult, width: int) -> Iterator[Line]:
    extension = result["extension"]
    if result.get("dry_run"):
        yield f"{extension['status']}  {extension['path']}"
        yield from render.dry_run_note(result)
    elif not extension["present"]:
        yield f"Removed `{extension['path']}`." if extension["status"] == "removed" else "pi does not load piplug."
    else:
        yield f"pi loads piplug through `{extension['path']}`. Start pi and type `/plugin`."
        if result["plugins"]:
            yield f"It also loads Claude Code's {text.listing(row['name'] for row in result['plugins'])}."
