"""The guards and limits that a plugin loses when it is updated, turned off or removed."""

from collections.abc import Iterator
from typing import TypedDict

from piplug.model.plugins import Document, Hook, Inventory, short_name
from piplug.plugin.behaviour import describe_hook, documents, hook_action, identity
from piplug.plugin.frontmatter import names_in
from piplug.plugin.listing import is_listed
from piplug.plugin.support import compile_matcher, hook_gap, is_name_list
from piplug.plugin.triggers import is_guard, trigger_of
from piplug.secrets import mask
from piplug.util import text


class Switched(TypedDict):
    """A plugin's parts, and those of them that are turned off. A `Record` is one."""

    inventory: Inventory
    off: list[str]


def _is_on(record: Switched, name: str) -> bool:
    return short_name(name) not in record["off"]


def _guards(record: Switched) -> list[Hook]:
    """The guards that are on, and that pi can run."""
    inventory = record["inventory"]
    hooks = [] if "hooks" in record["off"] else filter(is_guard, inventory["hooks"])
    return [hook for hook in hooks if not hook_gap(inventory, hook) and _is_on(record, hook.get("owner", ""))]


def _covers(new: Hook, old: Hook, matcher: str) -> bool:
    """Whether `new` runs on every occasion that `old` did for `matcher`, one of the alternatives in its own."""
    wide, narrow = trigger_of(new), trigger_of(old)
    limits = [(wide.air_pattern, narrow.air_pattern), (wide.condition, narrow.condition), (wide.owner, narrow.owner)]
    if new["handler"].get("once") and not old["handler"].get("once"):
        return False
    if new["event"] != old["event"] or any(now not in ("", then) for now, then in limits):
        return False
    if wide.matcher in ("", ".*") or matcher in _alternatives(new):
        return True
    is_pattern = not is_name_list(wide.matcher)
    return is_pattern and is_name_list(matcher) and bool(compile_matcher(wide.matcher).search(matcher))


def _alternatives(hook: Hook) -> list[str]:
    matcher = trigger_of(hook).matcher
    return names_in(matcher.replace("|", ",")) if is_name_list(matcher) else [matcher]


def _label(hook: Hook) -> str:
    trigger = trigger_of(hook)
    scope = trigger.condition or trigger.matcher or trigger.air_pattern
    subject = "tool calls" if hook["event"] == "PreToolUse" else "prompts"
    return f"The guard on {scope or subject} ({mask(hook_action(hook))})"


def lost_guards(old: Switched, new: Switched | None) -> list[str]:
    """A guard that another one replaces is a change, and no loss."""
    before, after = _guards(old), _guards(new) if new else []
    unmatched = list(after)
    deleted = set(old["inventory"]["scripts"]) - set(new["inventory"]["scripts"]) if new else set()
    found, changed = [], []
    for hook in before:
        key = identity(describe_hook(hook))
        if same := next((other for other in unmatched if identity(describe_hook(other)) == key), None):
            unmatched.remove(same)
            missing = sorted(path for path in deleted if f"/{path}" in hook_action(hook))
            found += [f"{_label(hook)} has lost its script {text.listing(missing)}"] if missing else []
        else:
            changed.append(hook)
    for hook in changed:
        # The same command may have been merged or split. Another command can stand in for one guard only.
        alike = [other for other in after if hook_action(other) == hook_action(hook)]
        if all(any(_covers(other, hook, name) for other in alike) for name in _alternatives(hook)):
            continue
        fitting = (other for other in unmatched if all(_covers(other, hook, name) for name in _alternatives(hook)))
        if successor := next(fitting, None):
            unmatched.remove(successor)
        elif alike:
            found.append(f"{_label(hook)} runs on other occasions")
        else:
            found.append(f"{_label(hook)} is gone")
    return found


def _max_turns(document: Document) -> float:
    limit = str(document.get("meta", {}).get("maxTurns"))
    return (int(limit) if limit.isdecimal() else 0) or float("inf")


def _lifted_limits(old: Document, new: Document) -> Iterator[str]:
    before, after = old.get("meta", {}), new.get("meta", {})
    # In pi, `Bash(git *)` gives an agent the whole tool.
    allowed, now = ({name.partition("(")[0] for name in names_in(meta.get("tools", "*"))} for meta in (before, after))
    if "*" not in allowed and (gained := sorted(now - allowed)):
        yield "may now use " + ("every tool" if "*" in gained else ", ".join(gained))
    for field in ("disallowedTools", "disallowed-tools"):
        if freed := sorted(set(names_in(before.get(field))) - set(names_in(after.get(field)))):
            yield f"is no longer barred from {', '.join(freed)}"
    if is_listed(new) and not is_listed(old):
        yield "can now be started by the model"
    if _max_turns(new) > _max_turns(old):
        yield f"no longer stops after {before['maxTurns']} turns"
    agent = before.get("agent") if before.get("context") == "fork" else None
    if agent and (after.get("context"), after.get("agent")) != ("fork", agent):
        yield f"is no longer confined to the agent `{agent}`"


def _lifted_from_session(old: Switched, new: Switched) -> list[str]:
    """A main agent's list of tools limits the whole session."""
    name = old["inventory"]["settings"].get("agent")
    if not name or new["inventory"]["settings"].get("agent") == name:
        return []
    agents = [agent for agent in old["inventory"]["agents"] if name in (agent["name"], agent["name"].partition(":")[2])]
    limits = any(agent.get("meta", {}).keys() & {"tools", "disallowedTools"} for agent in agents)
    return [f"The main agent `{name}` no longer limits the session's tools"] if limits else []


def lost_limits(old: Switched, new: Switched) -> list[str]:
    """Of the agents, skills and commands that both have. A command that becomes a skill is still the same one."""

    def by_name(record: Switched) -> dict[tuple[bool, str], tuple[str, Document]]:
        return {
            (kind == "agent", short_name(document["name"])): (kind, document)
            for kind, document in reversed(list(documents(record["inventory"])))
            if kind != "output-style" and _is_on(record, document["name"])
        }

    before = by_name(old)
    return _lifted_from_session(old, new) + [
        f"The {kind} `{document['name']}` {loss}"
        for key, (kind, document) in sorted(by_name(new).items())
        if key in before
        for loss in _lifted_limits(before[key][1], document)
    ]
