"""`piplug marketplace`."""

from __future__ import annotations

from typing import Any

import click

from piplug.cli import flags, render
from piplug.cli.group import Group
from piplug.cli.invocation import Invocation


@click.group(cls=Group)
def marketplace() -> None:
    """Add, refresh, remove and list catalogs of plugins, or bump your own."""


@marketplace.command()
@click.argument("source")
@click.option("--name", help="Register it under this name.")
@click.option("--path", metavar="DIR", help="The marketplace's folder inside the source.")
@flags.ignored_yes
@flags.changing
@click.pass_obj
def add(run: Invocation, /, **arguments: Any) -> int:
    """Register a marketplace.

    SOURCE is `owner/repo[@ref]`, a git address, a folder, or the address of a `marketplace.json`.
    """
    return run.finish(run.piplug.marketplace_add(**arguments), render.marketplace_changes)


@marketplace.command()
@click.argument("names", nargs=-1, metavar="[NAME]...", shell_complete=flags.marketplaces)
@flags.allow_local
@flags.changing
@click.pass_obj
def update(run: Invocation, /, **arguments: Any) -> int:
    """Refresh catalogs. No plugin moves."""
    return run.finish(run.piplug.marketplace_update(**arguments), render.marketplace_changes)


@marketplace.command()
@click.argument("names", nargs=-1, required=True, metavar="NAME...", shell_complete=flags.marketplaces)
@click.option("--plugins", is_flag=True, help="Remove its plugins too, keeping their data.")
@flags.ignored_yes
@flags.changing
@click.pass_obj
def remove(run: Invocation, /, **arguments: Any) -> int:
    """Forget marketplaces. Their plugins stay installed."""
    return run.finish(run.piplug.marketplace_remove(**arguments), render.marketplace_changes)


@marketplace.command("list")
@flags.project
@flags.json
@click.pass_obj
def list_(run: Invocation, /, **arguments: Any) -> int:
    """List your marketplaces, and those that piplug knows by name."""
    return run.finish(run.piplug.marketplace_list(**arguments), render.marketplaces)


@marketplace.command()
@click.argument("arguments", nargs=-1, metavar="[PATH] [NAME]...", type=click.Path(readable=False))
@click.option(
    "--format", "style", type=click.Choice(["text", "json", "markdown"]), default="text", help="What to print."
)
@click.option("--allow-local", is_flag=True, help="Let entries point at loopback and at local repositories.")
@flags.ignored_yes
@flags.dry_run
@flags.json
@click.pass_obj
def bump(run: Invocation, /, arguments: tuple[str, ...], style: str, **rest: Any) -> int:
    """Move the pins in a catalog that you maintain.

    Each entry is pinned to what it follows now, unless that version fails the audit. PATH is the marketplace's folder.
    """
    from piplug.cli.bump import run_bump

    return run_bump(run, arguments, style, **rest)
