"""The hook engine: which hooks an event reaches, running them together, and what their answers add up to."""

from __future__ import annotations

import os
import re
import threading
import time
from collections.abc import Callable, Sequence
from typing import NamedTuple

from piplug.model import Json
from piplug.pi.channel import Host, background, explain
from piplug.pi.handlers import GUARDS, Answer, Handler
from piplug.pi.live import Live, visible_lines
from piplug.pi.tools import Call, fits_rule, is_named
from piplug.pi.transcript import Transcript
from piplug.plugin.support import compile_matcher, hook_gap

MAX_TEXT = 10_000
CAP_VARIABLE = "CLAUDE_CODE_STOP_HOOK_BLOCK_CAP"
# Where a hook's refusal has an effect. Elsewhere the person is only told of it.
_HEEDED = (
    *(*GUARDS, "UserPromptExpansion", "PostToolUse", "PostToolUseFailure", "PostToolBatch"),
    *("Stop", "SubagentStop", "PreCompact"),
)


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
    if matcher in ("", "*"):
        return True
    is_mcp = call is not None and call.pi_name.startswith("mcp__")
    if re.fullmatch(r"[\w\s,|-]+", matcher):
        words = re.split(r"[\s,|]+", matcher)
        return any(word in subjects or (call and is_mcp and is_named(call.pi_name, word)) for word in words)
    # pi has turned the hyphens in an MCP tool's own name into underscores.
    either = re.sub(r"(\[[^\]]*\])|\\?-", lambda found: found[1] or "[-_]", matcher) if is_mcp else matcher
    return any(map(compile_matcher(either).search, subjects))


class Hooks:
    def __init__(self, live: Live) -> None:
        self.live = live
        self.transcript = Transcript(live)
        self.continuations = 0  # since the person last spoke
        self.watch: list[str] = []  # the paths that hooks have asked to have watched
        self._unfinished: list[threading.Thread] = []
        self.by_event: dict[str, list[Handler]] = {}
        for plugin in live.plugins:
            for hook in [] if "hooks" in plugin.off else plugin.inventory["hooks"]:
                if not hook_gap(plugin.inventory, hook):
                    # AIR has one event for a tool's success and its failure.
                    both = hook["event"] == "PostToolUse" and "air" in hook["handler"]
                    for event in (hook["event"], "PostToolUseFailure") if both else (hook["event"],):
                        self.by_event.setdefault(event, []).append(Handler(live, plugin, hook))

    def has(self, *events: str) -> bool:
        return any(event in self.by_event for event in events)

    def _applies(self, handler: Handler, subjects: Sequence[str] | None, call: Call | None, fields: Json) -> bool:
        hook, settings = handler.hook, handler.settings
        if "owner" in hook and hook["owner"] not in self.live.recall("invoked"):
            return False
        if matcher := settings.get("air", {}).get("matcher"):
            texts = [*call.names, call.input.get("command")] if call else [fields.get("prompt")]
            pattern = compile_matcher("" if matcher == "*" else str(matcher), re.IGNORECASE)
            return texts == [None] or any(isinstance(text, str) and pattern.search(text) for text in texts)
        if subjects is not None and not _matches(hook["matcher"], subjects, call):
            return False
        return not settings.get("if") or (call is not None and fits_rule(call, settings["if"], self.live.cwd))

    def fire(
        self,
        host: Host,
        event: str,
        fields: Json,
        subject: str | Sequence[str] | Call | None = None,
        *,
        only: Callable[[Handler], bool] | None = None,
    ) -> Verdict:
        """`subject` is what matchers are tested against. With none, they are ignored."""
        call = subject if isinstance(subject, Call) else None
        subjects = subject.names if isinstance(subject, Call) else [subject] if isinstance(subject, str) else subject
        chosen = {
            f"{handler.plugin.name} {event} {handler.settings}": handler  # a repeated one runs once
            for handler in self.by_event.get(event, ())
            if (not only or only(handler)) and self._applies(handler, subjects, call, fields)
        }
        handlers = [
            h for key, h in chosen.items() if not h.settings.get("once") or self.live.remember(host, "spent", key)
        ]
        if not handlers:
            return Verdict([])
        self.transcript.refresh(host)
        payload = {
            "session_id": self.live.id,
            "transcript_path": self.transcript.path,
            "cwd": self.live.cwd,
            "permission_mode": "default",
            "hook_event_name": event,
            **({"tool_name": call.name, "tool_input": call.input} if call else {}),
            **fields,
        }
        awaited = []
        for handler in handlers:
            if handler.is_async:
                self.later(self._run_async, host.detached(), handler, payload)
            else:
                awaited.append(handler)
        return Verdict(self._run_together(host, awaited, payload))

    def _run_together(self, host: Host, handlers: list[Handler], payload: Json) -> list[Answer]:
        answers = [Answer()] * len(handlers)

        def run(position: int) -> None:
            answers[position] = self._run(host, handlers[position], payload)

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

    def _run(self, host: Host, handler: Handler, payload: Json) -> Answer:
        live, event = self.live, payload["hook_event_name"]
        try:
            answer = handler.run(host, payload)
        except Exception as error:  # whatever kept a guard from answering must not let the call through
            failure = f"could not be asked: {handler.plugin.hide_secrets(explain(error))}"
            block = f"{handler.label} {failure}. `/plugin disable {handler.plugin.name}:hooks` turns it off"
            answer = Answer(block=block) if event in GUARDS and not handler.is_async else Answer(failure=failure)
        if host.cancelled:
            return Answer(block="The run was interrupted" if event in GUARDS else "")
        if answer.failure:
            live.warn(host, f"{handler.label} {answer.failure}")
        if answer.message:
            live.say(host, answer.message[:MAX_TEXT])
        if answer.block and event not in _HEEDED and not handler.settings.get("asyncRewake"):
            live.warn(host, f"{handler.label} says: {answer.block[:MAX_TEXT]}")
        if answer.watch is not None:
            self.watch = answer.watch
        return answer._replace(context=self._capped(answer.context), block=answer.block[:MAX_TEXT])

    def _capped(self, context: str) -> str:
        if len(context) <= MAX_TEXT:
            return context
        try:
            rest = f"all of it is in {self.live.lease.write(f'context-{os.urandom(4).hex()}.txt', context)}"
        except OSError:
            rest = "the rest is lost"
        return f"{context[:MAX_TEXT]}\n[Cut at {MAX_TEXT:,} characters; {rest}]"

    def _run_async(self, host: Host, handler: Handler, payload: Json) -> None:
        answer = self._run(host, handler, payload)
        self.live.add_context(host, Verdict([answer]).texts("context"))
        if answer.block and handler.settings.get("asyncRewake") and self.may_continue(host):
            self.live.add_context(host, [f"{handler.label} reports:\n{answer.block}"], triggerTurn=True)

    def may_continue(self, host: Host) -> bool:
        """Counts one more time that a hook keeps the model going."""
        if self.continuations >= (cap := continuation_cap()):
            notice = f"piplug: Hooks have kept this run going {cap} times, so it ends; `{CAP_VARIABLE}` sets the limit"
            self.live.say(host, notice, "warning")
            return False
        self.continuations += 1
        return True

    def later(self, work: Callable[..., object], *arguments: object) -> None:
        self._unfinished = [*filter(threading.Thread.is_alive, self._unfinished), background(work, *arguments)]

    def finish(self, seconds: float) -> None:
        """Give the hooks that nobody waits for a last moment."""
        deadline = time.monotonic() + seconds
        for thread in self._unfinished:
            thread.join(max(deadline - time.monotonic(), 0))
