"""`remove`: uninstall plugins, and with `--purge` delete their data."""

from __future__ import annotations

import os
from collections.abc import Sequence

from piplug.install.context import Session
from piplug.install.transaction import Plan, transact
from piplug.model.records import Record
from piplug.resolve.graph import plan_removals
from piplug.sources.identity import supplier
from piplug.util.documents import Json


def remove(session: Session, requests: Sequence[str], *, purge: bool = False) -> Json:
    removed: list[Record] = []

    def plan() -> Plan:
        records = {}
        for request in requests:
            if record := session.lookup(request, session.scope):
                records[record["name"]] = record
            elif (error := session.absent(request)).code == "not-installed":
                session.warn(f"{error.message}. {error.hint}")
            else:
                raise error
        changes = plan_removals(session, list(records.values()))
        removed[:] = [change.record for change in changes]
        return Plan(changes)

    result = transact(session, plan)
    if purge and not session.options.dry_run:
        gone = {record["name"].lower() for record in removed}
        _purge(session, removed, [name for name in requests if name.lower() not in gone])
    return result


def _purge(session: Session, removed: Sequence[Record], earlier: Sequence[str]) -> None:
    """Of a plugin that was removed `earlier`, only the name is left to go by."""
    from piplug.store.files import children, delete
    from piplug.store.layout import state_prefix

    layout, scope = session.layout, session.scope_key
    paths = [
        path
        for record in removed
        for path in (
            layout.data(scope, record["name"], supplier(record)),
            layout.options(scope, record["name"], supplier(record)),
        )
    ]
    prefixes = tuple(state_prefix(scope, name) for name in earlier if not session.scope.find(name))
    for folder in ("data", "options"):
        paths += [layout.path(folder, name) for name in children(layout.path(folder)) if name.startswith(prefixes)]
    for path in filter(os.path.lexists, paths):
        delete(path)
        session.ui.notice(f"Deleted `{path}`")
