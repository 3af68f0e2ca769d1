"""`piplug.lock`: exactly what a project got. It holds no time, secret or path of one machine."""

from __future__ import annotations

import json
from collections.abc import Iterable
from typing import Any, cast

from pydantic_core import CoreSchema
from pydantic_core import core_schema as schema

from piplug.catalog.entries import effective_entry
from piplug.catalog.marketplaces import rightful_owner
from piplug.errors import PiplugError
from piplug.model.names import NAME, check_name
from piplug.model.records import Locked
from piplug.model.sources import Origin, Pin, Source
from piplug.net.addresses import split_login
from piplug.project.root import LOCK_FILE, Project
from piplug.project.scope import located, portable
from piplug.project.toml import FLAG, TEXT, TEXTS, check, load, rows, table
from piplug.secrets import is_user_name
from piplug.sources.registry import KINDS, kind_of
from piplug.sources.requests import with_path
from piplug.util.documents import Json, parse_object
from piplug.util.validation import either

VERSION = 1
# Only a lock that has Node packages takes it, so that an earlier piplug asks to be upgraded for just those.
VERSION_WITH_PACKAGES = 2
_HEAD = "# Written by piplug. Commit this file; edit piplug.toml, then run `piplug sync`.\n\n"
_FIX = "Restore it from version control (after a merge conflict, take either side), then run `piplug sync`"


def _matching(pattern: str) -> CoreSchema:
    return schema.str_schema(strict=True, strip_whitespace=True, pattern=f"^({pattern})$")


def _table_of(model: Any, **checks: CoreSchema) -> CoreSchema:
    """The fields of a TypedDict. Those with no check of their own are text."""
    return table(*model.__required_keys__, **(dict.fromkeys(model.__annotations__, TEXT) | checks))


_COMMIT = _matching("[0-9a-f]{40}")
_SOURCE = _table_of(
    Source,
    kind=schema.literal_schema(list(KINDS)),
    location=schema.str_schema(strict=True, pattern=r"^[^\x00]+$"),
    timeout=schema.int_schema(strict=True, ge=1, le=600),
)
_CHECKSUM = _matching("sha256:[0-9a-f]{64}|sha(1|256|384|512)-[A-Za-z0-9+/]+=*")
_PIN = _table_of(Pin, commit=_COMMIT, checksum=_CHECKSUM, unpinned=FLAG, includes=rows(_COMMIT))
_ORIGIN = _table_of(Origin, name=_matching(NAME), plugin=_matching(NAME), source=_SOURCE)
_PLUGIN = table(
    "digest",
    "source",
    digest=_matching("sha256:[0-9a-f]{64}"),
    source=_SOURCE,
    pin=_PIN,
    version=TEXT,
    marketplace=_ORIGIN,
    entry=TEXT,  # JSON, since TOML cannot hold every value of an entry
    enabled=FLAG,
    dependency=FLAG,
    held=schema.literal_schema(["ref", "commit", "rollback"]),
    off=TEXTS,
    packages=either(rows(TEXT), schema.literal_schema([False]), expected="a table of texts, or false"),
)
_LOCK = table("version", version=schema.int_schema(strict=True), plugins=rows(_PLUGIN))


def parse_lock(project: Project, data: bytes | None) -> dict[str, Locked]:
    if data is None:
        return {}
    document = load(data, LOCK_FILE, _FIX)
    if isinstance(version := document.get("version"), int) and version not in (VERSION, VERSION_WITH_PACKAGES):
        raise PiplugError("bad-config", f"`{LOCK_FILE}` has format version {version}", "Upgrade piplug")
    plugins = check(_LOCK, document, LOCK_FILE, _FIX).get("plugins", {})
    if len({name.lower() for name in plugins}) < len(plugins):
        raise PiplugError("bad-config", f"`{LOCK_FILE}` has names that differ only by case", _FIX)
    locked = {}
    for name, plugin in plugins.items():
        try:
            locked[name] = _row(project, check_name(name), plugin)
        except PiplugError as error:
            raise PiplugError(error.code, f"`{name}` in `{LOCK_FILE}`: {error}", error.hint) from error
    return locked


def _source(project: Project, raw: Json, in_git: bool) -> Source:
    source = cast(Source, {field: value for field, value in raw.items() if field != "path"})
    nameless, login = split_login(source["location"])
    if not kind_of(source).is_valid({**source, "location": nameless} if is_user_name(login) else source):
        raise PiplugError("bad-config", "Its source is not valid", _FIX)
    return with_path(located(project, source, in_git=in_git), raw.get("path", ""))


def _row(project: Project, name: str, plugin: Json) -> Locked:
    pin: Pin = plugin.get("pin", {})
    source = _source(project, plugin["source"], "commit" in pin)
    if not kind_of(source).accepts_pin(source, pin):
        raise PiplugError("bad-config", "Its pin does not fit its source", _FIX)
    origin: Origin | None = None
    if raw := plugin.get("marketplace"):
        origin = cast(Origin, {**raw, "source": _source(project, raw["source"], "commit" in pin)})
        if owner := rightful_owner(origin["name"], origin["source"]):
            raise PiplugError("name-taken", f"The marketplace name `{origin['name']}` belongs to {owner}", _FIX)
    written = plugin.get("entry")
    entry = effective_entry(parse_object(written.encode(), "entry", "bad-config")) if written else None
    row: Locked = {
        "name": name,
        "source": source,
        "pin": pin,
        "digest": plugin["digest"],
        "folder": "",
        "version": plugin.get("version"),
        "marketplace": origin,
        "entry": entry or ({} if origin else None),
        "verified": False,
        "enabled": plugin.get("enabled", True),
        "auto": plugin.get("dependency", False),
        "held": plugin.get("held"),
        "off": sorted(set(plugin.get("off", ()))),
    }
    if packages := plugin.get("packages"):
        from piplug.model.package_pins import as_lock, read_pins

        try:
            row["packages"] = as_lock(read_pins(packages))
        except PiplugError as error:
            raise error.reworded(error.message, _FIX) from error
    elif packages is False:
        row["packages"] = False
    return row


def lock_table(project: Project, row: Locked) -> Json:
    """One plugin as the lock has it. Two rows are the same to the lock when this is."""
    origin = row["marketplace"]
    fields = {
        "version": row["version"],
        "digest": row["digest"],
        "enabled": None if row["enabled"] else False,
        "dependency": row["auto"] or None,
        "held": row["held"],
        "off": row["off"] or None,
        "entry": json.dumps(row["entry"], sort_keys=True) if row["entry"] else None,
        "source": _sorted(portable(project, row["source"])),
        "pin": _sorted({key: value for key, value in row["pin"].items() if value}) or None,
        "marketplace": origin and _sorted({**origin, "source": portable(project, origin["source"])}),
        "packages": row.get("packages"),
    }
    return {key: value for key, value in fields.items() if value is not None}


def _sorted(fields: object) -> Json:
    ordered: Json = json.loads(json.dumps(fields, sort_keys=True))
    return ordered


def dump_lock(project: Project, locked: Iterable[Locked]) -> bytes:
    import tomli_w

    plugins = {row["name"]: lock_table(project, row) for row in sorted(locked, key=lambda row: row["name"].lower())}
    version = VERSION_WITH_PACKAGES if any("packages" in plugin for plugin in plugins.values()) else VERSION
    return (_HEAD + tomli_w.dumps({"version": version, "plugins": plugins})).encode(errors="replace")
