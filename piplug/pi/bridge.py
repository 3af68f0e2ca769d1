"""What each of pi's events means for the plugins. `on_<name>` answers the request `<name>`."""

from __future__ import annotations

import os
import threading
from contextlib import suppress

from piplug.api import Piplug
from piplug.errors import PiplugError
from piplug.install.stub import refresh_stub
from piplug.pi.arguments import split_words
from piplug.pi.channel import Host, Refused, background, explain
from piplug.pi.components import agents, skills
from piplug.pi.components.main_agent import MainAgent
from piplug.pi.components.menu import write_menu
from piplug.pi.components.registration import load_extensions, register
from piplug.pi.components.styles import DEFAULT, Styles
from piplug.pi.hooks.calls import Calls
from piplug.pi.hooks.engine import Hooks, Verdict
from piplug.pi.hooks.protection import WRITING_TOOLS
from piplug.pi.plugins import Component, named_servers
from piplug.pi.session import PiSession
from piplug.pi.startup import as_text, load_plugins, take_over
from piplug.pi.tools.mapping import text_of
from piplug.util.documents import Json

_SOURCES = {"new": "clear", "reload": "startup"}
_ENDINGS = {"quit": "prompt_input_exit", "new": "clear", "resume": "resume"}
_LAST_MOMENT = 2


