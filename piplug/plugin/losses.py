"""The protection that one state of a plugin gives and the next does not."""

from __future__ import annotations

from collections.abc import Iterator
from typing import TypedDict

from piplug.model.plugins import Document, Hook, Inventory
from piplug.plugin.behaviour import describe_hook, documents, hook_action, identity
from piplug.plugin.frontmatter import names_in
from piplug.plugin.support import hook_gap, is_listed
from piplug.plugin.triggers import is_guard, trigger_of
from piplug.secrets import mask
from piplug.util import text


class Switched(TypedDict):
    """A plugin's components, and those of them that are turned off. A `Record` is one."""

    inventory: Inventory
    off: list[str]


def _is_on(record: Switched, name: str) -> bool:
    return name.partition(":")[2] not in record["off"]


def _guards(record: Switched) -> list[Hook]:
    """Those that pi runs."""
    inventory = record["inventory"]
    hooks = [] if "hooks" in record["off"] else filter(is_guard, inventory["hooks"])
    return [hook for hook in hooks if not hook_gap(inventory, hook) and _is_on(record, hook.get("owner", ""))]


def _covers(new: Hook, old: Hook) -> bool:
    """Whether `new` runs on every occasion that `old` did."""
    wide, narrow = trigger_of(new), trigger_of(old)
    matches = not wide.matcher or set(wide.matcher.split("|")) >= set(narrow.matcher.split("|"))
    limits = [(wide.air_pattern, narrow.air_pattern), (wide.condition, narrow.condition), (wide.owner, narrow.owner)]
    limits.append((new["handler"].get("once") or "", old["handler"].get("once") or ""))
    return new["event"] == old["event"] and matches and all(now in ("", then) for now, then in limits)


def _label(hook: Hook) -> str:
    trigger = trigger_of(hook)
    scope = trigger.condition or trigger.matcher or trigger.air_pattern
    subject = "tool calls" if hook["event"] == "PreToolUse" else "prompts"
    return f"The guard on {scope or subject} ({mask(hook_action(hook))})"


def lost_guards(old: Switched, new: Switched | None) -> list[str]:
    """A guard that another one replaces is a change, and no loss."""
    before, unmatched = _guards(old), _guards(new) if new else []
    deleted = set(old["inventory"]["scripts"]) - set(new["inventory"]["scripts"]) if new else set()
    found, changed = [], []
    for hook in before:
        key = identity(describe_hook(hook))
        if same := next((other for other in unmatched if identity(describe_hook(other)) == key), None):
            unmatched.remove(same)
            if missing := sorted(path for path in deleted if f"/{path}" in hook_action(hook)):
                found.append(f"{_label(hook)} has lost its script {text.listing(missing)}")
        else:
            changed.append(hook)
    for hook in changed:
        if successor := next((other for other in unmatched if _covers(other, hook)), None):
            unmatched.remove(successor)
        elif any(hook_action(other) == hook_action(hook) for other in unmatched):
            found.append(f"{_label(hook)} runs on other occasions")
        else:
            found.append(f"{_label(hook)} is gone")
    return found


def _turns(document: Document) -> float:
    limit = str(document.get("meta", {}).get("maxTurns"))
    return (int(limit) if limit.isdecimal() else 0) or float("inf")


def _lifted(old: Document, new: Document) -> Iterator[str]:
    before, after = old.get("meta", {}), new.get("meta", {})
    allowed, now = set(names_in(before.get("tools", "*"))), set(names_in(after.get("tools", "*")))
    if "*" not in allowed and (gained := sorted(now - allowed)):
        yield "may now use " + ("every tool" if "*" in gained else ", ".join(gained))
    for field in ("disallowedTools", "disallowed-tools"):
        if freed := sorted(set(names_in(before.get(field))) - set(names_in(after.get(field)))):
            yield f"is no longer barred from {', '.join(freed)}"
    if is_listed(new) and not is_listed(old):
        yield "can now be started by the model"
    if _turns(new) > _turns(old):
        yield f"no longer stops after {before['maxTurns']} turns"
    agent = before.get("agent") if before.get("context") == "fork" else None
    if agent and (after.get("context"), after.get("agent")) != ("fork", agent):
        yield f"is no longer confined to the agent `{agent}`"


def lost_limits(old: Switched, new: Switched) -> list[str]:
    """Of the agents, skills and commands that both have. A command that becomes a skill is still the same one."""

    def by_name(record: Switched) -> dict[tuple[bool, str], tuple[str, Document]]:
        return {
            (kind == "agent", document["name"].partition(":")[2]): (kind, document)
            for kind, document in reversed(list(documents(record["inventory"])))
            if kind != "output-style" and _is_on(record, document["name"])
        }

    before = by_name(old)
    return [
        f"The {kind} `{document['name']}` {loss}"
        for key, (kind, document) in sorted(by_name(new).items())
        if key in before
        for loss in _lifted(before[key][1], document)
    ]
