"""`enable`, `disable` and `remove`, which need no network."""

from __future__ import annotations

import os
from collections.abc import Sequence

from piplug.errors import PiplugError
from piplug.install.changes import Change, edited, unchanged
from piplug.install.consent import needs_consent
from piplug.install.rereading import reread
from piplug.install.session import Session
from piplug.install.transaction import Plan, transact
from piplug.model.records import Record
from piplug.plugin.behaviour import switchable
from piplug.resolve.graph import Graph, with_consequences
from piplug.sources.identity import supplier
from piplug.util import text
from piplug.util.documents import Json


def refuse_if_needed(graph: Graph, names: Sequence[str], verb: str) -> None:
    """`graph` is the state afterwards."""
    for name in names:
        if dependents := [r["name"] for r in graph.dependents(name) if verb == "remove" or r["enabled"]]:
            raise PiplugError(
                "needed",
                f"`{name}` is needed by {text.listing(dependents)}",
                f"To {verb} them together, run `piplug {verb} {' '.join([*dependents, name])}`",
            )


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


def ready_to_load(session: Session, change: Change) -> Change:
    """Consent is to a digest, so the tree must still have it; and a policy may have changed since the install."""
    if change.status == "removed" or not change.record["enabled"] or (change.candidate and change.candidate.tree):
        return change
    if not (asks := needs_consent(session, change.record)) and not session.policies:
        return change
    from piplug.resolve.fetching import all_or_nothing, is_whole, prepare_all, recorded_job
    from piplug.resolve.policy import check_policy

    job = recorded_job(session, change.record)
    if refusal := check_policy(session, job):
        raise refusal.about(change.name)
    if asks and not is_whole(session, change.record):
        return change._replace(candidate=all_or_nothing(session, prepare_all(session, [job]))[0])
    return change


def plan_removals(session: Session, records: Sequence[Record]) -> list[Change]:
    installed = list(session.scope.plugins.values())
    changes = with_consequences(installed, [Change("removed", record, record) for record in records])
    staying = Graph(installed, changes).records.values()
    for record in records:
        refuse_if_needed(Graph([*staying, record]), [record["name"]], "remove")
    return changes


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
