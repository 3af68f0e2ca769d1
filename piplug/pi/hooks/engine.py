"""The hook engine: which hooks an event reaches, running them together, and what their answers add up to."""

import os
import threading
import time
from collections.abc import Callable, Mapping
from functools import partial
from typing import NamedTuple

from piplug.claude.configuration import agent_hooks, agent_servers, scripts_key
from piplug.claude.watch import CodeWatch
from piplug.model.events import EVENTS
from piplug.model.plugins import Hook
from piplug.pi.channel import Host, Refused, background, explain
from piplug.pi.hooks.answers import Answer, Verdict, no_verdict
from piplug.pi.hooks.handlers import Detached, Handler
from piplug.pi.hooks.matching import fits
from piplug.pi.hooks.results import FileBefore
from piplug.pi.hooks.rows import log_run
from piplug.pi.hooks.surroundings import Surroundings
from piplug.pi.hooks.transcript import Transcript
from piplug.pi.hooks.unawaited import Unawaited
from piplug.pi.hooks.undecided import UndecidedGuards
from piplug.pi.loading import restoration_notice
from piplug.pi.plugins import Component, Plugin, enabled_components
from piplug.pi.session import PiSession, visible_lines
from piplug.pi.tools.mapping import Call
from piplug.plugin.support import GAPS, hook_gap
from piplug.plugin.triggers import is_async, is_guard, trigger_of
from piplug.store.seals import Seal
from piplug.util import text

MAX_TEXT = 10_000
_PREVIEW = 2_000  # of context that is longer than `MAX_TEXT`
CAP_VARIABLE = "CLAUDE_CODE_STOP_HOOK_BLOCK_CAP"


def continuation_cap() -> int:
    setting = os.environ.get(CAP_VARIABLE, "")
    return int(setting) if setting.isdecimal() else 8


def _is_loaded(plugin: Plugin, hook: Hook) -> bool:
    """A guard that pi cannot run stays, to give no verdict. Claude Code too runs no PowerShell where there is none."""
    gap = hook_gap(plugin.inventory, hook)
    return not gap or (is_guard(hook) and gap != "PowerShell hook")


class HookState:
    """What hooks keep for the whole session, whichever plugins are active."""

    def __init__(self, session: PiSession) -> None:
        self.transcript = Transcript(session)
        self.continuations = 0  # how often hooks have kept the model going since the person last spoke
        self.watched: list[str] = []  # the paths that hooks have asked to have watched
        self.background_tasks: dict[str, Mapping[str, str]] = {}  # the running jobs, by id
        self.record = log_run  # takes each run of a hook
        self.unawaited = Unawaited()
        self.undecided = UndecidedGuards(session)
        # For the agent of each running `agent` hook, the hooks that are waiting for it. Its reads pass all the others.
        self.waiting_for: dict[str, frozenset[str]] = {}
        # For the tool calls that are under way, by id.
        self.plain_inputs: dict[str, Mapping[str, object]] = {}  # without the prelude that a bash command was given
        self.pending_context: dict[str, list[str]] = {}  # from PreToolUse hooks, to follow the result
        self.files_before: dict[str, FileBefore] = {}  # for the PostToolUse hooks of a write or an edit


class Occasion(NamedTuple):
    """One firing of an event."""

    event: str
    payload: Mapping[str, object]  # the hooks' input
    surroundings: Surroundings
    waiting: frozenset[str]  # the keys of the `agent` hooks whose work has caused it


