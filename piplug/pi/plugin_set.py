"""Everything that follows from the active plugins. The bridge replaces it whole; the session outlives it."""

from __future__ import annotations

import threading
from functools import cached_property
from typing import TYPE_CHECKING

from piplug.model.events import EVENTS
from piplug.pi.caller_protocol import has_caller
from piplug.pi.channel import Host
from piplug.pi.claude_launcher import calls_claude
from piplug.pi.components.agents import Agents
from piplug.pi.components.main_agent import MainAgent
from piplug.pi.components.menu import Row
from piplug.pi.components.skills import Skills
from piplug.pi.components.styles import Styles
from piplug.pi.hooks.calls import Calls
from piplug.pi.hooks.engine import Hooks, HookState
from piplug.pi.hooks.protection import WRITING_TOOLS
from piplug.pi.launchers import Launchers
from piplug.pi.lsp.servers import LanguageServers
from piplug.pi.messages import Loaded
from piplug.pi.plugins import Component, Plugin, configurations, named_servers
from piplug.pi.session import PiSession
from piplug.pi.startup import LoadedPlugins, as_text
from piplug.pi.tools.on_demand import keeps_tasks, starts_jobs, wanted_tools

if TYPE_CHECKING:
    from piplug.pi.components.instructions import Instructions
    from piplug.pi.jobs.launching import Jobs

# Any active plugin needs these of pi's events, whether or not it has hooks.
_ALWAYS = ("resources_discover", "input", "before_agent_start", "agent_settled", "session_shutdown")


def _kind_of_calls() -> type[Calls]:
    if not has_caller():
        return Calls
    from piplug.pi.caller import CallerCalls

    return CallerCalls


def _needs_reload(plugin: Plugin) -> bool:
    """Apart from servers, these are set up only as a session starts."""
    inventory = plugin.inventory
    at_start = (inventory["extensions"], inventory["pi_themes"], inventory["output_styles"], inventory["settings"])
    return bool(plugin.configuration) or any(at_start)


class PluginSet:
    def __init__(self, host: Host, session: PiSession, hook_state: HookState, loaded: LoadedPlugins) -> None:
        self.session = session
        self.plugins, self.failure = loaded.plugins, loaded.failure
        if self.plugins:
            session.lease.claim([plugin.folder for plugin in self.plugins if plugin.folder])
        self.replaced = threading.Event()  # ends this set's background work
        self.commands: list[dict[str, str]] = []  # those that were registered with pi as the session started
        self.menu: list[Row] | None = []  # likewise; `None` if this pi took it only as files
        self.wanted_tools = wanted_tools(self.plugins)
        self.servers = named_servers(self.plugins)
        self.hooks = Hooks(session, hook_state, self.plugins)
        self.calls = _kind_of_calls()(self.hooks, list(self.servers), Launchers(session, self.plugins))
        self.language_servers = LanguageServers(self.calls, self.plugins, self.replaced)
        self.skills = Skills(self.calls, self.plugins)
        self.settings_env: dict[str, str] = {}
        self.user_env: dict[str, str] = {}
        self.instructions: Instructions | None = None
        if configurations(self.plugins):
            self._configure(host)
        self.agents = Agents(self.skills, self.plugins, self.instructions.for_agent if self.instructions else None)
        self.styles = Styles(session, self.plugins)
        self.main_agent = MainAgent(host, self.agents, self.styles, self.plugins)
        for warning in loaded.warnings:
            session.warn(host, warning, urgent=warning in loaded.urgent)
        for warning in self.calls.permissions.warnings:
            session.warn(host, warning, urgent=True)

    def _configure(self, host: Host) -> None:
        """What only Claude Code's own folders have."""
        from piplug.claude.environment import settings_environment
        from piplug.pi.components.instructions import Instructions

        self.settings_env, self.user_env, warnings = settings_environment(configurations(self.plugins))
        for warning in warnings:
            self.session.warn(host, warning)
        self.instructions = Instructions(self.calls, configurations(self.plugins))

    @property
    def components(self) -> list[Component]:
        return [*self.skills.components.values(), *self.agents.components.values(), *self.styles.components.values()]

    @cached_property
    def jobs(self) -> Jobs:
        from piplug.pi.jobs.launching import Jobs

        return Jobs(self.hooks)

    def for_pi(self, handover: str) -> Loaded:
        hooked = [EVENTS[name] for name in self.hooks.by_event]
        events = {*_ALWAYS, *(carrier for event in hooked for carrier in event.carriers)}
        guarded = {carrier for event in hooked if event.guard for carrier in event.carriers}
        # The bash tool's commands get the plugins' executables, and what SessionStart hooks export.
        if self.hooks.has("SessionStart") or any(plugin.inventory["bin"] for plugin in self.plugins):
            events.add("tool_call")
        if starts_jobs(self) or self.settings_env or any(map(calls_claude, self.plugins)):
            events.add("tool_call")
        if self.instructions:
            events |= {"tool_result", "session_tree", "session_compact"}
        if self.servers:
            events.add("before_request")
        if self.language_servers.extensions or self.calls.permissions.filtered_tools:
            events.add("tool_result")
        if keeps_tasks(self):
            events |= {"session_tree", "session_compact"}
        if self.main_agent.agent or any("disallowed-tools" in skill.meta for skill in self.skills.components.values()):
            guarded.add("tool_call")
        if self.calls.permissions.restricts or self.hooks.agents_servers or has_caller():
            guarded.add("tool_call")
        return {
            "plugins": handover,
            "events": sorted(events) if self.plugins else [],
            "guarded": sorted(guarded),
            "guardedTools": list(WRITING_TOOLS) if self.plugins else [],
            "filteredTools": self.calls.permissions.filtered_tools,
            "failure": self.failure,
        }

    def can_replace(self, old: PluginSet) -> bool:
        """Whether it can without a reload. Servers and extensions run until one, and so must their guards."""
        return self._held_by_pi() >= old._held_by_pi() and self.main_agent.name == old.main_agent.name

    def only_gains(self, plugins: list[Plugin]) -> bool:
        """Whether these are its own plugins, unchanged, and more that bring nothing that waits for a reload."""
        own, given = ({as_text([plugin]): plugin for plugin in some} for some in (self.plugins, plugins))
        if self.failure or not own.keys() < given.keys() or named_servers(plugins) != self.servers:
            return False
        return not any(_needs_reload(given[key]) for key in given.keys() - own.keys())

    def _held_by_pi(self) -> set[tuple[str, str]]:
        servers = {(plugin.root, name) for name, (plugin, _) in self.servers.items()}
        return servers | {(plugin.root, path) for plugin in self.plugins for path in plugin.inventory["extensions"]}

    def start_monitors(self, host: Host) -> None:
        """As in Claude Code, only where there is a person."""
        if self.session.has_ui and any(plugin.inventory["monitors"] for plugin in self.plugins):
            from piplug.pi.jobs.monitors import start_monitors

            start_monitors(host.detached(), self.calls, self.plugins, until=self.replaced)

    def watch_files(self, host: Host) -> None:
        if self.hooks.has("FileChanged"):
            from piplug.pi.hooks.watching import watch_files

            watch_files(host.detached(), self.hooks, until=self.replaced)
