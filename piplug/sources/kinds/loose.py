"""Loose configuration: one `hooks.json`, or a Claude config folder or project."""

import os

from piplug.model.names import to_name
from piplug.model.sources import Source
from piplug.sources.kind import SourceKind
from piplug.sources.requests import Direct, SourceRequest
from piplug.store.layout import claude_folder


def _as_name(words: str) -> str:
    """The name stays out of the tree, whose digest must not depend on what a checkout's folder is called."""
    return to_name(words)[:100]


class _Loose(SourceKind):
    reader_module = "piplug.sources.loose"
    generates_manifest = True

    def is_pinned(self, request: SourceRequest) -> bool:
        return True


class HooksFile(_Loose):
    def default_name(self, source: Source) -> str:
        folder, stem = os.path.split(source["location"].removesuffix(".json"))
        return _as_name(f"{os.path.basename(folder)}-{stem}" if stem in ("hooks", "settings", "config") else stem)


class ConfigFolder(_Loose):
    keeps_server_names = True

    def parse_in_project(self, rest: str, root: str) -> Direct:
        return Direct({"kind": "config", "location": rest, "select": "shared"})

    def project_prefix(self, source: Source, written: str) -> str:
        return "config:"

    def default_name(self, source: Source) -> str:
        is_own = os.path.realpath(source["location"]) == os.path.realpath(claude_folder())
        return "claude-config" if is_own else _as_name(f"{os.path.basename(source['location'])}-config")
