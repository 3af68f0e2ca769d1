"""The pins of a catalog's entries: what each entry follows, and moving a pin within the file's own text."""

from collections.abc import Mapping
from typing import NamedTuple, cast

from piplug.catalog.catalog import Catalog
from piplug.catalog.entries import MarketplaceEntry, read_entry
from piplug.model.sources import EntrySource
from piplug.net.addresses import AddressScope
from piplug.sources.registry import kind_of, kind_of_entry
from piplug.util import json_text


class Followed(NamedTuple):
    """An entry as it would be without its pin."""

    entry: MarketplaceEntry
    field: str
    pinned: str | None  # what that field holds now


def followed(catalog: Catalog, name: str, max_scope: AddressScope) -> Followed | None:
    """`None` for an entry with no pin to move: its files lie beside the catalog, or it follows nothing."""
    raw = catalog.entries[name]
    if isinstance(source := raw.get("source"), str):
        return None
    kind = kind_of_entry(str(source.get("source"))) if isinstance(source, dict) else None
    if not isinstance(source, dict) or not kind:
        read_entry(catalog, raw)  # It raises the error that an install would.
        return None
    unpinned = {field: value for field, value in source.items() if field != kind.pin_field}
    entry = read_entry(catalog, {**raw, "source": unpinned}, max_scope=max_scope)
    pinned = None if (value := source.get(kind.pin_field)) in (None, "") else str(value)
    fields = cast(EntrySource, {**unpinned, kind.pin_field: pinned or ""})
    if entry.request.exact or not kind_of(entry.request.source).can_repin(fields):
        return None
    return Followed(entry, kind.pin_field, pinned)


def entry_spans(content: str) -> list[json_text.Span]:
    """The rows of `plugins`, in the text of a catalog that has been read."""
    plugins = json_text.value_of(content, content.index("{"), "plugins")
    assert plugins
    return list(json_text.items(content, plugins.start))


def with_pins(data: bytes, pins: Mapping[str, tuple[str, str]]) -> bytes:
    """The catalog with a field and value set in the source of each named entry. Every other byte stays."""
    encoding = json_text.encoding_of(data)
    content = data.decode(encoding, "surrogatepass")
    left, edits = dict(pins), []
    for row, start, _ in entry_spans(content):
        name = row.get("name") if isinstance(row, dict) else None
        # Of two entries with one name, only the first is ever installed.
        if isinstance(name, str) and (pin := left.pop(name, None)):
            source = json_text.value_of(content, start, "source")
            assert source
            edits.append(json_text.set_member(content, source.start, *pin))
    return json_text.apply_edits(content, edits).encode(encoding, "surrogatepass")
