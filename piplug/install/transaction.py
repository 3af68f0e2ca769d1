"""The one way that the store changes: plan, ask, then commit under the lock."""

from __future__ import annotations

import os
from collections.abc import Callable, Iterator, Sequence

from piplug.errors import PiplugError
from piplug.install.consent import needs_answer, with_consent
from piplug.install.context import Context
from piplug.install.lacking import involves_packages, lacking_note, steps_left, without_package_gap
from piplug.install.plan import Outdated, Plan
from piplug.install.prefixes import keep_projects_first, report_clashes, with_ranks
from piplug.install.rows import change_row, plugin_row
from piplug.model.records import package_lock
from piplug.plugin.reliance import NODE_PACKAGES
from piplug.project.state import Writes
from piplug.resolve.changes import Change, edited, with_history
from piplug.resolve.graph import Graph
from piplug.results import Result
from piplug.sources.registry import kind_of
from piplug.store.index import Index, Scope, read_index, write_index
from piplug.store.layout import Layout, has_packages, scope_label

MAX_ATTEMPTS = 50
MAX_NOTES = 20


def transact(context: Context, make_plan: Callable[[Context], Plan]) -> Result:
    """`make_plan` is called again, with a fresh context, whenever what a plan was based on has changed.

    It is also called again after Node packages have failed to download. Answers that were given still hold.
    """
    refused: set[str] = set()
    for _ in range(MAX_ATTEMPTS):
        plan = make_plan(context)
        plan = plan._replace(changes=with_ranks(context.scope, plan.changes))
        if any(map(involves_packages, plan.changes)):
            from piplug.install.packages import with_packages

            plan = plan._replace(changes=with_packages(context, plan.changes))
        if context.options.project and not plan.save:
            from piplug.install.saving import check_plan

            check_plan(context, plan)
        for change in plan.changes:
            _report(context, change)
        report_clashes(context, plan.changes)
        if context.options.dry_run:
            return _result(context, plan, _with_folders(context.index, plan.changes))
        going = with_consent(context, plan.changes, refused, switches=plan.switches, indivisible=plan.indivisible)
        names = {change.name for change in going}
        plan = plan._replace(changes=going, declined=[change for change in plan.changes if change.name not in names])
        files = context.options.project and (plan.changes or plan.save)
        if not (files or plan.catalogs or plan.forget or any(change.writes for change in plan.changes)):
            return _result(context, plan, plan.changes)
        if any(map(involves_packages, plan.changes)):
            from piplug.install.packages import with_staged_sets

            if (staged := with_staged_sets(context, plan.changes)) is None:
                context = context.refreshed()
                continue
            plan = plan._replace(changes=staged)
        try:
            return _result(context, plan, _commit(context, plan))
        except Outdated:
            context = context.refreshed()
    raise PiplugError(
        "conflict", "Other piplug commands keep changing the same plugins", "Try again when they are done"
    )


def _report(context: Context, change: Change) -> None:
    """Before the question, so that it can be answered knowing this."""
    if not change.candidate:
        return
    source = change.record["source"]
    is_checkout = kind_of(source).has_commits(source) and os.path.isabs(source["location"])
    if change.status == "current" and is_checkout and not change.record["marketplace"]:
        context.ui.notice(
            f"`{change.name}` follows its checkout's tags and commits; `folder:PATH` installs working files"
        )
    before = change.before
    if before and before["digest"] == change.record["digest"] and package_lock(before) != package_lock(change.record):
        context.ui.notice(f"`{change.name}` keeps its own files, and its Node packages change")
    if change.status in ("added", "updated", "rolled-back"):
        notes = [*map(str, change.candidate.problems), *_caveats(context, change)]
        for note in notes[:MAX_NOTES]:
            context.warn(f"{change.name}: {note}")
        if len(notes) > MAX_NOTES:
            context.warn(f"{change.name}: {len(notes) - MAX_NOTES} more; `piplug audit --installed` lists them all")


