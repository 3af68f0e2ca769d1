"""A project's folder, and the two files that mark it."""

from __future__ import annotations

from piplug.errors import PiplugError
from piplug.install.context import Session

PROJECT_FILE = "piplug.toml"


LOCK_FILE = "piplug.lock"


def no_project(session: Session) -> PiplugError:
    message = f"There is no `{PROJECT_FILE}` in `{session.cwd}` or above it"
    return PiplugError("not-found", message, "Start one with `piplug add --project SPEC`")
