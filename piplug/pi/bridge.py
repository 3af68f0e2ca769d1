"""Holds a pi session's plugins, and passes each of pi's requests to the function that answers it."""

import os
import threading
from collections.abc import Callable
from contextlib import suppress
from functools import partial
from typing import Any

from piplug.api import Piplug
from piplug.pi import lifecycle, notices, prompts, runs
from piplug.pi.caller_protocol import has_caller
from piplug.pi.channel import Host, Refused, background
from piplug.pi.components.menu import menu_rows, set_menu
from piplug.pi.handover import Handover
from piplug.pi.hooks.bounds import bounded
from piplug.pi.hooks.calls import TimedResult
from piplug.pi.hooks.engine import HookState
from piplug.pi.messages import (
    CallChanges,
    CommandOutcome,
    Compaction,
    Facts,
    Loaded,
    ResultChanges,
    RunEnd,
    ToolCall,
    Typed,
)
from piplug.pi.plugin_set import PluginSet
from piplug.pi.prepared import prepare_next_start
from piplug.pi.session import PiSession
from piplug.pi.startup import LoadedPlugins, as_text, load_plugins, take_over
from piplug.pi.tools.on_demand import show_tasks
from piplug.pi.tools.registry import TOOLS, answer_call, method_of, register_tools
from piplug.pi.warmup import import_ahead, import_when_idle


def _complete(active: PluginSet, host: Host, params: Typed) -> object:
    from piplug.pi.ui.completion import complete_command, complete_style

    if params["command"] == "jobs":
        return None
    if params["command"] == "style":
        return complete_style(params["typed"], active.styles.names)
    rows = complete_command(params["typed"])
    background(import_ahead)
    return rows


def _channel(active: PluginSet, host: Host, pushed: Any) -> str | None:
    from piplug.pi.inbox import channels

    return channels.prompt_for(active.session, host, active.servers, pushed)


def _before_tool(active: PluginSet, host: Host, call: ToolCall) -> CallChanges | None:
    refusal = active.main_agent.refusal(call)
    if call["toolName"] == "bash" and call["input"].get("run_in_background"):
        refusal = refusal or active.jobs.redirection(call)
    return refusal or bounded(active.session).before(active.calls, host, call)


def _after_tool(active: PluginSet, host: Host, result: TimedResult) -> ResultChanges | None:
    changes = active.language_servers.after_tool(host, bounded(active.session).as_written(result))
    return active.instructions.after_tool(host, result, changes) if active.instructions else changes


def _after_compaction(active: PluginSet, host: Host, event: Compaction) -> None:
    if active.instructions:
        active.instructions.compacted()
    lifecycle.after_compaction(active, host, event)


def _after_navigation(active: PluginSet, host: Host, _: object) -> None:
    if active.instructions:
        active.instructions.forget_sent()
    show_tasks(active, host)


def _before_end(active: PluginSet, host: Host, event: RunEnd) -> str | None:
    may_have_news = active.session.recall("jobs") and not active.session.has_ui and event["outcome"] == "completed"
    news = active.jobs.board.await_news(host) if may_have_news else None
    return news or runs.before_end(active, host, event)


# A pi that was running before an upgrade sends these same names. Each function says which message it takes.
_REQUESTS: dict[str, Callable[[PluginSet, Host, Any], object]] = {
    "session_start": lifecycle.start,
    "resources_discover": lifecycle.discover_resources,
    "session_before_compact": lifecycle.before_compaction,
    "session_compact": _after_compaction,
    "session_tree": _after_navigation,
    "model_select": lifecycle.model_selected,
    "session_shutdown": lifecycle.shut_down,
    "input": prompts.submit,
    "before_agent_start": prompts.start,
    "before_request": prompts.before_request,
    "tool_call": _before_tool,
    "tool_result": _after_tool,
    "turn_end": lambda active, host, turn: active.calls.after_batch(host, turn),
    "agent_before_settle": _before_end,
    "agent_settled": runs.end,
    "style": lambda active, host, params: {"code": active.styles.command(host, params["typed"].strip())},
    "job": lambda active, host, params: active.jobs.board.run(host, params["id"]),
    "jobs": lambda active, host, _: active.jobs.board.choose_and_stop(host),
    "channel": _channel,
    "complete": _complete,
    **{method_of(tool): partial(answer_call, tool) for tool in TOOLS},
}


def session_plugins(piplug: Piplug) -> LoadedPlugins:
    """The active plugins, less those that a caller of `piplug-claude` has left out."""
    if not has_caller():
        return load_plugins(piplug)
    from piplug.pi.caller import load_for_caller

    return load_for_caller(piplug)


