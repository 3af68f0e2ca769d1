"""Whether this machine matches a project's files, told from their bytes alone so that it costs nothing."""

from __future__ import annotations

import os
from contextlib import suppress
from typing import NamedTuple

from piplug.errors import PiplugError
from piplug.project.root import LOCK_FILE, PROJECT_FILE, place_in_repository
from piplug.store.index import Index, Scope
from piplug.store.layout import Layout
from piplug.util.documents import read_file
from piplug.util.paths import is_inside


class ProjectFiles(NamedTuple):
    wanted: bytes | None
    lock: bytes | None

    @property
    def stamp(self) -> str:
        return _sha256(repr(tuple(self)).encode())


def _sha256(data: bytes) -> str:
    import hashlib  # Every command imports this module, and most need no hash before their first request.

    return hashlib.sha256(data).hexdigest()


def project_path(root: str, name: str) -> str:
    """Where the file really is. A link is followed, and so survives a save, but only within the project."""
    path = os.path.realpath(os.path.join(root, name))
    if not is_inside(path, root) or ".git" in os.path.relpath(path, root).split(os.sep):
        message = f"`{os.path.join(root, name)}` is a link that leaves the project"
        raise PiplugError("unsafe-link", message, "Replace the link with the file itself")
    return path


def read_files(root: str) -> ProjectFiles:
    def read(name: str) -> bytes | None:
        with suppress(FileNotFoundError):
            return read_file(project_path(root, name), name)
        return None

    return ProjectFiles(read(PROJECT_FILE), read(LOCK_FILE))


def policy_stamp(layout: Layout) -> str:
    """The user's policy is checked again whenever it has changed."""
    with suppress(FileNotFoundError):
        return _sha256(read_file(layout.policy))
    return ""


def scope_in_force(index: Index, root: str) -> Scope:
    """The project's own scope. A git worktree that has none uses that of a checkout synced to the same files."""
    own = index.scope(root)
    if own.synced or own.plugins or own.faults:
        return own
    with suppress(PiplugError, OSError):
        stamp = read_files(root).stamp
        alike = [scope for scope in index.projects.values() if (scope.synced or "").startswith(stamp)]
        if alike and (place := place_in_repository(root)):
            return next((scope for scope in alike if place_in_repository(scope.key) == place), own)
    return own


def sync_notice(scope: Scope) -> str | None:
    """For pi, which loads what was last synced and never the lock itself."""
    with suppress(PiplugError, OSError):
        if (scope.synced or "").startswith((files := read_files(scope.key)).stamp) or not any(files):
            return None
    if scope.plugins:
        return "This project's plugins have changed. Run `/plugin sync` to review and apply that."
    return "This project lists plugins, and none is active yet. Run `/plugin sync` to review and install them."


Writes = list[tuple[str, bytes]]


def writes_for(scope: Scope, old: ProjectFiles, new: ProjectFiles, policy: str | None) -> Writes:
    """`policy` is the stamp of the one that the plugins passed; `None` if this machine does not match `new`."""
    scope.synced = None if policy is None else f"{new.stamp}:{policy}"
    pairs = zip((PROJECT_FILE, LOCK_FILE), old, new, strict=True)
    return [
        (project_path(scope.key, name), after) for name, before, after in pairs if after is not None and after != before
    ]
