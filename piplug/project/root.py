"""A project's folder, and the two files that mark it."""

from __future__ import annotations

import os
from contextlib import suppress
from typing import NamedTuple

from piplug.errors import PiplugError
from piplug.store.layout import ancestors, is_home
from piplug.util.documents import read_file

PROJECT_FILE = "piplug.toml"
LOCK_FILE = "piplug.lock"


class Project(NamedTuple):
    root: str
    allow_local: bool = False  # its files may point at loopback and at paths outside `root`


def find_project(cwd: str) -> str | None:
    """The nearest folder at or above `cwd` that is a project."""
    for root in ancestors(cwd):
        if any(os.path.lexists(f"{root}/{name}") for name in (PROJECT_FILE, LOCK_FILE)):
            return root
    return None


def new_project_root(cwd: str) -> str:
    """Where a project would start: at the top of the git checkout, or else in `cwd`."""
    roots = ancestors(cwd)
    return next((root for root in roots if not is_home(root) and os.path.exists(f"{root}/.git")), roots[0])


def place_in_repository(root: str) -> tuple[str, str] | None:
    """The git folder that a checkout shares with its linked worktrees, and the path of `root` in that checkout."""
    top = next((folder for folder in ancestors(root) if os.path.lexists(f"{folder}/.git")), None)
    if top is None:
        return None
    mark, inner = f"{top}/.git", os.path.relpath(root, top)
    if os.path.isdir(mark):
        return None if os.path.islink(mark) else (mark, inner)
    with suppress(OSError, ValueError, PiplugError):
        own = _path_in(mark, "gitdir: ")
        shared = _path_in(f"{own}/commondir")
        # Any folder can claim to be a worktree. The repository must say so too.
        if os.path.dirname(own) == f"{shared}/worktrees" and _path_in(f"{own}/gitdir") == mark:
            return shared, inner
    return None


def _path_in(file: str, prefix: str = "") -> str:
    """The path that one of git's files holds, which may be relative to that file."""
    path = os.fsdecode(read_file(file)).rstrip("\r\n").removeprefix(prefix)
    return os.path.realpath(os.path.join(os.path.dirname(file), path))


def no_project(cwd: str) -> PiplugError:
    message = f"There is no `{PROJECT_FILE}` in `{cwd}` or above it"
    return PiplugError("not-found", message, "Start one with `piplug add --project SPEC`")
