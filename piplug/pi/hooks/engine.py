"""The hook engine: which hooks an event reaches, running them together, and what their answers add up to."""

from __future__ import annotations

import os
import re
import threading
from collections.abc import Callable, Sequence
from functools import partial
from typing import NamedTuple

from piplug.model.plugins import Hook
from piplug.pi.channel import Host, Refused, background, explain
from piplug.pi.hooks.answers import Answer, no_verdict
from piplug.pi.hooks.handlers import Handler
from piplug.pi.hooks.transcript import Transcript
from piplug.pi.hooks.unawaited import Unawaited
from piplug.pi.hooks.undecided import UndecidedGuards
from piplug.pi.loading import restoration_notice
from piplug.pi.plugins import Plugin
from piplug.pi.session import PiSession, visible_lines
from piplug.pi.tools.mapping import Call
from piplug.pi.tools.rules import fits_rule, is_named
from piplug.plugin.support import GAPS, compile_matcher, hook_gap
from piplug.plugin.triggers import GUARD_EVENTS, is_async, is_guard, trigger_of
from piplug.store.seals import Seal
from piplug.util.documents import Json

MAX_TEXT = 10_000
CAP_VARIABLE = "CLAUDE_CODE_STOP_HOOK_BLOCK_CAP"
# Where a hook's refusal has an effect. Elsewhere the person is only told of it.
_HEEDED = (*GUARD_EVENTS, "PostToolUse", "PostToolUseFailure", "PostToolBatch", "Stop", "SubagentStop", "PreCompact")


class Verdict(NamedTuple):
    answers: list[Answer]

    def texts(self, field: str) -> list[str]:
        return [value for answer in self.answers if (value := getattr(answer, field))]

    def reason(self, *fields: str) -> str:
        return visible_lines("\n".join(value for field in fields for value in self.texts(field)))

    @property
    def input(self) -> Json | None:
        return next((answer.input for answer in reversed(self.answers) if answer.input is not None), None)


def continuation_cap() -> int:
    setting = os.environ.get(CAP_VARIABLE, "")
    return int(setting) if setting.isdecimal() else 8


def _matches(matcher: str, subjects: Sequence[str], call: Call | None) -> bool:
    is_mcp = call is not None and call.pi_name.startswith("mcp__")
    if re.fullmatch(r"[\w\s,|-]+", matcher):
        words = re.split(r"[\s,|]+", matcher)
        return any(word in subjects or (call and is_mcp and is_named(call.pi_name, word)) for word in words)
    # pi has turned the hyphens in an MCP tool's own name into underscores.
    either = re.sub(r"(\[[^\]]*\])|\\?-", lambda found: found[1] or "[-_]", matcher) if is_mcp else matcher
    return any(map(compile_matcher(either).search, subjects))


def _is_loaded(plugin: Plugin, hook: Hook) -> bool:
    """A guard that pi cannot run stays, to give no verdict. Claude Code too runs no PowerShell where there is none."""
    gap = hook_gap(plugin.inventory, hook)
    return not gap or (is_guard(hook) and gap != "PowerShell hook")


