"""`piplug.lock`: exactly what a project got. It holds no time, secret or path of one machine."""

from __future__ import annotations

import json
from collections.abc import Iterable
from typing import Annotated, Literal, cast

from pydantic import Field, StringConstraints

from piplug import names
from piplug.catalog.entries import COMMAND_TEXT, effective_entry
from piplug.catalog.marketplaces import rightful_owner
from piplug.documents import parse_object
from piplug.errors import PiplugError
from piplug.install.project.reach import located, portable
from piplug.install.project.toml import Table, parse
from piplug.install.session import LOCK_FILE, Session
from piplug.model import Json, Locked, Origin, Pin, Source, SourceKind
from piplug.net.addresses import split_login
from piplug.sources.spec import with_path

VERSION = 1
_HEAD = "# Written by piplug. Commit this file; edit piplug.toml, then run `piplug sync`.\n\n"
_FIX = "Restore it from version control (after a merge conflict, take either side), then run `piplug sync`"

_Name = Annotated[str, StringConstraints(pattern=f"^{names.NAME}$")]
_Commit = Annotated[str, StringConstraints(pattern="^[0-9a-f]{40}$")]
_Checksum = Annotated[str, StringConstraints(pattern="^(sha256:[0-9a-f]{64}|sha(1|256|384|512)-[A-Za-z0-9+/]+=*)$")]


class _Source(Table):
    kind: SourceKind
    location: Annotated[str, StringConstraints(pattern=r"^[^\x00]+$", strip_whitespace=False)]
    path: str | None = None
    registry: str | None = None
    timeout: Annotated[int, Field(ge=1, le=600)] | None = None
    select: str | None = None


class _Pin(Table):
    ref: str | None = None
    commit: _Commit | None = None
    checksum: _Checksum | None = None
    follows: str | None = None
    unpinned: bool | None = None
    includes: dict[str, _Commit] | None = None


class _Origin(Table):
    name: _Name
    plugin: _Name
    source: _Source
    ref: str | None = None


class _Plugin(Table):
    digest: Annotated[str, StringConstraints(pattern="^sha256:[0-9a-f]{64}$")]
    source: _Source
    pin: _Pin = Field(default_factory=_Pin)
    version: str | None = None
    marketplace: _Origin | None = None
    entry: str | None = None  # JSON, since TOML cannot hold every value of an entry
    enabled: bool = True
    dependency: bool = False
    held: Literal["ref", "commit", "rollback"] | None = None
    off: list[str] = Field(default_factory=list)


class _Version(Table, extra="ignore"):
    version: int


class _Lock(_Version, extra="forbid"):
    plugins: dict[_Name, _Plugin] = Field(default_factory=dict)


def parse_lock(session: Session, data: bytes | None) -> dict[str, Locked]:
    if data is None:
        return {}
    try:
        lock: _Version = parse(_Lock, data, LOCK_FILE, _FIX)
    except PiplugError:
        if (lock := parse(_Version, data, LOCK_FILE, _FIX)).version == VERSION:
            raise
    if not isinstance(lock, _Lock) or lock.version != VERSION:
        raise PiplugError("bad-config", f"`{LOCK_FILE}` has format version {lock.version}", "Upgrade piplug")
    if len({name.lower() for name in lock.plugins}) < len(lock.plugins):
        raise PiplugError("bad-config", f"`{LOCK_FILE}` has names that differ only by case", _FIX)
    rows = {}
    for name, plugin in lock.plugins.items():
        try:
            rows[name] = _row(session, names.check_name(name), plugin)
        except PiplugError as error:
            raise PiplugError(error.code, f"`{name}` in `{LOCK_FILE}`: {error}", error.hint) from error
    return rows


def _source(session: Session, raw: _Source, in_git: bool) -> Source:
    source = cast(Source, raw.model_dump(exclude_none=True, exclude={"path"}))
    kind, location = source["kind"], source["location"]
    if kind == "npm":
        from piplug.sources.npm import parse_package

        valid = parse_package(location).source["location"] == location
    elif kind == "command":
        valid = bool(COMMAND_TEXT.fullmatch(location))
    else:
        valid = location == names.STARTER if kind == "starter" else location.isprintable()
    if not valid or any(split_login(url)[1] for url in (location, source.get("registry", "")) if kind != "command"):
        raise PiplugError("bad-config", "Its source is not valid", _FIX)
    return with_path(located(session, source, in_git=in_git), raw.path or "")


def _row(session: Session, name: str, plugin: _Plugin) -> Locked:
    pin = cast(Pin, plugin.pin.model_dump(exclude_none=True))
    source = _source(session, plugin.source, "commit" in pin)
    kind, link = source["kind"], "://" in source["location"]
    needed = {"git": ["commit"], "zip": ["checksum"], "npm": ["checksum"] if link else ["checksum", "ref"]}.get(
        kind, []
    )
    if kind == "json" or ("commit" in pin and kind not in ("git", "air")) or not set(needed) <= set(pin):
        raise PiplugError("bad-config", "Its pin does not fit its source", _FIX)
    origin: Origin | None = None
    if raw := plugin.marketplace:
        origin = {"name": raw.name, "source": _source(session, raw.source, "commit" in pin), "plugin": raw.plugin}
        if raw.ref:
            origin["ref"] = raw.ref
        if owner := rightful_owner(raw.name, origin["source"]):
            raise PiplugError("name-taken", f"The marketplace name `{raw.name}` belongs to {owner}", _FIX)
    entry = effective_entry(parse_object(plugin.entry.encode(), "entry", "bad-config")) if plugin.entry else None
    return {
        "name": name,
        "source": source,
        "pin": pin,
        "digest": plugin.digest,
        "folder": "",
        "version": plugin.version,
        "marketplace": origin,
        "entry": entry or ({} if origin else None),
        "verified": False,
        "enabled": plugin.enabled,
        "auto": plugin.dependency,
        "held": plugin.held,
        "off": sorted(set(plugin.off)),
    }


def lock_table(session: Session, row: Locked) -> Json:
    """One plugin as the lock has it. Two rows are the same to the lock when this is."""
    origin = row["marketplace"]
    table = {
        "version": row["version"],
        "digest": row["digest"],
        "enabled": None if row["enabled"] else False,
        "dependency": row["auto"] or None,
        "held": row["held"],
        "off": row["off"] or None,
        "entry": json.dumps(row["entry"], sort_keys=True) if row["entry"] else None,
        "source": _sorted(portable(session, row["source"])),
        "pin": _sorted({key: value for key, value in row["pin"].items() if value}) or None,
        "marketplace": origin and _sorted({**origin, "source": portable(session, origin["source"])}),
    }
    return {key: value for key, value in table.items() if value is not None}


def _sorted(table: object) -> Json:
    ordered: Json = json.loads(json.dumps(table, sort_keys=True))
    return ordered


def dump_lock(session: Session, rows: Iterable[Locked]) -> bytes:
    import tomli_w

    plugins = {row["name"]: lock_table(session, row) for row in sorted(rows, key=lambda row: row["name"].lower())}
    return (_HEAD + tomli_w.dumps({"version": VERSION, "plugins": plugins})).encode(errors="replace")
