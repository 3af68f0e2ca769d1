"""`show`: what a plugin provides and runs, installed or not."""

from __future__ import annotations

from piplug.claude.config import ClaudeConfig
from piplug.install.context import Context
from piplug.install.lookup import find_in_use
from piplug.install.rows import claude_row, plugin_row, release_row
from piplug.model.plugins import Inventory
from piplug.model.records import Record
from piplug.plugin.behaviour import provides, runs
from piplug.plugin.listing import prompt_tokens
from piplug.plugin.support import unsupported
from piplug.resolve.changes import Change
from piplug.resolve.flags import SpecFlags
from piplug.results import PluginRow, ShownRow, ShowResult
from piplug.sources.identity import spell_with_path, supplier


def show(context: Context, spec: str, flags: SpecFlags) -> ShowResult:
    if not any(flags) and (found := find_in_use(context, spec)):
        rows = [_installed(*found)]
    elif not any(flags) and (install := context.claude_install(spec)):
        from piplug.claude.inspection import inspect_install

        rows = [_described(claude_row(install), inspect_install(ClaudeConfig(context.warn), install).inventory)]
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


def _installed(context: Context, record: Record) -> ShownRow:
    return {
        **_described(plugin_row(context.layout, context.scope.label, record), record["inventory"]),
        "fetched_from": spell_with_path(record["source"]),
        "data": context.layout.data(context.scope_key, record["name"], supplier(record)),
        "versions": [release_row(release) for release in record["previous"]],
    }


def _uninstalled(context: Context, change: Change) -> ShownRow:
    for problem in change.candidate.problems if change.candidate else ():
        context.warn(f"{change.name}: {problem}")
    row = plugin_row(context.layout, context.scope.label, change.record)
    del row["status"]
    shown = _described({**row, "enabled": False, "path": None}, change.record["inventory"])
    return {**shown, "fetched_from": spell_with_path(change.record["source"])}
