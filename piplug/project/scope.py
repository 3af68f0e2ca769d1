"""A project's files may point at public addresses and into the project, and nowhere else."""

from __future__ import annotations

import os
from collections.abc import Sequence

from piplug.errors import PiplugError
from piplug.model.sources import Source
from piplug.net.addresses import AddressScope, grant
from piplug.project.root import Project
from piplug.sources.identity import identity
from piplug.sources.registry import kind_of
from piplug.store.index import Scope
from piplug.util.paths import is_inside


def max_scope_in(project: Project, source: Source, scopes: Sequence[Scope]) -> AddressScope:
    """How far a source in the project's files may point. `scopes` tell what this machine has fetched."""
    kind = kind_of(source)
    if path := kind.local_path(source):
        allowed = project.allow_local or is_inside(path, project.root)
        return kind.scope_in_project if allowed else AddressScope.PUBLIC
    if project.allow_local:
        return AddressScope.LOOPBACK
    address = kind.address(source)
    if not address or ":" not in address or grant(address) == AddressScope.PUBLIC:
        return AddressScope.PUBLIC
    # A loopback address that this machine has fetched from before was chosen by someone here.
    fetched = [record["source"] for scope in scopes for record in scope.plugins.values() if record["verified"]]
    fetched += [row["source"] for scope in scopes for row in scope.marketplaces.values() if row["file"]]
    known = any(identity(other)[:2] == identity(source)[:2] for other in fetched)
    return AddressScope.LOOPBACK if known else AddressScope.PUBLIC


def portable(project: Project, source: Source) -> Source:
    """The source as a project's files write it: a path is relative to the project."""
    if not (path := kind_of(source).local_path(source)):
        return source
    root = project.root
    if not is_inside(path, root):
        _check_allowed(project, path)
        return source
    relative = os.path.relpath(os.path.realpath(path), root).replace(os.sep, "/")
    return {**source, "location": "./" if relative == "." else f"./{relative}"}


def located(project: Project, source: Source, *, in_git: bool = False) -> Source:
    """The reverse of `portable`."""
    if not (path := kind_of(source).local_path(source)):
        return source
    path = os.path.abspath(os.path.join(project.root, path))
    if not is_inside(path, project.root):
        _check_allowed(project, path)
    return kind_of(source).at_path(source, path, in_git)


def _check_allowed(project: Project, path: str) -> None:
    if not project.allow_local:
        raise PiplugError(
            "unsafe-address",
            f"`{path}` is a path outside the project, which a project's files may not point at",
            "Move it into the project or use its git address; if every machine has that path, add `--allow-local`",
        )