class Hooks:
    """The hooks of one set of plugins."""

    def __init__(self, session: PiSession, state: HookState, plugins: list[Plugin]) -> None:
        self.session = session
        self.state = state
        self.plugins = plugins
        self._seals: dict[str, Seal] = {}
        self._code_watches: dict[tuple[str, str, str], CodeWatch] = {}
        self._sealing = threading.Lock()
        self.by_event: dict[str, list[Handler]] = {}
        for plugin in plugins:
            for hook in plugin.inventory["hooks"]:
                if "hooks" not in plugin.off and _is_loaded(plugin, hook):
                    for event in trigger_of(hook).events:
                        self.by_event.setdefault(event, []).append(Handler(session, plugin, hook))
        self.agents_servers: set[str] = set()  # the names of those that the person's own agents bring
        for agent in enabled_components([plugin for plugin in plugins if plugin.configuration], "agents").values():
            self._add_own(agent)

    def _add_own(self, agent: Component) -> None:
        """A `Stop` hook runs when the agent stops, whether it is the main one or not."""
        for hook in agent_hooks(agent.document):
            if _is_loaded(agent.plugin, hook):
                ends: list[Hook] = [{**hook, "event": "SubagentStop", "matcher": ""}] if hook["event"] == "Stop" else []
                for one in (hook, *ends):
                    self.by_event.setdefault(one["event"], []).append(
                        Handler(self.session, agent.plugin, one, agent.name)
                    )
        self.agents_servers |= {entry["name"] for entry in agent_servers(agent.document) if not isinstance(entry, str)}

    def _is_at_work(self, agent: str, event: str, fields: Mapping[str, object]) -> bool:
        """Whether the event comes from this agent's own work."""
        if "agent_id" not in fields:
            return self.session.recall("main agent")[:1] == [agent]
        return event != "SubagentStart" and fields.get("agent_type") == agent

    def has(self, *events: str) -> bool:
        return any(event in self.by_event for event in events)

    def reaches(self, event: str, call: Call) -> bool:
        """Whether firing this event about a tool call would run any hook."""
        return any(self._applies(handler, event, {}, call) for handler in self.by_event.get(event, ()))

    def _applies(self, handler: Handler, event: str, fields: Mapping[str, object], call: Call | None) -> bool:
        trigger = trigger_of(handler.hook)
        if trigger.owner and trigger.owner not in self.session.recall("invoked"):
            return False
        if handler.settings.get("once") and handler.key in self.session.recall("spent"):
            return False
        return fits(trigger, event, fields, call, self.session.cwd)

    def selects(self, handler: Handler, event: str, fields: Mapping[str, object], call: Call | None) -> bool:
        """Whether this firing of the event reaches the hook."""
        if not self._applies(handler, event, fields, call):
            return False
        return not handler.agent or self._is_at_work(handler.agent, event, fields)

    def fire(
        self,
        host: Host,
        event: str,
        fields: Mapping[str, object],
        call: Call | None = None,
        *,
        only: Callable[[Handler], bool] | None = None,
        agent_id: str | None = None,
    ) -> Verdict:
        """Run the hooks that fit. An event about a tool has its `call`, and `agent_id` if an agent made that."""
        self.state.transcript.observe(event, fields)
        waiting = self.state.waiting_for.get(agent_id or "", frozenset())
        handlers = {
            handler.key: handler  # a repeated one runs once
            for handler in self.by_event.get(event, ())
            if (not only or only(handler)) and self.selects(handler, event, fields, call)
            if handler.key not in waiting
        }
        if not handlers:
            return Verdict([])
        occasion, awaited = self._occasion(host, event, fields, call, waiting), []
        for handler in handlers.values():
            if not is_guard(handler.hook):
                self._spend(host, handler)
            if is_async(handler.hook):
                self._start_async(host, handler, occasion, partial(self._await, host.detached(), handler, occasion))
            else:
                awaited.append(handler)
        return Verdict(self._run_together(host, awaited, occasion))

    def _occasion(
        self, host: Host, event: str, fields: Mapping[str, object], call: Call | None, waiting: frozenset[str]
    ) -> Occasion:
        transcript = self.state.transcript
        transcript.refresh(host)
        surroundings = Surroundings(self.session, transcript.model, transcript.prompt_id)
        payload = {"session_id": self.session.id, "transcript_path": transcript.path, **surroundings.fields()}
        payload["hook_event_name"] = event
        if call:
            payload |= {"tool_name": call.name, "tool_input": call.input}
        if event in ("Stop", "SessionEnd"):  # Their hooks leave workers behind, which read it after pi has quit.
            self.session.lease.keeps_transcripts = True
        if EVENTS[event].stopping:
            payload |= {"background_tasks": list(self.state.background_tasks.values()), "session_crons": []}
        return Occasion(event, {**payload, **fields}, surroundings, waiting)

    def notify(self, host: Host, kind: str, message: str) -> None:
        """Fire Notification, and do not wait for its hooks."""
        if self.has("Notification"):
            fields = {"message": message, "notification_type": kind}
            self.state.unawaited.start("", partial(self.fire, host.detached(), "Notification", fields))

    def _spend(self, host: Host, handler: Handler) -> None:
        """A `once` hook runs no more in this session."""
        if handler.settings.get("once"):
            self.session.remember(host, "spent", handler.key)

    def _run_together(self, host: Host, handlers: list[Handler], occasion: Occasion) -> list[Answer]:
        # If a thread dies, its hook keeps this answer.
        answers = [Answer(block=f"{h.label} gave no verdict") if is_guard(h.hook) else Answer() for h in handlers]

        def run(position: int) -> None:
            answers[position] = self._run(host, handlers[position], occasion)

        status = next((text for handler in handlers if (text := handler.settings.get("statusMessage"))), None)
        if status:
            host.tell("status", text=visible_lines(status))
        others = [background(run, position) for position in range(1, len(handlers))]
        if handlers:
            run(0)
        for thread in others:
            thread.join()
        if status:
            host.tell("status", text=None)
        return answers

    def _run(self, host: Host, handler: Handler, occasion: Occasion) -> Answer:
        guards = is_guard(handler.hook)
        answer = self._ask(host, handler, occasion)
        if isinstance(answer, Detached):
            if not self._start_async(host, handler, occasion, answer.answer):
                answer.stop()
            answer = Answer()
        if host.cancelled:
            return Answer(block="The run was interrupted" if guards else "")
        if guards and answer.undecided:
            return self.state.undecided.settle(host, handler, answer.failure)
        if guards:
            self._spend(host, handler)
        answer = self._report(host, handler, occasion, answer)
        if EVENTS[occasion.event].stopping and answer.context:
            return answer._replace(block="\n".join(filter(None, (answer.block, answer.context))), context="")
        return answer

    def _report(self, host: Host, handler: Handler, occasion: Occasion, answer: Answer) -> Answer:
        """Tell the person what is meant for them, and give the answer cut to size."""
        session = self.session
        if answer.failure:
            session.warn(host, f"{handler.label} {answer.failure}", cause=f"{handler.key} fails")
        if answer.remark:
            session.warn(host, f"{handler.label} {answer.remark}", cause=f"{handler.key} misspells")
        if answer.message:
            session.say(host, answer.message[:MAX_TEXT])
        if answer.block and not EVENTS[occasion.event].heeded and not handler.settings.get("asyncRewake"):
            session.warn(host, f"{handler.label} says: {answer.block[:MAX_TEXT]}", cause=f"{handler.key} objects")
        if answer.watch is not None:
            self.state.watched = answer.watch
        return answer._replace(context=self._capped(answer.context), block=answer.block[:MAX_TEXT])

    def _await(self, host: Host, handler: Handler, occasion: Occasion) -> Answer:
        answer = self._ask(host, handler, occasion)
        return answer.answer() if isinstance(answer, Detached) else answer

    def _ask(self, host: Host, handler: Handler, occasion: Occasion) -> Answer | Detached:
        started = time.monotonic()

        def recorded(answer: Answer) -> Answer:
            self.state.record(handler, occasion.payload, answer, time.monotonic() - started)
            return answer

        answer = self._ask_unrecorded(host, handler, occasion)
        if isinstance(answer, Detached):
            return Detached(lambda: recorded(answer.answer()), answer.stop)
        return answer if host.cancelled else recorded(answer)  # An interruption is no failure of the hook's.

    def _ask_unrecorded(self, host: Host, handler: Handler, occasion: Occasion) -> Answer | Detached:
        agent_id = os.urandom(8).hex()
        self.state.waiting_for[agent_id] = occasion.waiting | {handler.key}
        try:
            if is_guard(handler.hook) or occasion.event == "PermissionRequest":
                self._check_guard(host, handler)
            elif handler.plugin.configuration:
                self.check_code(handler.plugin, scripts_key(handler.hook))
            return handler.run(host, occasion.payload, occasion.surroundings, agent_id)
        except Exception as error:  # whatever kept a guard from answering must not let the call through
            return no_verdict(f"could not be asked: {handler.plugin.hide_secrets(explain(error))}")
        finally:
            del self.state.waiting_for[agent_id]

    def check_code(self, plugin: Plugin, part: str) -> None:
        """Raises `Refused` if code that runs in place has changed since it was accepted, as it may with a pull.

        A project is checked only for the scripts of this `part`, and an install of Claude Code's as a whole.
        """
        if (its := plugin.configuration) and its["project"]:
            watch, command = CodeWatch(its["project"], its["scripts"][part]), "trust"
        else:
            watch, command, part = CodeWatch(plugin.root, plugin.code), "setup", ""
        if changed := self._code_watches.setdefault((plugin.root, plugin.name, part), watch).changed():
            raise Refused(f"its {text.listing(changed, 3)} changed after you accepted it; run `/plugin {command}`")

    def _check_guard(self, host: Host, handler: Handler) -> None:
        """Raises if it cannot run as it was accepted. The bash tool may have changed its files since the last call."""
        plugin = handler.plugin
        if plugin.withheld:
            raise Refused(plugin.withheld)
        if gap := hook_gap(plugin.inventory, handler.hook):
            raise Refused(f"pi cannot use its {gap}: {GAPS[gap]}")
        self.check_code(plugin, scripts_key(handler.hook))
        if plugin.folder:
            with self._sealing:
                if plugin.folder not in self._seals:
                    self._seals[plugin.folder] = Seal(self.session.layout, plugin.folder, plugin.digest)
                if restoration := self._seals[plugin.folder].enforce():
                    notice = restoration_notice(plugin, restoration)
                    self.session.warn(host, notice, cause=f"{plugin.root} {restoration.paths} restored")

    def _capped(self, context: str) -> str:
        if len(context) <= MAX_TEXT:
            return context
        try:
            rest = f"all of it is in {self.session.lease.write(f'context-{os.urandom(4).hex()}.txt', context)}"
        except OSError:
            rest = "the rest is lost"
        return f"{context[:_PREVIEW]}\n[Cut at {_PREVIEW:,} characters; {rest}]"

    def _start_async(self, host: Host, handler: Handler, occasion: Occasion, answer: Callable[[], Answer]) -> bool:
        """Pass the answer on when it comes. False if the plugin has too many such hooks, and this one is left out."""
        name = handler.plugin.name
        started = self.state.unawaited.start(name, lambda: self._deliver(host.detached(), handler, occasion, answer()))
        if not started:
            self.session.warn(host, f"`{name}` has too many unfinished `async` hooks, so further ones are left out")
        return started

    def _deliver(self, host: Host, handler: Handler, occasion: Occasion, answer: Answer) -> None:
        answer = self._report(host, handler, occasion, answer)
        self.session.add_context(host, Verdict([answer]).texts("context"))
        if answer.block and handler.settings.get("asyncRewake") and self.may_continue(host):
            self.session.add_context(host, [f"{handler.label} reports:\n{answer.block}"], triggerTurn=True)

    def may_continue(self, host: Host) -> bool:
        """Whether a hook may keep the model going once more. If so, that is counted."""
        if self.state.continuations >= (cap := continuation_cap()):
            notice = f"piplug: Hooks have kept this run going {cap} times, so it ends; `{CAP_VARIABLE}` sets the limit"
            self.session.say(host, notice, "warning")
            return False
        self.state.continuations += 1
        return True
