"""The question that stands between a plugin's code and pi."""

from __future__ import annotations

from typing import TYPE_CHECKING

from piplug import names, text
from piplug.documents import fingerprint
from piplug.errors import PiplugError
from piplug.install.changes import Change, edited, version_label
from piplug.install.listing import rivals
from piplug.install.session import Session
from piplug.install.ui import Item
from piplug.model import Behaviour, Record
from piplug.plugin.behaviour import Difference, compare, runs

if TYPE_CHECKING:
    from piplug.install.pipeline import Job

TOKEN_LENGTH = 32


def token_of(scope: str, record: Record) -> str:
    source = [names.supplier(record), names.identity(record["source"])]
    return fingerprint(record["name"], scope, source, record["digest"], record["entry"] or {})[:TOKEN_LENGTH]


def needs_consent(session: Session, record: Record) -> bool:
    if not record["enabled"] or not (
        runs(record["inventory"]) or (session.options.project and rivals(session, record))
    ):
        return False
    return record["consent"] != token_of(session.scope_key, record)


def difference(session: Session, change: Change) -> Difference:
    from piplug.store.snapshot import list_snapshot

    def files(digest: str) -> dict[str, str]:
        tree = change.candidate.tree if change.candidate else None
        return (
            list_snapshot(tree.snapshot if tree and tree.digest == digest else session.layout.snapshot(digest), digest)
            or {}
        )

    old, new = change.before, change.record
    if old and old["digest"] == new["digest"]:
        return compare(old["inventory"], new["inventory"], {}, {})
    return compare(
        old["inventory"] if old else None, new["inventory"], files(old["digest"]) if old else {}, files(new["digest"])
    )


def _item(session: Session, change: Change) -> Item:
    record, before, inventory = change.record, change.before, change.record["inventory"]
    notes = []
    if session.options.project and (hidden := rivals(session, record)):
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
    source = names.spec_of(record)
    if record["source"]["kind"] != "starter":
        where = names.describe(record["source"])
        source = f"{source}, from {where}" if record["marketplace"] else where
    if before and names.identity(before["source"]) != names.identity(record["source"]):
        notes.append(f"Its files used to come from {names.describe(before['source'])}")
    token = token_of(session.scope_key, record)
    item = Item(
        "plugin", record["name"], token, source, version_label(record), runs(inventory), notes, inventory["hosts"]
    )
    # A difference is enough only against a version that was itself accepted, or that ran nothing.
    if before and change.status in ("updated", "rolled-back") and (before["consent"] or not runs(before["inventory"])):
        return item._replace(replaces=version_label(before), difference=difference(session, change))
    return item


def ask(session: Session, items: list[Item], *, yes: bool) -> None:
    """One question for all of `items` that have no answer yet."""
    session.used += [item.token for item in items if item.token in session.options.accept]
    open_items = [item for item in items if item.token not in session.granted]
    if open_items and not yes and not session.ui.consent(open_items):
        tokens = dict.fromkeys([*session.used, *(item.token for item in open_items)])
        if stale := [token for token in session.options.accept if token not in session.used]:
            session.warn(
                f"The token {text.listing(stale)} matches nothing here: it is mistyped, or what it was for has changed"
            )
        flags = " ".join(f"--accept {token}" for token in tokens)
        subjects = text.listing(item.name for item in open_items)
        if session.ui.interactive:
            message, hint = (
                f"You declined {subjects}, so nothing was changed",
                "`piplug show` tells what a plugin holds",
            )
        else:
            message = f"{subjects} {'needs' if len(open_items) == 1 else 'need'} your consent; nothing was changed"
            hint = f"Run it in a terminal, or accept exactly this with `{flags}`"
            hint += "" if session.options.yes else ", or accept everything with `--yes`"
        raise PiplugError("consent-needed", message, hint, consent=[item.to_json() for item in open_items])
    session.granted.update(item.token for item in open_items)


def with_consent(session: Session, changes: list[Change]) -> list[Change]:
    """`changes`, each with the consent that it needs."""
    tokens = {
        change.name: token_of(session.scope_key, change.record)
        for change in changes
        if change.status not in ("removed", "failed") and needs_consent(session, change.record)
    }
    if not session.options.yes:
        ask(session, [_item(session, change) for change in changes if change.name in tokens], yes=False)
    return [_stamped(session, change, tokens.get(change.name)) for change in changes]


def _stamped(session: Session, change: Change, token: str | None) -> Change:
    job = change.candidate.job if change.candidate else None
    if job and job.want.source["kind"] == "command" and (ran := command_token(session, job)) in session.granted:
        change = edited(change, command_consent=ran)
    return edited(change, consent=token) if token else change


def command_token(session: Session, job: Job) -> str:
    return fingerprint(
        "command", job.name, session.scope_key, job.want.source, names.provenance(job.want.source, job.origin)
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
