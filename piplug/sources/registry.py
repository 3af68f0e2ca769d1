"""Which kinds of source there are. Each is imported when a source of that kind is first met."""

from __future__ import annotations

import importlib
from functools import cache
from typing import TYPE_CHECKING

from piplug.model.sources import Pin, Source
from piplug.sources.kind import SourceKind

if TYPE_CHECKING:
    from piplug.sources.base import Fetcher, Reader
    from piplug.sources.requests import SourceRequest
    from piplug.sources.view import View

# The name that the index and locks store, and its class in `sources/kinds/`.
KINDS = {
    "git": "git.Git",
    "folder": "folder.Folder",
    "starter": "folder.Starter",
    "npm": "npm.Npm",
    "zip": "zip.Zip",
    "command": "command.Command",
    "json": "json.JsonFile",
    "air": "air.Air",
    "hooks": "loose.HooksFile",
    "config": "loose.ConfigFolder",
}


@cache
def _named(name: str) -> SourceKind:
    if name not in KINDS:
        return SourceKind()  # What a later piplug installed can still be listed, loaded and removed.
    module, _, attribute = KINDS[name].partition(".")
    kind: SourceKind = getattr(importlib.import_module(f"piplug.sources.kinds.{module}"), attribute)()
    return kind


def kind_of(source: Source) -> SourceKind:
    return _named(source["kind"])


def kind_of_spec(spec: str) -> SourceKind:
    """The kind that `spec` names before a colon. Without one, a kind that can do nothing."""
    name, colon, _ = spec.partition(":")
    return _named(name if colon else "")


def kind_of_entry(name: str) -> SourceKind | None:
    """The kind that reads a marketplace entry whose source has this `source` field."""
    return next((kind for kind in map(_named, KINDS) if name in kind.entry_fields), None)


def reader(source: Source) -> Reader:
    return kind_of(source).reader()


def browse(request: SourceRequest, pin: Pin, fetcher: Fetcher) -> View:
    return kind_of(request.source).view(request, pin, fetcher)


def command_of(source: Source) -> str | None:
    return kind_of(source).command(source)


def is_linked(source: Source) -> bool:
    return kind_of(source).is_linked(source)


def working_folder(source: Source) -> str | None:
    return kind_of(source).working_folder(source)
