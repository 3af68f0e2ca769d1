"""`search`: the entries of the stored catalogs."""

from __future__ import annotations

from collections.abc import Sequence

from piplug.catalog.catalog import Catalog, entry_gap
from piplug.install.context import Context
from piplug.util.documents import Json


def search(context: Context, words: Sequence[str], marketplace: str | None = None) -> Json:
    """Entries that hold every word, those with a word in their name first."""
    context = context.in_scope(context.visible_scopes()[0].key)
    catalog_cache = context.catalog_cache
    catalogs = (
        [catalog_cache.load(catalog_cache.find(marketplace))] if marketplace else catalog_cache.readable(context.warn)
    )
    wanted = " ".join(words).casefold().split()
    scopes = [context.scope, context.index.user]
    present = {(o["name"], o["plugin"]) for s in scopes for r in s.plugins.values() if (o := r["marketplace"])}
    found = []
    for catalog in catalogs:
        for name, entry in catalog.entries.items():
            fields = [
                entry.get(field) for field in ("name", "displayName", "description", "category", "tags", "keywords")
            ]
            haystack = " ".join(str(field) for field in fields if field).casefold()
            if all(word in haystack for word in wanted):
                rank = (
                    name.casefold() != "-".join(wanted),
                    -sum(word in name.casefold() for word in wanted),
                    name.casefold(),
                )
                found.append((rank, _entry_row(catalog, entry, (catalog.name, name) in present)))
    return {"plugins": [row for _, row in sorted(found, key=lambda pair: pair[0])]}


def _entry_row(catalog: Catalog, entry: Json, installed: bool) -> Json:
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
