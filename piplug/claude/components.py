"""The skills, commands, agents and styles in a folder of Claude Code's, under their own names."""

from __future__ import annotations

from collections.abc import Collection

from piplug.model.plugins import READER, Document, Inventory, Problem, Server
from piplug.plugin.folder import PluginFolder
from piplug.plugin.frontmatter import Fields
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


def read_components(root: str, pages: Collection[str]) -> tuple[Inventory, list[Problem]]:
    """`pages` are the Markdown files in the folders of components."""
    folder = PluginFolder(root, dict.fromkeys(pages, FileFacts("file", 0, b"")))
    markdown = _OwnMarkdown(folder, Manifest(folder, None), "")
    inventory = empty_inventory()
    inventory["reader"] = READER
    inventory["skills"] = markdown.skills([])
    inventory["commands"] = markdown.documents("commands", [])
    inventory["agents"] = markdown.documents("agents", [])
    inventory["output_styles"] = markdown.documents("outputStyles", [])
    inventory["hooks"] = markdown.hooks
    scan_texts(folder, inventory)
    return inventory, folder.problems
