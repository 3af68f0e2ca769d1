"""The review of Claude Code's own enabled plugins, and the question about those that wait."""

from __future__ import annotations

import os

from piplug.claude.accepted import as_accepted, has_blanket_yes, record_answer
from piplug.claude.config import CLAUDE_CONSENT
from piplug.claude.files import Contents
from piplug.claude.review import Standing, review
from piplug.errors import PiplugError
from piplug.install.context import Session
from piplug.install.rows import claude_row
from piplug.install.ui import Item
from piplug.plugin.behaviour import compare, runs
from piplug.store.layout import claude_folder
from piplug.util import text
from piplug.util.documents import Json, fingerprint


def decide(session: Session, *, wanted: bool) -> list[Json]:
    """Ask about those that wait, or take every yes back. Returns the plugins that load afterwards."""
    allowed = bool(session.index.settings.get(CLAUDE_CONSENT))
    if not wanted:
        if allowed and not session.options.dry_run:
            record_answer(session, None)
        return []
    standings, rows = review(session, remember=False)
    warn_of_refused(session, standings)
    if not session.options.dry_run:
        waiting = [(standing, standing.contents) for standing in standings if standing.waits and standing.contents]
        items = [_item(standing, contents) for standing, contents in waiting]
        _ask(session, items)
        for (standing, contents), item in zip(waiting, items, strict=True):
            if item.token in session.granted:
                rows[standing.install.key] = as_accepted(standing.install, contents)
            else:
                standings.remove(standing)
        if rows or has_blanket_yes(session.index) or (not allowed and os.path.isdir(claude_folder())):
            record_answer(session, rows)
    return [claude_row(standing.install) for standing in standings if not standing.cause]


def _item(standing: Standing, contents: Contents) -> Item:
    from piplug.install.consent import TOKEN_LENGTH
    from piplug.plugin.losses import Switched, lost_guards, lost_limits

    install, inventory, before = standing.install, contents["inventory"], standing.accepted
    code = {path: contents["files"][path] for path in contents["code"]}
    token = fingerprint(CLAUDE_CONSENT, install, contents["entry"], code, runs(inventory))[:TOKEN_LENGTH]
    source = f"{install.spec}, installed by Claude Code"
    item = Item("plugin", install.name, token, source, install.version or "", runs(inventory), [], inventory["hosts"])
    if not before:
        return item
    difference = compare(before["inventory"], inventory, before["files"], contents["files"])
    old, new = (Switched(inventory=side["inventory"], off=[]) for side in (before, contents))
    losses = [*lost_guards(old, new), *lost_limits(old, new)]
    return item._replace(replaces=before["install"]["version"] or "", difference=difference, losses=losses)


def _ask(session: Session, items: list[Item]) -> None:
    from piplug.install import consent

    try:
        consent.ask_for_any(session, items)
    except PiplugError as error:
        hint = f"{error.hint}. `piplug setup --no-claude` sets pi up without Claude Code's plugins"
        raise error.reworded(error.message, hint) from error


def review_and_warn(session: Session, command: str) -> list[Standing]:
    """`command` is how the person runs `setup` from where they are."""
    standings = review(session, remember=True).standings
    warn_of_refused(session, standings)
    if waiting := text.listing(standing.install.name for standing in standings if standing.waits):
        session.warn(f"New or changed code in Claude Code's {waiting} waits for your yes; run `{command}`")
    return standings


def warn_of_refused(session: Session, standings: list[Standing]) -> None:
    """One line for each cause, however many plugins share it."""
    by_cause: dict[str, list[str]] = {}
    for standing in standings:
        if standing.cause:
            by_cause.setdefault(standing.cause, []).append(standing.install.name)
    for cause, names in by_cause.items():
        session.warn(f"pi does not load Claude Code's {text.listing(names)}: {cause}")
