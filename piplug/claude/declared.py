"""The plugins and marketplaces that a project's settings declare for Claude Code."""

from __future__ import annotations

from typing import NamedTuple

from piplug.claude.folders import project_folders
from piplug.claude.settings import Settings, table_in
from piplug.model.names import is_name
from piplug.util.documents import Json


class Declared(NamedTuple):
    plugins: list[str]  # the enabled ones, as `name@marketplace`
    marketplaces: dict[str, Json]  # as Claude Code's `known_marketplaces.json` has them
    fault: str  # why the settings cannot be read


def _is_spec(spec: str) -> bool:
    name, _, marketplace = spec.partition("@")
    return is_name(name) and is_name(marketplace)


def declined_in(root: str) -> set[str]:
    """Those that this person has turned off for the project."""
    settings = Settings.read(project_folders(root)[0].settings_file)
    return {spec for spec, enabled in settings.declared_plugins.items() if not enabled}


def declared_in(root: str) -> Declared:
    """Only what the team shares counts."""
    settings = Settings.read(project_folders(root)[-1].settings_file)
    plugins = [spec for spec, enabled in settings.declared_plugins.items() if enabled and _is_spec(spec)]
    known = table_in(settings.document, "extraKnownMarketplaces")
    return Declared(plugins, {name: table_in(known, name) for name in known if is_name(name)}, settings.fault)
