"""The question that stands between a plugin's code and pi."""

from __future__ import annotations

from collections.abc import Sequence
from typing import TYPE_CHECKING

from piplug.errors import ConsentNeeded, PiplugError
from piplug.install.context import Session
from piplug.install.precedence import hidden_guards, shadowed_plugins
from piplug.install.rows import version_label
from piplug.install.ui import Item
from piplug.model.plugins import Behaviour
from piplug.model.records import Record
from piplug.plugin.behaviour import frontmatter, runs
from piplug.resolve.changes import Change, edited, same_content
from piplug.sources.identity import identity, provenance, spec_of, spell_with_path, supplier
from piplug.sources.registry import command_of, kind_of
from piplug.util import text
from piplug.util.documents import fingerprint

if TYPE_CHECKING:
    from piplug.resolve.pipeline import Job

TOKEN_LENGTH = 32


def token_of(scope: str, record: Record) -> str:
    source = [supplier(record), identity(record["source"])]
    return fingerprint(record["name"], scope, source, record["digest"], record["entry"] or {})[:TOKEN_LENGTH]


def needs_consent(session: Session, record: Record) -> bool:
    if not record["enabled"] or not (
        runs(record["inventory"]) or (session.options.project and shadowed_plugins(session, record))
    ):
        return False
    return record["consent"] != token_of(session.scope_key, record)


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


def _asks_to_run(session: Session, change: Change) -> bool:
    return change.status not in ("removed", "failed") and needs_consent(session, change.record)


def needs_answer(session: Session, change: Change, *, switches: bool) -> bool:
    return _asks_to_run(session, change) or bool(losses(change, switches=switches))


def _item_for(session: Session, change: Change, lost: list[str]) -> Item:
    record = change.record
    if _asks_to_run(session, change) or (record["enabled"] and not _same_files(change)):
        item = _item(session, change)
        own = session.index.user.find(change.name) if session.options.project else None
        hidden = [f"Your own `{own['name']}`: {guard}" for guard in hidden_guards(own, record)] if own else []
        return item._replace(losses=[*lost, *hidden])
    switch = "is removed" if change.status == "removed" else "is turned off"
    if change.status != "removed" and record["enabled"]:
        switch = f"has its {text.listing(record['off'])} turned off"
    # The plugin's own token was a yes to having the guard, so it must not also be a yes to losing it.
    token = fingerprint(token_of(session.scope_key, record), switch)[:TOKEN_LENGTH]
    source, version = spec_of(record), version_label(record)
    return Item("plugin", change.name, token, source, version, [], [], [], losses=lost, switch=switch)


def _item(session: Session, change: Change) -> Item:
    record, before, inventory = change.record, change.before, change.record["inventory"]
    notes = []
    if session.options.project and (hidden := shadowed_plugins(session, record)):
        notes.append(f"In this project it hides your own {text.listing(hidden)}")
        notes += [f"The project turns off its {text.listing(record['off'])}"] if record["off"] else []
    if not record["verified"]:
        notes.append("Its origin is unverified: these files were not fetched from that source")
    job, origin = change.candidate.job if change.candidate else None, record["marketplace"]
    if job and job.digest and not job.recorded and origin:
        elsewhere = origin["source"]["location"] != record["source"]["location"]
        if elsewhere or record["entry"]:
            claim = "this source" if elsewhere else "it with these components"
            notes.append(f"That `{origin['name']}` lists {claim} is unverified: only the project's lock says so")
    if record["pin"].get("unpinned"):
        notes.append("Its entry is unpinned, so each update takes whatever is newest")
    if record["auto"]:
        notes.append("Another plugin needs it")
    source = spec_of(record)
    if not kind_of(record["source"]).built_in:
        where = spell_with_path(record["source"])
        source = f"{source}, from {where}" if record["marketplace"] else where
    if before and identity(before["source"]) != identity(record["source"]):
        notes.append(f"Its files used to come from {spell_with_path(before['source'])}")
    token = token_of(session.scope_key, record)
    item = Item(
        "plugin", record["name"], token, source, version_label(record), runs(inventory), notes, inventory["hosts"]
    )
    item = item._replace(settings=frontmatter(inventory))
    # A difference is enough only against a version that was itself accepted, or that ran nothing.
    if before and change.status in ("updated", "rolled-back") and (before["consent"] or not runs(before["inventory"])):
        from piplug.install.comparison import Comparison

        both = Comparison(session, change)
        return item._replace(
            replaces=version_label(before), difference=both.difference, started=both.started(), patch=both.patch
        )
    return item


def _unanswered(session: Session, items: list[Item]) -> list[Item]:
    session.used += [item.token for item in items if item.token in session.options.accept]
    return [item for item in items if item.token not in session.granted]