class Hooks:
    def __init__(self, session: PiSession) -> None:
        self.session = session
        self.transcript = Transcript(session)
        self.continuations = 0  # since the person last spoke
        self.watch: list[str] = []  # the paths that hooks have asked to have watched
        self.unawaited = Unawaited()
        self._undecided = UndecidedGuards(session)
        # For the agent of each running `agent` hook, the hooks that are waiting for it. Its reads pass all the others.
        self._waiting_for: dict[str, frozenset[str]] = {}
        self._seals: dict[str, Seal] = {}
        self._sealing = threading.Lock()
        self.by_event: dict[str, list[Handler]] = {}
        for plugin in session.plugins:
            for hook in [] if "hooks" in plugin.off else plugin.inventory["hooks"]:
                for event in trigger_of(hook).events if _is_loaded(plugin, hook) else ():
                    self.by_event.setdefault(event, []).append(Handler(session, plugin, hook))

    def has(self, *events: str) -> bool:
        return any(event in self.by_event for event in events)

    def _applies(self, handler: Handler, subjects: Sequence[str] | None, call: Call | None, fields: Json) -> bool:
        trigger = trigger_of(handler.hook)
        if trigger.owner and trigger.owner not in self.session.recall("invoked"):
            return False
        if handler.settings.get("once") and handler.key in self.session.recall("spent"):
            return False
        try:
            if trigger.air_pattern:
                texts = [*call.names, call.input.get("command")] if call else [fields.get("prompt")]
                pattern = compile_matcher(trigger.air_pattern, re.IGNORECASE)
                return texts == [None] or any(isinstance(text, str) and pattern.search(text) for text in texts)
            if trigger.matcher and subjects is not None and not _matches(trigger.matcher, subjects, call):
                return False
        except re.error:
            return True  # A guard whose matcher cannot be read could be meant for anything.
        return not trigger.condition or (call is not None and fits_rule(call, trigger.condition, self.session.cwd))

    def fire(
        self,
        host: Host,
        event: str,
        fields: Json,
        subject: str | Sequence[str] | Call | None = None,
        *,
        only: Callable[[Handler], bool] | None = None,
        agent_id: str | None = None,
    ) -> Verdict:
        """`subject` is what matchers are tested against; `agent_id` names the agent whose tool call it is."""
        call = subject if isinstance(subject, Call) else None
        subjects = subject.names if isinstance(subject, Call) else [subject] if isinstance(subject, str) else subject
        waiting = self._waiting_for.get(agent_id or "", frozenset())
        handlers = {
            handler.key: handler  # a repeated one runs once
            for handler in self.by_event.get(event, ())
            if (not only or only(handler)) and self._applies(handler, subjects, call, fields)
            if handler.key not in waiting
        }
        if not handlers:
            return Verdict([])
        self.transcript.refresh(host)
        payload = {
            "session_id": self.session.id,
            "transcript_path": self.transcript.path,
            "cwd": self.session.cwd,
            "permission_mode": "default",
            "hook_event_name": event,
            **({"tool_name": call.name, "tool_input": call.input} if call else {}),
            **fields,
        }
        awaited = []
        for handler in handlers.values():
            if not is_guard(handler.hook):
                self._spend(host, handler)
            if is_async(handler.hook):
                self._start_async(host.detached(), handler, payload, waiting)
            else:
                awaited.append(handler)
        return Verdict(self._run_together(host, awaited, payload, waiting))

    def notify(self, host: Host, kind: str, message: str) -> None:
        """Fire Notification, and do not wait for its hooks."""
        if self.has("Notification"):
            fields = {"message": message, "notification_type": kind}
            self.unawaited.start("", partial(self.fire, host.detached(), "Notification", fields, kind))

    def _spend(self, host: Host, handler: Handler) -> None:
        if handler.settings.get("once"):
            self.session.remember(host, "spent", handler.key)

    def _run_together(
        self, host: Host, handlers: list[Handler], payload: Json, waiting: frozenset[str]
    ) -> list[Answer]:
        # What stays if a thread dies.
        answers = [Answer(block=f"{h.label} gave no verdict") if is_guard(h.hook) else Answer() for h in handlers]

        def run(position: int) -> None:
            answers[position] = self._run(host, handlers[position], payload, waiting)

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

    def _run(self, host: Host, handler: Handler, payload: Json, waiting: frozenset[str]) -> Answer:
        session, guards = self.session, is_guard(handler.hook)
        answer = self._ask(host, handler, payload, waiting)
        if host.cancelled:
            return Answer(block="The run was interrupted" if guards else "")
        if guards and answer.undecided:
            return self._undecided.settle(host, handler, answer.failure)
        if guards:
            self._spend(host, handler)
        if answer.failure:
            session.warn(host, f"{handler.label} {answer.failure}", cause=f"{handler.key} fails")
        if answer.message:
            session.say(host, answer.message[:MAX_TEXT])
        if answer.block and payload["hook_event_name"] not in _HEEDED and not handler.settings.get("asyncRewake"):
            session.warn(host, f"{handler.label} says: {answer.block[:MAX_TEXT]}", cause=f"{handler.key} objects")
        if answer.watch is not None:
            self.watch = answer.watch
        return answer._replace(context=self._capped(answer.context), block=answer.block[:MAX_TEXT])

    def _ask(self, host: Host, handler: Handler, payload: Json, waiting: frozenset[str]) -> Answer:
        agent_id = os.urandom(8).hex()
        self._waiting_for[agent_id] = waiting | {handler.key}
        try:
            if is_guard(handler.hook):
                self._check_guard(host, handler)
            return handler.run(host, payload, agent_id)
        except Exception as error:  # whatever kept a guard from answering must not let the call through
            return no_verdict(f"could not be asked: {handler.plugin.hide_secrets(explain(error))}")
        finally:
            del self._waiting_for[agent_id]

    def _check_guard(self, host: Host, handler: Handler) -> None:
        """Raises if it cannot run as it was accepted. The bash tool may have changed its files since the last call."""
        plugin = handler.plugin
        if plugin.withheld:
            raise Refused(plugin.withheld)
        if gap := hook_gap(plugin.inventory, handler.hook):
            raise Refused(f"pi cannot use its {gap}: {GAPS[gap]}")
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
        return f"{context[:MAX_TEXT]}\n[Cut at {MAX_TEXT:,} characters; {rest}]"

    def _start_async(self, host: Host, handler: Handler, payload: Json, waiting: frozenset[str]) -> None:
        name = handler.plugin.name
        if not self.unawaited.start(name, partial(self._run_async, host, handler, payload, waiting)):
            self.session.warn(host, f"`{name}` has too many unfinished `async` hooks, so further ones are left out")

    def _run_async(self, host: Host, handler: Handler, payload: Json, waiting: frozenset[str]) -> None:
        answer = self._run(host, handler, payload, waiting)
        self.session.add_context(host, Verdict([answer]).texts("context"))
        if answer.block and handler.settings.get("asyncRewake") and self.may_continue(host):
            self.session.add_context(host, [f"{handler.label} reports:\n{answer.block}"], triggerTurn=True)

    def may_continue(self, host: Host) -> bool:
        """Counts one more time that a hook keeps the model going."""
        if self.continuations >= (cap := continuation_cap()):
            notice = f"piplug: Hooks have kept this run going {cap} times, so it ends; `{CAP_VARIABLE}` sets the limit"
            self.session.say(host, notice, "warning")
            return False
        self.continuations += 1
        return True
