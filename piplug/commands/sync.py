"""`sync` makes this machine match a project's lock."""

from __future__ import annotations

from collections.abc import Sequence
from functools import partial
from typing import TYPE_CHECKING

from piplug.catalog.marketplaces import new_marketplace, starter
from piplug.errors import PiplugError
from piplug.install.context import Context
from piplug.install.dependencies import with_dependencies
from piplug.install.fetching import all_or_nothing, locked_job
from piplug.install.lacking import involves_packages
from piplug.install.plan import Outdated, Plan
from piplug.install.precedence import shadowed_plugins
from piplug.install.requests import listed_job, prepare_requested
from piplug.install.synced import is_present
from piplug.install.transaction import transact
from piplug.model.names import STARTER
from piplug.model.records import Locked, Marketplace, package_lock
from piplug.plugin.behaviour import switchable
from piplug.project.agreement import require_match, tables, usable_marketplaces
from piplug.project.lock import dump_lock, parse_lock
from piplug.project.manifest import Requirement, Wanted, parse_wanted
from piplug.project.root import LOCK_FILE, PROJECT_FILE, no_project
from piplug.project.state import ProjectFiles, Writes, policy_stamp, read_files, writes_for
from piplug.resolve.changes import Change, change_for, edited, unchanged
from piplug.resolve.pipeline import Job
from piplug.resolve.policy import check_policy
from piplug.results import Result
from piplug.sources.identity import same_catalog, spell
from piplug.sources.requests import Direct, SourceRequest
from piplug.store.index import Scope
from piplug.util import text
from piplug.util.threads import attempt_each

if TYPE_CHECKING:
    from piplug.project.bundle import BundleReader

_RELOCK = f"Run `piplug sync` without `--frozen`, and commit `{LOCK_FILE}`"


def sync(context: Context, *, frozen: bool = False, place: str | None = None, relock: Sequence[str] = ()) -> Result:
    if frozen and relock:
        raise PiplugError("usage", "`--relock` changes the lock, which `--frozen` forbids", "Leave out one of them")
    supply = None
    if place:
        from piplug.project.bundle import BundleReader

        supply = BundleReader(place, context.cwd, context.fetcher, context.warn)

    def plan(context: Context) -> Plan:
        on_disk, policy = read_files(context.scope_key), policy_stamp(context.layout)
        lock = supply.lock() if supply and on_disk.lock is None else on_disk.lock
        if lock is None and on_disk.wanted is None:
            from piplug.install.declared import warn_of_declared

            warn_of_declared(context)
            raise no_project(context.cwd)
        if frozen and lock is None:
            raise PiplugError("lock-outdated", f"The project has no `{LOCK_FILE}`", _RELOCK)
        locked = parse_lock(context.project, lock)
        manifest_data = on_disk.wanted if on_disk.wanted is not None else _manifest_for(context, locked)
        wanted = parse_wanted(context.project, manifest_data)
        if frozen:
            require_match(wanted, locked, _RELOCK)
        marketplaces = _marketplaces(context, wanted)
        if unknown := [name for name in relock if name not in locked and name not in wanted.plugins]:
            hint = text.suggest(unknown[0], locked, f"`{PROJECT_FILE}` lists its plugins")
            raise PiplugError("not-found", f"The project has no plugin `{unknown[0]}`", hint)
        changes = _changes(context, wanted, {name: locked[name] for name in locked if name not in relock}, supply)
        changes = _with_packages(context, changes, locked, relock)
        rows = [change.record for change in changes if change.status != "removed"]
        same = lock is not None and tables(context.project, rows) == tables(context.project, locked.values())
        if frozen and not same:
            raise PiplugError("lock-outdated", f"`{LOCK_FILE}` does not hold exactly what its plugins need", _RELOCK)
        new = ProjectFiles(manifest_data, lock if same else dump_lock(context.project, rows))

        def save(scope: Scope) -> Writes:
            if read_files(scope.key) != on_disk:
                raise Outdated
            cache = context.catalog_cache
            used = {name: cache.keep(catalog) for name, catalog in cache.fetched.items()}
            scope.marketplaces = {name: used.get(name, row) for name, row in marketplaces.items()}
            scope.damaged = {"plugins": {}, "marketplaces": {}}
            return writes_for(scope, on_disk, new, policy)

        return Plan(changes, save=save, switches=True)

    return transact(context, plan)


def _with_packages(
    context: Context, changes: list[Change], locked: dict[str, Locked], relock: Sequence[str]
) -> list[Change]:
    """They are part of the lock, so they are settled before it is compared or written."""
    if not any(map(involves_packages, changes)):
        return changes
    from piplug.install.packages import with_packages

    settled: dict[str, Change] = {}
    choices = {name: True for name in relock if name in locked and package_lock(locked[name])}
    # A line that is resolved again keeps the choice that the lock has for it.
    choices |= {name: False for name, row in locked.items() if row.get("packages") is False}
    for choice in (None, False, True):
        group = [change for change in changes if involves_packages(change) and choices.get(change.name) is choice]
        settled |= {change.name: change for change in with_packages(context, group, choice)}
    return [settled.get(change.name, change) for change in changes]


