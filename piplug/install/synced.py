"""What of a project's lock this machine already has, told without the cost of importing `sync`."""

from __future__ import annotations

import os

from piplug.install.consent import needs_consent
from piplug.install.context import Context
from piplug.install.rows import plugin_row
from piplug.model.records import Locked, Record
from piplug.project.state import policy_stamp, read_files
from piplug.resolve.changes import same_content
from piplug.results import Result
from piplug.store.layout import has_packages


def already_synced(context: Context) -> Result | None:
    """The result of a `sync` that has nothing to do."""
    scope = context.scope
    records = scope.plugins.values()
    if scope.synced != f"{read_files(context.scope_key).stamp}:{policy_stamp(context.layout)}" or scope.faults:
        return None
    if any(not _is_on_disk(context, record) for record in records):
        return None
    if any(not record["consent"] and needs_consent(context, record) for record in records):
        return None
    rows = [plugin_row(context.layout, scope.label, record, "current") for record in records]
    return {**context.result(), "plugins": rows}


def is_present(context: Context, row: Locked) -> bool:
    record = context.scope.plugins.get(row["name"])
    if not (record and same_content(record, row) and record["marketplace"] == row["marketplace"]):
        return False
    exact = all(record["pin"].get(key) == row["pin"].get(key) for key in ("commit", "checksum"))
    return exact and record.get("packages") == row.get("packages") and _is_on_disk(context, record)


def _is_on_disk(context: Context, record: Record) -> bool:
    return os.path.isdir(context.layout.tree(record["folder"])) and has_packages(context.layout, record["folder"])
