"""The one way that the store changes: plan, ask, then commit under the lock."""

from __future__ import annotations

import os
from collections.abc import Callable, Sequence
from typing import TYPE_CHECKING

from piplug.errors import PiplugError
from piplug.install.consent import needs_answer, with_consent
from piplug.install.context import Context
from piplug.install.plan import Outdated, Plan
from piplug.install.prefixes import keep_projects_first, report_clashes, with_ranks
from piplug.install.rows import change_row, plugin_row
from piplug.resolve.changes import Change, edited, with_history
from piplug.resolve.graph import Graph
from piplug.results import Result
from piplug.sources.registry import kind_of
from piplug.store.index import Index, Scope, read_index, write_index
from piplug.store.layout import scope_label

if TYPE_CHECKING:
    from piplug.store.publish import Publisher

MAX_ATTEMPTS = 50


def transact(context: Context, make_plan: Callable[[Context], Plan]) -> Result:
    """`make_plan` is called again, with a fresh context, whenever another process got in between."""
    refused: set[str] = set()
    for _ in range(MAX_ATTEMPTS):
        plan = make_plan(context)
        plan = plan._replace(changes=with_ranks(context.scope, plan.changes))
        if context.options.project and not plan.save:
            from piplug.install.saving import check_plan

            check_plan(context, plan)
        _report(context, plan.changes)
        report_clashes(context, plan.changes)
        if context.options.dry_run:
            return _result(context, plan, _with_folders(context.index, plan.changes))
        going = with_consent(context, plan.changes, refused, switches=plan.switches, indivisible=plan.indivisible)
        names = {change.name for change in going}
        plan = plan._replace(changes=going, declined=[change for change in plan.changes if change.name not in names])
        files = context.options.project and (plan.changes or plan.save)
        if not (files or plan.catalogs or plan.forget or any(change.writes for change in plan.changes)):
            return _result(context, plan, plan.changes)
        try:
            return _result(context, plan, _commit(context, plan))
        except Outdated:
            context = context.refreshed()
    raise PiplugError(
        "conflict", "Other piplug commands keep changing the same plugins", "Try again when they are done"
    )


def _report(context: Context, changes: Sequence[Change]) -> None:
    """Before the question, so that it can be answered knowing these."""
    for change in changes:
        source = change.record["source"]
        checkout = (
            kind_of(source).has_commits(source)
            and os.path.isabs(source["location"])
            and not change.record["marketplace"]
        )
        if checkout and change.candidate and change.status == "current":
            context.ui.notice(
                f"`{change.name}` follows its checkout's tags and commits; `folder:PATH` installs working files"
            )
        if change.candidate and change.status in ("added", "updated", "rolled-back"):
            from piplug.plugin.support import unsupported

            notes = [str(problem) for problem in change.candidate.problems]
            notes += [f"pi cannot use its {gap}" for gap in unsupported(change.record["inventory"])]
            if change.before and not change.before["enabled"]:
                # Nothing is asked about a disabled plugin, and `enable` has no old version to compare with.
                from piplug.plugin.losses import lost_guards, lost_limits

                notes += [*lost_guards(change.before, change.record), *lost_limits(change.before, change.record)]
            if change.record["pin"].get("unpinned"):
                pin = change.record["pin"]
                exact = pin.get("commit") or pin.get("ref") or pin.get("checksum")
                exact = exact or ", ".join(pin["includes"].values())  # a folder has no version of its own
                notes.append(f"its entry is unpinned, so it is recorded at {exact}")
            for note in notes[:20]:
                context.warn(f"{change.name}: {note}")
            if len(notes) > 20:
                context.warn(f"{change.name}: {len(notes) - 20} more; `piplug audit --installed` lists them all")


def _result(context: Context, plan: Plan, changes: Sequence[Change]) -> Result:
    layout, scope = context.layout, scope_label(context.scope_key)
    rows = [change_row(layout, scope, change) for change in changes]
    if context.options.dry_run:
        for change, row in zip(changes, rows, strict=True):
            row["needs_consent"] = needs_answer(context, change, switches=plan.switches)
    for change in plan.declined:
        row = plugin_row(layout, scope, change.before or change.record, "declined")
        rows.append(row if change.before else {**row, "enabled": False, "path": None})
    errors = [change.error for change in changes if change.error]
    if len(errors) > 1:
        errors[0] = errors[0].reworded(f"{errors[0].message} ({len(errors) - 1} more failed)")
    return {**context.result(errors), "plugins": rows}


