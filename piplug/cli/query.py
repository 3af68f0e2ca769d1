"""The commands that look at plugins, and change none."""

from __future__ import annotations

import os
from typing import Any

import click

from piplug.cli import flags, render
from piplug.cli.invocation import Invocation
from piplug.cli.lines import styled
from piplug.model.names import STARTER
from piplug.results import SearchResult

_BEST = 10


@click.command("list")
@click.option("--tree", is_flag=True, help="Draw which plugin needs which.")
@flags.project
@flags.json
@click.pass_obj
def list_(run: Invocation, /, tree: bool, **arguments: Any) -> int:
    """List the plugins that are installed here."""
    result = run.piplug.list_plugins(**arguments)
    code = run.finish(result, render.tree if tree else render.plugins)
    # The reader of a pipe expects one line for each plugin.
    if not run.as_json and (cost := list(render.prompt_cost(result))):
        run.console.err(cost)
    return code


@click.command()
@click.argument("spec", metavar="NAME|SPEC", shell_complete=flags.installed_or_offered)
@click.option("--path", metavar="DIR", help="The plugin's folder inside the source.")
@click.option("--sha256", metavar="HEX", help="The checksum that a zip must have.")
@click.option("--pin", is_flag=True, help="Look at the default branch, even if there are tags.")
@flags.offline
@flags.project
@flags.json
@click.pass_obj
def show(run: Invocation, /, **arguments: Any) -> int:
    """Say what a plugin provides and runs, installed or not."""
    from piplug.cli import details

    return run.finish(run.piplug.show(**arguments), details.show)


@click.command()
@click.argument("words", nargs=-1)
@click.option("-m", "--marketplace", help="Look in this one only.", shell_complete=flags.marketplaces)
@click.option("--well-known", is_flag=True, help="Add the well-known marketplaces first.")
@click.option("--all", "everything", is_flag=True, help=f"On a screen, show more than the best {_BEST}.")
@flags.offline
@flags.dry_run
@flags.json
@click.pass_obj
def search(run: Invocation, /, words: tuple[str, ...], everything: bool, **arguments: Any) -> int:
    """Find plugins in your marketplaces, the best match first.

    It looks at names, keywords, categories and descriptions, and forgives typos.
    """
    from piplug.cli import matches

    console = run.console
    result = run.piplug.search(words, **arguments)
    # A script that was started from a terminal reads the output, and expects all of it and no question.
    on_screen = console.interactive and not run.as_json and (os.isatty(1) or not console.owns_terminal)
    may_offer = on_screen and not (arguments["offline"] or arguments["well_known"])
    if may_offer and _needs_marketplaces(result, words) and console.confirm(matches.offer(result)):
        result = run.piplug.search(words, **{**arguments, "well_known": True})
    rows = result["plugins"]
    shown = rows[:_BEST] if on_screen and words and not everything else rows
    code = run.finish(result, lambda _, width: matches.lines(shown, width))
    notes = [f"{len(rows) - len(shown):,} more match less well; `--all` lists them."] if rows != shown else []
    if not arguments["well_known"] and (_needs_marketplaces(result, words) or (result["well_known"] and not rows)):
        notes.append("To add the well-known marketplaces and search them too, use `--well-known`.")
    if notes and not run.as_json:
        console.err([styled(note, "dim") for note in notes])
    return code


def _needs_marketplaces(result: SearchResult, words: tuple[str, ...]) -> bool:
    """Whether there was only the built-in one to search, and the words are not the name of a plugin in it."""
    is_named = any(row["name"] == "-".join(words).lower() for row in result["plugins"])
    return bool(result["well_known"]) and result["searched"] == [STARTER] and not is_named


@click.command()
@flags.project
@flags.json
@click.pass_obj
def outdated(run: Invocation, /, **arguments: Any) -> int:
    """List the plugins that have a newer version."""
    return run.finish(run.piplug.outdated(**arguments), render.outdated)


@click.command()
@click.argument("name", metavar="NAME[@REF]", shell_complete=flags.installed)
@click.argument("spec", required=False)
@click.option("--patch", is_flag=True, help="Show the change as a unified diff, code first.")
@flags.project
@flags.json
@click.pass_obj
def diff(run: Invocation, /, **arguments: Any) -> int:
    """Say what an update, or SPEC, would change in a plugin."""
    from piplug.cli import details

    return run.finish(run.piplug.diff(**arguments), details.diff)
