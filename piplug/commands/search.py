"""`search`: the entries of the stored catalogs, and the well-known marketplaces for those who have none."""

from __future__ import annotations

from collections.abc import Sequence

from piplug.catalog.catalog import Catalog, entry_gap
from piplug.catalog.marketplaces import well_known
from piplug.catalog.ranking import Item, Ranking
from piplug.errors import PiplugError
from piplug.install.context import Context
from piplug.model.records import Marketplace, Record
from piplug.results import MatchRow, SearchResult, WellKnownRow
from piplug.sources.identity import identity
from piplug.store.layout import USER
from piplug.util import text
from piplug.util.documents import Json

_KEYWORD_FIELDS = ("displayName", "category", "tags", "keywords")
# An entry may spell these out, and then shows a gap before anything is fetched.
_INLINE_FIELDS = ("hooks", "mcpServers", "channels")


def search(
    context: Context, words: Sequence[str], marketplace: str | None = None, *, add_well_known: bool = False
) -> SearchResult:
    """The best match first; with no words, every entry by name."""
    if add_well_known and marketplace:
        raise PiplugError("usage", "`--well-known` does not go with `--marketplace`", "Leave one of them out")
    fetched = _add_well_known(context) if add_well_known else []
    context = _here(context.refreshed() if fetched else context)
    cache = context.catalog_cache
    if marketplace:
        catalogs = [cache.load(cache.find(marketplace))]
    else:
        # A dry run has kept none of what it fetched.
        catalogs = [*cache.readable(context.warn), *(new for new in fetched if new.name not in cache.registered)]
    entries = [(catalog, entry) for catalog in catalogs for entry in catalog.entries.values()]
    entries.sort(key=lambda pair: pair[1]["name"].casefold())
    ranking = Ranking(_item(entry) for _, entry in entries)
    found = [entries[at] for at in ranking.best_first(" ".join(words))]
    for word, corrections in ranking.corrected.items():
        context.warn(f"No entry has the word `{word}`, so it was read as {text.listing(corrections, 3)}")

    records = [*context.index.user.plugins.values(), *context.scope.plugins.values()]
    present = {(origin["name"], origin["plugin"]): record for record in records if (origin := record["marketplace"])}
    rows = [_row(context, catalog, entry, present.get((catalog.name, entry["name"]))) for catalog, entry in found]
    searched = [catalog.name for catalog in catalogs]
    others = [] if marketplace else _on_offer(context, searched)
    return {**context.result(), "plugins": rows, "searched": searched, "well_known": others}


def _here(context: Context) -> Context:
    """The scope that sees the project's marketplaces as well as the user's."""
    return context.in_scope(context.visible_scopes()[0].key)


def _not_added(context: Context) -> list[Marketplace]:
    registered = context.catalog_cache.registered
    names = {name.lower() for name in registered}
    sources = [identity(marketplace["source"]) for marketplace in registered.values()]
    return [row for name, row in well_known().items() if name not in names and identity(row["source"]) not in sources]


def _on_offer(context: Context, searched: Sequence[str]) -> list[WellKnownRow]:
    rows: list[WellKnownRow] = []
    for marketplace in _not_added(context):
        try:
            context.check_source(marketplace["source"])
        except PiplugError:
            continue
        if marketplace["name"] not in searched:
            rows.append({"name": marketplace["name"], "source": marketplace["source"]["location"]})
    return rows


def _add_well_known(context: Context) -> list[Catalog]:
    """Fetch those that are missing, all at once, and keep them for the user. It fails only if none is there then."""
    from piplug.install.plan import Plan
    from piplug.install.transaction import transact
    from piplug.util.threads import attempt_each

    if not (missing := _not_added(_here(context))):
        return []
    user = context.in_scope(USER)
    context.ui.progress(f"Fetching {text.count(len(missing), 'catalog')}")
    outcomes = attempt_each(user.catalog_cache.refresh, missing)
    results = dict(zip((row["name"] for row in missing), outcomes, strict=True))
    catalogs = [result for result in results.values() if isinstance(result, Catalog)]
    errors = [result.about(name) for name, result in results.items() if isinstance(result, PiplugError)]
    if not catalogs and len(missing) == len(well_known()):
        raise errors[0]
    for error in errors:
        context.warn(error.message)
    # Another command may have added one meanwhile, perhaps at a ref of its own.
    transact(user, lambda now: Plan(catalogs=[new for new in catalogs if new.name not in now.scope.marketplaces]))
    return catalogs


def _item(entry: Json) -> Item:
    keywords = " ".join([str(entry[field]) for field in _KEYWORD_FIELDS if entry.get(field)])
    return Item(entry["name"], keywords, _text_of(entry, "description") or "")


def _text_of(entry: Json, field: str) -> str | None:
    value = entry.get(field)
    return value if isinstance(value, str) else None


def _installed_gaps(context: Context, record: Record) -> list[str]:
    from piplug.install.rereading import reread
    from piplug.plugin.support import gaps

    return list(gaps(reread(context.layout, record).accepted))


def _declared_gaps(entry: Json) -> list[str] | None:
    """`None` if the entry shows none, since the plugin's files may still have some."""
    if not any(isinstance(entry.get(field), dict | list) for field in _INLINE_FIELDS):
        return None
    from piplug.catalog.entries import effective_entry
    from piplug.plugin.inventory import inspect
    from piplug.plugin.support import gaps

    try:
        return list(gaps(inspect("", {}, effective_entry(entry), entry["name"]).inventory)) or None
    except PiplugError:  # `add` and `show` say what is wrong with it.
        return None


def _row(context: Context, catalog: Catalog, entry: Json, record: Record | None) -> MatchRow:
    return {
        "name": entry["name"],
        "marketplace": catalog.name,
        "source": f"{entry['name']}@{catalog.name}",
        "version": _text_of(entry, "version"),
        "description": _text_of(entry, "description") or "",
        "installed": record is not None,
        "gaps": _installed_gaps(context, record) if record else _declared_gaps(entry),
        "unsupported": [gap] if (gap := entry_gap(entry)) else [],
    }
