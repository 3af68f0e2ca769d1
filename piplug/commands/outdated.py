"""`outdated`: the plugins that have a newer version."""

from __future__ import annotations

from piplug.install.context import Context
from piplug.install.rows import change_row, plugin_row, release_row
from piplug.install.updates import UpdateTarget, plan_updates
from piplug.model.records import Record
from piplug.results import Result


def outdated(context: Context) -> Result:
    rows, errors = [], []
    for scope in context.visible_scopes():
        records = list(filter(_can_move, scope.plugins.values()))
        targets = [UpdateTarget(record, pin=record["held"] == "commit") for record in records]
        for record, change in zip(records, plan_updates(context.in_scope(scope.key), targets), strict=True):
            if change.error:
                errors.append(change.error)
                rows.append(change_row(context.layout, scope.label, change))
            elif change.status == "updated":
                row = plugin_row(context.layout, scope.label, record, "pinned" if record["held"] else "updated")
                rows.append({**row, "latest": release_row(change.record)})
    return {**context.result(errors), "plugins": rows}


def _can_move(record: Record) -> bool:
    """A bare commit has nothing to be compared with."""
    return record["held"] != "commit" or "follows" in record["pin"] or bool(record["marketplace"])
