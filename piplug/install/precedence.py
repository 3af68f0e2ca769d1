"""Which plugins are active in a folder, and which of two with one name wins. Only the index is read."""

from __future__ import annotations

from typing import NamedTuple

from piplug.claude.config import ClaudeInstall
from piplug.install.context import Context
from piplug.model.records import Record, with_last_guards
from piplug.store.index import Scope
from piplug.util import text


class Installed(NamedTuple):
    scope: Scope
    record: Record
    hidden: bool  # another plugin of this name is used here


def names_of(record: Record) -> set[str]:
    """Its name, and its prefix for skills and commands."""
    return {record["name"].lower(), record["inventory"]["prefix"].lower()}


def hidden_guards(own: Record, record: Record) -> list[str]:
    """The guards of a person's own plugin that stop if the project's `record` takes its place."""
    if own["name"].lower() != record["name"].lower() or not own["enabled"]:
        return []
    from piplug.plugin.losses import lost_guards

    return lost_guards(with_last_guards(own), record)


def shadowed_plugins(context: Context, record: Record) -> list[str]:
    """The person's own plugins whose name or prefix a project's plugin may take only with consent."""
    taken = names_of(record)
    sharing = [own for own in context.index.user.plugins.values() if taken & names_of(own)]
    found = [r["name"] for r in sharing if r["name"] not in record.get("precedes", ()) or hidden_guards(r, record)]
    return found + [
        i.name for i in context.claude_installs if i.enabled and i.name.lower() in taken and i.name not in found
    ]


def installed(context: Context) -> list[Installed]:
    """A project's plugin takes the place of one of the person's own if it came first, or with consent."""
    found, winners = [], set()
    for scope in context.visible_scopes():
        for name in sorted(scope.plugins, key=str.lower):
            record = scope.plugins[name]
            if scope.label == "user":
                hidden = name.lower() in winners
            else:
                accepted = record["enabled"] and record["consent"] is not None
                hidden = not accepted and bool(shadowed_plugins(context, record))
                if record["enabled"] and not hidden:
                    winners.add(name.lower())
            found.append(Installed(scope, record, hidden))
    return found


def by_precedence(plugins: list[Installed]) -> list[Installed]:
    """In the order that pi loads them: of two with one prefix, the first keeps the names that clash."""
    return sorted(plugins, key=lambda plugin: (plugin.scope.label == "user", *seniority(plugin.record)))


def seniority(record: Record) -> tuple[int, str]:
    return record.get("rank", 0), record["name"].lower()


def claude_installs(context: Context, ours: list[Installed]) -> list[tuple[ClaudeInstall, bool]]:
    """Each of Claude Code's installs, and whether one of piplug's hides it."""
    taken = {record["name"].lower() for _, record, hidden in ours if not hidden}
    found = [(install, install.name.lower() in taken) for install in context.claude_installs]
    if hidden := [install.name for install, is_hidden in found if is_hidden and install.enabled]:
        verb, others = ("does", "one of that name") if len(hidden) == 1 else ("do", "plugins of those names")
        context.warn(f"Claude Code's {text.listing(hidden)} {verb} not load in pi, since piplug has {others}")
    return found
