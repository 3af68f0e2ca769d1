"""What a commit in a project's scope writes to the project's two files."""

from __future__ import annotations

from collections.abc import Iterable

from piplug import names
from piplug.catalog.marketplaces import starter, well_known
from piplug.errors import PiplugError
from piplug.install.project.lock import dump_lock, lock_table, parse_lock
from piplug.install.project.reach import portable
from piplug.install.project.state import Files, project_path, read_files
from piplug.install.project.wanted import Wanted, parse_wanted
from piplug.install.session import LOCK_FILE, PROJECT_FILE, Session
from piplug.install.transaction import Plan
from piplug.model import Json, Locked, Marketplace
from piplug.store.index import Scope

Writes = list[tuple[str, bytes]]
SYNC_FIRST = "Run `piplug sync` first"


def usable_marketplaces(wanted: Wanted) -> dict[str, Marketplace]:
    return {names.STARTER: starter(), **well_known(), **wanted.marketplaces}


def mismatches(wanted: Wanted, locked: dict[str, Locked]) -> dict[str, str]:
    """Each plugin on which the two files disagree, and how."""
    marketplaces = usable_marketplaces(wanted)
    found = {
        name: "is no longer wanted" for name, row in locked.items() if not row["auto"] and name not in wanted.plugins
    }
    for name, wish in wanted.plugins.items():
        if not (row := locked.get(name)) or row["auto"]:
            found[name] = "is not locked"
        elif not wish.met_by(row, marketplaces):
            found[name] = "is locked to another source or version"
        elif wish.holds(row) != row["held"]:
            found[name] = "is pinned differently"
        elif (wish.enabled is not False, wish.off) != (row["enabled"], row["off"]):
            found[name] = "is switched differently"
    return found


def tables(session: Session, rows: Iterable[Locked]) -> dict[str, Json]:
    return {row["name"]: lock_table(session, row) for row in rows}


def check_plan(session: Session, plan: Plan) -> None:
    """Refuse, before any question, what the project's files could not hold."""
    for catalog in plan.catalogs:
        portable(session, catalog.marketplace["source"])
    files = read_files(session.scope_key)
    parse_wanted(session, files.wanted)
    locked = tables(session, parse_lock(session, files.lock).values())
    for change in plan.changes:
        if change.status == "removed" and not change.record["auto"]:
            continue
        own = tables(session, [change.record]), tables(session, [change.before] if change.before else [])
        theirs = locked.get(change.name)
        # Someone else's lock has a version of this that was never installed here, and nobody asked to change it.
        if change.record["auto"] and theirs and theirs not in (side.get(change.name) for side in own):
            raise PiplugError(
                "lock-outdated", f"`{LOCK_FILE}` has another `{change.name}` than this machine", SYNC_FIRST
            )


def writes_for(scope: Scope, old: Files, new: Files, policy: str | None) -> Writes:
    """`policy` is the stamp of the one that the plugins passed; nothing if this machine does not match `new`."""
    scope.synced = None if policy is None else f"{new.stamp}:{policy}"
    pairs = zip((PROJECT_FILE, LOCK_FILE), old, new, strict=True)
    return [
        (project_path(scope.key, name), after) for name, before, after in pairs if after is not None and after != before
    ]


def record_changes(session: Session, plan: Plan, scope: Scope) -> Writes:
    """Only the plugins in `plan` change in the files; what a colleague added stays, and stays inactive."""
    from piplug.install.project.editing import Editor

    old = read_files(scope.key)
    wanted, locked = parse_wanted(session, old.wanted), parse_lock(session, old.lock)
    editor = Editor(session, old.wanted)
    for name in plan.forget:
        editor.drop("marketplaces", name)
    for catalog in plan.catalogs:
        line, marketplace = wanted.marketplaces.get(catalog.name), catalog.marketplace
        moved = line and (names.identity(line["source"]), line["ref"]) != (
            names.identity(marketplace["source"]),
            marketplace["ref"],
        )
        if moved and marketplace["source"] not in session.typed:
            raise PiplugError(
                "lock-outdated", f"`{PROJECT_FILE}` has another `{catalog.name}` than this machine", SYNC_FIRST
            )
        if moved or not line:
            editor.put_marketplace(marketplace)
    for change in plan.changes:
        # A plugin that the command only passed over keeps whatever the files say of it.
        if not (change.writes or change.status in ("enabled", "disabled") or change.name in plan.named):
            continue
        wish = wanted.plugins.get(change.name)
        if change.status == "removed":
            locked.pop(change.name, None)
            editor.drop("plugins", change.name)
            continue
        locked[change.name] = change.record
        if not change.record["auto"]:
            met = wish is not None and wish.met_by(change.record, usable_marketplaces(wanted) | scope.marketplaces)
            editor.put_plugin(change.record, wish, met)
    if not (locked or editor.to_bytes() or any(old)):
        return []
    new = Files(editor.to_bytes(), dump_lock(session, locked.values()))
    wanted = parse_wanted(session, new.wanted)
    synced = (
        not mismatches(wanted, locked)
        and tables(session, locked.values()) == tables(session, scope.plugins.values())
        and wanted.marketplaces.keys() == scope.marketplaces.keys()
    )
    if not synced:
        session.warn("The project's files hold other changes, which `piplug sync` applies here")
    return writes_for(scope, old, new, (scope.synced or "").partition(":")[2] if synced else None)
