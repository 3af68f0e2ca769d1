"""`piplug.toml`: what a project wants."""

from __future__ import annotations

import os
from typing import NamedTuple

from pydantic import ConfigDict, Field, model_validator

from piplug import names, text
from piplug.catalog.marketplaces import describe, rightful_owner
from piplug.documents import read_file
from piplug.errors import PiplugError
from piplug.install.marketplaces import parse_marketplace
from piplug.install.policy import Policy
from piplug.install.project.reach import located
from piplug.install.project.state import project_path
from piplug.install.project.toml import Table, parse
from piplug.install.requests import SpecFlags, complete_source
from piplug.install.session import PROJECT_FILE, Session
from piplug.model import Locked, Marketplace, Release, Source
from piplug.sources.spec import Direct, Listed, parse_spec

_FIX = "Fix the file; `docs/teams.md` describes it"


class _Sourced(Table):
    source: str
    ref: str | None = None
    path: str | None = None

    @model_validator(mode="before")
    @classmethod
    def _from_text(cls, value: object) -> object:
        return {"source": value} if isinstance(value, str) else value


class _Plugin(_Sourced):
    sha256: str | None = None
    enabled: bool | None = None
    off: list[str] = Field(default_factory=list)


class _Policy(Table):
    allowed_sources: list[str] | None = None
    require_pins: bool = False
    allow_commands: bool = True


class _File(Table):
    model_config = ConfigDict(extra="allow")

    plugins: dict[str, _Plugin] = Field(default_factory=dict)
    marketplaces: dict[str, _Sourced] = Field(default_factory=dict)
    policy: _Policy = Field(default_factory=_Policy)


class _PolicyFile(_Policy):
    """The user's, whose keys may stand at the top or under `[policy]`."""

    policy: _Policy | None = None


def _parse(data: bytes) -> _File:
    file = parse(_File, data, PROJECT_FILE, _FIX)
    # Other tools may keep keys here, but a near miss of ours would silently mean "nothing".
    for key in file.model_extra or ():
        if key.replace("-", "_") in _Policy.model_fields:
            message = f"Cannot read `{PROJECT_FILE}`: `{key}` stands outside its table"
            raise PiplugError("bad-config", message, "Put it under `[policy]`")
        if hint := text.suggest(key, _File.model_fields, ""):
            raise PiplugError("bad-config", f"Cannot read `{PROJECT_FILE}`: `{key}` is not a known table", hint)
    return file


def read_policy(path: str) -> Policy:
    root, name = os.path.split(path)
    if name == PROJECT_FILE:
        rules = _parse(read_file(project_path(root, name))).policy
    else:
        file = parse(_PolicyFile, read_file(path), path, _FIX)
        if file.policy and file.model_fields_set != {"policy"}:
            raise PiplugError("bad-config", f"`{path}` has keys both at the top and under `[policy]`", _FIX)
        rules = file.policy or file
    allowed = rules.allowed_sources and [
        os.path.normpath(os.path.join(root, rule)) if rule.startswith("./") else rule for rule in rules.allowed_sources
    ]
    return Policy(path, allowed, rules.require_pins, rules.allow_commands)


class Wish(NamedTuple):
    """One line under `[plugins]`."""

    name: str
    target: Direct | Listed
    ref: str | None
    checksum: str | None
    enabled: bool | None
    off: list[str]

    def met_by(self, release: Release, marketplaces: dict[str, Marketplace]) -> bool:
        pin, origin = release["pin"], release["marketplace"]
        if isinstance(self.target, Direct):
            same = not origin and names.identity(release["source"]) == names.identity(self.target.source)
        else:
            known = marketplaces.get(origin["name"]) if origin else None
            same = (
                origin is not None
                and known is not None
                and names.identity(known["source"]) == names.identity(origin["source"])
                and known["ref"] == origin.get("ref")
                and origin["plugin"].lower() == self.target.name.lower()
                and origin["name"].lower() == (self.target.marketplace or origin["name"]).lower()
            )
        refs = (None, pin.get("ref"), pin.get("commit"), pin.get("follows") if "commit" not in pin else None)
        return same and self.ref in refs and self.checksum in (None, pin.get("checksum"))

    def holds(self, row: Locked) -> str | None:
        """What the line means for a bare `update`. A rollback is the lock's own doing."""
        if row["held"] == "rollback":
            return "rollback"
        if self.ref and self.ref == row["pin"].get("commit"):
            return "commit"
        return "ref" if self.checksum or (self.ref and self.ref == row["pin"].get("ref")) else None


class Wanted(NamedTuple):
    plugins: dict[str, Wish]
    marketplaces: dict[str, Marketplace]


def parse_wanted(session: Session, data: bytes | None) -> Wanted:
    file = _parse(data or b"")
    wanted = Wanted({}, {})
    for table, rows in (("plugins", file.plugins), ("marketplaces", file.marketplaces)):
        if len({name.lower() for name in rows}) < len(rows):
            raise PiplugError("bad-config", f"`{PROJECT_FILE}` has names in `{table}` that differ only by case", _FIX)
        for name, row in rows.items():
            try:
                if isinstance(row, _Plugin):
                    wanted.plugins[name] = _wish(session, names.check_name(name), row)
                else:
                    wanted.marketplaces[name] = _marketplace(session, names.check_name(name, "marketplace"), row)
            except PiplugError as error:
                raise PiplugError(error.code, f"`{table}.{name}` in `{PROJECT_FILE}`: {error}", error.hint) from error
    return wanted


def _no_login(login: str) -> None:
    if login:
        raise PiplugError("bad-config", "The address holds a login", "Take it out, and use a git credential helper")


def _wish(session: Session, name: str, row: _Plugin) -> Wish:
    target: Direct | Listed
    ref, checksum = row.ref, None
    if row.source.startswith("config:"):
        target = Direct({"kind": "config", "location": row.source[7:], "select": "shared"})
    else:
        target = parse_spec(row.source, session.scope_key, must_exist=False)
    if isinstance(target, Direct):
        _no_login(target.login)
        source, checksum = complete_source(target.source, SpecFlags(path=row.path, sha256=row.sha256))
        ref = ref or target.ref
        target = Direct(located(session, source), ref)
        is_air_repository = source["kind"] == "air" and not os.path.isabs(target.source["location"])
        if ref and not (source["kind"] in ("git", "npm") or is_air_repository):
            raise PiplugError("invalid-spec", f"`{row.source}` has no refs to choose from", "Take out `ref`")
    elif row.path or row.sha256:
        raise PiplugError("bad-config", "A marketplace entry takes no `path` or `sha256`", _FIX)
    return Wish(name, target, ref, checksum, row.enabled, sorted(set(row.off)))


def _marketplace(session: Session, name: str, row: _Sourced) -> Marketplace:
    spec, kind = row.source.removeprefix("json:"), row.source.partition(":")[0]
    source: Source
    source, ref, login = parse_marketplace(spec, session.scope_key, row.path, must_exist=False)
    _no_login(login)
    if kind == "json":
        source = {**source, "kind": "json"}
    if owner := rightful_owner(name, source):
        raise PiplugError("name-taken", f"That name belongs to {owner}", "Give this marketplace another name")
    return describe(name, located(session, source), row.ref or ref)
