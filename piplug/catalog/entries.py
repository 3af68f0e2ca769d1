"""A marketplace entry, turned into something to fetch."""

from __future__ import annotations

import re
from typing import NamedTuple

from piplug import names
from piplug.catalog.catalog import FILE, SOURCE_KINDS, Catalog
from piplug.errors import PiplugError
from piplug.model.plugins import Problem
from piplug.model.records import Marketplace
from piplug.model.sources import Origin, Source
from piplug.net.addresses import AddressScope, grant, parse_address, split_login
from piplug.plugin import locations
from piplug.plugin.manifest import FIELDS
from piplug.secrets import redact
from piplug.sources.base import SourceRequest
from piplug.sources.spec import SHORTHAND, check_ref, is_commit, with_path
from piplug.util import text
from piplug.util import validation as v
from piplug.util.documents import Json
from piplug.util.paths import inside, join

COMMAND_TEXT = re.compile(r"[\t\n -~]{1,4000}")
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
    command=v.text(f"^{COMMAND_TEXT.pattern}$", "up to 4,000 characters of printable ASCII, tabs and line feeds"),
    timeout=v.number(1, 600),
)
_DECLARING = (*locations.COMPONENT_FIELDS, *locations.SERVER_FIELDS, *locations.OTHER_FIELDS)
# The fields that change what gets loaded. The rest is shop-window text, and never makes an update.
_EFFECTIVE = (*_DECLARING, "strict", "dependencies", "defaultEnabled")


class MarketplaceEntry(NamedTuple):
    want: SourceRequest
    origin: Origin
    entry: Json  # the effective entry
    version: str | None
    description: str
    problems: list[Problem]


def catalog_reach(marketplace: Marketplace, ceiling: AddressScope = AddressScope.LOCAL) -> AddressScope:
    source = marketplace["source"]
    return min(
        AddressScope.PUBLIC if source["kind"] == "starter" else grant(names.clone_url(source["location"])), ceiling
    )


def _bad(reason: str) -> PiplugError:
    return PiplugError("bad-catalog", f"Its marketplace entry {reason}", "Ask the marketplace's owner to fix the entry")


def _effective(entry: Json) -> Json:
    return {field: entry[field] for field in _EFFECTIVE if field in entry and (field != "strict" or not entry[field])}


def effective_entry(recorded: Json) -> Json:
    """An effective entry that comes from outside, as a lock's does, checked like a catalog's."""
    shared = {"shared": True} if recorded.get("shared") is True else {}
    return _effective(ENTRY.clean(recorded, lambda field, message: None)) | shared


def read_offer(
    catalog: Catalog, raw: Json, own_reach: AddressScope = AddressScope.LOCAL, reach: AddressScope | None = None
) -> MarketplaceEntry:
    """`own_reach` is for fetching the marketplace's own files; `reach` for the addresses that it names."""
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
            want = _relative(catalog, source, own_reach)
            shared = not inside(source) or catalog.folder_users[source.rstrip("/")] > 1
            if shared and effective.keys() & set(_DECLARING):
                effective["shared"] = True
        elif isinstance(source, dict):
            want = _remote(catalog, source, catalog_reach(catalog.marketplace) if reach is None else reach, own_reach)
        else:
            raise _bad("has no `source`")
    except PiplugError as error:
        raise error.about(name) from error
    origin: Origin = {"name": catalog.name, "source": catalog.marketplace["source"], "plugin": name}
    if ref := catalog.marketplace["ref"]:
        origin["ref"] = ref
    description = text.shorten(entry.get("description", ""), 500)
    return MarketplaceEntry(want._replace(name=name), origin, effective, entry.get("version"), description, problems)


def _inside_marketplace(catalog: Catalog, source: Source, reach: AddressScope) -> SourceRequest:
    marketplace = catalog.marketplace
    return SourceRequest(
        source, marketplace["ref"], marketplace["pin"].get("commit"), "entry", reach, login=catalog.login
    )


def _relative(catalog: Catalog, path: str, reach: AddressScope) -> SourceRequest:
    source = catalog.marketplace["source"]
    if source["kind"] == "json":
        message = f"Its source `{path}` is relative, but the marketplace is only a JSON file"
        raise PiplugError("unsupported", message, "Add the marketplace from its git repository instead")
    root = catalog.setting("pluginRoot")
    if isinstance(root, str) and "/" not in path and path != ".":
        path = join(root.rstrip("/"), path)
    if ":" in path:
        raise _bad(f"has the source `{redact(path)}`, which is not a relative path")
    return _inside_marketplace(catalog, with_path(source, path), reach)


def _remote(catalog: Catalog, raw: Json, reach: AddressScope, own_reach: AddressScope) -> SourceRequest:
    kind = raw.get("source")
    if (
        not isinstance(kind, str)
        or kind not in SOURCE_KINDS
        or (kind == "air") != (catalog.marketplace["source"]["kind"] == "air")
    ):
        message = f"Its source is of the kind `{kind}`, which piplug does not know"
        raise PiplugError("unsupported", message, "Upgrade piplug, or ask the marketplace's owner for another source")

    def refuse(field: str, message: str) -> None:
        # Dropping a mistyped `sha` or `path` would install something other than what was meant.
        raise _bad(f"has an invalid source: {message}")

    data = _SOURCE.clean({key: value for key, value in raw.items() if value is not None}, refuse)
    if absent := [field for field in SOURCE_KINDS[kind] if field not in data]:
        raise _bad(f"has a `{kind}` source with no `{absent[0]}`")
    if kind == "air":
        return _inside_marketplace(catalog, {**catalog.marketplace["source"], "select": data["select"]}, own_reach)
    source: Source
    ref, exact, login = data.get("ref") or None, None, ""
    if kind == "npm":
        source, ref = _npm(data)
    elif kind == "command":
        if data.get("mode", "copy") != "copy":
            message = f'Its command has `"mode": "{data["mode"]}"`, and a linked folder could change without an update'
            raise PiplugError("unsupported", message, 'Ask the marketplace\'s owner for `"mode": "copy"`')
        source, ref = {"kind": "command", "location": data["command"]}, None
        if "timeout" in data:
            source["timeout"] = int(data["timeout"])
    elif kind == "archive":
        address = parse_address(data["url"])
        if address.login or address.scheme not in ("https", "http"):
            raise _bad("has an archive address with a login, or one that is not HTTPS")
        source, ref = {"kind": "zip", "location": data["url"]}, None
        exact = f"sha256:{data['sha256'].lower()}" if "sha256" in data else None
    else:
        location, login = split_login(data["repo" if kind == "github" else "url"].strip())
        if re.fullmatch(SHORTHAND, location, re.ASCII):
            location = f"github:{location.removesuffix('.git')}"
        elif kind == "github" or (
            parse_address(location).scheme == "file" and not location.startswith(("/", "file://"))
        ):
            raise _bad(f"has the repository `{location}`, which is neither `owner/repo` nor a full address")
        source = with_path({"kind": "git", "location": location}, data.get("path", ""))
        exact = data.get("sha") or (ref if ref and is_commit(ref) else None)
        exact, ref = (exact.lower(), None) if exact else (None, ref and check_ref(ref))
    return SourceRequest(source, ref, exact, "entry", reach, login=login)


def _npm(data: Json) -> tuple[Source, str | None]:
    from piplug.sources.npm import parse_package

    source, ref, _ = parse_package(data["package"], data.get("version"))
    if registry := data.get("registry"):
        if parse_address(registry).login:
            raise _bad("has a registry address with a user name or password")
        source["registry"] = registry
    return source, ref