def _with_folders(index: Index, changes: Sequence[Change]) -> list[Change]:
    """A folder that already holds other content, such as another part of the same commit, is left alone."""
    placed = []
    for change in changes:
        folder, digest = change.record["folder"], change.record["digest"]
        taken = index.trees.get(folder, digest) != digest
        placed.append(edited(change, folder=f"{folder}-{digest[7:19]}") if taken else change)
    return placed


def _commit(context: Context, plan: Plan) -> list[Change]:
    from piplug.store.locking import locked

    context.ui.progress("Saving")
    with locked(context.layout, context.ui.notice):
        index = read_index(context.layout)
        scope = index.scope(context.scope_key)
        _check_basis(context, plan, scope)
        graph = Graph(scope.plugins.values())
        changes = [
            with_history(change, graph.closure([change.before])[1:])
            if change.before and change.status == "updated"
            else change
            for change in _with_folders(index, with_ranks(scope, plan.changes))
        ]
        in_use = {record["folder"] for other in index.scopes() for record in other.plugins.values()}
        _apply(context, plan, changes, scope)
        if not context.options.project:
            keep_projects_first(index, changes)
        files = _project_files(context, plan._replace(changes=changes), scope)
        if plan.save and plan.declined:
            scope.synced = None  # The next `sync` asks again.
        publisher: Publisher | None = None
        try:
            if any(change.candidate for change in changes):
                from piplug.store.publish import Publisher

                # Trees land before the index names them: a crash between the two leaves only unused folders.
                _publish(context, publisher := Publisher(context.layout, index), changes, in_use)
            write_index(context.layout, index, files)
        except (OSError, PiplugError):
            if publisher:
                publisher.undo()
            raise
    for notice in publisher.notices if publisher else ():
        context.warn(notice)
    return changes


def _project_files(context: Context, plan: Plan, scope: Scope) -> list[tuple[str, bytes]]:
    if plan.save or not context.options.project:
        return plan.save(scope) if plan.save else []
    from piplug.install.saving import record_changes

    return record_changes(context, plan, scope)


def _check_basis(context: Context, plan: Plan, fresh: Scope) -> None:
    names = [change.name for change in plan.changes]
    then, now = Graph(context.scope.plugins.values()), Graph(fresh.plugins.values())
    names += [record["name"] for record in Graph(fresh.plugins.values(), plan.changes).neighbourhood(names).values()]
    names += [need["name"] for change in plan.changes for need in change.record["inventory"]["dependencies"]]
    if then.neighbourhood(names) != now.neighbourhood(names):
        raise Outdated
    for name in (*plan.forget, *(catalog.name for catalog in plan.catalogs)):
        old, new = context.scope.marketplaces.get(name), fresh.marketplaces.get(name)
        if (old and (old["source"], old["ref"])) != (new and (new["source"], new["ref"])):
            raise Outdated


def _publish(context: Context, publisher: Publisher, changes: list[Change], in_use: set[str]) -> None:
    from piplug.store.pins import remember

    for change in changes:
        if change.candidate and change.candidate.tree:
            folder = change.record["folder"]
            publisher.publish(change.candidate.tree, folder, in_use=folder in in_use)
            if change.candidate.learned:
                remember(context.layout, *change.candidate.learned)


def _apply(context: Context, plan: Plan, changes: list[Change], scope: Scope) -> None:
    for change in changes:
        if change.status == "removed":
            del scope.plugins[change.name]
        else:
            scope.plugins[change.name] = change.record
            scope.damaged["plugins"].pop(change.name, None)
    for catalog in plan.catalogs:
        scope.marketplaces[catalog.name] = context.catalog_cache.keep(catalog)
        scope.damaged["marketplaces"].pop(catalog.name, None)
    for name in plan.forget:
        scope.marketplaces.pop(name, None)
        scope.damaged["marketplaces"].pop(name, None)
