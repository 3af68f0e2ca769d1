"""An AIR catalog, or one plugin of it. A path means a folder's working files, and `file://` its commits."""

from __future__ import annotations

import os
import re
from typing import TYPE_CHECKING, ClassVar

from piplug.errors import PiplugError
from piplug.model.sources import EntrySource, Pin, Source
from piplug.sources.kind import SourceKind
from piplug.sources.kinds.folder import Folder
from piplug.sources.locations import as_url, repository_key, spell_air
from piplug.sources.plain_specs import parse_plain_spec
from piplug.sources.requests import Direct, Listed, SourceRequest, invalid

if TYPE_CHECKING:
    from piplug.sources.base import Fetcher


class Air(SourceKind):
    reader_module = "piplug.sources.air"
    entry_fields: ClassVar = {"air": ("select",)}
    has_folders = generates_manifest = generates_catalog = has_default_plugins = True

    def parse(self, rest: str, cwd: str, must_exist: bool) -> Direct:
        location, _, select = rest.partition("#")
        location = re.sub(r"(\.air/)?(?<=/)air\.json$", "", location)
        inner: Direct | Listed
        if location.startswith("folder:"):
            inner = Folder().parse(location.removeprefix("folder:"), cwd, must_exist)
        else:
            inner = parse_plain_spec(location, cwd, must_exist=must_exist)
        if not isinstance(inner, Direct) or inner.source["kind"] not in ("git", "folder"):
            hint = "Write `air:./folder#id` or `air:owner/repo@tag#id`"
            raise invalid(f"air:{rest}", "does not name an AIR catalog", hint)
        source: Source = {**inner.source, "kind": "air"}
        if inner.source["kind"] == "git":
            source["location"] = as_url(source["location"])
        return inner._replace(source={**source, "select": select} if select else source)

    def from_entry(self, fields: EntrySource, marketplace: Source) -> SourceRequest:
        return SourceRequest({**marketplace, "select": fields["select"]})

    def spell(self, source: Source) -> str:
        return spell_air(source)

    def canonical_location(self, source: Source) -> str:
        return repository_key(source["location"])

    def at_path(self, source: Source, path: str, committed: bool) -> Source:
        return {**source, "location": as_url(path)} if committed else super().at_path(source, path, committed)

    def has_commits(self, source: Source) -> bool:
        return not os.path.isabs(source["location"])

    def accepts_pin(self, source: Source, pin: Pin) -> bool:
        return True

    def is_pinned(self, request: SourceRequest) -> bool:
        return super().is_pinned(request) or request.rule != "entry"

    def in_repository(self, source: Source, location: str) -> Source:
        committed: Source = {**source, "location": as_url(location)}
        committed.pop("path", None)
        return committed

    def plugins(self, request: SourceRequest, fetcher: Fetcher, root: str | None) -> list[Source]:
        """With no id, those that are on by default."""
        if "select" in request.source:
            return [request.source]
        from piplug.sources import air

        catalog = air.load(request, air.resolve(request, fetcher), fetcher)
        return [{**request.source, "select": catalog.spelling(plugin)} for plugin in catalog.defaults(root)]

    def as_marketplace(self, source: Source, ref: str | None) -> Source:
        path = source["location"].removeprefix("file://")
        return {**source, "location": path} if not ref and os.path.exists(f"{path}/.git") else source

    def catalog_label(self, source: Source) -> str:
        return "air.json"

    def fetch_catalog(self, request: SourceRequest, fetcher: Fetcher) -> tuple[Pin, bytes]:
        from piplug.sources import air

        pin = air.resolve(request, fetcher)
        return pin, air.as_marketplace(request, pin, fetcher)

    def may_be_plugin(self, source: Source, error: PiplugError) -> bool:
        return False
