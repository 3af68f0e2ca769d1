"""`update`: move each plugin as its ref rules allow, and commit those that succeed."""

from __future__ import annotations

from collections.abc import Sequence

from piplug.errors import DependencyError, PiplugError
from piplug.install.context import Session
from piplug.install.dependencies import complete
from piplug.install.fetching import catalogs_to_keep
from piplug.install.transaction import Plan, transact
from piplug.install.updates import UpdateTarget, plan_updates
from piplug.resolve.changes import Change, unchanged
from piplug.resolve.graph import Graph
from piplug.util.documents import Json


def update(session: Session, requests: Sequence[str], *, pin: bool = False) -> Json:
    if pin and not requests:
        raise PiplugError("usage", "`--pin` needs the name of a plugin", "Run `piplug update NAME --pin`")

    if not requests and not session.options.project and session.project:
        session.ui.notice("This project's own plugins move with `piplug update --project`")

    def plan() -> Plan:
        targets = {target.record["name"]: target for target in (target_of(session, r, pin) for r in requests)}
        changes = _with_dependencies(session, plan_updates(session, list(targets.values()) or _everything(session)))
        return Plan(changes, catalogs_to_keep(session, changes), switches=True)

    return transact(session, plan)


def _everything(session: Session) -> list[UpdateTarget]:
    """A bare update undoes no rollback, nor the part of one that took dependencies back."""
    graph = Graph(records := session.scope.plugins.values())
    frozen = {r["name"] for r in graph.closure(r for r in records if r["held"] == "rollback") if r["auto"]}
    return [
        UpdateTarget(record, held=bool(record["held"]) or record["name"] in frozen, named=False) for record in records
    ]


def target_of(session: Session, request: str, pin: bool = False) -> UpdateTarget:
    name, at, ref = request.partition("@")
    record = session.require(name)
    if at and session.lookup(request, session.scope):
        session.ui.notice(f"After `@`, `update` takes a ref; for the marketplace's version, run `piplug update {name}`")
    return UpdateTarget(record, ref if at else None, True, pin)


def _with_dependencies(session: Session, changes: list[Change]) -> list[Change]:
    """A plugin whose dependencies cannot be met fails alone."""
    while True:
        try:
            return complete(session, changes, updating=True)
        except DependencyError as error:
            changes = [
                unchanged(change.before, "failed", error) if change.before and change.name in error.culprits else change
                for change in changes
            ]
