"""All that a folder of Claude Code's holds now, whether or not it is accepted. It is read in place."""

from __future__ import annotations

import os
from itertools import islice
from typing import NamedTuple

from piplug.claude.files import cached, file_statuses
from piplug.claude.folders import Folder, project_folders, user_folder
from piplug.claude.settings import Settings, read_document, table_in, texts_in
from piplug.model.plugins import Inventory, Problem, Server
from piplug.plugin.behaviour import documents
from piplug.plugin.folder import PluginFolder
from piplug.store.layout import Layout
from piplug.store.migrations import empty_inventory
from piplug.util.documents import Json

_COMPONENT_FOLDERS = ("skills", "commands", "agents", "output-styles")
MAX_FILES = 20_000  # in each of those, since a link there may lead to a folder of any size


class Reading(NamedTuple):
    folder: Folder
    inventory: Inventory
    settings: Settings
    problems: list[str]  # what does not load, and why

    @property
    def has_content(self) -> bool:
        """Whether it offers anything that a plain checkout does not. Rules that only restrict do not count."""
        inventory, settings = self.inventory, self.settings
        sets = settings.env or settings.permissions["allow"] or settings.output_style
        runs = inventory["hooks"] or inventory["mcp_servers"]
        return bool(sets or runs or any(documents(inventory)) or self.folder.instruction_files())

    @property
    def restricts(self) -> bool:
        """A file that cannot be read may."""
        rules = self.settings.permissions
        return bool(rules["ask"] or rules["deny"] or self.settings.fault)


class FolderReader:
    def __init__(self, layout: Layout, *, remember: bool) -> None:
        """Without `remember`, the cache is read but not written."""
        self._layout, self._remember = layout, remember
        self._state: tuple[Json, str] | None = None

    def _claude_state(self) -> tuple[Json, str]:
        self._state = self._state or read_document(user_folder().servers_file or "")
        return self._state

    def _about_project(self, root: str) -> Json:
        """What Claude Code keeps of a project in the user's `.claude.json`."""
        return table_in(table_in(self._claude_state()[0], "projects"), root)

    def user(self) -> Reading:
        folder = user_folder()
        settings, (state, fault) = Settings.read(folder.settings_file), self._claude_state()
        return self._read(folder, settings, table_in(state, "mcpServers"), fault, hooks=not settings.disables_hooks)

    def private_servers(self) -> dict[str, list[Server]]:
        """Those that the user has added for one project, by its folder."""
        folder = user_folder()
        roots = table_in(self._claude_state()[0], "projects")
        declared = {root: table_in(self._about_project(root), "mcpServers") for root in roots}
        return {
            root: _servers(folder, servers, PluginFolder(folder.path, {}))
            for root, servers in declared.items()
            if servers
        }

    def servers_turned_off(self, root: str) -> list[str]:
        return texts_in(self._about_project(root), "disabledMcpServers")

    def project(self, root: str) -> list[Reading]:
        """Strongest first."""
        local, shared = project_folders(root)
        own, team = Settings.read(local.settings_file), Settings.read(shared.settings_file)
        # Unlike in Claude Code, a project cannot turn off the user's hooks.
        hooks = not (team.disables_hooks if own.disables_hooks is None else own.disables_hooks)
        document, fault = read_document(shared.servers_file or "")
        servers = table_in(document, "mcpServers") if "mcpServers" in document else document
        if servers:
            user = Settings.read(user_folder().settings_file)
            choices = (own.document, team.document, user.document, self._about_project(root))
            refused = {name for choice in choices for name in texts_in(choice, "disabledMcpjsonServers")}
            servers = {name: server for name, server in servers.items() if name not in refused}
        return [self._read(local, own, {}, "", hooks=hooks), self._read(shared, team, servers, fault, hooks=hooks)]

    def _read(self, folder: Folder, settings: Settings, servers: Json, servers_fault: str, *, hooks: bool) -> Reading:
        inventory, problems = self._components(folder)
        reports = PluginFolder(folder.path, {})
        if not hooks:
            inventory["hooks"] = []
            for agent in inventory["agents"]:
                agent.get("meta", {}).pop("hooks", None)
        elif declared := settings.document.get("hooks"):
            from piplug.plugin.hooks import parse_events

            inventory["hooks"][:0] = parse_events(declared, settings.path, reports)
        inventory["mcp_servers"] = _servers(folder, servers, reports) if servers else []
        problems += _as_texts(folder, reports.problems)
        if servers_fault:
            problems.append(f"{servers_fault}, so its MCP servers do not load")
        return Reading(folder, inventory, settings, problems)

    def _components(self, folder: Folder) -> tuple[Inventory, list[str]]:
        """Parsing them is too slow for each of pi's starts, so they are read again only when a page has changed."""
        pages: dict[str, object] = {}
        problems = []
        for name in _COMPONENT_FOLDERS if folder.scope != "local" else ():
            files = list(islice(file_statuses(top := os.path.join(folder.path, name)), MAX_FILES + 1))
            if len(files) > MAX_FILES:
                problems.append(f"Only the first {MAX_FILES:,} files of `{top}` are read")
            pages |= {f"{name}/{path}": status for path, status in files if path.lower().endswith(".md")}
        for page in [page for page in pages if "/." in page or not os.access(f"{folder.path}/{page}", os.R_OK)]:
            del pages[page]
            if "/." not in page:
                problems.append(f"`{folder.path}/{page}` may not be read, so it does not load")
        if not pages:
            return empty_inventory(), problems

        def read() -> tuple[Inventory, list[str]]:
            from piplug.claude.components import read_components

            inventory, found = read_components(folder.path, pages)
            return inventory, _as_texts(folder, found)

        inventory, found = cached(self._layout, "folder", folder.path, pages, read, remember=self._remember)
        return inventory, problems + found


def _servers(folder: Folder, declared: Json, reports: PluginFolder) -> list[Server]:
    from piplug.plugin.servers import parse_servers

    return parse_servers(declared, folder.servers_file or "", reports)


def _as_texts(folder: Folder, problems: list[Problem]) -> list[str]:
    """Only those by which something does not load. The rest would be said at every start, to no use."""
    return [
        f"In `{os.path.join(folder.path, problem.file)}`, {problem.message}"
        for problem in problems
        if problem.broken or problem.rule in ("unknown-event", "duplicate-component")
    ]
