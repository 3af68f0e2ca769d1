"""`search`: the entries of the stored catalogs."""

from __future__ import annotations

from collections.abc import Sequence

from piplug.catalog.catalog import Catalog, entry_gap
from piplug.install.context import Context
from piplug.results import MatchRow, SearchResult
from piplug.util.documents import Json

_SEARCHED = ("name", "displayName", "description", "category", "tags", "keywords")


def search(context: Context, words: Sequence[str], marketplace: str | None = None) -> SearchResult:
    """Entries that hold every word, those with a word in their name first."""
    context = context.in_scope(context.visible_scopes()[0].key)
    cache = context.catalog_cache
    catalogs = [cache.load(cache.find(marketplace))] if marketplace else cache.readable(context.warn)
    wanted = " ".join(words).casefold().split()
    records = [*context.scope.plugins.values(), *context.index.user.plugins.values()]
    present = {(origin["name"], origin["plugin"]) for record in records if (origin := record["marketplace"])}
    rows = []
    for catalog in catalogs:
        for name, entry in catalog.entries.items():
            haystack = " ".join(str(entry[field]) for field in _SEARCHED if entry.get(field)).casefold()
            if all(word in haystack for word in wanted):
                rows.append(_entry_row(catalog, entry, (catalog.name, name) in present))

    def rank(row: MatchRow) -> tuple[bool, int, str]:
        name = row["name"].casefold()
        return name != "-".join(wanted), -sum(word in name for word in wanted), name

    return {**context.result(), "plugins": sorted(rows, key=rank)}


def _entry_row(catalog: Catalog, entry: Json, installed: bool) -> MatchRow:
    description, version = entry.get("description"), entry.get("version")
    return {
        "name": entry["name"],
        "marketplace": catalog.name,
        "source": f"{entry['name']}@{catalog.name}",
        "version": version if isinstance(version, str) else None,
        "description": description if isinstance(description, str) else "",
        "installed": installed,
        "unsupported": [gap] if (gap := entry_gap(entry)) else [],
    }
