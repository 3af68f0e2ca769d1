"""Who keeps a name or a prefix that two plugins claim: the one that had it first."""

from __future__ import annotations

from collections.abc import Iterable, Sequence

from piplug.install.context import Context
from piplug.install.precedence import hidden_guards, names_of, seniority
from piplug.model.records import Record
from piplug.resolve.changes import Change, edited
from piplug.store.index import Index, Scope
from piplug.util import text


def _prefix(record: Record) -> str:
    return record["inventory"]["prefix"].lower()


def _claims(change: Change) -> bool:
    return change.status != "removed" and (not change.before or _prefix(change.before) != _prefix(change.record))


def _sharing(record: Record, records: Iterable[Record]) -> list[Record]:
    return [other for other in records if _prefix(other) == _prefix(record) and other["name"] != record["name"]]


def _afterwards(scope: Scope, changes: Sequence[Change]) -> dict[str, Record]:
    records = scope.plugins | {change.name: change.record for change in changes}
    gone = {change.name for change in changes if change.status == "removed"}
    return {name: record for name, record in records.items() if name not in gone}


def with_ranks(scope: Scope, changes: Sequence[Change]) -> list[Change]:
    """A plugin that newly claims a prefix goes behind all that have it, whatever else the plan would do to those."""
    holders = list(scope.plugins.values())
    ranked = []
    for change in changes:
        if _claims(change):
            if earlier := _sharing(change.record, holders):
                change = edited(change, rank=max(record.get("rank", 0) for record in earlier) + 1)
            holders.append(change.record)
        ranked.append(change)
    return ranked


def keep_projects_first(index: Index, changes: Sequence[Change]) -> None:
    """Note in each project's records which of the user's plugins came after them."""
    for change in filter(_claims, changes):
        new = names_of(change.record) - (names_of(change.before) if change.before else set())
        for scope in index.projects.values():
            for record in scope.plugins.values():
                contested = change.before and names_of(change.before) & names_of(record)
                if record["enabled"] and new & names_of(record) and not contested:
                    record["precedes"] = sorted({*record.get("precedes", ()), change.name})


def report_clashes(context: Context, changes: Sequence[Change]) -> None:
    records = _afterwards(context.scope, changes)
    for change in changes:
        record, before = change.record, change.before
        if change.status == "removed" or not record["enabled"]:
            continue
        arrives = _claims(change) or not (before and before["enabled"])
        if arrives:
            _report_prefix(context, record, [other for other in records.values() if other["enabled"]])
        if not context.options.project and (arrives or change.status in ("updated", "rolled-back")):
            _report_projects(context, change, arrives=arrives)


def _report_prefix(context: Context, record: Record, active: list[Record]) -> None:
    name, prefix = record["name"], record["inventory"]["prefix"]
    if others := _sharing(record, active):
        first = min([record, *others], key=seniority)["name"]
        shared = text.listing(other["name"] for other in others) if first == name else f"`{first}`"
        # Of several that are added together, the later ones say it.
        if first != name or name in context.scope.plugins:
            context.warn(
                f"`{name}` shares the prefix `{prefix}` with {shared}; where names clash, `{first}` keeps them"
            )
    elif prefix.lower() != name.lower() and (theirs := context.claude_install(prefix)) and theirs.enabled:
        context.warn(
            f"`{name}` takes the prefix `{prefix}` from Claude Code's `{theirs.name}`; "
            f"where names clash, pi uses `{name}`"
        )


def _report_projects(context: Context, change: Change, *, arrives: bool) -> None:
    own = change.record
    for root, scope in context.index.projects.items():
        for record in scope.plugins.values():
            if not (record["enabled"] and names_of(own) & names_of(record)):
                continue
            guarded = bool(hidden_guards(own, record))
            if not arrives and (not guarded or (change.before and hidden_guards(change.before, record))):
                continue
            theirs = f"its locked `{record['name']}` {record['version'] or ''}".rstrip()
            if record["consent"] and guarded:
                context.warn(f"The project `{root}` keeps {theirs}, so the guard of your `{own['name']}` is off there")
            elif guarded:
                context.warn(
                    f"In the project `{root}`, your `{own['name']}` has a guard, so it is used in place of {theirs} "
                    "until you accept `piplug sync` there"
                )
            elif record["consent"] or _claims(change) or own["name"] in record.get("precedes", ()):
                context.warn(f"The project `{root}` keeps {theirs}, which comes before your `{own['name']}` there")