class Bridge:
    def __init__(self, host: Host, facts: Json) -> None:
        with suppress(OSError):
            os.chdir(facts["cwd"])
        self.piplug = Piplug(cwd=facts["cwd"])
        self.restarted = "plugins" in facts
        survey = take_over(self.piplug, facts["plugins"]) if self.restarted else load_plugins(self.piplug)
        plugins, warnings, self.failure = survey
        self.session = PiSession(self.piplug.layout, plugins, facts)
        self.hooks = Hooks(self.session)
        self.servers = named_servers(plugins)
        self.calls = Calls(self.hooks, list(self.servers))
        self.skills = skills.Skills(self.calls)
        self.agents = agents.Agents(self.calls, self.skills)
        self.styles = Styles(self.session)
        self.main_agent = MainAgent(host, self.agents, self.styles)
        self._connecting: list[threading.Thread] = []
        for warning in warnings:
            self.session.warn(host, warning)

    def on_load(self, host: Host, facts: Json) -> Json:
        """`events` are the ones worth forwarding; `guarded` are those that must not pass unasked."""
        session, has = self.session, self.hooks.has
        bars = self.main_agent.main or any(
            "disallowed-tools" in component.meta for component in self.skills.components.values()
        )
        guarded = {"tool_call": has("PreToolUse") or bars, "input": has("UserPromptSubmit", "UserPromptExpansion")}
        wanted = {
            **dict.fromkeys(("resources_discover", "input", "before_agent_start", "agent_settled"), True),
            "tool_call": has("SessionStart") or any(plugin.inventory["bin"] for plugin in session.plugins),
            "tool_result": has("PostToolUse", "PostToolUseFailure"),
            "turn_end": has("PostToolBatch"),
            "agent_before_settle": has("Stop", "StopFailure"),
            "session_before_compact": has("PreCompact"),
            "session_compact": has("PostCompact", "SessionStart"),
            "model_select": has("PostModelSwitch"),
            "session_shutdown": True,
        }
        if self.restarted:
            self.skills.tool = (session.recall("skill tool") or [self.skills.tool])[-1]
            self._watch(host)
        return {
            "plugins": as_text(session.plugins),  # pi only keeps this text, for a child that replaces this one
            "events": [event for event, needed in wanted.items() if needed and session.plugins],
            "guarded": [event for event, needed in guarded.items() if needed],
            "guardedTools": WRITING_TOOLS if session.plugins else [],
            "failure": self.failure,
        }

    def on_session_start(self, host: Host, params: Json) -> None:
        session, reason = self.session, params["event"]["reason"]
        if params["taken"]:
            session.warn(host, "Another extension has `/plugin`, so use `/piplug`")
        refresh_stub(session.layout)
        load_extensions(host, session, params["event"])
        for name, (plugin, server) in self.servers.items():
            from piplug.pi.components.servers import connect

            self._connecting.append(background(connect, host.detached(), session, name, plugin, server))
        register(host, session, self.skills, self.agents, self.styles)
        self.main_agent.start_session(host)
        if reason == "startup" and (trigger := params.get("setup")):
            if trigger in ("init", "maintenance"):
                self.hooks.fire(host, "Setup", {"trigger": trigger}, trigger)
            else:
                session.warn(host, "`--plugin-setup` takes `init` or `maintenance`")
        # After a reload, the session has started only for the plugins that are new to it.
        started = session.recall("started") if reason == "reload" else []
        hooked = (handler.plugin.root for handler in self.hooks.by_event.get("SessionStart", ()))
        session.remember(host, "started", *hooked)
        fields = {"source": _SOURCES.get(reason, reason), "model": params.get("model")}
        verdict = self.hooks.fire(
            host, "SessionStart", fields, fields["source"], only=lambda h: h.plugin.root not in started
        )
        session.add_context(host, verdict.texts("context"))
        self._watch(host)

    def _watch(self, host: Host) -> None:
        if self.hooks.has("FileChanged"):
            from piplug.pi.hooks.watching import watch_files

            watch_files(host.detached(), self.hooks)

    def on_resources_discover(self, host: Host, params: Json) -> Json:
        menu = None
        try:
            if self.session.has_ui and (typeable := self.skills.typeable(host)):
                menu = write_menu(self.session, typeable)
        except OSError as error:
            self.session.warn(host, f"The plugins' commands work, but are missing from the menu: {explain(error)}")
        themes = [os.path.join(p.root, path) for p in self.session.plugins for path in p.inventory["pi_themes"]]
        if themes and self.session.mode == "tui":
            from piplug.pi.components.themes import restore_theme

            background(restore_theme, host.detached())
        return {"promptPaths": [menu] if menu else [], "themePaths": themes}

    def on_session_shutdown(self, host: Host, event: Json) -> None:
        if event["reason"] != "reload":
            reason = _ENDINGS.get(event["reason"], "other") if self.session.has_ui else "other"
            self.hooks.fire(host, "SessionEnd", {"reason": reason}, reason)
        self.hooks.unawaited.finish(_LAST_MOMENT)

    def on_input(self, host: Host, event: Json) -> Json:
        for thread in self._connecting:
            thread.join()
        line = event["text"]
        self.hooks.continuations = 0
        verdict = self.hooks.fire(host, "UserPromptSubmit", {"prompt": line})
        component, arguments = self.skills.typed(host, line) or (None, "")
        if component and not verdict.reason("block", "stop"):
            fields = {"expansion_type": "slash_command", "command_source": "plugin", "prompt": line}
            fields |= {"command_name": component.name, "command_args": arguments}
            second = self.hooks.fire(
                host, "UserPromptExpansion", fields, [component.name, component.name.partition(":")[2]]
            )
            verdict = Verdict(verdict.answers + second.answers)
        try:
            if reason := verdict.reason("block", "stop"):
                raise Refused(f"A hook blocked this prompt: {reason}")
            expanded = self._expand(host, component, arguments, queued=event["queued"]) if component else None
        except (Refused, PiplugError, OSError) as error:
            self.session.say(host, str(error), "error")
            return {"action": "handled"}
        self.session.add_context(host, verdict.texts("context"), deliverAs="steer" if event["queued"] else "nextTurn")
        return {"action": "continue"} if expanded is None else {"action": "transform", "text": expanded}

    def _expand(self, host: Host, component: Component, arguments: str, *, queued: bool) -> str:
        if skills.is_forked(component):
            # Only a tool call can lend tools to an agent, so the model is asked to make one.
            self.skills.requested[component.name] = arguments
            return f"Call the {self.skills.tool} tool with the skill `{component.name}`, and pass on its result."
        instructions = self.skills.use(host, component, arguments, typed=True)
        if not queued:
            self.main_agent.borrow_model(host, component)
        # pi would take a leading slash for another command.
        return f" {instructions}" if instructions.startswith("/") else instructions

    def on_before_agent_start(self, host: Host, event: Json) -> Json:
        for path in event["files"] if self.hooks.has("InstructionsLoaded") else ():
            if self.session.remember(host, "instructions", path):
                kind = "User" if os.path.dirname(path) == self.session.layout.agent else "Project"
                fields = {"file_path": path, "memory_type": kind, "load_reason": "session_start"}
                self.hooks.fire(host, "InstructionsLoaded", fields, "session_start")
        return self.main_agent.start_run(host)

    def on_tool_call(self, host: Host, event: Json) -> Json | None:
        return self.main_agent.refusal(event) or self.calls.before(host, event)

    def on_tool_result(self, host: Host, event: Json) -> Json | None:
        return self.calls.after(host, event)

    def on_turn_end(self, host: Host, event: Json) -> None:
        self.calls.after_batch(host, event)

    def on_skill(self, host: Host, call: Json) -> str:
        component, arguments, typed = self.skills.for_model(call["input"]["skill"], call["input"].get("args", ""))
        # pi gives an agent's calls the id of the call that started it, and a number.
        caller = call["id"].rpartition("/")[0]
        instructions = self.skills.use(host, component, arguments, typed=typed, agent_id=caller or None)
        if not skills.is_forked(component) or caller in self.calls.agents:  # An agent starts no agents.
            return instructions
        return self.agents.run(
            host, call["id"], str(component.meta.get("agent", agents.GENERAL)), instructions, component
        )

    def on_agent(self, host: Host, call: Json) -> str:
        given = call["input"]
        return self.agents.run(host, call["id"], given.get("subagent_type") or agents.GENERAL, given["prompt"])

    def on_agent_before_settle(self, host: Host, event: Json) -> str | None:
        """What to tell the model, if a hook keeps it going."""
        self.hooks.transcript.refresh(host)
        answer = self.hooks.transcript.answer
        fields: Json = {"last_assistant_message": text_of(answer["content"])}
        if event["outcome"] == "error":
            details = answer.get("errorMessage", "")
            self.hooks.fire(
                host, "StopFailure", {"error": _failure(details), "error_details": details, **fields}, _failure(details)
            )
        elif event["outcome"] == "completed":
            verdict = self.hooks.fire(host, "Stop", {"stop_hook_active": self.hooks.continuations > 0, **fields})
            if reason := verdict.reason("stop"):
                self.session.say(host, reason, "warning")
            elif verdict.texts("block") and self.hooks.may_continue(host):
                return "\n".join(["Stop hook feedback:", *verdict.texts("block"), *verdict.texts("context")])
            self.session.add_context(host, verdict.texts("context"), deliverAs="nextTurn")
        return None

    def on_agent_settled(self, host: Host, event: Json) -> None:
        self.calls.end_run(host)
        self.skills.requested.clear()
        self.main_agent.end_run(host)
        if self.session.has_ui and not event["aborted"]:
            self.hooks.notify(host, "idle_prompt", "pi is waiting for your input")

    def on_session_before_compact(self, host: Host, event: Json) -> Json | None:
        fields = {"trigger": _trigger(event), "custom_instructions": event.get("customInstructions", "")}
        if reason := self.hooks.fire(host, "PreCompact", fields, fields["trigger"]).reason("block", "stop"):
            self.session.say(host, f"A hook blocked the compaction: {reason}", "warning")
            return {"cancel": True}
        return None

    def on_session_compact(self, host: Host, event: Json) -> None:
        fields = {"trigger": _trigger(event), "compact_summary": event["summary"]}
        self.hooks.fire(host, "PostCompact", fields, fields["trigger"])
        verdict = self.hooks.fire(host, "SessionStart", {"source": "compact"}, "compact")
        self.session.add_context(host, verdict.texts("context"))

    def on_model_select(self, host: Host, event: Json) -> None:
        fields = {"from_model": event.get("previous"), "to_model": event["model"], "source": event["source"]}
        verdict = self.hooks.fire(host, "PostModelSwitch", fields, event["model"])
        self.session.add_context(host, verdict.texts("context"))

    def on_command(self, host: Host, params: Json) -> Json:
        from piplug.pi.ui.console import PiConsole
        from piplug.pi.ui.picker import Picker

        console, typed = PiConsole(host, self.session), params["typed"].strip()
        code = console.run_typed(typed) if typed or not self.session.has_ui else Picker(console).open()
        # Whatever changed the plugins, this command or another program, pi catches up now. While the store is
        # unreadable there is nothing to catch up with, and the guards that are loaded stay.
        now = load_plugins(self.piplug)
        changed = not now.failure and (self.failure or as_text(now.plugins) != as_text(self.session.plugins))
        return {"code": code, "reload": self.session.has_ui and bool(changed)}

    def on_style(self, host: Host, params: Json) -> Json:
        return {"code": self.styles.command(host, params["typed"].strip())}

    def on_complete(self, host: Host, params: Json) -> list[Json] | None:
        from piplug.pi.ui.console import completions

        typed = params["typed"]
        if params["command"] == "style":
            last, found = typed, [(name, "") for name in (DEFAULT, *self.styles.components) if name.startswith(typed)]
        else:
            before, _, last = typed.rpartition(" ")
            found = [(value, about or "") for value, about in completions(split_words(before), last)]
        # With the menu open, Enter would choose from it instead of submitting.
        if any(value == last for value, _ in found):
            return None
        lead = typed.removesuffix(last)
        rows = [{"value": lead + value, "label": value, "description": about} for value, about in found]
        return [row for row in rows if row["label"].isprintable()] or None


def _trigger(event: Json) -> str:
    return "manual" if event["reason"] == "manual" else "auto"


def _failure(message: str) -> str:
    """Claude Code's name for a model's error, from the status that opens pi's message."""
    names = {"400": "invalid_request", "401": "authentication_failed", "402": "billing_error", "429": "rate_limit"}
    return names.get(message[:3], "server_error" if message[:1] == "5" else "unknown")
