"""`show`: what a plugin provides and runs, installed or not."""

from __future__ import annotations

import os
from collections.abc import Iterable
from contextlib import suppress

from piplug.claude.config import ClaudeConfig
from piplug.errors import PiplugError
from piplug.install.context import Context
from piplug.install.lacking import lacking_note, steps_left, without_package_gap
from piplug.install.links import read_link
from piplug.install.lookup import find_in_use
from piplug.install.rereading import reread
from piplug.install.rows import claude_row, package_changes, plugin_row, release_row
from piplug.model.plugins import Inventory, Problem
from piplug.model.records import Record, package_lock
from piplug.plugin.behaviour import provides, runs
from piplug.plugin.listing import prompt_tokens
from piplug.plugin.reliance import NODE_PACKAGES
from piplug.plugin.support import unsupported
from piplug.resolve.changes import Change
from piplug.resolve.flags import SpecFlags
from piplug.results import PluginRow, ShownRow, ShowResult
from piplug.sources.identity import pin_key, spell_with_path, supplier
from piplug.sources.registry import is_linked
from piplug.store.pins import recall

_SHOWN_REFUSALS = 5


def show(context: Context, spec: str, flags: SpecFlags) -> ShowResult:
    if not any(flags) and (found := find_in_use(context, spec)):
        rows = [_installed(*found)]
    elif not any(flags) and (install := context.claude_install(spec)):
        from piplug.claude.inspection import inspect_install

        inspection = inspect_install(ClaudeConfig(context.warn), install)
        _warn(context, install.name, inspection.problems)
        rows = [_described(claude_row(install), inspection.inventory)]
    else:
        from piplug.install.requests import preview

        rows = [_uninstalled(context, change) for change in preview(context, spec, flags)]
    return {**context.result(), "plugins": rows}


def _described(row: PluginRow, inventory: Inventory) -> ShownRow:
    return {
        **row,
        "installed": "status" in row,
        "description": inventory["description"],
        "provides": provides(inventory),
        "runs": runs(inventory),
        "hosts": inventory["hosts"],
        "unsupported": unsupported(inventory),
        "prompt_tokens": prompt_tokens(inventory, row.get("disabled_components", ())),
    }


def _warn(context: Context, name: str, problems: Iterable[Problem]) -> None:
    for problem in problems:
        context.warn(f"{name}: {problem}")


def _read_again(context: Context, record: Record) -> Inventory:
    """Repeats the warnings of `add` that still hold: a program or package may have been installed since."""
    from piplug.plugin.inventory import inspect, survey_folder

    key = pin_key(record["source"], record["pin"], record["entry"])
    if key and (fetched := recall(context.layout, key)):
        _warn(context, record["name"], fetched.problems)
    inventory, root = reread(context.layout, record).accepted, context.layout.tree(record["folder"])
    if os.path.isdir(root):
        with suppress(OSError, PiplugError):  # `verify` names damaged files.
            inspection = inspect(root, survey_folder(root), record["entry"], record["name"])
            _warn(context, record["name"], inspection.problems)
            inventory = {**inventory, "relies_on": inspection.inventory["relies_on"]}
    for note in steps_left(context.layout, record, root):
        context.warn(f"{record['name']}: {note}")
    if "packages" not in record and (lacking := inventory["relies_on"].get(NODE_PACKAGES)):
        context.warn(f"{record['name']}: {lacking_note(context.scope_key, record['name'], lacking)}")
    return without_package_gap(inventory) if package_lock(record) else inventory


def _read_link(context: Context, record: Record) -> Record:
    link = read_link(context, record)
    for warning in link.warnings():
        context.warn(warning)
    return link.record


def _installed(context: Context, record: Record) -> ShownRow:
    if is_linked(record["source"]):
        record = _read_link(context, record)
        inventory = record["inventory"]
    else:
        inventory = _read_again(context, record)
    return {
        **_described(plugin_row(context.layout, context.scope.label, record), inventory),
        "fetched_from": spell_with_path(record["source"]),
        "data": context.layout.data(context.scope_key, record["name"], supplier(record)),
        "versions": [release_row(release) for release in record["previous"]],
        "packages": packages["added"] if (packages := package_changes(None, record)) else [],
    }


def _uninstalled(context: Context, change: Change) -> ShownRow:
    _warn(context, change.name, change.candidate.problems if change.candidate else ())
    row = plugin_row(context.layout, context.scope.label, change.record)
    del row["status"]
    shown = _described({**row, "enabled": False, "path": None}, without_package_gap(change.record["inventory"]))
    return {**shown, "fetched_from": spell_with_path(change.record["source"]), "packages": _wanted(context, change)}


def _wanted(context: Context, change: Change) -> list[str]:
    """The Node packages that it names, with `add`'s warnings and refusals. Nothing is resolved or downloaded."""
    if not (change.candidate and (tree := change.candidate.tree)):
        return []
    notes = list(steps_left(context.layout, change.record, tree.root))
    if names := change.record["inventory"]["relies_on"].get(NODE_PACKAGES, []):
        from piplug.packages.lockfile import judge_packages

        refusals = judge_packages(tree.root, change.record["inventory"], context.fetcher)
        notes += [refusal.error.message for refusal in refusals[:_SHOWN_REFUSALS]]
    for note in notes:
        context.warn(f"{change.name}: {note}")
    return names
