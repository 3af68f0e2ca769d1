"""`piplug.toml`: what a project wants."""

from __future__ import annotations

from typing import NamedTuple

from piplug.catalog.marketplaces import marketplace_source, new_marketplace, rightful_owner
from piplug.errors import PiplugError
from piplug.model.names import check_name
from piplug.model.records import Locked, Marketplace, Release
from piplug.project.root import PROJECT_FILE, Project
from piplug.project.schema import FIX, parse_project_file
from piplug.project.scope import located
from piplug.resolve.flags import SpecFlags, complete_source
from piplug.sources.identity import identity
from piplug.sources.registry import kind_of
from piplug.sources.requests import Direct, Listed
from piplug.sources.spec import parse_project_spec
from piplug.util.documents import Json


class Requirement(NamedTuple):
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
            same = not origin and identity(release["source"]) == identity(self.target.source)
        else:
            known = marketplaces.get(origin["name"]) if origin else None
            same = (
                origin is not None
                and known is not None
                and identity(known["source"]) == identity(origin["source"])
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
    plugins: dict[str, Requirement]
    marketplaces: dict[str, Marketplace]


def parse_wanted(project: Project, data: bytes | None) -> Wanted:
    file = parse_project_file(data or b"")
    wanted = Wanted({}, {})
    for table in ("plugins", "marketplaces"):
        rows = file[table]
        if len({name.lower() for name in rows}) < len(rows):
            raise PiplugError("bad-config", f"`{PROJECT_FILE}` has names in `{table}` that differ only by case", FIX)
        for name, row in rows.items():
            try:
                if table == "plugins":
                    wanted.plugins[name] = _requirement(project, check_name(name), row)
                else:
                    wanted.marketplaces[name] = _marketplace(project, check_name(name, "marketplace"), row)
            except PiplugError as error:
                raise PiplugError(error.code, f"`{table}.{name}` in `{PROJECT_FILE}`: {error}", error.hint) from error
    return wanted


def _no_login(login: str) -> None:
    if login:
        raise PiplugError("bad-config", "The address holds a login", "Take it out, and use a git credential helper")


def _requirement(project: Project, name: str, row: Json) -> Requirement:
    ref, checksum = row.get("ref"), None
    target = parse_project_spec(row["source"], project.root)
    if isinstance(target, Direct):
        _no_login(target.login)
        source, checksum = complete_source(target.source, SpecFlags(path=row.get("path"), sha256=row.get("sha256")))
        ref = ref or target.ref
        target = Direct(located(project, source), ref)
        if ref and not kind_of(source).has_refs(target.source):
            raise PiplugError("invalid-spec", f"`{row['source']}` has no refs to choose from", "Take out `ref`")
    elif row.get("path") or row.get("sha256"):
        raise PiplugError("bad-config", "A marketplace entry takes no `path` or `sha256`", FIX)
    return Requirement(name, target, ref, checksum, row.get("enabled"), sorted(set(row.get("off", ()))))


def _marketplace(project: Project, name: str, row: Json) -> Marketplace:
    spec = row["source"]
    source, ref, login = marketplace_source(parse_project_spec(spec, project.root), spec, row.get("path"))
    _no_login(login)
    if owner := rightful_owner(name, source):
        raise PiplugError("name-taken", f"That name belongs to {owner}", "Give this marketplace another name")
    return new_marketplace(name, located(project, source), row.get("ref") or ref)