class Bridge:
    def __init__(self, host: Host, facts: Facts) -> None:
        with suppress(OSError):
            os.chdir(facts["cwd"])
        self.piplug = Piplug(cwd=facts["cwd"])
        loaded = take_over(self.piplug, handed) if (handed := facts.get("plugins")) else session_plugins(self.piplug)
        # Behind `piplug-claude` there is no person to ask, as in `pi -p`.
        self.session = PiSession(self.piplug.layout, {**facts, "mode": "print"} if has_caller() else facts)
        self._hook_state = HookState(self.session)
        self._replacing = threading.Lock()
        self._loaded = loaded
        self._idle_imports: threading.Timer | None = None
        self._start_key = facts.get("startKey")
        is_starting = facts.get("keepsPluginsLater", False) and "plugins" not in facts
        self._handover = Handover(lambda: self.active.plugins, is_deferred=is_starting)
        self._activate(PluginSet(host, self.session, self._hook_state, loaded))
        if "plugins" in facts:  # This child replaces another, and gets no `session_start`.
            self.active.watch_files(host)
            self.active.start_monitors(host)
            self.session.end_start(host)

    def for_pi(self) -> Loaded:
        """The answer to `load`."""
        return self.active.for_pi(self._handover.at_load())

    def _activate(self, plugins: PluginSet) -> None:
        self.active = plugins
        self.session.settings_env, self.session.user_env = plugins.settings_env, plugins.user_env
        for plugin in plugins.plugins:
            if plugin.linked and not plugin.withheld:
                from piplug.install.links import remember_guards

                remember_guards(self.piplug.layout, plugin.name, plugin.inventory)

    def answer(self, host: Host, method: str, params: Any) -> object:
        """A request keeps the set of plugins that it began with."""
        if self._idle_imports:
            self._idle_imports.cancel()
        if method == "session_start" and params["taken"]:
            self.session.command = "/piplug"
        if method == "session_start" and self._loaded.news:
            self._introduce(host)
        if method == "session_start" and has_caller():
            from piplug.pi.caller import introduce

            introduce(host, self.active.calls)
        if method not in ("session_start", "resources_discover", "session_shutdown"):
            self._handover.send(host)
        if method in ("command", "session_shutdown"):
            self.session.end_start(host)
        if method == "command":
            return self._command(host, params)
        try:
            return _REQUESTS[method](self.active, host, params)
        finally:
            # pi asks for resources last, and only if there are plugins.
            if method == "resources_discover" or (method == "session_start" and not self.active.plugins):
                self._end_start(host)

    def _introduce(self, host: Host) -> None:
        """Nothing has started yet, so a project that is trusted now needs no reload."""
        from piplug.pi.introduction import introduce

        if (loaded := introduce(self.piplug, host, self.session, self._loaded)) is not self._loaded:
            self._activate(PluginSet(host, self.session, self._hook_state, loaded))
            host.ask("replacePlugins", **self.active.for_pi(as_text(loaded.plugins)))

    def _end_start(self, host: Host) -> None:
        """A server that is still being set up may have more to say, and pi does not wait for it."""
        self._handover.send_soon(host.detached())
        if self.session.mode == "rpc":
            self._idle_imports = import_when_idle()
        if self._start_key:
            prepare_next_start(self.active, self._start_key, is_exact=self._loaded.is_of_index_alone)
        if any(thread.is_alive() for thread in self.session.connecting):
            background(self.session.await_start, host.detached())
        else:
            self.session.end_start(host)

    def _command(self, host: Host, params: Typed) -> CommandOutcome:
        from piplug.pi.ui.console import PiConsole

        console, typed, has_ui = PiConsole(host, self.session), params["typed"].strip(), self.session.has_ui
        if typed == notices.COMMAND:
            host.tell(
                "print", text="\n".join(self.session.recall("notices")) or "There are no notices in this session."
            )
            return {"code": 0}
        if typed or not has_ui:
            code = console.run_typed(typed)
        else:
            from piplug.pi.ui.picker import Picker

            code = Picker(console).open()
        # Whatever changed the plugins, this command or another program, pi catches up now. While the store is
        # unreadable there is nothing to catch up with, and the guards that are loaded stay.
        with self._replacing:
            now, old = session_plugins(self.piplug), self.active
            changed = not now.failure and (bool(old.failure) or as_text(now.plugins) != as_text(old.plugins))
            if changed and has_ui and self._add_in_place(host, now):
                return {"code": code}
            # Without a UI pi is not reloaded, and during a run the reload has to wait.
            if changed and (params.get("busy") or not has_ui):
                self.replace(host, now)
        return {"code": code, "reload": has_ui and changed}

    def _add_in_place(self, host: Host, loaded: LoadedPlugins) -> bool:
        """Whether the change was one that needs no reload, and is now made."""
        # An empty menu shows that this pi takes one at any time, and frees the names that the last one had.
        if not self.active.only_gains(loaded.plugins) or not set_menu(host, []):
            return False
        try:
            return self.replace(host, loaded)
        finally:
            set_menu(host, menu_rows(self.active.skills.typeable(host)))

    def replace(self, host: Host, loaded: LoadedPlugins) -> bool:
        """Make these the active plugins at once, unless that takes a reload. Their servers and menu wait for one."""
        old, new = self.active, PluginSet(host, self.session, self._hook_state, loaded)
        if not new.can_replace(old):
            return False
        try:
            host.ask("replacePlugins", **new.for_pi(as_text(new.plugins)))
        except Refused:  # This pi still runs the JavaScript of an earlier piplug.
            return False
        self._activate(new)
        old.replaced.set()
        register_tools(new, host, again=True)
        _, model = host.ask("models").get("current") or (None, None)
        lifecycle.start_plugins(new, host, "reload", model)
        return True