def _caveats(context: Context, change: Change) -> Iterator[str]:
    from piplug.plugin.support import unsupported

    record, before = change.record, change.before
    yield from (f"pi cannot use its {gap}" for gap in unsupported(without_package_gap(record["inventory"])))
    if "packages" not in record and (lacking := record["inventory"]["relies_on"].get(NODE_PACKAGES)):
        yield lacking_note(context.scope_key, change.name, lacking)
    if change.candidate and change.candidate.tree:
        yield from steps_left(context.layout, record, change.candidate.tree.root, before)
    if before and not before["enabled"]:
        # Nothing is asked about a disabled plugin, and `enable` has no old version to compare with.
        from piplug.plugin.losses import lost_guards, lost_limits

        yield from (*lost_guards(before, record), *lost_limits(before, record))
    if (pin := record["pin"]).get("unpinned"):
        # A folder has no version of its own, only those of what it includes.
        exact = pin.get("commit") or pin.get("ref") or pin.get("checksum") or ", ".join(pin["includes"].values())
        yield f"its entry is unpinned, so it is recorded at {exact}"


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
        changes = _with_histories(scope, _with_folders(index, with_ranks(scope, plan.changes)))
        in_use = {record["folder"] for other in index.scopes() for record in other.plugins.values()}
        files = _apply(context, plan._replace(changes=changes), index)
        notices = _write(context.layout, index, changes, files, in_use)
    for notice in notices:
        context.warn(notice)
    return changes


def _with_histories(scope: Scope, changes: list[Change]) -> list[Change]:
    graph = Graph(scope.plugins.values())
    return [
        with_history(change, graph.closure([change.before])[1:])
        if change.before and change.status == "updated"
        else change
        for change in changes
    ]


def _check_basis(context: Context, plan: Plan, fresh: Scope) -> None:
    for change in plan.changes:
        is_placed = change.candidate and change.candidate.tree
        if is_placed and not (change.staged_set or has_packages(context.layout, change.record["folder"])):
            raise Outdated  # `gc` has taken the set that it was to share.
    names = [change.name for change in plan.changes]
    then, now = Graph(context.scope.plugins.values()), Graph(fresh.plugins.values())
    names += [record["name"] for record in Graph(fresh.plugins.values(), plan.changes).neighbourhood(names).values()]
    names += [
        dependency["name"] for change in plan.changes for dependency in change.record["inventory"]["dependencies"]
    ]
    if then.neighbourhood(names) != now.neighbourhood(names):
        raise Outdated
    for name in (*plan.forget, *(catalog.name for catalog in plan.catalogs)):
        old, new = context.scope.marketplaces.get(name), fresh.marketplaces.get(name)
        if (old and (old["source"], old["ref"])) != (new and (new["source"], new["ref"])):
            raise Outdated


def _apply(context: Context, plan: Plan, index: Index) -> Writes:
    """Edit `index` in memory. Returns the project's files that must be written with it."""
    scope = index.scope(context.scope_key)
    for change in plan.changes:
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
    if not context.options.project:
        keep_projects_first(index, plan.changes)
        return []
    if not plan.save:
        from piplug.install.saving import record_changes

        return record_changes(context, plan, scope)
    files = plan.save(scope)
    if plan.declined:
        scope.synced = None  # The next `sync` asks again.
    return files


def _write(layout: Layout, index: Index, changes: list[Change], files: Writes, in_use: set[str]) -> list[str]:
    """Trees land before the index names them, so a crash between the two leaves only unused folders."""
    from piplug.store.pins import remember
    from piplug.store.publish import Publisher

    publisher = Publisher(layout, index)
    try:
        for change in changes:
            if change.staged_set:
                publisher.publish_set(change.staged_set, change.name)
            if change.candidate and change.candidate.tree:
                folder = change.record["folder"]
                publisher.publish(change.candidate.tree, folder, in_use=folder in in_use)
                if change.candidate.learned:
                    remember(layout, *change.candidate.learned)
        write_index(layout, index, files)
    except (OSError, PiplugError):
        publisher.undo()
        raise
    return publisher.notices
