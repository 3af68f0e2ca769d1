"""The question that stands between a plugin's code and pi."""

from __future__ import annotations

from collections.abc import Sequence
from typing import TYPE_CHECKING

from piplug.errors import ConsentNeeded, PiplugError
from piplug.install.context import Context
from piplug.install.precedence import hidden_guards, shadowed_plugins
from piplug.install.rows import package_changes, version_label
from piplug.install.ui import Item
from piplug.model.plugins import Behaviour
from piplug.model.records import Record, package_lock
from piplug.plugin.behaviour import frontmatter, runs
from piplug.resolve.changes import Change, edited, same_content
from piplug.sources.identity import identity, provenance, spec_of, spell_with_path, supplier
from piplug.sources.registry import command_of, is_linked, kind_of
from piplug.util import text
from piplug.util.documents import fingerprint

if TYPE_CHECKING:
    from piplug.resolve.pipeline import Job

TOKEN_LENGTH = 32


def token_of(scope: str, record: Record) -> str:
    source = [supplier(record), identity(record["source"])]
    packages = [lock] if (lock := package_lock(record)) else []  # Without any, a token is what it has always been.
    return fingerprint(record["name"], scope, source, record["digest"], record["entry"] or {}, *packages)[:TOKEN_LENGTH]


def needs_consent(context: Context, record: Record) -> bool:
    if not record["enabled"] or (record["consent"] and record["consent"] == token_of(context.scope_key, record)):
        return False
    return bool(
        runs(record["inventory"])
        or package_lock(record)
        or is_linked(record["source"])
        or (context.options.project and shadowed_plugins(context, record))
    )


def _same_files(change: Change) -> bool:
    return change.before is not None and same_content(change.before, change.record)


def losses(change: Change, *, switches: bool) -> list[str]:
    """The guards and limits that `change` takes away. `switches` counts what it removes or turns off as well."""
    before, record = change.before, change.record
    if not (before and before["enabled"]) or (record == before and change.status != "removed"):
        return []
    from piplug.plugin.losses import lost_guards, lost_limits

    if change.status == "removed" or not record["enabled"]:
        return lost_guards(before, None) if switches else []
    if _same_files(change) and not switches:
        return []
    return [*lost_guards(before, record), *lost_limits(before, record)]


def _asks_to_run(context: Context, change: Change) -> bool:
    return change.status not in ("removed", "failed") and needs_consent(context, change.record)


def needs_answer(context: Context, change: Change, *, switches: bool) -> bool:
    return _asks_to_run(context, change) or bool(losses(change, switches=switches))


def _item_for(context: Context, change: Change, lost: list[str]) -> Item:
    record = change.record
    if _asks_to_run(context, change) or (record["enabled"] and not _same_files(change)):
        item = _run_item(context, change)
        own = context.index.user.find(change.name) if context.options.project else None
        hidden = [f"Your own `{own['name']}`: {guard}" for guard in hidden_guards(own, record)] if own else []
        return item._replace(losses=[*lost, *hidden])
    switch = "is removed" if change.status == "removed" else "is turned off"
    if change.status != "removed" and record["enabled"]:
        switch = f"has its {text.listing(record['off'])} turned off"
    # The plugin's own token was a yes to having the guard, so it must not also be a yes to losing it.
    token = fingerprint(token_of(context.scope_key, record), switch)[:TOKEN_LENGTH]
    source, version = spec_of(record), version_label(record)
    return Item("plugin", change.name, token, source, version, [], [], [], losses=lost, switch=switch)


def _notes(context: Context, change: Change) -> list[str]:
    """What a person should know besides what the plugin runs."""
    from piplug.plugin.support import spending_notes

    record, before = change.record, change.before
    notes = []
    if is_linked(record["source"]):
        notes.append("It is linked: whatever this folder holds later, even a new hook, runs with no question")
    if context.options.project and (hidden := shadowed_plugins(context, record)):
        notes.append(f"In this project it hides your own {text.listing(hidden)}")
        notes += [f"The project turns off its {text.listing(record['off'])}"] if record["off"] else []
    if not record["verified"]:
        notes.append("Its origin is unverified: these files were not fetched from that source")
    job, origin = change.candidate.job if change.candidate else None, record["marketplace"]
    if job and job.package_supply and package_lock(record):
        notes.append("Its Node packages are unverified: a bundle cannot prove that they are your registry's")
    if job and job.digest and not job.recorded and origin:
        elsewhere = origin["source"]["location"] != record["source"]["location"]
        if elsewhere or record["entry"]:
            claim = "this source" if elsewhere else "it with these components"
            notes.append(f"That `{origin['name']}` lists {claim} is unverified: only the project's lock says so")
    if record["pin"].get("unpinned"):
        notes.append("Its entry is unpinned, so each update takes whatever is newest")
    if record["auto"]:
        notes.append("Another plugin needs it")
    if before and identity(before["source"]) != identity(record["source"]):
        notes.append(f"Its files used to come from {spell_with_path(before['source'])}")
    return [*notes, *spending_notes(record["inventory"])]


