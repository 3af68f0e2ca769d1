"""The plugins and marketplaces that a project's settings declare for Claude Code."""

from __future__ import annotations

import os
from collections.abc import Collection
from typing import NamedTuple

from piplug.claude.folders import project_folders
from piplug.claude.settings import Settings, table_in
from piplug.model.names import is_name
from piplug.util import text
from piplug.util.documents import Json


class Declared(NamedTuple):
    plugins: list[str]  # the enabled ones, as `name@marketplace`
    marketplaces: dict[str, Json]  # as Claude Code's `known_marketplaces.json` has them
    fault: str  # why the settings cannot be read


def _is_spec(spec: str) -> bool:
    name, _, marketplace = spec.partition("@")
    return is_name(name) and is_name(marketplace)


def declared_in(root: str) -> Declared:
    """Only what the team shares counts."""
    settings = Settings.read(project_folders(root)[-1].settings_file)
    plugins = [spec for spec, enabled in settings.declared_plugins.items() if enabled and _is_spec(spec)]
    known = table_in(settings.document, "extraKnownMarketplaces")
    return Declared(plugins, {name: table_in(known, name) for name in known if is_name(name)}, settings.fault)


def declared_notice(root: str, present: Collection[str]) -> str | None:
    """Names those that pi lacks. `present` are the names of the plugins that are installed here, in lower case."""
    missing = [spec for spec in declared_in(root).plugins if spec.partition("@")[0].lower() not in present]
    if not missing:
        return None
    them = "it" if len(missing) == 1 else "them"
    settings = f"{os.path.basename(root)}/.claude/settings.json"
    return f"`{settings}` enables {text.listing(missing)}, which pi lacks; `piplug import --project` installs {them}"
