"""The commands that change nothing."""

from __future__ import annotations

from typing import Any

import click

from piplug.cli import flags, render
from piplug.cli.invocation import Invocation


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
@flags.json
@click.pass_obj
def search(run: Invocation, /, **arguments: Any) -> int:
    """Find plugins in your marketplaces."""
    return run.finish(run.piplug.search(**arguments), render.matches)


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
