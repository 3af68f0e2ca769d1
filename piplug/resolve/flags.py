"""The flags that complete a spec, on the command line or in a project's file."""

from __future__ import annotations

import re
from typing import NamedTuple

from piplug.errors import PiplugError
from piplug.model.sources import Source
from piplug.sources.registry import kind_of
from piplug.sources.requests import with_path


class SpecFlags(NamedTuple):
    name: str | None = None
    path: str | None = None
    sha256: str | None = None
    pin: bool = False
    root: str | None = None


def misplaced_flag(flag: str, applies: str) -> PiplugError:
    return PiplugError("usage", f"`{flag}` applies only to {applies}", f"Leave out `{flag}`")


def complete_source(source: Source, flags: SpecFlags) -> tuple[Source, str | None]:
    """The source with its `--path`, and the checksum that it must have."""
    source = kind_of(source).as_plugin(source)
    if flags.path:
        if not kind_of(source).has_folders:
            raise misplaced_flag("--path", "git repositories, folders and zips")
        source = with_path(source, flags.path)
    if flags.sha256 is None:
        return source, None
    if not kind_of(source).takes_checksum:
        raise misplaced_flag("--sha256", "a zip")
    if not re.fullmatch(r"(sha256:)?[0-9a-fA-F]{64}", flags.sha256):
        raise PiplugError("usage", f"`{flags.sha256}` is not a SHA-256", "Give the 64 digits that `sha256sum` prints")
    return source, f"sha256:{flags.sha256.lower()[-64:]}"
