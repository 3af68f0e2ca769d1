"""Claude Code's folders as plugins: the user's own, and those of the projects around the working folder."""

from __future__ import annotations

import os

from piplug.claude.answers import Answer, read_answer, record_in_passing
from piplug.claude.config import FOLDERS_OFF, checkout_ancestors, left_out
from piplug.claude.folders import Folder
from piplug.claude.parts import hook_key
from piplug.claude.reading import FolderReader, Reading, without_hooks
from piplug.claude.trust import InForce, ProjectTrust, whole_configuration
from piplug.install.context import Context
from piplug.install.declared import declared_notices
from piplug.install.folders import projects_here, user_has_configuration, user_key, user_yes, warn_of_problems
from piplug.model.plugins import Hook, Inventory, Server, skills_and_commands
from piplug.pi.plugins import Kind, News, Plugin
from piplug.plugin.behaviour import hook_action
from piplug.store.layout import USER
from piplug.store.migrations import empty_inventory


def folder_plugins(context: Context, urgent: list[str], news: list[News], read_only: bool) -> list[Plugin]:
    """Strongest first. `urgent` gets the warnings that tell of rules that are unknown."""
    loader = _Loader(context, urgent, news, read_only)
    own = loader.user()
    projects = [plugin for project in projects_here(context, loader.reader) for plugin in loader.project(project)]
    if FOLDERS_OFF not in context.index.settings:
        news += [News(notice, once=True) for notice in declared_notices(context)]
    if not own:
        return projects
    projects = [_beside(plugin, own[0], loader.private) for plugin in projects]
    skills = {skill["name"] for plugin in projects for skill in plugin.inventory["skills"]}
    return [*projects, own[0]._replace(inventory=_without(own[0].inventory, "commands", skills)), *own[1:]]


class _Loader:
    def __init__(self, context: Context, urgent: list[str], news: list[News], read_only: bool) -> None:
        self.context, self.urgent, self.news = context, urgent, news
        self.read_only = read_only
        self.reader = FolderReader(context.layout, remember=not read_only)
        self.private: list[Server] = []  # the servers that the user has added for this project
        self._servers_off: list[str] = []
        self._hooks_off = self._has_user_yes = False

    def user(self) -> list[Plugin]:
        answer = read_answer(self.context.index, user_key())
        if not answer and FOLDERS_OFF not in self.context.index.settings:
            self._offer_user_folder()
        if not (answer and answer["accepted"]):
            return []
        reading, around = self.reader.user(), checkout_ancestors(self.context.cwd)
        self.private = next(iter(self.reader.private_servers(around).values()), [])
        self._servers_off = [name for folder in around for name in self.reader.servers_turned_off(folder)]
        self._hooks_off, self._has_user_yes = bool(reading.settings.disables_hooks), True
        inventory = reading.inventory
        inventory["mcp_servers"] = [*self.private, *_other_servers(inventory["mcp_servers"], self.private)]
        self._report(reading)
        if reading.settings.fault:
            return self._plugins(reading.folder, _while_unreadable(reading, answer), "its settings cannot be read")
        if (now := user_yes(reading)) != answer and not self.read_only:
            record_in_passing(self.context.layout, user_key(), answer, now)
        return self._plugins(reading.folder, InForce(inventory, whole_configuration(reading), []), "")

    def _offer_user_folder(self) -> None:
        if user_has_configuration(self.reader, reading := self.reader.user()):
            message = f"Your Claude Code configuration in `{reading.folder.name}`, with its rules, is not used in pi"
            self.news.append(News(f"{message}; `piplug setup` asks you about it", once=True))

    def project(self, project: ProjectTrust) -> list[Plugin]:
        if not project.answer and FOLDERS_OFF in self.context.index.settings:
            return []
        if project.answer and project.is_trusted:
            if (now := project.with_new_rules()) != project.answer and not self.read_only:
                record_in_passing(self.context.layout, project.key, project.answer, now)
            if project.is_worth_asking and not project.faults:
                state = "has changed. What is new stays off, and its old guards hold,"
                self.news.append(News(f"`{project.name}` {state} until you run `piplug trust`", urgent=True))
        elif project.is_worth_asking:
            state = f"The Claude Code configuration in `{project.name}` is off"
            self.news.append(News(f"{state} until you run `piplug trust`"))
        wants_hooks = any(reading.settings.disables_hooks is False for reading in project.readings)
        plugins = []
        for reading, in_force in zip(project.readings, project.in_force(), strict=True):
            self._report(reading, quietly=not project.is_trusted)
            if not (project.is_trusted or self._has_user_yes):
                # Someone who has said yes to nothing is told of a broken file, and is not stopped by it.
                in_force.configuration["unreadable"] = []
            if self._hooks_off and not wants_hooks:
                in_force = in_force._replace(inventory=without_hooks(in_force.inventory), silenced=[])
            if _matters(reading, in_force):
                reason = "it has changed since you trusted it; run `/plugin trust`"
                plugins += self._plugins(reading.folder, in_force, reason)
        return plugins

    def _report(self, reading: Reading, *, quietly: bool = False) -> None:
        if reading.settings.fault:
            self.context.warn(message := left_out(reading.settings.fault))
            self.urgent.append(message)
        if not quietly:
            warn_of_problems(self.context, [reading])

    def _plugins(self, folder: Folder, in_force: InForce, reason: str) -> list[Plugin]:
        """The folder's, and one more for the guards that give no verdict for this `reason`."""
        inventory, configuration, silenced = in_force
        servers = (server for server in inventory["mcp_servers"] if server["name"] not in self._servers_off)
        inventory["mcp_servers"] = [_starting_in(folder.project or self.context.cwd, server) for server in servers]
        data = self.context.layout.data(USER, "claude-folder", [folder.path])
        plugin = Plugin(folder.name, folder.path, data, inventory, [], {}, imported=True)
        plugins = [plugin._replace(configuration=configuration)]
        if silenced:
            plugins.append(plugin._replace(inventory={**empty_inventory(), "hooks": silenced}).withhold(reason))
        return plugins


