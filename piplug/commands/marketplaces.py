"""`marketplace add`, `update`, `remove` and `list`."""

from __future__ import annotations

import time
from collections.abc import Sequence

from piplug.catalog.catalog import Catalog, entry_gap
from piplug.catalog.marketplaces import check_tag, marketplace_source, rightful_owner, well_known
from piplug.errors import PiplugError
from piplug.install.context import Context
from piplug.install.plan import Plan
from piplug.install.requests import discover
from piplug.install.transaction import transact
from piplug.model.names import STARTER, check_name
from piplug.model.records import Marketplace
from piplug.resolve.graph import plan_removals
from piplug.results import MarketplaceList, MarketplaceResult, MarketplaceRow, WellKnownRow
from piplug.sources.identity import identity, spell, spell_with_path
from piplug.sources.spec import parse_spec
from piplug.util import text
from piplug.util.threads import attempt_each


def _row(
    context: Context, marketplace: Marketplace, catalog: Catalog | None, status: str | None = None
) -> MarketplaceRow:
    in_project = context.options.project and (status is not None or marketplace["name"] in context.scope.marketplaces)
    row: MarketplaceRow = {
        "name": marketplace["name"],
        "scope": "project" if in_project else "user",
        "source": spell(marketplace["source"]),
        "ref": marketplace["ref"],
        "commit": marketplace["pin"].get("commit"),
        "updated": marketplace["updated"] or None,
        "plugins": len(catalog.entries) if catalog else None,
    }
    return {**row, "status": status} if status else row


def _warn_of_faults(context: Context, catalog: Catalog) -> None:
    notes = [problem.message for problem in catalog.problems]
    notes += [
        f"`{name}` cannot be installed: {gap}" for name, entry in catalog.entries.items() if (gap := entry_gap(entry))
    ]
    for note in notes[:20]:
        context.warn(f"{catalog.name}: {note}")
    if len(notes) > 20:
        context.warn(f"{catalog.name}: {len(notes) - 20} more entries have faults; `piplug audit` lists them")


def add(context: Context, spec: str, name: str | None = None, path: str | None = None) -> MarketplaceResult:
    context.ui.progress("Fetching the catalog")
    context.index  # noqa: B018 (a damaged index is reported before any request)
    catalog = discover(context, *marketplace_source(parse_spec(spec, context.cwd), spec, path))
    source = catalog.marketplace["source"]
    declared = catalog.document.get("name")
    if name is None and not isinstance(declared, str):
        raise PiplugError("invalid-name", "The catalog does not give its name", "Choose one with `--name`")
    chosen = check_name(name if name is not None else str(declared), "marketplace")
    rows: list[MarketplaceRow] = []

    def plan(context: Context) -> Plan:
        known = _own(context, chosen)
        same = known is not None and identity(known["source"]) == identity(source)
        owner = f"`{spell_with_path(known['source'])}`" if known and not same else rightful_owner(chosen, source)
        if owner:
            message = f"`{spell_with_path(source)}` calls itself `{chosen}`, but that name belongs to {owner}"
            raise PiplugError("name-taken", message, "Give this one another name with `--name`")
        catalog.marketplace = {**catalog.marketplace, "name": known["name"] if known else chosen}
        if known:
            check_tag(known, catalog.marketplace)
        status = _status(known, catalog) if known else "added"
        rows[:] = [_row(context, catalog.marketplace, catalog, status)]
        _warn_of_faults(context, catalog)
        return Plan(catalogs=[catalog])

    return {**transact(context, plan), "marketplaces": rows}


def _status(known: Marketplace, catalog: Catalog) -> str:
    same = (known["pin"], known["ref"]) == (catalog.marketplace["pin"], catalog.marketplace["ref"])
    return "current" if same and known["file"] in (None, catalog.file_name) else "updated"


def _own(context: Context, name: str) -> Marketplace | None:
    return next((row for key, row in context.scope.marketplaces.items() if key.lower() == name.lower()), None)


def update(context: Context, requests: Sequence[str]) -> MarketplaceResult:
    rows: list[MarketplaceRow] = []

    def plan(context: Context) -> Plan:
        chosen = [context.catalog_cache.find(name) for name in requests] or list(context.scope.marketplaces.values())
        context.ui.progress(f"Refreshing {text.count(len(chosen), 'catalog')}")
        rows.clear()
        catalogs = []
        for known, result in zip(chosen, attempt_each(context.catalog_cache.refresh, chosen), strict=True):
            if isinstance(result, PiplugError):
                kept = f"; the catalog from {text.age(time.time() - known['updated'])} is kept" if known["file"] else ""
                error = PiplugError(
                    result.code, f"Cannot refresh `{known['name']}`{kept}. {result.message}", result.hint
                )
                rows.append({**_row(context, known, None, "failed"), "error": error.to_json()})
                continue
            rows.append(_row(context, result.marketplace, result, _status(known, result)))
            if known["name"] != STARTER:
                _warn_of_faults(context, result)
                catalogs.append(result)
        return Plan(catalogs=catalogs)

    result: MarketplaceResult = {**transact(context, plan), "marketplaces": rows}
    errors = [row["error"] for row in rows if "error" in row]
    return {**result, "ok": False, "error": errors[0]} if errors else result


def remove(context: Context, requests: Sequence[str], *, plugins: bool = False) -> MarketplaceResult:
    rows: list[MarketplaceRow] = []

    def plan(context: Context) -> Plan:
        if STARTER in requests:
            raise PiplugError("read-only", "`starter` is part of piplug", "It contacts nothing and can be ignored")
        found = [marketplace for name in requests if (marketplace := _own(context, name))]
        damaged = [name for name in requests if name in context.scope.damaged["marketplaces"]]
        for name in requests:
            if not _own(context, name) and name not in damaged:
                hint = text.suggest(name, context.scope.marketplaces, "Nothing was removed")
                context.warn(f"There is no marketplace `{name}`. {hint}")
        rows[:] = [_row(context, marketplace, None, "removed") for marketplace in found]
        gone = [marketplace["name"] for marketplace in found]
        affected = [r for r in context.scope.plugins.values() if r["marketplace"] and r["marketplace"]["name"] in gone]
        changes = plan_removals(context.scope.plugins.values(), affected) if plugins else []
        if affected and not plugins:
            listed = text.listing((record["name"] for record in affected), 50)
            if context.options.project:
                raise PiplugError(
                    "needed", f"The project gets {listed} from there", "Add `--plugins` to remove them too"
                )
            context.warn(f"These plugins stay installed, with their data, but get no more updates: {listed}")
        return Plan(changes, forget=[*gone, *damaged])

    return {**transact(context, plan), "marketplaces": rows}


def list_marketplaces(context: Context) -> MarketplaceList:
    rows = {}
    for scope in reversed(context.visible_scopes()):
        scoped = context.in_scope(scope.key)
        for name, marketplace in scoped.catalog_cache.registered.items():
            try:
                catalog = scoped.catalog_cache.stored(marketplace)
            except PiplugError as error:
                context.warn(error.about(name).message)
                catalog = None
            rows[name] = _row(scoped, marketplace, catalog)
    known: list[WellKnownRow] = [
        {"name": name, "source": row["source"]["location"]} for name, row in well_known().items() if name not in rows
    ]
    return {**context.result(), "plugins": [], "marketplaces": list(rows.values()), "well_known": known}
