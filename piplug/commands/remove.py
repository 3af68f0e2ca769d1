"""`remove`: uninstall plugins, and with `--purge` delete their data."""

from __future__ import annotations

import os
from collections.abc import Sequence

from piplug.install.context import Context
from piplug.install.lookup import find_record, why_absent
from piplug.install.plan import Plan
from piplug.install.transaction import transact
from piplug.model.records import Record
from piplug.resolve.graph import plan_removals
from piplug.results import Result
from piplug.sources.identity import supplier
from piplug.store.files import children, delete
from piplug.store.layout import state_prefix


def remove(context: Context, requests: Sequence[str], *, purge: bool = False) -> Result:
    removed: list[Record] = []

    def plan(context: Context) -> Plan:
        records = {}
        for request in requests:
            if record := find_record(context.scope, request):
                records[record["name"]] = record
            elif (error := why_absent(context, request)).code == "not-installed":
                context.warn(f"{error.message}. {error.hint}")
            else:
                raise error
        changes = plan_removals(context.scope.plugins.values(), list(records.values()))
        removed[:] = [change.record for change in changes]
        return Plan(changes)

    result = transact(context, plan)
    if purge and not context.options.dry_run:
        gone = {record["name"].lower() for record in removed}
        _purge(context.refreshed(), removed, [name for name in requests if name.lower() not in gone])
    return result


def _purge(context: Context, removed: Sequence[Record], earlier: Sequence[str]) -> None:
    """Of a plugin that was removed `earlier`, only the name is left to go by."""
    layout, scope = context.layout, context.scope_key
    paths = [
        path
        for record in removed
        for path in (
            layout.data(scope, record["name"], supplier(record)),
            layout.options(scope, record["name"], supplier(record)),
        )
    ]
    prefixes = tuple(state_prefix(scope, name) for name in earlier if not context.scope.find(name))
    for folder in ("data", "options"):
        paths += [layout.path(folder, name) for name in children(layout.path(folder)) if name.startswith(prefixes)]
    for path in filter(os.path.lexists, paths):
        delete(path)
        context.ui.notice(f"Deleted `{path}`")
