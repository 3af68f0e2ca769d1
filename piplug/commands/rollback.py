"""`rollback`: return to the version before, with the dependencies that it had."""

from __future__ import annotations

from typing import cast

from piplug.errors import PiplugError
from piplug.install.context import Session
from piplug.install.dependencies import complete
from piplug.install.fetching import all_or_nothing, prepare_all, recorded_job
from piplug.install.transaction import Plan, transact
from piplug.model.records import Locked, Record
from piplug.resolve.changes import Change, change_for, edited, same_content, unchanged
from piplug.resolve.graph import Graph, fits
from piplug.util.documents import Json


def rollback(session: Session, name: str) -> Json:
    def plan() -> Plan:
        record = session.require(name)
        if not record["previous"]:
            message = f"No earlier version of `{record['name']}` is kept"
            if record["held"] != "rollback":
                raise PiplugError("not-found", message, f"Name one with `piplug update {record['name']}@REF`")
            session.warn(message)
            return Plan([unchanged(record)])
        earlier = record["previous"][0]
        needed = earlier["needs"]
        rows = [cast(Locked, {**earlier, "name": record["name"]}), *(row for row in needed if _differs(session, row))]
        candidates = all_or_nothing(session, prepare_all(session, [recorded_job(session, row) for row in rows]))
        first, *others = [_back(change_for(found, session.scope.find(found.name))) for found in candidates]
        changes = [edited(first, held="rollback", previous=record["previous"][1:])]
        graph = Graph(session.scope.plugins.values(), [*changes, *others])
        changes += [change for change in others if _goes_back(change, graph.ranges(change.name))]
        return Plan(complete(session, changes), switches=True, indivisible=True)

    return transact(session, plan)


def _differs(session: Session, row: Locked) -> bool:
    record = session.scope.find(row["name"])
    return not (record and same_content(record, row))


def _back(change: Change) -> Change:
    if not change.before:
        return edited(change, auto=True, enabled=False)  # enabled if its dependent is
    return edited(change, previous=change.before["previous"])._replace(status="rolled-back")


def _goes_back(change: Change, ranges: list[str]) -> bool:
    """A dependency goes back unless another plugin needs the newer one, or a person installed it and it still fits."""
    present: Record | None = change.before
    if present is None:
        return True
    return fits(change.record, ranges) and (present["auto"] or not (present["held"] or fits(present, ranges)))