def _refusal(session: Session, items: list[Item]) -> PiplugError:
    if stale := [token for token in session.options.accept if token not in session.used]:
        session.warn(
            f"The token {text.listing(stale)} matches nothing here: it is mistyped, or what it was for has changed"
        )
    subjects = text.listing(item.name for item in items)
    if session.ui.interactive:
        message, hint = f"You declined {subjects}, so nothing was changed", "`piplug show` tells what a plugin holds"
    else:
        flags = " ".join(f"--accept {token}" for token in dict.fromkeys([*session.used, *(i.token for i in items)]))
        message = f"{subjects} {'needs' if len(items) == 1 else 'need'} your consent; nothing was changed"
        hint = f"Run it in a terminal, or accept exactly this with `{flags}`"
        hint += "" if session.options.yes else ", or accept everything with `--yes`"
    return ConsentNeeded(message, hint, [item.to_json() for item in items])


def ask(session: Session, items: list[Item], *, yes: bool) -> None:
    """Raises unless all of `items` have a yes, or get one now."""
    open_items = _unanswered(session, items)
    if open_items and not yes and not session.ui.consent(open_items):
        raise _refusal(session, open_items)
    session.granted.update(item.token for item in open_items)


def ask_for_any(session: Session, items: list[Item]) -> None:
    """For items that do not depend on each other. Raises if none gets a yes; `session.granted` says which did."""
    if session.options.yes or not session.ui.answers_each:
        return ask(session, items, yes=session.options.yes)
    session.granted.update(item.token for item in _unanswered(session, items) if session.ui.consent([item]))
    if items and session.granted.isdisjoint(item.token for item in items):
        raise _refusal(session, items)


def with_consent(
    session: Session, changes: Sequence[Change], refused: set[str], *, switches: bool, indivisible: bool
) -> list[Change]:
    """Those of `changes` that go ahead, each with its consent. `refused` gathers the tokens that got a no."""
    asking = [change for change in changes if needs_answer(session, change, switches=switches)]
    held: set[str] = set()
    if not session.options.yes:
        items = [_item_for(session, change, losses(change, switches=switches)) for change in asking]
        if session.ui.answers_each and not indivisible:
            held = _ask_each(session, changes, _unanswered(session, items), refused)
        else:
            ask(session, items, yes=False)
    tokens = {
        change.name: token_of(session.scope_key, change.record)
        for change in asking
        if _asks_to_run(session, change) or (change.record["enabled"] and not _same_files(change))
    }
    return [_stamped(session, change, tokens.get(change.name)) for change in changes if change.name not in held]


def _ask_each(session: Session, changes: Sequence[Change], items: list[Item], refused: set[str]) -> set[str]:
    """The names that stay as they are. Raises if that leaves nothing to do."""
    from piplug.install.declining import held_back

    declined: list[Item] = []
    held: set[str] = set()
    for item in items:
        if item.name in held:
            continue
        if item.token not in refused and session.ui.consent([item]):
            session.granted.add(item.token)
        else:
            refused.add(item.token)
            declined.append(item)
            held = held_back(session.scope.plugins.values(), changes, {no.name for no in declined})
    work = {item.name for item in items} | {c.name for c in changes if c.status not in ("current", "pinned")}
    if declined and work <= held:
        raise _refusal(session, declined)
    if others := sorted(held - {item.name for item in declined}):
        session.warn(f"What you declined also holds back {text.listing(others)}")
    return held


def _stamped(session: Session, change: Change, token: str | None) -> Change:
    job = change.candidate.job if change.candidate else None
    if job and command_of(job.want.source) and (ran := command_token(session, job)) in session.granted:
        change = edited(change, command_consent=ran)
    return edited(change, consent=token) if token else change


def command_token(session: Session, job: Job) -> str:
    return fingerprint(
        "command", job.name, session.scope_key, job.want.source, provenance(job.want.source, job.origin)
    )[:TOKEN_LENGTH]


def allow_commands(session: Session, jobs: list[Job]) -> None:
    """A command source runs before there is anything to inspect, so its exact text is asked about first."""
    items: list[Item] = []
    for job in jobs:
        name, token = job.name or "", command_token(session, job)
        before = session.scope.find(name)
        if not (before and before.get("command_consent") == token):
            origin = f"{job.origin['plugin']}@{job.origin['name']}" if job.origin else name
            command: Behaviour = {"kind": "command", "name": name, "detail": job.want.source["location"]}
            items.append(Item("command", name, token, origin, "", [command], [], []))
    # A project's files come from whoever can commit to it, so `--yes` does not speak for their commands.
    ask(session, items, yes=session.options.yes and not session.options.project)
