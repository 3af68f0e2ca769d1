"""`search`: the entries of the stored catalogs."""

from __future__ import annotations

from collections.abc import Sequence

from piplug.catalog.catalog import Catalog, entry_gap
from piplug.install.context import Context
from piplug.model.records import Record
from piplug.results import MatchRow, SearchResult
from piplug.util.documents import Json

_SEARCHED = ("name", "displayName", "description", "category", "tags", "keywords")


def search(context: Context, words: Sequence[str], marketplace: str | None = None) -> SearchResult:
    """Entries that hold every word, those with a word in their name first."""
    context = context.in_scope(context.visible_scopes()[0].key)
    cache = context.catalog_cache
    catalogs = [cache.load(cache.find(marketplace))] if marketplace else cache.readable(context.warn)
    wanted = " ".join(words).casefold().split()
    records = [*context.index.user.plugins.values(), *context.scope.plugins.values()]
    present = {(origin["name"], origin["plugin"]): record for record in records if (origin := record["marketplace"])}
    rows = []
    for catalog in catalogs:
        for name, entry in catalog.entries.items():
            haystack = " ".join(str(entry[field]) for field in _SEARCHED if entry.get(field)).casefold()
            if all(word in haystack for word in wanted):
                rows.append(_entry_row(context, catalog, entry, present.get((catalog.name, name))))

    def rank(row: MatchRow) -> tuple[bool, int, str]:
        name = row["name"].casefold()
        return name != "-".join(wanted), -sum(word in name for word in wanted), name

    return {**context.result(), "plugins": sorted(rows, key=rank)}


def _gaps(context: Context, record: Record) -> list[str]:
    from piplug.install.rereading import reread
    from piplug.plugin.support import gaps

    return list(gaps(reread(context.layout, record).accepted))


def _entry_row(context: Context, catalog: Catalog, entry: Json, record: Record | None) -> MatchRow:
    description, version = entry.get("description"), entry.get("version")
    return {
        "name": entry["name"],
        "marketplace": catalog.name,
        "source": f"{entry['name']}@{catalog.name}",
        "version": version if isinstance(version, str) else None,
        "description": description if isinstance(description, str) else "",
        "installed": record is not None,
        "gaps": _gaps(context, record) if record else None,
        "unsupported": [gap] if (gap := entry_gap(entry)) else [],
    }
