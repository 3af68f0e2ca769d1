"""A folder's components, through the parsers that read a plugin's. Each function also says what does not load."""

from __future__ import annotations

import os
from collections.abc import Collection

from piplug.claude.folders import Folder
from piplug.model.plugins import READER, Document, Hook, Inventory, Server
from piplug.plugin.folder import PluginFolder
from piplug.plugin.frontmatter import Fields
from piplug.plugin.hooks import parse_events
from piplug.plugin.manifest import Manifest
from piplug.plugin.markdown import MarkdownReader
from piplug.plugin.servers import parse_servers
from piplug.plugin.texts import scan_texts
from piplug.store.migrations import empty_inventory
from piplug.store.tree import FileFacts


class _OwnMarkdown(MarkdownReader):
    """Unlike a plugin's, these agents may have hooks and servers."""

    def agent_extras(self, agent: Document, fields: Fields) -> None:
        path, declared = agent["path"], fields.get("mcpServers") or []
        servers: list[str | Server] = []
        for entry in declared if isinstance(declared, list) else [declared]:
            servers += [entry] if isinstance(entry, str) else parse_servers(entry, path, self.folder)
        extras = {"hooks": self.own_hooks(fields.get("hooks"), path), "mcpServers": servers}
        if present := {key: value for key, value in extras.items() if value}:
            agent["meta"] = agent.get("meta", {}) | present


def read_components(source: Folder, pages: Collection[str]) -> tuple[Inventory, list[str]]:
    """Skills, commands, agents and styles, under their own names. `pages` are the Markdown files in their folders."""
    folder = PluginFolder(source.path, dict.fromkeys(pages, FileFacts("file", 0, b"")))
    markdown = _OwnMarkdown(folder, Manifest(folder, None), "")
    inventory = empty_inventory()
    inventory["reader"] = READER
    inventory["skills"] = markdown.skills([])
    inventory["commands"] = markdown.documents("commands", [])
    inventory["agents"] = markdown.documents("agents", [])
    inventory["output_styles"] = markdown.documents("outputStyles", [])
    inventory["hooks"] = markdown.hooks
    scan_texts(folder, inventory)
    return inventory, _failures(folder)


def read_settings_hooks(source: Folder, declared: object) -> tuple[list[Hook], list[str]]:
    folder = PluginFolder(source.path, {})
    return parse_events(declared, source.settings_file, folder), _failures(folder)


def read_folder_servers(source: Folder, declared: object) -> tuple[list[Server], list[str]]:
    folder = PluginFolder(source.path, {})
    return parse_servers(declared, source.servers_file, folder), _failures(folder)


def _failures(folder: PluginFolder) -> list[str]:
    """Lesser problems would be said at every start, to no use."""
    return [
        f"In `{os.path.join(folder.root, problem.file)}`, {problem.message}"
        for problem in folder.problems
        if problem.broken or problem.rule in ("unknown-event", "duplicate-component")
    ]
