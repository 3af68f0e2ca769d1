"""`rollback`: return to the version before, with the dependencies that it had."""

from __future__ import annotations

from typing import cast

from piplug.errors import PiplugError
from piplug.install.context import Context
from piplug.install.dependencies import with_dependencies
from piplug.install.fetching import all_or_nothing, prepare_all, recorded_job
from piplug.install.links import no_versions
from piplug.install.lookup import require_record
from piplug.install.plan import Plan
from piplug.install.transaction import transact
from piplug.model.records import Locked, Record
from piplug.resolve.changes import Change, change_for, edited, same_content, unchanged
from piplug.resolve.graph import Graph, fits
from piplug.results import Result
from piplug.sources.registry import is_linked


def rollback(context: Context, name: str) -> Result:
    def plan(context: Context) -> Plan:
        record = require_record(context, name)
        if is_linked(record["source"]):
            raise no_versions(record)
        if not record["previous"]:
            message = f"No earlier version of `{record['name']}` is kept"
            if record["held"] != "rollback":
                raise PiplugError("not-found", message, f"Name one with `piplug update {record['name']}@REF`")
            context.warn(message)
            return Plan([unchanged(record)])
        earlier = record["previous"][0]
        needed = earlier["needs"]
        rows = [cast(Locked, {**earlier, "name": record["name"]}), *(row for row in needed if _differs(context, row))]
        candidates = all_or_nothing(context, prepare_all(context, [recorded_job(context, row) for row in rows]))
        first, *others = [_back(change_for(found, context.scope.find(found.name))) for found in candidates]
        changes = [edited(first, held="rollback", previous=record["previous"][1:])]
        graph = Graph(context.scope.plugins.values(), [*changes, *others])
        changes += [change for change in others if _goes_back(change, graph.ranges(change.name))]
        return Plan(with_dependencies(context, changes), switches=True, indivisible=True)

    return transact(context, plan)


def _differs(context: Context, row: Locked) -> bool:
    record = context.scope.find(row["name"])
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
