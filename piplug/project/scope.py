"""A project's files may point at public addresses and into the project, and nowhere else."""

from __future__ import annotations

import os

from piplug import names
from piplug.errors import PiplugError
from piplug.install.session import Session
from piplug.model.sources import Source
from piplug.net.addresses import AddressScope, grant, parse_address
from piplug.util.paths import is_inside


def local_path(source: Source) -> str | None:
    if source["kind"] in ("starter", "command", "npm"):
        return None
    address = parse_address(names.clone_url(source["location"]))
    return address.path if address.scheme == "file" else None


def project_reach(session: Session, source: Source) -> AddressScope:
    if path := local_path(source):
        allowed = session.options.allow_local or is_inside(path, session.scope_key)
        return (
            AddressScope.PUBLIC
            if not allowed
            else AddressScope.ANY
            if source["kind"] == "folder"
            else AddressScope.LOCAL
        )
    if session.options.allow_local:
        return AddressScope.LOOPBACK
    address = source.get("registry") or names.clone_url(source["location"])
    if source["kind"] in ("starter", "command") or ":" not in address or grant(address) == AddressScope.PUBLIC:
        return AddressScope.PUBLIC
    # A loopback address that this machine has fetched from before was chosen by someone here.
    scopes = (session.scope, session.index.user)
    fetched = [record["source"] for scope in scopes for record in scope.plugins.values() if record["verified"]]
    fetched += [row["source"] for scope in scopes for row in scope.marketplaces.values() if row["file"]]
    known = any(names.identity(other)[:2] == names.identity(source)[:2] for other in fetched)
    return AddressScope.LOOPBACK if known else AddressScope.PUBLIC


def portable(session: Session, source: Source) -> Source:
    """The source as a project's files write it: a path is relative to the project."""
    if not (path := local_path(source)):
        return source
    root = session.scope_key
    if not is_inside(path, root):
        _check_allowed(session, path)
        return source
    relative = os.path.relpath(os.path.realpath(path), root).replace(os.sep, "/")
    return {**source, "location": "./" if relative == "." else f"./{relative}"}


def located(session: Session, source: Source, *, in_git: bool = False) -> Source:
    """The reverse of `portable`."""
    if not (path := local_path(source)):
        return source
    path = os.path.abspath(os.path.join(session.scope_key, path))
    if not is_inside(path, session.scope_key):
        _check_allowed(session, path)
    as_url = source["location"].startswith("file://") or (source["kind"] == "air" and in_git)
    return {**source, "location": f"file://{path}" if as_url else path}


def _check_allowed(session: Session, path: str) -> None:
    if not session.options.allow_local:
        raise PiplugError(
            "unsafe-address",
            f"`{path}` is a path outside the project, which a project's files may not point at",
            "Move it into the project or use its git address; if every machine has that path, add `--allow-local`",
        )
