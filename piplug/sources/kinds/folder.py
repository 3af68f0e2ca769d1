"""A folder on this machine, and the marketplace that ships with piplug."""

import os

from piplug.errors import NoCatalog, PiplugError
from piplug.model.names import STARTER
from piplug.model.sources import Source
from piplug.net.addresses import AddressScope
from piplug.plugin.locations import CATALOG
from piplug.sources.kind import SourceKind
from piplug.sources.locations import is_repository
from piplug.sources.requests import Direct, SourceRequest
from piplug.store.layout import shipped

_LINKED = "linked"


def linked_source(folder: str) -> Source:
    """A piplug that knows no links takes this for a plain folder, and keeps the mark."""
    return {"kind": "folder", "location": folder, "select": _LINKED}


class _OnDisk(SourceKind):
    reader_module = "piplug.sources.folder"
    has_folders = True

    def is_pinned(self, request: SourceRequest) -> bool:
        return True


class Folder(_OnDisk):
    browsable = True
    scope_in_project = AddressScope.ANY

    def parse(self, rest: str, cwd: str, must_exist: bool) -> Direct:
        return Direct({"kind": "folder", "location": os.path.abspath(os.path.join(cwd, os.path.expanduser(rest)))})

    def is_linked(self, source: Source) -> bool:
        return source.get("select") == _LINKED

    def is_valid(self, source: Source) -> bool:
        return not self.is_linked(source) and super().is_valid(source)

    def is_pinned(self, request: SourceRequest) -> bool:
        return not self.is_linked(request.source)

    def project_prefix(self, source: Source, written: str) -> str:
        return "folder:" if is_repository(source["location"]) else ""

    def working_folder(self, source: Source) -> str:
        return source["location"]

    def tag_repository(self, source: Source) -> Source | None:
        return {**source, "kind": "git"} if is_repository(source["location"]) else None

    def in_repository(self, source: Source, location: str) -> Source:
        return {"kind": "git", "location": location}

    def as_marketplace(self, source: Source, ref: str | None) -> Source:
        return source

    def catalog_on_disk(self, source: Source) -> tuple[str, str]:
        return os.path.join(source["location"], source.get("path", ""), CATALOG), source["location"]

    def other_marketplace(self, source: Source, ref: str | None, error: PiplugError) -> Source | None:
        return {**source, "kind": "air"} if isinstance(error, NoCatalog) else None


class Starter(_OnDisk):
    built_in = True

    def is_valid(self, source: Source) -> bool:
        return source["location"] == STARTER and super().is_valid(source)

    def address(self, source: Source) -> None:
        return None

    def catalog_on_disk(self, source: Source) -> tuple[str, str]:
        return shipped(source["location"], source.get("path", ""), CATALOG), shipped(source["location"])
