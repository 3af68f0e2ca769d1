"""What the plugins do as a session starts, is compacted, changes its model and ends."""

from piplug.install.stub import refresh_stub
from piplug.pi import packages
from piplug.pi.channel import Host, background, explain
from piplug.pi.components.menu import menu_rows, set_menu, write_menu
from piplug.pi.messages import Compaction, ModelSelect, Reason, SessionStart
from piplug.pi.plugin_set import PluginSet
from piplug.pi.tools.on_demand import recall_tasks
from piplug.pi.tools.registry import free_name, register_tools

# pi's reasons, in Claude Code's words.
_START_SOURCES = {"new": "clear", "reload": "startup"}
_END_REASONS = {"quit": "prompt_input_exit", "new": "clear", "resume": "resume"}
_ASYNC_GRACE_SECONDS = 2


def start(active: PluginSet, host: Host, params: SessionStart) -> None:
    session, reason = active.session, params["event"]["reason"]
    if params["taken"]:
        session.warn(host, "Another extension has `/plugin`, so use `/piplug`")
    refresh_stub(session.layout)
    packages.start_extensions(session, host, active.plugins, params["event"])
    if chosen := params.get("channels"):
        from piplug.pi.inbox import channels

        channels.choose(session, host, active.plugins, chosen)
    for name, (plugin, server) in active.servers.items():
        from piplug.pi.components.servers import connect

        session.connecting.append(background(connect, host.detached(), session, name, plugin, server))
    if active.styles.are_offered:
        active.styles.check_settings(host)
        name = free_name(session, host, "output-style", "plugin-output-style", set(host.ask("names")["commands"]))
        command = {"name": name, "description": "Choose how the model writes", "method": "style"}
        host.tell("registerCommand", **command)
        active.commands.append(command)
    register_tools(active, host)
    active.main_agent.start_session(host)
    if reason == "startup" and (trigger := params.get("setup")):
        if trigger in ("init", "maintenance"):
            active.hooks.fire(host, "Setup", {"trigger": trigger})
        else:
            session.warn(host, "`--plugin-setup` takes `init` or `maintenance`")
    start_plugins(active, host, reason, params.get("model"))


def start_plugins(active: PluginSet, host: Host, reason: str, model: str | None) -> None:
    """Fire SessionStart, and watch files. After a reload, the session starts only for plugins that are new to it."""
    session, hooks = active.session, active.hooks
    started = session.recall("started") if reason == "reload" else []
    session.remember(host, "started", *(handler.plugin.root for handler in hooks.by_event.get("SessionStart", ())))
    fields = {"source": _START_SOURCES.get(reason, reason), "model": model}
    verdict = hooks.fire(host, "SessionStart", fields, only=lambda handler: handler.plugin.root not in started)
    session.add_context(host, verdict.texts("context"))
    active.watch_files(host)
    active.start_monitors(host)


def discover_resources(active: PluginSet, host: Host, _: object) -> dict[str, list[str]]:
    session, menus = active.session, []
    try:
        active.menu = rows = menu_rows(active.skills.typeable(host)) if session.has_ui else []
        if rows and not set_menu(host, rows):
            active.menu = None
            menus.append(write_menu(session, rows))
    except OSError as error:
        session.warn(host, f"The plugins' commands work, but are missing from the menu: {explain(error)}")
    return {"promptPaths": menus, "themePaths": packages.themes(active.plugins)}


def before_compaction(active: PluginSet, host: Host, event: Compaction) -> dict[str, bool] | None:
    fields = {"trigger": _trigger(event), "custom_instructions": event.get("customInstructions") or None}
    if reason := active.hooks.fire(host, "PreCompact", fields).reason("block", "stop"):
        active.session.say(host, f"A hook blocked the compaction: {reason}", "warning")
        return {"cancel": True}
    return None


def after_compaction(active: PluginSet, host: Host, event: Compaction) -> None:
    recall_tasks(active, host)
    active.hooks.fire(host, "PostCompact", {"trigger": _trigger(event), "compact_summary": event["summary"]})
    verdict = active.hooks.fire(host, "SessionStart", {"source": "compact"})
    active.session.add_context(host, verdict.texts("context"))


def _trigger(event: Compaction) -> str:
    return "manual" if event["reason"] == "manual" else "auto"


def model_selected(active: PluginSet, host: Host, event: ModelSelect) -> None:
    fields = {"from_model": event.get("previous"), "to_model": event["model"], "source": event["source"]}
    active.session.add_context(host, active.hooks.fire(host, "PostModelSwitch", fields).texts("context"))


def shut_down(active: PluginSet, host: Host, event: Reason) -> None:
    if active.session.recall("jobs"):
        active.jobs.board.shut_down(host, is_reload=event["reason"] == "reload")
    if event["reason"] != "reload":
        reason = _END_REASONS.get(event["reason"], "other") if active.session.has_ui else "other"
        active.hooks.fire(host, "SessionEnd", {"reason": reason})
    active.language_servers.stop()
    active.hooks.state.unawaited.finish(_ASYNC_GRACE_SECONDS)
