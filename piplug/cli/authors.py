"""The commands for writing a plugin."""

from __future__ import annotations

from collections.abc import Iterator
from typing import Any

import click

from piplug.cli import flags, render
from piplug.cli.invocation import Invocation
from piplug.cli.lines import Line, styled
from piplug.results import InitResult, TagResult


@click.command()
@click.argument("folder", metavar="DIR", type=click.Path(readable=False))
@click.argument("more", nargs=-1, metavar="[--with KIND...]")
@click.option("--with", "kinds", multiple=True, metavar="KIND...", help="The parts to start with; `skill` if none.")
@click.option("--marketplace", is_flag=True, help="Write a catalog of the plugins in DIR, or of a first one.")
@click.option("--name", help="Its name, if not the folder's.")
@flags.ignored_yes
@flags.dry_run
@flags.json
@click.pass_obj
def init(run: Invocation, /, kinds: tuple[str, ...], more: tuple[str, ...], **arguments: Any) -> int:
    """Start a plugin or marketplace.

    A KIND is skill, command, agent, hook, mcp or output-style. No file is ever overwritten.
    """
    if more and not kinds:
        raise click.UsageError("`init` takes one folder; name the kinds after `--with`")
    named = [kind for word in (*kinds, *more) for kind in word.replace(",", " ").split()]
    return run.finish(run.piplug.init(kinds=named, **arguments), _written)


def _written(result: InitResult, width: int) -> Iterator[Line]:
    status = styled("created", "green") if result["files"] else styled("current", "dim")
    yield from render.table([[status, styled(result["name"], "bold"), result["path"]]])
    yield from (f"  {path}" for path in result["files"])
    yield from render.dry_run_note(result)


@click.command()
@click.argument("folder", metavar="DIR", type=click.Path(readable=False))
@click.option("--name", help="Link it under this name.")
@flags.consenting
@flags.ignored_project
@flags.dry_run
@flags.json
@click.pass_obj
def link(run: Invocation, /, **arguments: Any) -> int:
    """Load a folder in place, while you work on it.

    pi reads it afresh at each start and `/reload`, and asks about no edit. `remove` undoes this, and leaves the folder.
    """
    return run.finish(run.piplug.link(**arguments), render.changes)


@click.command()
@click.argument("path", required=False, type=click.Path(readable=False))
@flags.ignored_yes
@flags.dry_run
@flags.json
@click.pass_obj
def tag(run: Invocation, /, **arguments: Any) -> int:
    """Tag a plugin's version for release.

    The tag is NAME--vVERSION, from the manifest in PATH. The plugin must be committed, and agree with its catalog.
    Nothing is pushed.
    """
    return run.finish(run.piplug.tag(**arguments), _tagged)


def _tagged(result: TagResult, width: int) -> Iterator[Line]:
    status = styled("tagged", "green") if result["status"] == "added" else styled("current", "dim")
    yield from render.table([[status, styled(result["tag"], "bold"), result["commit"][:7]]])
    if result["status"] == "added" and not result.get("dry_run"):
        yield f"To publish it, run `git push origin HEAD {result['tag']}`"
    yield from render.dry_run_note(result)