def _manifest_for(context: Context, locked: dict[str, Locked]) -> bytes:
    """A `piplug.toml` for a folder that got only a lock."""
    from piplug.project.editing import Editor

    editor = Editor(context.project, None)
    for row in locked.values():
        if (origin := row["marketplace"]) and origin["name"] != STARTER:
            editor.put_marketplace(new_marketplace(origin["name"], origin["source"], origin.get("ref")))
    for row in locked.values():
        if not row["auto"]:
            editor.put_plugin(row, None, False)
    return editor.to_bytes()


def _marketplaces(context: Context, wanted: Wanted) -> dict[str, Marketplace]:
    """Those that the file names. They alone serve this sync, so that it means the same on every machine."""
    marketplaces = {}
    for name, line in wanted.marketplaces.items():
        known = context.scope.marketplaces.get(name)
        marketplaces[name] = known if known and same_catalog(known, line) else line
    context.catalog_cache.registered = {STARTER: starter(), **marketplaces}
    return marketplaces


def _changes(context: Context, wanted: Wanted, locked: dict[str, Locked], supply: BundleReader | None) -> list[Change]:
    usable = usable_marketplaces(wanted)
    # The lock's rows that still answer the project's file. Every other line of that file is resolved afresh.
    valid = {n: row for n, row in locked.items() if n not in wanted.plugins or wanted.plugins[n].met_by(row, usable)}
    planned = []
    for name, change in _obtain(context, wanted, valid, supply).items():
        if row := valid.get(name):
            change = edited(change, held=row["held"], enabled=row["enabled"], off=row["off"])
        if requirement := wanted.plugins.get(name):
            change = _as_required(context, change, requirement)
        planned.append(_with_switch_status(edited(change, auto=requirement is None)))
    staying = {change.name for change in planned}
    planned += [
        Change("removed", record, record) for name, record in context.scope.plugins.items() if name not in staying
    ]
    changes = with_dependencies(context, planned)
    turned_off = {name for name, requirement in wanted.plugins.items() if requirement.enabled is False}
    for change in changes:
        if change.name in turned_off and change.record["enabled"]:
            message = f"`{PROJECT_FILE}` turns `{change.name}` off, but an enabled plugin needs it"
            raise PiplugError("needed", message, "Turn it on there, or turn off what needs it")
    return changes


def _obtain(
    context: Context, wanted: Wanted, valid: dict[str, Locked], supply: BundleReader | None
) -> dict[str, Change]:
    """The files of each plugin: those that are here already, the locked ones, or else what its line asks for."""
    present = {name: row for name, row in valid.items() if is_present(context, row)}
    # A plugin that is no longer wanted is fetched only if it turns out to be needed.
    absent = [row for name, row in valid.items() if name not in present and (row["auto"] or name in wanted.plugins)]
    unlocked = [requirement for name, requirement in wanted.plugins.items() if name not in valid]
    jobs = [_supplied(locked_job(context, row), supply) for row in absent]
    jobs += all_or_nothing(context, attempt_each(partial(_fresh_job, context), unlocked))
    results = prepare_requested(context, jobs)
    changes = {}
    for name, row in present.items():
        if refusal := check_policy(context.policies, locked_job(context, row)):
            raise refusal.about(name)
        changes[name] = edited(unchanged(context.scope.plugins[name]), pin=row["pin"], version=row["version"])
    for candidate in all_or_nothing(context, results):
        changes[candidate.name] = edited(change_for(candidate, context.scope.find(candidate.name)), held=None)
    return changes


def _as_required(context: Context, change: Change, requirement: Requirement) -> Change:
    """With the switches that its line in the project's file sets."""
    off, choices = requirement.off, switchable(change.record["inventory"])
    change = edited(change, enabled=requirement.enabled is not False, off=off, held=requirement.holds(change.record))
    if change.before and set(off) - set(change.before["off"]) and shadowed_plugins(context, change.record):
        change = edited(change, consent=None)  # It would now stand in for the person's own with less.
    if unknown := [component for component in off if component not in choices]:
        hint = text.suggest(unknown[0], choices, "")
        context.warn(f"`{requirement.name}` has no {text.listing(unknown)} to turn off. {hint}".rstrip(". "))
    return change


def _with_switch_status(change: Change) -> Change:
    if change.status != "current" or not change.before or change.before["enabled"] == change.record["enabled"]:
        return change
    return change._replace(status="enabled" if change.record["enabled"] else "disabled")


def _supplied(job: Job, supply: BundleReader | None) -> Job:
    if not (supply and job.digest):
        return job
    return job._replace(supply=partial(supply.tree, job.digest), package_supply=supply.tarball)


def _fresh_job(context: Context, requirement: Requirement) -> Job:
    name, target, ref = requirement.name, requirement.target, requirement.ref
    if isinstance(target, Direct):
        retry = f"piplug add {spell(target.source)}@{{}} --name {name} --project"
        max_scope = context.max_scope(target.source)
        return Job(
            SourceRequest(target.source, ref, requirement.checksum, "person", max_scope, name, retry=retry), name
        )
    job = listed_job(context, target, name)
    if job.origin:
        job = job._replace(origin={**job.origin, "plugin": target.name})  # even if it has been renamed
    return job._replace(request=job.request._replace(ref=ref, exact=None, rule="person")) if ref else job
