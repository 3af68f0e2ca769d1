"""The commands that keep machines the same, and the store healthy."""

from __future__ import annotations

from collections.abc import Iterator
from typing import Any

import click

from piplug.cli import flags, render
from piplug.cli.invocation import Invocation
from piplug.cli.lines import Line, styled
from piplug.results import BundleResult, GcResult, RebuildResult, VerifyResult
from piplug.util import text

_GARBAGE = {
    "tree": "unused tree",
    "packages": "unused package set",
    "snapshot": "old snapshot",
    "tarball": "old tarball",
    "cache": "cached file",
    "leftover": "leftover",
}


@click.command()
@click.option("--frozen", is_flag=True, help="Fail if the lock does not match `piplug.toml`.")
@click.option("--from", "place", metavar="BUNDLE|FOLDER|URL", help="Take the files from here.")
@click.option("--relock", multiple=True, metavar="NAME", help="Lock this plugin afresh from its source.")
@flags.ignored_project
@flags.offline
@flags.allow_local
@flags.consenting
@flags.dry_run
@flags.json
@click.pass_obj
def sync(run: Invocation, /, **arguments: Any) -> int:
    """Make this machine match the project's lock."""
    return run.finish(run.piplug.sync(**arguments), render.changes)


@click.command()
@click.argument("file", type=click.Path(dir_okay=False))
@flags.ignored_project
@flags.offline
@flags.allow_local
@flags.dry_run
@flags.json
@click.pass_obj
def bundle(run: Invocation, /, **arguments: Any) -> int:
    """Pack the project's lock and plugins into one `.tar.zst`."""

    def written(result: BundleResult, width: int) -> Iterator[Line]:
        plugins = text.count(len(result["plugins"]), "plugin")
        if result["bytes"] is None:
            yield f"Would pack {plugins} into {result['path']}"
        else:
            yield f"Packed {plugins} into {result['path']} ({text.size(result['bytes'])})"

    return run.finish(run.piplug.bundle(**arguments), written)


@click.command()
@click.argument("name", shell_complete=flags.installed)
@flags.installing
@click.pass_obj
def rollback(run: Invocation, /, **arguments: Any) -> int:
    """Return a plugin to its previous version."""
    return run.finish(run.piplug.rollback(**arguments), render.changes)


def _rebuilt(result: RebuildResult, width: int) -> Iterator[Line]:
    if not result["rebuilt"]:
        yield "None of its Node packages has an install script."
    else:
        yield f"{'Would rebuild' if result.get('dry_run') else 'Rebuilt'} {', '.join(result['rebuilt'])}"


@click.command()
@click.argument("name", shell_complete=flags.installed)
@click.argument("packages", nargs=-1, metavar="[PACKAGE]...")
@flags.consenting
@flags.changing
@click.pass_obj
def rebuild(run: Invocation, /, **arguments: Any) -> int:
    """Run the install scripts of a plugin's Node packages."""
    return run.finish(run.piplug.rebuild(**arguments), _rebuilt)


def _paths(label: str, paths: list[str], most: int) -> Iterator[Line]:
    yield from (f"  {label}  {path}" for path in paths[:most])
    if len(paths) > most:
        yield f"  {label}  {text.and_more(len(paths) - most)}"


def _verified(result: VerifyResult, width: int) -> Iterator[Line]:
    for row in result["plugins"]:
        if row["status"] == "failed" or row["repaired"] or row["extra"]:
            state = "repaired" if row["repaired"] else "damaged" if row["status"] == "failed" else "whole"
            where = f" in {row['project']}" if "project" in row else ""
            yield [styled(row["name"], "bold"), f"{where}: ", styled(state, "red" if state == "damaged" else "green")]
            yield from _paths("changed", row["changed"], 50)
            yield from _paths("missing", row["missing"], 50)
            yield from _paths("added  ", row["extra"], 10)
    yield from result["repairs"]
    whole = sum(row["status"] != "failed" for row in result["plugins"])
    yield f"{whole} of {text.count(len(result['plugins']), 'plugin')} whole."


@click.command()
@click.option("--repair", is_flag=True, help="Restore what is damaged, keeping a copy of any edits.")
@flags.ignored_yes
@flags.ignored_project
@flags.offline
@flags.dry_run
@flags.json
@click.pass_obj
def verify(run: Invocation, /, **arguments: Any) -> int:
    """Check every installed file against its digest."""
    return run.finish(run.piplug.verify(**arguments), _verified)


def _collected(result: GcResult, width: int) -> Iterator[Line]:
    rows = []
    for kind, noun in _GARBAGE.items():
        if sizes := [item["bytes"] for item in result["garbage"] if item["kind"] == kind]:
            rows.append([f"  {text.count(len(sizes), noun)}", text.size(sum(sizes))])
    verb = "Would free" if result.get("dry_run") else "Freed"
    yield f"{verb} {text.size(result['bytes'])}:" if rows else "Nothing to clean up."
    yield from render.table(rows)


@click.command()
@flags.ignored_yes
@flags.dry_run
@flags.json
@click.pass_obj
def gc(run: Invocation, /, **arguments: Any) -> int:
    """Delete old versions, caches and leftovers."""
    return run.finish(run.piplug.gc(**arguments), _collected)
