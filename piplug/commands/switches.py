"""`enable` and `disable`, of whole plugins or of their components."""

from __future__ import annotations

from collections.abc import Sequence

from piplug.errors import PiplugError
from piplug.install.context import Context
from piplug.install.fetching import ready_to_load
from piplug.install.links import as_it_is
from piplug.install.lookup import find_record, require_record
from piplug.install.plan import Plan
from piplug.install.rereading import reread
from piplug.install.transaction import transact
from piplug.model.records import Record
from piplug.plugin.behaviour import switchable
from piplug.resolve.changes import Change, edited, unchanged
from piplug.resolve.graph import Graph, refuse_if_needed, with_consequences
from piplug.results import Result
from piplug.util import text


def _find_component(context: Context, request: str) -> tuple[Record, str | None]:
    """A component is named by the plugin's own name or by its prefix, as pi shows it."""
    name, colon, component = request.partition(":")
    by_prefix = [record for record in context.scope.plugins.values() if colon and record["inventory"]["prefix"] == name]
    record = find_record(context.scope, name) or (
        by_prefix[0] if len(by_prefix) == 1 else require_record(context, name)
    )
    if colon and component not in (choices := [*switchable(as_it_is(context, record)["inventory"]), *record["off"]]):
        hint = text.suggest(component, choices, f"It has {text.listing(choices) or 'none that can be switched'}")
        raise PiplugError("not-found", f"`{record['name']}` has no component `{component}`", hint)
    return record, component if colon else None


def switch(context: Context, requests: Sequence[str], *, on: bool) -> Result:
    def plan(context: Context) -> Plan:
        planned: dict[str, Change] = {}
        whole = []
        for record, component in (_find_component(context, request) for request in requests):
            change = planned.get(record["name"]) or unchanged(record, "enabled" if on else "disabled")
            if component is None:
                whole.append(record["name"])
                change = _as_read_now(context, edited(change, enabled=True)) if on else edited(change, enabled=False)
            else:
                others = set(change.record["off"]) - {component}
                change = edited(change, off=sorted(others if on else {*others, component}))
            planned[record["name"]] = change
        changes = with_consequences(context.scope.plugins.values(), list(planned.values()))
        if not on:
            refuse_if_needed(Graph(context.scope.plugins.values(), changes), whole, "disable")
        return Plan([ready_to_load(context, change) for change in changes] if on else changes)

    return transact(context, plan)


def _as_read_now(context: Context, change: Change) -> Change:
    """The yes that an earlier piplug got does not cover what only this one can run."""
    rereading = reread(context.layout, change.record)
    return edited(change, inventory=rereading.whole, consent=None if rereading.waiting else change.record["consent"])