def _run_item(context: Context, change: Change) -> Item:
    record, before, inventory = change.record, change.before, change.record["inventory"]
    source = spec_of(record)
    if not kind_of(record["source"]).built_in:
        where = spell_with_path(record["source"])
        source = f"{source}, from {where}" if record["marketplace"] else where
    notes = _notes(context, change)
    token = token_of(context.scope_key, record)
    item = Item(
        "plugin", record["name"], token, source, version_label(record), runs(inventory), notes, inventory["hosts"]
    )
    item = item._replace(settings=frontmatter(inventory), packages=package_changes(None, record))
    # A difference is enough only against a version that was itself accepted, or that ran nothing.
    if before and change.status in ("updated", "rolled-back") and (before["consent"] or not runs(before["inventory"])):
        from piplug.install.comparison import Comparison

        both = Comparison(context, change)
        return item._replace(
            replaces=version_label(before),
            difference=both.difference,
            started=both.started(),
            patch=both.patch,
            packages=package_changes(before, record),
        )
    return item


def _unanswered(context: Context, items: list[Item]) -> list[Item]:
    context.state.used_tokens += [item.token for item in items if item.token in context.options.accept]
    return [item for item in items if item.token not in context.state.granted_tokens]


def _refusal(context: Context, items: list[Item]) -> PiplugError:
    if stale := [token for token in context.options.accept if token not in context.state.used_tokens]:
        context.warn(
            f"The token {text.listing(stale)} matches nothing here: it is mistyped, or what it was for has changed"
        )
    subjects = text.listing(item.name for item in items)
    if context.ui.interactive:
        message, hint = f"You declined {subjects}, so nothing was changed", "`piplug show` tells what a plugin holds"
    else:
        flags = " ".join(
            f"--accept {token}" for token in dict.fromkeys([*context.state.used_tokens, *(i.token for i in items)])
        )
        message = f"{subjects} {'needs' if len(items) == 1 else 'need'} your consent; nothing was changed"
        hint = f"Run it in a terminal, or accept exactly this with `{flags}`"
        hint += "" if context.options.yes else ", or accept everything with `--yes`"
    return ConsentNeeded(message, hint, [item.to_json() for item in items])


def ask(context: Context, items: list[Item], *, yes: bool) -> None:
    """Raises unless all of `items` have a yes, or get one now."""
    open_items = _unanswered(context, items)
    if open_items and not yes and not context.ui.consent(open_items):
        raise _refusal(context, open_items)
    context.state.granted_tokens.update(item.token for item in open_items)


def ask_for_any(context: Context, items: list[Item]) -> None:
    """For items that do not depend on each other. Raises if none gets a yes; those that do are granted."""
    if context.options.yes or not context.ui.answers_each:
        return ask(context, items, yes=context.options.yes)
    context.state.granted_tokens.update(
        item.token for item in _unanswered(context, items) if context.ui.consent([item])
    )
    if items and context.state.granted_tokens.isdisjoint(item.token for item in items):
        raise _refusal(context, items)


def with_consent(
    context: Context, changes: Sequence[Change], refused: set[str], *, switches: bool, indivisible: bool
) -> list[Change]:
    """Those of `changes` that go ahead, each with its consent. `refused` gathers the tokens that got a no."""
    asking = [change for change in changes if needs_answer(context, change, switches=switches)]
    held: set[str] = set()
    if not context.options.yes:
        items = [_item_for(context, change, losses(change, switches=switches)) for change in asking]
        if context.ui.answers_each and not indivisible:
            held = _ask_each(context, changes, _unanswered(context, items), refused)
        else:
            ask(context, items, yes=False)
    tokens = {
        change.name: token_of(context.scope_key, change.record)
        for change in asking
        if _asks_to_run(context, change) or (change.record["enabled"] and not _same_files(change))
    }
    return [_with_tokens(context, change, tokens.get(change.name)) for change in changes if change.name not in held]


def _ask_each(context: Context, changes: Sequence[Change], items: list[Item], refused: set[str]) -> set[str]:
    """The names that stay as they are. Raises if that leaves nothing to do."""
    from piplug.install.declining import held_back

    declined: list[Item] = []
    held: set[str] = set()
    for item in items:
        if item.name in held:
            continue
        if item.token not in refused and context.ui.consent([item]):
            context.state.granted_tokens.add(item.token)
        else:
            refused.add(item.token)
            declined.append(item)
            held = held_back(context.scope.plugins.values(), changes, {no.name for no in declined})
    work = {item.name for item in items} | {c.name for c in changes if c.status not in ("current", "pinned")}
    if declined and work <= held:
        raise _refusal(context, declined)
    if others := sorted(held - {item.name for item in declined}):
        context.warn(f"What you declined also holds back {text.listing(others)}")
    return held


def _with_tokens(context: Context, change: Change, token: str | None) -> Change:
    job = change.candidate.job if change.candidate else None
    if job and command_of(job.request.source) and (ran := command_token(context, job)) in context.state.granted_tokens:
        change = edited(change, command_consent=ran)
    return edited(change, consent=token) if token else change


def command_token(context: Context, job: Job) -> str:
    return fingerprint(
        "command", job.name, context.scope_key, job.request.source, provenance(job.request.source, job.origin)
    )[:TOKEN_LENGTH]


def allow_commands(context: Context, jobs: list[Job]) -> None:
    """A command source runs before there is anything to inspect, so its exact text is asked about first."""
    items: list[Item] = []
    for job in jobs:
        name, token = job.name or "", command_token(context, job)
        before = context.scope.find(name)
        if not (before and before.get("command_consent") == token):
            origin = f"{job.origin['plugin']}@{job.origin['name']}" if job.origin else name
            command: Behaviour = {"kind": "command", "name": name, "detail": job.request.source["location"]}
            items.append(Item("command", name, token, origin, "", [command], [], []))
    # A project's files come from whoever can commit to it, so `--yes` does not speak for their commands.
    ask(context, items, yes=context.options.yes and not context.options.project)
