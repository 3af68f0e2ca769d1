"""`enable` and `disable`, of whole plugins or of their components."""

from __future__ import annotations

from collections.abc import Sequence

from piplug.errors import PiplugError
from piplug.install.context import Session
from piplug.install.fetching import ready_to_load
from piplug.install.rereading import reread
from piplug.install.transaction import Plan, transact
from piplug.model.records import Record
from piplug.plugin.behaviour import switchable
from piplug.resolve.changes import Change, edited, unchanged
from piplug.resolve.graph import Graph, refuse_if_needed, with_consequences
from piplug.util import text
from piplug.util.documents import Json


def _split(session: Session, request: str) -> tuple[Record, str | None]:
    """A component is named by the plugin's own name or by its prefix, as pi shows it."""
    name, colon, component = request.partition(":")
    by_prefix = [record for record in session.scope.plugins.values() if colon and record["inventory"]["prefix"] == name]
    record = session.lookup(name, session.scope) or (by_prefix[0] if len(by_prefix) == 1 else session.require(name))
    if colon and component not in (choices := [*switchable(record["inventory"]), *record["off"]]):
        hint = text.suggest(component, choices, f"It has {text.listing(choices) or 'none that can be switched'}")
        raise PiplugError("not-found", f"`{record['name']}` has no component `{component}`", hint)
    return record, component if colon else None


def switch(session: Session, requests: Sequence[str], *, on: bool) -> Json:
    def plan() -> Plan:
        planned: dict[str, Change] = {}
        whole = []
        for record, component in (_split(session, request) for request in requests):
            change = planned.get(record["name"]) or unchanged(record, "enabled" if on else "disabled")
            if component is None:
                whole.append(record["name"])
                change = _as_read_now(session, edited(change, enabled=True)) if on else edited(change, enabled=False)
            else:
                others = set(change.record["off"]) - {component}
                change = edited(change, off=sorted(others if on else {*others, component}))
            planned[record["name"]] = change
        changes = with_consequences(session.scope.plugins.values(), list(planned.values()))
        if not on:
            refuse_if_needed(Graph(session.scope.plugins.values(), changes), whole, "disable")
        return Plan([ready_to_load(session, change) for change in changes] if on else changes)

    return transact(session, plan)


def _as_read_now(session: Session, change: Change) -> Change:
    """The yes that an earlier piplug got does not cover what only this one can run."""
    rereading = reread(session.layout, change.record)
    return edited(change, inventory=rereading.whole, consent=None if rereading.waiting else change.record["consent"])
