"""All that a folder of Claude Code's holds now, whether or not it is accepted. It is read in place."""

from __future__ import annotations

import json
import os
import re
from collections.abc import Callable, Iterable
from itertools import islice
from typing import NamedTuple, TypeVar

from piplug.claude.files import cached, file_statuses
from piplug.claude.folders import Folder, project_folders, state_file, user_folder
from piplug.claude.settings import Settings, read_document, table_in, texts_in
from piplug.model.plugins import Hook, Inventory, Server
from piplug.plugin.behaviour import documents
from piplug.secrets import redact_quoted
from piplug.store.layout import Layout
from piplug.store.migrations import empty_inventory
from piplug.util.documents import Json

T = TypeVar("T")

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
        sets = settings.env or settings.permissions["allow"] or settings.output_style or settings.instruction_excludes
        runs = inventory["hooks"] or inventory["mcp_servers"]
        # `import --project` is for the team's plugins. One that Claude Code installed for this person takes trust.
        plugins = self.folder.scope == "local" and any(settings.declared_plugins.values())
        return bool(sets or runs or plugins or any(documents(inventory)) or self.folder.instruction_files())


class FolderReader:
    def __init__(self, layout: Layout, *, remember: bool) -> None:
        """Without `remember`, the cache is read but not written."""
        self._layout, self._remember = layout, remember
        self._state: tuple[Json, str] | None = None

    def _claude_state(self) -> tuple[Json, str]:
        self._state = self._state or read_document(state_file())
        return self._state

    def _about_project(self, root: str) -> Json:
        """What Claude Code keeps of a project in the user's `.claude.json`."""
        return table_in(table_in(self._claude_state()[0], "projects"), root)

    def user(self) -> Reading:
        folder = user_folder()
        settings, (state, fault) = Settings.read(folder.settings_file), self._claude_state()
        return self._read(folder, settings, table_in(state, "mcpServers"), fault, hooks=not settings.disables_hooks)

    def private_servers(self, roots: Iterable[str] | None = None) -> dict[str, list[Server]]:
        """Those that the user has added for one of these projects, or for any, by its folder."""
        roots = table_in(self._claude_state()[0], "projects") if roots is None else roots
        declared = {root: table_in(self._about_project(root), "mcpServers") for root in roots}
        return {root: self._servers(user_folder(), root, servers)[0] for root, servers in declared.items() if servers}

    def servers_turned_off(self, root: str) -> list[str]:
        return texts_in(self._about_project(root), "disabledMcpServers")

    def project(self, root: str) -> list[Reading]:
        """Strongest first."""
        local, shared = project_folders(root)
        own, team = Settings.read(local.settings_file), Settings.read(shared.settings_file)
        # Unlike in Claude Code, a project cannot turn off the user's hooks.
        hooks = not (team.disables_hooks if own.disables_hooks is None else own.disables_hooks)
        document, fault = read_document(shared.servers_file)
        servers = table_in(document, "mcpServers") if "mcpServers" in document else document
        if servers:
            user = Settings.read(user_folder().settings_file)
            choices = (own.document, team.document, user.document, self._about_project(root))
            refused = {name for choice in choices for name in texts_in(choice, "disabledMcpjsonServers")}
            servers = {name: server for name, server in servers.items() if name not in refused}
        return [self._read(local, own, {}, "", hooks=hooks), self._read(shared, team, servers, fault, hooks=hooks)]

    def _read(self, folder: Folder, settings: Settings, servers: Json, servers_fault: str, *, hooks: bool) -> Reading:
        inventory, problems = self._components(folder)
        if not hooks:
            inventory = without_hooks(inventory)
        elif declared := table_in(settings.document, "hooks"):
            inventory["hooks"][:0], found = self._hooks(folder, declared)
            problems += found
        if servers:
            inventory["mcp_servers"], found = self._servers(folder, folder.path, servers)
            problems += found
        if servers_fault:
            problems.append(f"{servers_fault}, so its MCP servers do not load")
        return Reading(folder, inventory, settings, problems)

    def _cached(self, kind: str, key: str, depends_on: object, parse: Callable[[], T]) -> T:
        """Importing the parsers is too slow for each of pi's starts. What may hold a credential is never copied."""
        return cached(self._layout, kind, key, depends_on, parse, keeps=lambda one: self._remember and _is_plain(one))

    def _hooks(self, folder: Folder, declared: Json) -> tuple[list[Hook], list[str]]:
        def parse() -> tuple[list[Hook], list[str]]:
            from piplug.claude.components import read_settings_hooks

            return read_settings_hooks(folder, declared)

        return self._cached("hooks", folder.settings_file, declared, parse)

    def _servers(self, folder: Folder, key: str, declared: Json) -> tuple[list[Server], list[str]]:
        def parse() -> tuple[list[Server], list[str]]:
            from piplug.claude.components import read_folder_servers

            return read_folder_servers(folder, declared)

        return self._cached("servers", key, declared, parse)

    def _components(self, folder: Folder) -> tuple[Inventory, list[str]]:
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

        def parse() -> tuple[Inventory, list[str]]:
            from piplug.claude.components import read_components

            return read_components(folder, pages)

        inventory, found = self._cached("pages", folder.path, pages, parse)
        return inventory, problems + found


def without_hooks(inventory: Inventory) -> Inventory:
    """Its agents' hooks go too."""
    agents = [agent.copy() for agent in inventory["agents"]]
    for agent in agents:
        agent["meta"] = {key: value for key, value in agent.get("meta", {}).items() if key != "hooks"}
    return {**inventory, "hooks": [], "agents": agents}


def _is_plain(parsed: object) -> bool:
    """Whether it has no field that could hold a credential, and no text that looks like one."""
    content = json.dumps(parsed)
    has_fields = re.search(r'"(env|headers|oauth)": \{"', content)
    # As one line, a flag in `args` stands beside its value.
    return not has_fields and (line := content.replace('", "', " ").replace('\\"', '"')) == redact_quoted(line)
