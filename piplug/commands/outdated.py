"""`outdated`: the plugins that have a newer version."""

from __future__ import annotations

from collections.abc import Sequence

from piplug.install.context import Context
from piplug.install.rows import change_row, plugin_row, release_row
from piplug.install.updates import UpdateTarget, plan_updates
from piplug.model.records import Record
from piplug.resolve.changes import Change, unchanged
from piplug.util.documents import Json


def outdated(context: Context) -> Json:
    rows, errors = [], []
    for scope in context.visible_scopes():
        for change in _newest(context.in_scope(scope.key), list(scope.plugins.values())):
            assert change.before
            if change.error:
                errors.append(change.error)
                rows.append(change_row(context.layout, scope.label, change))
            elif change.status == "updated":
                status = "pinned" if change.before["held"] else "updated"
                rows.append(
                    plugin_row(context.layout, scope.label, change.before, status)
                    | {"latest": release_row(change.record)}
                )
    return {"plugins": rows, **({"ok": False, "error": errors[0].to_json()} if errors else {})}


def _newest(context: Context, records: Sequence[Record]) -> list[Change]:
    """What each plugin would become if it were named in `update`."""
    stays = [
        record
        for record in records
        if record["held"] == "commit" and "follows" not in record["pin"] and not record["marketplace"]
    ]
    targets = [UpdateTarget(record, pin=record["held"] == "commit") for record in records if record not in stays]
    return [*plan_updates(context, targets), *(unchanged(record, "pinned") for record in stays)]
