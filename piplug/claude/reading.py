"""One folder of Claude Code's, read in place as an inventory."""

from __future__ import annotations

import json
import os
from typing import NamedTuple

from piplug.claude.configuration import Configuration, Permissions
from piplug.claude.files import _statuses
from piplug.claude.folders import COMPONENT_FOLDERS, Folder
from piplug.errors import PiplugError
from piplug.model.plugins import READER, Inventory
from piplug.plugin.behaviour import documents
from piplug.plugin.folder import PluginFolder
from piplug.plugin.hooks import parse_events
from piplug.plugin.manifest import Manifest
from piplug.plugin.markdown import MarkdownReader
from piplug.plugin.servers import read_servers
from piplug.store.migrations import empty_inventory
from piplug.store.tree import FileFacts
from piplug.util.documents import Json, parse_object, read_file


class Reading(NamedTuple):
    inventory: Inventory
    configuration: Configuration


def _document(path: str, unreadable: list[str]) -> Json:
    try:
        return parse_object(read_file(path), path, "bad-config")
    except (FileNotFoundError, NotADirectoryError):
        return {}
    except (PiplugError, OSError):
        unreadable.append(path)
        return {}


def _as_text(value: object) -> str:
    return value if isinstance(value, str) else json.dumps(value)


def read_folder(folder: Folder) -> Reading:
    unreadable: list[str] = []
    settings = _document(folder.settings_file, unreadable)
    files = {
        f"{name}/{path}": FileFacts("file", 0, b"")
        for name in COMPONENT_FOLDERS
        for path, _ in _statuses(os.path.join(folder.path, name))
    }
    on_disk = PluginFolder(folder.path, files)
    manifest = Manifest(on_disk, {"mcpServers": _document(folder.servers_file, []).get("mcpServers", {})})
    markdown = MarkdownReader(on_disk, manifest, "")
    inventory = empty_inventory()
    inventory["reader"] = READER
    inventory["skills"] = markdown.skills([])
    inventory["commands"] = markdown.documents("commands", [])
    inventory["agents"] = markdown.documents("agents", [])
    inventory["output_styles"] = markdown.documents("outputStyles", [])
    for _, document in documents(inventory):
        document["name"] = document["name"].removeprefix(":")
    for hook in markdown.hooks:
        hook["owner"] = hook["owner"].removeprefix(":")
    inventory["hooks"] = parse_events(settings.get("hooks", {}), "settings.json", on_disk) + markdown.hooks
    inventory["mcp_servers"] = read_servers(on_disk, manifest, "mcpServers")
    rules = settings.get("permissions", {})
    permissions: Permissions = {
        "allow": [*map(_as_text, rules.get("allow", ()))],
        "ask": [*map(_as_text, rules.get("ask", ()))],
        "deny": [*map(_as_text, rules.get("deny", ()))],
    }
    env = {name: _as_text(value) for name, value in settings.get("env", {}).items()}
    configuration: Configuration = {
        "scope": folder.scope,
        "folder": folder.path,
        "project": folder.project,
        "trusted": True,
        "settings": [{"path": folder.settings_file, "env": env, "permissions": permissions}],
        "unreadable": unreadable,
        "output_style": settings.get("outputStyle"),
        "outside_imports": [],
    }
    return Reading(inventory, configuration)
