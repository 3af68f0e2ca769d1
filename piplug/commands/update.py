"""`update`: move each plugin as its ref rules allow, and commit those that succeed."""

from __future__ import annotations

from collections.abc import Sequence

from piplug.errors import DependencyError, PiplugError
from piplug.install.context import Context
from piplug.install.dependencies import with_dependencies
from piplug.install.fetching import catalogs_to_keep
from piplug.install.lacking import involves_packages
from piplug.install.lookup import find_record, require_record
from piplug.install.plan import Plan
from piplug.install.transaction import transact
from piplug.install.updates import UpdateTarget, plan_updates, with_updated_packages
from piplug.resolve.changes import Change, unchanged
from piplug.resolve.graph import Graph
from piplug.results import Result


def update(context: Context, requests: Sequence[str], *, pin: bool = False, packages: bool | None = None) -> Result:
    if pin and not requests:
        raise PiplugError("usage", "`--pin` needs the name of a plugin", "Run `piplug update NAME --pin`")
    if packages is not None and not requests:
        flag = "--packages" if packages else "--no-packages"
        raise PiplugError("usage", f"`{flag}` needs the name of a plugin", f"Run `piplug update NAME {flag}`")
    if not requests and not context.options.project and context.nearest_project:
        context.ui.notice("This project's own plugins move with `piplug update --project`")

    def plan(context: Context) -> Plan:
        targets = {target.record["name"]: target for target in (target_of(context, r, pin) for r in requests)}
        changes = plan_updates(context, list(targets.values()) or _everything(context))
        changes = _complete_each(context, with_updated_packages(context, changes, packages))
        return Plan(changes, catalogs_to_keep(context, changes), switches=True)

    return transact(context, plan)


def _everything(context: Context) -> list[UpdateTarget]:
    """A bare update undoes no rollback, nor the part of one that took dependencies back."""
    graph = Graph(records := context.scope.plugins.values())
    frozen = {r["name"] for r in graph.closure(r for r in records if r["held"] == "rollback") if r["auto"]}
    return [
        UpdateTarget(record, held=bool(record["held"]) or record["name"] in frozen, named=False) for record in records
    ]


def target_of(context: Context, request: str, pin: bool = False) -> UpdateTarget:
    name, at, ref = request.partition("@")
    record = require_record(context, name)
    if at and find_record(context.scope, request):
        context.ui.notice(f"After `@`, `update` takes a ref; for the marketplace's version, run `piplug update {name}`")
    return UpdateTarget(record, ref if at else None, True, pin)


def _complete_each(context: Context, changes: list[Change]) -> list[Change]:
    """A plugin whose dependencies cannot be met fails alone."""
    while True:
        try:
            return _with_needs(context, changes)
        except DependencyError as error:
            changes = [
                unchanged(change.before, "failed", error) if change.before and change.name in error.culprits else change
                for change in changes
            ]


def _with_needs(context: Context, changes: list[Change]) -> list[Change]:
    """With the plugins that they need. If one of those cannot have its Node packages, the need is not met."""
    complete = with_dependencies(context, changes, updating=True)
    if not any(map(involves_packages, complete)):
        return complete
    from piplug.install.packages import each_with_packages

    graph = Graph(context.scope.plugins.values(), complete)
    moving = [change for change in changes if change.status not in ("failed", "pinned")]
    for needed, result in zip(complete, each_with_packages(context, complete, None), strict=True):
        if isinstance(result, PiplugError):
            culprits = [
                change.name
                for change in moving
                if any(record["name"] == needed.name for record in graph.closure([change.record]))
            ]
            raise DependencyError(result.message, result.hint, culprits=culprits) if culprits else result
    return complete
