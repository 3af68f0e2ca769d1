"""The review of Claude Code's own enabled plugins, and the question about those that wait."""

from __future__ import annotations

import os
from contextlib import suppress

from piplug.claude.accepted import as_accepted, has_blanket_yes, record_answer
from piplug.claude.config import CLAUDE_CONSENT, ClaudeConfig
from piplug.claude.files import Contents, InstallReader
from piplug.claude.review import Review, Standing, review
from piplug.errors import ConsentNeeded, PiplugError
from piplug.install.context import Context
from piplug.install.precedence import claude_installs, installed
from piplug.install.rows import claude_row
from piplug.install.ui import Item
from piplug.plugin.behaviour import compare, runs
from piplug.results import PluginRow
from piplug.store.layout import claude_folder
from piplug.util import text
from piplug.util.documents import fingerprint


def decide(context: Context, *, wanted: bool, optional: bool = False) -> list[PluginRow]:
    """Ask about those that wait, or take every yes back. Returns the plugins that load afterwards.

    Unless they are `optional`, it raises if none of them gets a yes.
    """
    allowed = bool(context.index.settings.get(CLAUDE_CONSENT))
    if not wanted:
        if allowed and not context.options.dry_run:
            record_answer(context.layout, None, context.ui.notice)
        return []
    standings, rows = _review(context, remember=False)
    if not context.options.dry_run:
        waiting = [(standing, standing.contents) for standing in standings if standing.waits and standing.contents]
        items = [_item(standing, contents) for standing, contents in waiting]
        with suppress(*([ConsentNeeded] if optional else [])):
            _ask(context, items)
        for (standing, contents), item in zip(waiting, items, strict=True):
            if item.token in context.state.granted_tokens:
                rows[standing.install.key] = as_accepted(standing.install, contents)
            else:
                standings.remove(standing)
        if rows or has_blanket_yes(context.index) or (not allowed and os.path.isdir(claude_folder())):
            record_answer(context.layout, rows, context.ui.notice)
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


def _ask(context: Context, items: list[Item]) -> None:
    from piplug.install import consent

    try:
        consent.ask_for_any(context, items)
    except PiplugError as error:
        hint = f"{error.hint}. `piplug setup --no-claude` sets pi up without Claude Code's plugins"
        raise error.reworded(error.message, hint) from error


def review_and_warn(context: Context, command: str, *, remember: bool = True) -> list[Standing]:
    """`command` is how the person runs `setup` from where they are."""
    standings = _review(context, remember=remember).standings
    if waiting := text.listing(standing.install.name for standing in standings if standing.waits):
        context.warn(f"New or changed code in Claude Code's {waiting} waits for your yes; run `{command}`")
    return standings


def _review(context: Context, *, remember: bool) -> Review:
    """Warns of those that are refused: one line for each cause, however many plugins share it."""
    reader = InstallReader(ClaudeConfig(context.warn), context.layout, context.cwd, remember=remember)
    result = review(reader, context.index, claude_installs(context, installed(context)))
    by_cause: dict[str, list[str]] = {}
    for standing in result.standings:
        if standing.cause:
            by_cause.setdefault(standing.cause, []).append(standing.install.name)
    for cause, names in by_cause.items():
        context.warn(f"pi does not load Claude Code's {text.listing(names)}: {cause}")
    return result
