"""When a hook runs. The engine in pi and the consent question both go by this."""

from typing import NamedTuple

from piplug.model.events import event_named
from piplug.model.plugins import Hook


class Trigger(NamedTuple):
    """A field is empty where it limits nothing. At most one of `matcher` and `air_pattern` is set."""

    events: tuple[str, ...]
    matcher: str = ""
    air_pattern: str = ""  # searched for in the tool's name, its command or the prompt
    condition: str = ""  # the handler's `if`
    owner: str = ""  # the skill or command that must have been used first


def trigger_of(hook: Hook) -> Trigger:
    event, handler, owner = hook["event"], hook["handler"], hook.get("owner", "")
    # AIR has one event for a tool's success and its failure.
    events = (event, "PostToolUseFailure") if event == "PostToolUse" and "air" in handler else (event,)
    if pattern := handler.get("air", {}).get("matcher"):
        return Trigger(events, air_pattern="" if pattern == "*" else str(pattern), owner=owner)
    matcher = "" if hook["matcher"] == "*" or event_named(event).matches is None else hook["matcher"]
    return Trigger(events, matcher, condition=handler.get("if", ""), owner=owner)


def is_async(hook: Hook) -> bool:
    return bool(hook["handler"].get("async") or hook["handler"].get("asyncRewake"))


def is_guard(hook: Hook) -> bool:
    """Whether a tool call or a prompt waits for this hook's verdict."""
    return event_named(hook["event"]).guard and not is_async(hook)
