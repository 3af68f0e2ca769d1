"""`show`: what a plugin provides and runs, installed or not."""

from __future__ import annotations

from collections.abc import Sequence

from piplug.claude.config import ClaudeConfig
from piplug.claude.inspection import inspect_install
from piplug.install.context import Context
from piplug.install.lookup import find_in_use
from piplug.install.requests import preview
from piplug.install.rows import claude_row, plugin_row, release_row
from piplug.model.plugins import Inventory
from piplug.plugin.behaviour import provides, runs
from piplug.plugin.support import prompt_tokens, unsupported
from piplug.resolve.changes import Change
from piplug.sources.identity import spell_with_path, supplier
from piplug.util.documents import Json


def _details(inventory: Inventory, off: Sequence[str] = ()) -> Json:
    return {
        "description": inventory["description"],
        "provides": provides(inventory),
        "runs": runs(inventory),
        "hosts": inventory["hosts"],
        "unsupported": unsupported(inventory),
        "prompt_tokens": prompt_tokens(inventory, off),
    }


def show(context: Context, spec: str, **flags: object) -> Json:
    if not any(flags.values()):
        if found := find_in_use(context, spec):
            context, record = found
            shown = plugin_row(
                context.layout, context.scope.label, record, "enabled" if record["enabled"] else "disabled"
            )
            shown |= {
                "installed": True,
                "fetched_from": spell_with_path(record["source"]),
                "data": context.layout.data(context.scope_key, record["name"], supplier(record)),
                "versions": [release_row(release) for release in record["previous"]],
            }
            return {"plugins": [shown | _details(record["inventory"], record["off"])]}
        if install := context.claude_install(spec):
            return {
                "plugins": [
                    claude_row(install)
                    | {"installed": True}
                    | _details(inspect_install(ClaudeConfig(context.warn), install).inventory)
                ]
            }
    return {"plugins": [_uninstalled(context, change) for change in preview(context, spec, None, flags)]}


def _uninstalled(context: Context, change: Change) -> Json:
    for problem in change.candidate.problems if change.candidate else ():
        context.warn(f"{change.name}: {problem}")
    shown = plugin_row(context.layout, context.scope.label, change.record, "")
    shown |= {
        "installed": False,
        "enabled": False,
        "path": None,
        "fetched_from": spell_with_path(change.record["source"]),
    }
    del shown["status"]
    return shown | _details(change.record["inventory"])
