"""In a pi that `piplug-claude` has started, the caller decides which plugins load and which calls run."""

import json
import os
from collections.abc import Mapping
from contextvars import ContextVar

from piplug.api import Piplug
from piplug.model.plugins import Document
from piplug.pi.caller_protocol import MARK, VARIABLE, CallAnswer, CallQuestion, Introduction, Limits, leave_notice
from piplug.pi.channel import Host
from piplug.pi.hooks.calls import Calls, Decision
from piplug.pi.messages import ToolCall
from piplug.pi.naming import BUILT_IN_AGENTS
from piplug.pi.plugins import Component, Plugin, enabled_components
from piplug.pi.startup import LoadedPlugins, load_plugins
from piplug.pi.tools.registry import BY_NAME, method_of
from piplug.pi.tools.rules import allows
from piplug.plugin.frontmatter import names_in
from piplug.store.layout import claude_folder

_MAX_ROUNDS = 3
_doubts: ContextVar[list[str]] = ContextVar("doubts")


def _limits() -> Limits:
    limits: Limits = json.loads(os.environ[VARIABLE])
    return limits


def load_for_caller(piplug: Piplug) -> LoadedPlugins:
    limits = _limits()
    loaded = _load_sources(piplug, limits)
    for news in loaded.news:
        leave_notice(news.message)
    plugins = loaded.plugins
    if limits["folders"]:
        from piplug.pi.caller_plugins import plugin_in

        # As in Claude Code, each takes the place of an installed plugin of its name.
        named = {plugin.name: plugin for plugin in (plugin_in(piplug, root) for root in limits["folders"])}
        plugins = [*named.values(), *(plugin for plugin in plugins if plugin.name not in named)]
    if not limits["servers"]:
        plugins = list(map(_without_servers, plugins))
    return loaded._replace(plugins=plugins)


def _load_sources(piplug: Piplug, limits: Limits) -> LoadedPlugins:
    if not limits["user"] and not limits["project"]:
        return LoadedPlugins([], [])
    # No project holds the top folder, so only the user's plugins are active there.
    loaded = load_plugins(piplug if limits["project"] else Piplug(cwd=os.sep))
    if limits["user"]:
        return loaded
    users = {plugin.data for plugin in load_plugins(Piplug(cwd=os.sep)).plugins}
    return loaded._replace(plugins=[plugin for plugin in loaded.plugins if plugin.data not in users])


def _without_servers(plugin: Plugin) -> Plugin:
    agents: list[Document] = [
        {**agent, "meta": {key: value for key, value in agent.get("meta", {}).items() if key != "mcpServers"}}
        for agent in plugin.inventory["agents"]
    ]
    return plugin._replace(inventory={**plugin.inventory, "mcp_servers": [], "agents": agents})


def introduce(host: Host, calls: Calls) -> None:
    """Only once pi has the answer to `load`, since the caller then counts on being asked about every call."""
    if denied := _limits()["denied"]:
        calls.permissions.add(host, "deny", denied, "`--disallowedTools`")  # for the results of searches
    plugins = calls.hooks.plugins
    introduction: Introduction = {
        "plugins": [{"name": plugin.name, "path": plugin.root} for plugin in plugins if not plugin.configuration],
        "skills": list(enabled_components(plugins, "skills", "commands")),
        "agents": [*BUILT_IN_AGENTS, *enabled_components(plugins, "agents")] if plugins else [],
        "servers": calls.servers,
        "readable": [os.path.join(calls.session.lease.folder, "jobs")],
        "grants": _grants(enabled_components(plugins, "skills", "commands")),
    }
    for plugin in plugins:
        # A folder of Claude Code's also holds its login and its history.
        skills = (os.path.dirname(os.path.join(plugin.root, one["path"])) for one in plugin.inventory["skills"])
        introduction["readable"] += skills if plugin.configuration else [plugin.root]
    host.tell("notify", message=MARK + json.dumps(introduction), level="info")


def _grants(skills: dict[str, Component]) -> dict[str, list[str]]:
    """A project's are left out, like its `allow` rules."""
    grants = {}
    for skill in skills.values():
        plugin, rules = skill.plugin, names_in(skill.meta.get("allowed-tools"))
        if rules and not (plugin.configuration and plugin.configuration["project"]):
            grants[skill.name] = [rule.replace("${CLAUDE_PLUGIN_ROOT}", plugin.root) for rule in rules]
    return grants


class CallerCalls(Calls):
    """What the hooks let through still needs the caller's leave. Spans and agents' own tools come this way too."""

    def decide(self, host: Host, event: ToolCall) -> Decision:
        """An input that the caller changes passes the hooks again."""
        for _ in range(_MAX_ROUNDS):
            decision, doubts = self._decide_without_asking(host, event)
            answer = self._ask_caller(host, event, decision, "\n".join(doubts))
            if decision.refusal:
                return decision
            if "input" not in answer:
                return decision._replace(refusal=answer.get("refusal"))
            event = {**event, "input": dict(answer["input"])}
        return decision._replace(refusal="A hook and the caller keep changing this call, so it did not run")

    def _decide_without_asking(self, host: Host, event: ToolCall) -> tuple[Decision, list[str]]:
        """Also gives what a person would have been asked, so that the caller gets one question."""
        doubts: list[str] = []
        token = _doubts.set(doubts)
        try:
            return super().decide(host, event), doubts
        finally:
            _doubts.reset(token)

    def _ask(self, host: Host, question: str, name: str, given: Mapping[str, object], by: str = "A hook") -> str | None:
        _doubts.get().append(f"{by} wants this call confirmed: {question}")
        return None

    def _ask_caller(self, host: Host, event: ToolCall, decision: Decision, doubt: str) -> CallAnswer:
        name, parent = event["toolName"], event.get("parentToolCallId")
        call, folder = self.as_call(name, decision.input), self.session.folder_of(parent)
        # A project's `allow` rules come from whoever wrote the project.
        users_rules = [rule for rule in self.permissions.rules("allow") if rule.roots == (claude_folder(),)]
        question: CallQuestion = {
            "id": event["toolCallId"],
            "tool": name,
            "input": decision.input,
            "parent": parent,
            "folder": folder,
            "isOwn": name in BY_NAME and name in self.session.recall(f"{method_of(BY_NAME[name])} tool"),
            "subject": list(call.subject),
            "isAllowed": allows(users_rules, call, folder),
            "refusal": decision.refusal,
            "doubt": doubt,
        }
        said = host.ask("select", title=json.dumps({"topic": "bridge call", **question}), options=[MARK])
        answer: CallAnswer = json.loads(said) if said else {"refusal": "The run was interrupted"}
        return answer
