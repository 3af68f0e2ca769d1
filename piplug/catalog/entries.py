"""A marketplace entry, turned into something to fetch."""

from typing import NamedTuple, cast

from piplug.catalog.catalog import FILE, Catalog
from piplug.errors import PiplugError
from piplug.model.plugins import Problem
from piplug.model.records import Marketplace
from piplug.model.sources import EntrySource, Origin, Source
from piplug.net.addresses import AddressScope, grant
from piplug.plugin import locations
from piplug.plugin.manifest import FIELDS
from piplug.secrets import redact
from piplug.sources.kinds.command import COMMAND_TEXT
from piplug.sources.locations import clone_url
from piplug.sources.registry import kind_of, kind_of_entry
from piplug.sources.requests import SourceRequest, bad_entry, with_path
from piplug.util import text
from piplug.util import validation as v
from piplug.util.documents import Json
from piplug.util.paths import inside, join

ENTRY = v.Shape(
    **{
        **FIELDS,
        **dict.fromkeys(("category", "id", "headersHelper"), v.TEXT),
        **dict.fromkeys(("relevance", "headers"), v.OBJECT),
        "source": v.ANY,
        "tags": v.TEXTS,
        "strict": v.FLAG,
    }
)
_SOURCE = v.Shape(
    **dict.fromkeys(
        ("source", "repo", "url", "path", "ref", "package", "version", "registry", "mode", "select"), v.TEXT
    ),
    sha=v.text("^[0-9a-fA-F]{40}$", "a full commit id of 40 digits"),
    sha256=v.text("^[0-9a-fA-F]{64}$", "64 hexadecimal digits"),
    command=v.text(f"^{COMMAND_TEXT}$", "up to 4,000 characters of printable ASCII, tabs and line feeds"),
    timeout=v.number(1, 600),
)
_DECLARING = (*locations.COMPONENT_FIELDS, *locations.SERVER_FIELDS, *locations.OTHER_FIELDS)
# The fields that change what gets loaded. The rest is only shown to people, so changing it is no update.
_EFFECTIVE = (*_DECLARING, "strict", "dependencies", "defaultEnabled")


class MarketplaceEntry(NamedTuple):
    request: SourceRequest
    origin: Origin
    entry: Json  # the effective entry
    version: str | None
    description: str
    problems: list[Problem]


def catalog_scope(marketplace: Marketplace, ceiling: AddressScope = AddressScope.LOCAL) -> AddressScope:
    source = marketplace["source"]
    return min(AddressScope.PUBLIC if kind_of(source).built_in else grant(clone_url(source["location"])), ceiling)


def _effective(entry: Json) -> Json:
    return {field: entry[field] for field in _EFFECTIVE if field in entry and (field != "strict" or not entry[field])}


def effective_entry(recorded: Json) -> Json:
    """An effective entry that comes from outside, as a lock's does, checked like a catalog's."""
    shared = {"shared": True} if recorded.get("shared") is True else {}
    return _effective(ENTRY.clean(recorded, lambda field, message: None)) | shared


def read_entry(
    catalog: Catalog, raw: Json, own_scope: AddressScope = AddressScope.LOCAL, max_scope: AddressScope | None = None
) -> MarketplaceEntry:
    """`own_scope` is for fetching the marketplace's own files; `max_scope` for the addresses that it names."""
    name: str = raw["name"]
    problems: list[Problem] = []

    def report(rule: str, field: str, message: str) -> None:
        problems.append(Problem(rule, FILE, f"in the entry, {message}", f'"{field}"'))

    entry = ENTRY.clean(raw, lambda field, message: report("field-type", field, f"{message}; it is ignored"))
    for field in entry.keys() - ENTRY.fields.keys():
        report("unknown-field", field, f"`{field}` is not a field that Claude Code defines, and is ignored")
    if entry.keys() & {"headers", "headersHelper"}:
        report("ignored-headers", "headers", "`headers` and `headersHelper` are not used: piplug sends no credentials")
    effective = _effective(entry)
    source = entry.get("source")
    try:
        if isinstance(source, str):
            request = _relative(catalog, source, own_scope)
            shared = not inside(source) or catalog.folder_users[source.rstrip("/")] > 1
            if shared and effective.keys() & set(_DECLARING):
                effective["shared"] = True
        elif isinstance(source, dict):
            scope = catalog_scope(catalog.marketplace) if max_scope is None else max_scope
            request = _remote(catalog, source, scope, own_scope)
        else:
            raise bad_entry("has no `source`")
    except PiplugError as error:
        raise error.about(name) from error
    origin: Origin = {"name": catalog.name, "source": catalog.marketplace["source"], "plugin": name}
    if ref := catalog.marketplace["ref"]:
        origin["ref"] = ref
    description = text.shorten(entry.get("description", ""), 500)
    return MarketplaceEntry(request._replace(name=name), origin, effective, entry.get("version"), description, problems)


def _inside_marketplace(catalog: Catalog, source: Source, max_scope: AddressScope) -> SourceRequest:
    marketplace = catalog.marketplace
    return SourceRequest(
        source, marketplace["ref"], marketplace["pin"].get("commit"), "entry", max_scope, login=catalog.login
    )


def _relative(catalog: Catalog, path: str, max_scope: AddressScope) -> SourceRequest:
    source = catalog.marketplace["source"]
    if not kind_of(source).has_folders:
        message = f"Its source `{path}` is relative, but the marketplace is only a JSON file"
        raise PiplugError("unsupported", message, "Add the marketplace from its git repository instead")
    root = catalog.setting("pluginRoot")
    if isinstance(root, str) and "/" not in path and path != ".":
        path = join(root.rstrip("/"), path)
    if ":" in path:
        raise bad_entry(f"has the source `{redact(path)}`, which is not a relative path")
    return _inside_marketplace(catalog, with_path(source, path), max_scope)


def _remote(
    catalog: Catalog, raw: dict[str, object], max_scope: AddressScope, own_scope: AddressScope
) -> SourceRequest:
    name, marketplace = str(raw.get("source")), catalog.marketplace["source"]
    kind = kind_of_entry(name)
    # Only a catalog that piplug generated has entries of the kind that generates it.
    if not kind or kind.generates_catalog != kind_of(marketplace).generates_catalog:
        message = f"Its source is of the kind `{name}`, which piplug does not know"
        raise PiplugError("unsupported", message, "Upgrade piplug, or ask the marketplace's owner for another source")

    def refuse(field: str, message: str) -> None:
        # Dropping a mistyped `sha` or `path` would install something other than what was meant.
        raise bad_entry(f"has an invalid source: {message}")

    data = _SOURCE.clean({key: value for key, value in raw.items() if value is not None}, refuse)
    if absent := [field for field in kind.entry_fields[name] if field not in data]:
        raise bad_entry(f"has a `{name}` source with no `{absent[0]}`")
    request = kind.from_entry(cast(EntrySource, data), marketplace)
    if kind.generates_catalog:
        return _inside_marketplace(catalog, request.source, own_scope)
    return request._replace(rule="entry", max_scope=max_scope)
