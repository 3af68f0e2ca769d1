"""What is wrong with a catalog as a whole."""

import os
from collections.abc import Iterator

from piplug.audit.checks.content import scan_metadata
from piplug.audit.faults import Fault, from_problem
from piplug.audit.locations import CatalogText, PluginLocation
from piplug.audit.report import Finding
from piplug.catalog.catalog import Catalog
from piplug.catalog.marketplaces import rightful_owner
from piplug.model.names import is_name
from piplug.sources.registry import kind_of
from piplug.util import text

_FIELDS = (
    *("$schema", "name", "owner", "plugins", "description", "version", "metadata", "renames"),
    *("allowCrossMarketplaceDependenciesOn", "forceRemoveDeletedPlugins"),
)


def check_catalog(catalog: Catalog, prefix: str) -> Iterator[Finding]:
    catalog_text = CatalogText(catalog, prefix)
    if not kind_of(catalog.marketplace["source"]).generates_catalog:
        yield from map(PluginLocation(None, entry=catalog_text.whole).finding, _header(catalog))
    # The catalog reports the rows that it leaves out in their order, so each can be matched with its text.
    seen: set[str] = set()
    left_out = []
    for name, snippet in catalog_text.rows:
        usable = isinstance(name, str) and is_name(name)
        if not usable or str(name).lower() in seen:
            left_out.append(PluginLocation(str(name) if usable else None, entry=snippet))
        seen.add(str(name).lower() if usable else "")
    for problem in catalog.problems:
        location = left_out.pop(0) if problem.broken and left_out else PluginLocation(None, entry=catalog_text.whole)
        yield location.finding(from_problem(problem))


def _header(catalog: Catalog) -> Iterator[Fault]:
    document, source = catalog.document, catalog.marketplace["source"]
    name, owner = document.get("name"), document.get("owner")
    yield from scan_metadata({**document, "plugins": []})
    if not isinstance(name, str) or not is_name(name):
        yield Fault("schema", "The catalog has no usable `name`, so it cannot be added")
    # A folder does not say where it will be published.
    elif not os.path.isabs(source["location"]) and (claimant := rightful_owner(name, source)):
        yield Fault("schema", f"The name `{name}` belongs to {claimant}", fix="Choose another name")
    if not isinstance(owner, dict) or not isinstance(owner.get("name"), str):
        message = "Claude Code wants an `owner` with a `name` in the catalog"
        yield Fault("claude-rejects", message, marker_text='"owner"')
    for field in document:
        if field not in _FIELDS:
            message = f"`{field}` is not a catalog field that Claude Code defines, and is ignored"
            yield Fault("claude-ignores", message, marker_text=f'"{field}"', fix=text.suggest(field, _FIELDS, ""))
    for old in catalog.renames:
        if not catalog.renamed(old) and not _is_withdrawn(catalog, old):
            message = f"The renaming of `{old}` leads to no listed plugin"
            yield Fault("claude-rejects", message, marker_text=old, under="renames")


def _is_withdrawn(catalog: Catalog, name: object) -> bool:
    for _ in catalog.renames:
        name = catalog.renames.get(name, False) if isinstance(name, str) else name
    return name is None
