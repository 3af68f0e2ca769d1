"""One JSON file: a catalog, or loose hooks."""

from __future__ import annotations

import os
from typing import TYPE_CHECKING

from piplug.errors import PiplugError
from piplug.model.sources import Pin, Source
from piplug.net.addresses import check_encrypted
from piplug.plugin.locations import CATALOG
from piplug.sources.kind import SourceKind
from piplug.sources.plain_specs import parse_plain_spec
from piplug.sources.requests import Direct, SourceRequest, marketplace_hint

if TYPE_CHECKING:
    from piplug.sources.base import Fetcher


def _is_remote(source: Source) -> bool:
    return "://" in source["location"]


def _may_hold_hooks(source: Source) -> bool:
    return not _is_remote(source) and not source["location"].endswith("marketplace.json")


class JsonFile(SourceKind):
    def parse_in_project(self, rest: str, root: str) -> Direct | None:
        parsed = parse_plain_spec(rest, root, must_exist=False)
        return parsed._replace(source={**parsed.source, "kind": "json"}) if isinstance(parsed, Direct) else None

    def project_prefix(self, source: Source, written: str) -> str:
        return "" if written.endswith(".json") else "json:"

    def accepts_pin(self, source: Source, pin: Pin) -> bool:
        return False  # It is never a plugin's source.

    def as_plugin(self, source: Source) -> Source:
        if not _may_hold_hooks(source):
            raise marketplace_hint(source["location"])
        return {**source, "kind": "hooks"}

    def as_marketplace(self, source: Source, ref: str | None) -> Source:
        if source["location"].endswith(f"/{CATALOG}") and not _is_remote(source):
            return {"kind": "folder", "location": source["location"].removesuffix(f"/{CATALOG}")}
        return source

    def catalog_file(self, source: Source) -> str:
        return source["location"]

    def catalog_label(self, source: Source) -> str:
        return os.path.basename(source["location"].partition("?")[0])

    def catalog_on_disk(self, source: Source) -> tuple[str, str] | None:
        return None if _is_remote(source) else (source["location"], source["location"])

    def fetch_catalog(self, request: SourceRequest, fetcher: Fetcher) -> tuple[Pin, bytes]:
        from piplug.net.http import HttpRequest, login_header

        url, login = request.source["location"], request.login
        check_encrypted(url)
        url, secrets = (url + login, None) if login.startswith("?") else (url, login_header(login))
        hint = "piplug stores no login for a catalog's address; put the marketplace in a git repository instead"
        get = HttpRequest(url, request.max_scope, {"Accept": "application/json"}, secrets)
        return {}, fetcher.http.document(get, hint)

    def may_be_plugin(self, source: Source, error: PiplugError) -> bool:
        return _may_hold_hooks(source) or super().may_be_plugin(source, error)