def _while_unreadable(reading: Reading, answer: Answer) -> InForce:
    """The user's guards and rules hold as they were last read."""
    last = answer["accepted"]["user"]
    configuration = whole_configuration(reading)
    configuration["settings"][0]["permissions"] = {"allow": [], "ask": last["ask"], "deny": last["deny"]}
    guards = [guard for guard in last["guards"] if "owner" not in guard["hook"]]
    whole = [guard["hook"] for guard in guards if hook_key(guard["hook"]) == guard["key"]]
    inventory: Inventory = {**reading.inventory, "hooks": [*whole, *reading.inventory["hooks"]]}
    return InForce(inventory, configuration, [guard["hook"] for guard in guards if guard["hook"] not in whole])


def _matters(reading: Reading, in_force: InForce) -> bool:
    """Most projects have nothing local, and most that are not trusted have no rules."""
    configuration = in_force.configuration
    rules = configuration["settings"][0]["permissions"]
    if rules["ask"] or rules["deny"] or configuration["unreadable"] or in_force.inventory["hooks"] or in_force.silenced:
        return True
    has_own = reading.has_content or os.path.exists(reading.settings.path)
    return configuration["trusted"] and (reading.folder.scope == "project" or has_own)


def _starting_in(folder: str, server: Server) -> Server:
    """Its relative paths start from the project, where a plugin's `cwd` would start from the plugin."""
    config = server["config"]
    if config["type"] != "stdio" or (written := config.get("cwd", "")).startswith("$"):
        return server
    return {**server, "config": {**config, "cwd": os.path.normpath(os.path.join(folder, written))}}


def _other_servers(servers: list[Server], stronger: list[Server]) -> list[Server]:
    return [server for server in servers if server["name"] not in {other["name"] for other in stronger}]


def _without(inventory: Inventory, kind: Kind, names: set[str]) -> Inventory:
    """Less the components of this kind that have one of these names, and less their hooks."""
    left = inventory.copy()
    left[kind] = [document for document in inventory[kind] if document["name"] not in names]
    gone = {document["path"] for document in inventory[kind] if document["name"] in names}
    left["hooks"] = [hook for hook in inventory["hooks"] if not ("owner" in hook and hook["file"] in gone)]
    return left


def _beside(plugin: Plugin, own: Plugin, private: list[Server]) -> Plugin:
    """A project's plugin, less what gives way to the user's. As in Claude Code, a skill never yields to a command."""
    if plugin.withheld:
        return plugin
    inventory = _without(plugin.inventory, "skills", {skill["name"] for skill in own.inventory["skills"]})
    inventory = _without(inventory, "commands", {one["name"] for one in skills_and_commands(own.inventory)})
    inventory["mcp_servers"] = _other_servers(inventory["mcp_servers"], private)
    repeated = set(map(hook_key, own.inventory["hooks"]))
    inventory["hooks"] = [hook for hook in inventory["hooks"] if "owner" in hook or hook_key(hook) not in repeated]
    return plugin._replace(inventory=inventory)


def without_twins(copy: Plugin, location: str, folders: list[Plugin]) -> Plugin:
    """A plugin that `import --config` made of `location`, less all that now loads from there in place."""
    real = os.path.realpath(location)
    originals = [
        plugin.inventory
        for plugin in folders
        if (its := plugin.configuration) and os.path.realpath(its["project"] or its["folder"]) == real
    ]
    inventory, prefix = copy.inventory.copy(), f"{copy.inventory['prefix']}:"
    for original in originals:
        for kind in ("skills", "commands", "agents", "output_styles"):
            inventory = _without(inventory, kind, {prefix + document["name"] for document in original[kind]})
        inventory["mcp_servers"] = _other_servers(inventory["mcp_servers"], original["mcp_servers"])
    in_place = [hook for original in originals for hook in original["hooks"] if "owner" not in hook]
    inventory["hooks"] = _unreplaced(inventory["hooks"], in_place)
    return copy._replace(inventory=inventory)


def _unreplaced(copied: list[Hook], in_place: list[Hook]) -> list[Hook]:
    """The copied hooks that the folder has neither unchanged nor edited. An edit keeps the occasion or the action."""

    def occasion(hook: Hook) -> tuple[str, ...]:
        return hook["event"], hook["matcher"], hook["handler"].get("if", "")

    def action(hook: Hook) -> tuple[str, ...]:
        return hook["event"], hook_action(hook)

    def whole(hook: Hook) -> tuple[str, ...]:
        return *occasion(hook), *action(hook)

    left, unpaired = list(copied), list(in_place)
    for aspect in (whole, action, occasion):
        for hook in list(unpaired):
            if twin := next((one for one in left if "owner" not in one and aspect(one) == aspect(hook)), None):
                left.remove(twin)
                unpaired.remove(hook)
    return left
