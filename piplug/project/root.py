"""A project's folder, and the two files that mark it."""

from __future__ import annotations

import os
from typing import NamedTuple

from piplug.errors import PiplugError
from piplug.store.layout import ancestors, is_home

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


def no_project(cwd: str) -> PiplugError:
    message = f"There is no `{PROJECT_FILE}` in `{cwd}` or above it"
    return PiplugError("not-found", message, "Start one with `piplug add --project SPEC`")
