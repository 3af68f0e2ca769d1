"""The plugins that a pi session starts with: those of the store, or those of the child that this one replaces."""

from __future__ import annotations

import json
from typing import NamedTuple

from piplug.api import Piplug
from piplug.errors import PiplugError
from piplug.install.context import Session
from piplug.pi.channel import explain
from piplug.pi.loading import active_plugins, with_accepted_files
from piplug.pi.plugins import Plugin
from piplug.store.index import REPAIR, read_index_or_copy
from piplug.store.migrations import migrate_record
from piplug.util.documents import Json


class LoadedPlugins(NamedTuple):
    plugins: list[Plugin]
    warnings: list[str]
    failure: str | None = None  # why some plugins that should be active may be unknown


def load_plugins(piplug: Piplug) -> LoadedPlugins:
    def look(session: Session) -> Json:
        session.index = read_index_or_copy(session.layout, session.warn)
        plugins = active_plugins(session)
        if session.project:
            from piplug.project.state import sync_notice

            try:
                if notice := sync_notice(session):
                    session.warn(notice)
            except (PiplugError, OSError) as error:
                session.warn(explain(error))
        lost = [name for scope in session.visible_scopes() for name in scope.damaged["plugins"].keys() - scope.plugins]
        return {"plugins": plugins, "failure": f"The record of `{lost[0]}` is damaged. {REPAIR}" if lost else None}

    try:
        found: Json = dict(piplug.run(look, looks=True))
    except PiplugError as error:
        return LoadedPlugins([], [f"No plugin is active: {explain(error)}"], explain(error))
    return LoadedPlugins(found["plugins"], found["warnings"], found["failure"])


def take_over(piplug: Piplug, handed: str) -> LoadedPlugins:
    """The plugins of the child that this one replaces. `gc` may have taken their files since that one's lease ended."""
    rows = json.loads(handed)
    if any(not isinstance(row, dict) or row.keys() != set(Plugin._fields) for row in rows):
        return load_plugins(piplug)  # That child was another version of piplug.
    checked = [with_accepted_files(piplug.layout, Plugin(**migrate_record(row))) for row in rows]
    return LoadedPlugins([plugin for plugin, _ in checked], [notice for _, notice in checked if notice])


def as_text(plugins: list[Plugin]) -> str:
    return json.dumps([plugin._asdict() for plugin in plugins])
