"""`piplug setup` and `piplug trust`."""

from __future__ import annotations

from collections.abc import Iterator
from typing import Unpack

import click

from piplug.api import Flags
from piplug.claude.folders import with_tilde
from piplug.cli import flags, render
from piplug.cli.invocation import Invocation
from piplug.cli.lines import Line
from piplug.results import FolderRow, SetupResult, TrustResult
from piplug.util import text


@click.command()
@click.option("--remove", is_flag=True, help="Take piplug out of pi again. Your plugins stay installed.")
@click.option("--no-claude", is_flag=True, help="Use none of Claude Code's configuration and plugins.")
@flags.consenting
@flags.dry_run
@flags.json
@click.pass_obj
def setup(run: Invocation, /, remove: bool, no_claude: bool, **shared: Unpack[Flags]) -> int:
    """Make pi load your plugins, and give it `/plugin`.

    This writes one file, `extensions/piplug.js` in pi's agent folder. After one yes, pi also uses your Claude Code
    configuration where it lies. Claude Code's plugins that run code each need a yes, so run this again when Claude
    Code adds or changes one.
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
        for row in result["folders"]:
            if row["status"] in ("accepted", "current"):
                yield f"It uses your Claude Code configuration in `{with_tilde(row['path'])}`."
                yield from _left_behind(row)


@click.command()
@click.option("--revoke", is_flag=True, help="Take your yes back. The project's `deny` and `ask` rules still hold.")
@flags.consenting
@flags.dry_run
@flags.json
@click.pass_obj
def trust(run: Invocation, /, revoke: bool, **shared: Unpack[Flags]) -> int:
    """Let pi use this project's Claude Code configuration.

    That is its `.claude/`, `.mcp.json` and `CLAUDE.local.md`, read where they lie. When what they run, set or import
    from outside the project changes, the new part stays off until you run this again.
    """
    return run.finish(run.piplug.trust(revoke=revoke, **shared), _render_trust)


_TRUST = {
    "accepted": "pi now uses the Claude Code configuration in `{}`.",
    "current": "pi already uses the Claude Code configuration in `{}`.",
    "waiting": "The Claude Code configuration in `{}` needs your consent.",
    "declined": "Nothing has changed for `{}`.",
    "revoked": "pi does not use the Claude Code configuration in `{}`, apart from its `deny` and `ask` rules.",
}


def _render_trust(result: TrustResult, width: int) -> Iterator[Line]:
    for row in result["folders"]:
        yield _TRUST[row["status"]].format(with_tilde(row["path"]))
        yield from _left_behind(row)
    yield from render.dry_run_note(result)


def _left_behind(row: FolderRow) -> Iterator[Line]:
    """Said once, with the yes."""
    if row["status"] == "accepted" and row["left_behind"]:
        yield "Left behind, with no effect in pi:"
        yield from (f"  {line}" for line in row["left_behind"])
