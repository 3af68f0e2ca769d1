"""What a commit in a project's scope writes to the project's two files."""

from __future__ import annotations

from piplug.errors import PiplugError
from piplug.install.context import Context
from piplug.install.plan import Plan
from piplug.project.agreement import mismatches, tables, usable_marketplaces
from piplug.project.lock import dump_lock, lock_table, parse_lock
from piplug.project.manifest import parse_wanted
from piplug.project.root import LOCK_FILE, PROJECT_FILE
from piplug.project.scope import portable
from piplug.project.state import ProjectFiles, Writes, read_files, writes_for
from piplug.resolve.changes import Change
from piplug.sources.identity import same_catalog
from piplug.store.index import Scope
from piplug.store.layout import is_home_or_above

SYNC_FIRST = "Run `piplug sync` first"


def check_plan(context: Context, plan: Plan) -> None:
    """Refuse, before any question, what the project's files could not hold."""
    for catalog in plan.catalogs:
        portable(context.project, catalog.marketplace["source"])
    files = read_files(context.scope_key)
    if not any(files) and is_home_or_above(context.scope_key):
        message = f"`{context.scope_key}` holds your home folder, so it cannot be a project"
        raise PiplugError("usage", message, "Change to the project's folder, or leave out `--project`")
    wanted = parse_wanted(context.project, files.wanted)
    locked = tables(context.project, parse_lock(context.project, files.lock).values())
    for change in _recorded(plan):
        name, named = change.name, change.name in plan.named and not change.record["auto"]
        if change.status == "removed" and not change.record["auto"]:
            continue
        # The files must say what this machine has, or what it is about to have after an interrupted run.
        # Otherwise they hold someone's change that was never synced here, and saving would undo it.
        states = [change.before, None if change.status == "removed" else change.record]
        rows = [lock_table(context.project, state) if state else None for state in states]
        lock_agrees = locked.get(name) in rows or (name not in locked and (named or files.lock is None))
        line_agrees = named or any(name not in mismatches(wanted, {name: state} if state else {}) for state in states)
        if not (lock_agrees and line_agrees):
            message = f"`{LOCK_FILE if line_agrees else PROJECT_FILE}` has another `{name}` than this machine"
            raise PiplugError("lock-outdated", message, SYNC_FIRST)


def _recorded(plan: Plan) -> list[Change]:
    """A plugin that the command only passed over keeps whatever the files say of it."""
    return [c for c in plan.changes if c.writes or c.status in ("enabled", "disabled") or c.name in plan.named]


def record_changes(context: Context, plan: Plan, scope: Scope) -> Writes:
    """Only the plugins in `plan` change in the files; what a colleague added stays, and stays inactive."""
    from piplug.project.editing import Editor

    old = read_files(scope.key)
    wanted, locked = parse_wanted(context.project, old.wanted), parse_lock(context.project, old.lock)
    editor = Editor(context.project, old.wanted)
    for name in plan.forget:
        editor.drop("marketplaces", name)
    for catalog in plan.catalogs:
        line, marketplace = wanted.marketplaces.get(catalog.name), catalog.marketplace
        moved = line and not same_catalog(line, marketplace)
        if moved and marketplace["source"] not in context.state.typed_sources:
            raise PiplugError(
                "lock-outdated", f"`{PROJECT_FILE}` has another `{catalog.name}` than this machine", SYNC_FIRST
            )
        if moved or not line:
            editor.put_marketplace(marketplace)
    for change in _recorded(plan):
        requirement = wanted.plugins.get(change.name)
        if change.status == "removed":
            locked.pop(change.name, None)
            editor.drop("plugins", change.name)
            continue
        locked[change.name] = change.record
        if not change.record["auto"]:
            met = requirement is not None and requirement.met_by(
                change.record, usable_marketplaces(wanted) | scope.marketplaces
            )
            editor.put_plugin(change.record, requirement, met)
    if not (locked or editor.to_bytes() or any(old)):
        return []
    if not any(old):
        context.ui.notice(f"Started `{PROJECT_FILE}` and `{LOCK_FILE}` in `{scope.key}`; commit both")
    new = ProjectFiles(editor.to_bytes(), dump_lock(context.project, locked.values()))
    wanted = parse_wanted(context.project, new.wanted)
    synced = (
        not mismatches(wanted, locked)
        and tables(context.project, locked.values()) == tables(context.project, scope.plugins.values())
        and wanted.marketplaces.keys() == scope.marketplaces.keys()
    )
    if not synced:
        context.warn("The project's files hold other changes, which `piplug sync` applies here")
    return writes_for(scope, old, new, (scope.synced or "").partition(":")[2] if synced else None)
