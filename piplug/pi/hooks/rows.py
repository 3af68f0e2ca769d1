"""A hook and its run, as they are reported and logged."""

import time
from collections.abc import Mapping

from piplug.model.events import EVENTS
from piplug.model.hook_runs import HookRow, Outcome, Run
from piplug.pi.hooks.answers import Answer
from piplug.pi.hooks.handlers import Handler
from piplug.plugin.behaviour import hook_action
from piplug.plugin.support import GAPS, hook_gap
from piplug.plugin.triggers import is_async, is_guard, trigger_of
from piplug.secrets import redact_quoted
from piplug.store.hook_log import append_run
from piplug.util import text

_MAX_COMMAND = 200
_commands: dict[str, str] = {}  # Looking for secrets takes longer than all the rest of logging.


def _command(handler: Handler) -> str:
    """As it is declared, so no option has been filled in."""
    if (written := hook_action(handler.hook)) not in _commands:
        _commands[written] = text.shorten(redact_quoted(written), _MAX_COMMAND)
    return _commands[written]


def hook_row(handler: Handler, event: str) -> HookRow:
    trigger, notes = trigger_of(handler.hook), []
    if is_async(handler.hook):
        notes.append("async")
    if handler.settings.get("once"):
        notes.append("once in a session")
    if trigger.owner:
        notes.append(f"only after `{trigger.owner}` has been used")
    if handler.agent:
        notes.append(f"only for the agent `{handler.agent}`")
    gap = hook_gap(handler.plugin.inventory, handler.hook)
    obstacle = handler.plugin.withheld or (f"pi cannot use its {gap}: {GAPS[gap]}" if gap else "")
    return {
        "plugin": handler.plugin.name,
        "event": event,
        "matcher": trigger.air_pattern or trigger.matcher,
        "condition": trigger.condition,
        "type": handler.settings["type"],
        "command": _command(handler),
        "guard": is_guard(handler.hook),
        "notes": notes,
        "obstacle": obstacle,
    }


def _outcome(handler: Handler, event: str, answer: Answer) -> Outcome:
    """An objection that nothing heeds has blocked nothing."""
    is_awaited = not (is_async(handler.hook) or answer.detached)
    is_heeded = EVENTS[event].heeded if is_awaited else handler.settings.get("asyncRewake")
    if (answer.block or answer.stop) and is_heeded:
        return "blocked"
    if answer.ask and is_awaited:
        return "asked"
    return "failed" if answer.failure or (answer.process and answer.process.code != 0) else "allowed"


def run_row(handler: Handler, event: str, answer: Answer, seconds: float) -> Run:
    """Its `failure` is in piplug's own words, since what a hook prints may quote a tool's content."""
    outcome, process, failure = _outcome(handler, event, answer), answer.process, ""
    if outcome == "failed" and process:
        failure = "gave an answer that cannot be used" if process.code == 0 else process.ending(handler.seconds)
    elif outcome == "failed":
        failure = "gave no answer that can be used"
    return {
        "plugin": handler.plugin.name,
        "event": event,
        "command": _command(handler),
        "outcome": outcome,
        "exit": process.code if process else None,
        "ms": round(seconds * 1000),
        "failure": failure,
    }


def log_run(handler: Handler, payload: Mapping[str, object], answer: Answer, seconds: float) -> None:
    session, run = handler.session, run_row(handler, str(payload["hook_event_name"]), answer, seconds)
    tool = str(payload["tool_name"])[:_MAX_COMMAND] if "tool_name" in payload else None
    append_run(session.layout, {**run, "time": int(time.time()), "session": session.id, "tool": tool})
