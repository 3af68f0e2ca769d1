"""The plugins that a pi session starts with: those of the store, or those of the child that this one replaces."""

from __future__ import annotations

import json
from collections.abc import Collection, Sequence
from typing import NamedTuple

from piplug.api import Piplug
from piplug.claude.config import CLAUDE_CONSENT, PROJECT_ROW, USER_ROW
from piplug.errors import PiplugError
from piplug.install.context import Context, Options, open_context
from piplug.pi.channel import explain
from piplug.pi.loading import active_plugins, with_accepted_files
from piplug.pi.plugins import News, Plugin
from piplug.project.state import sync_notice
from piplug.store.index import REPAIR, Index, read_index_or_copy
from piplug.store.migrations import migrate_record


class LoadedPlugins(NamedTuple):
    plugins: list[Plugin]
    warnings: list[str]
    failure: str | None = None  # why some plugins that should be active may be unknown
    urgent: Collection[str] = ()  # the warnings that tell of a lost or restored guard
    news: Sequence[News] = ()
    is_of_index_alone: bool = False  # no edit in a project or in Claude Code's folder can change which there are


def load_plugins(piplug: Piplug, *, read_only: bool = False) -> LoadedPlugins:
    try:
        with open_context(piplug.layout, piplug.cwd, piplug.ui, Options(dry_run=True)) as context:
            return _load(context.refreshed(read_index_or_copy(context.layout, context.warn)), read_only)
    except PiplugError as error:
        warnings = [f"No plugin is active: {explain(error)}"]
        return LoadedPlugins([], warnings, explain(error), warnings)


def _load(context: Context, read_only: bool) -> LoadedPlugins:
    of_index = list(context.state.warnings)
    plugins, urgent, news = active_plugins(context, read_only=read_only)
    if context.nearest_project and (notice := sync_notice(context.visible_scopes()[0])):
        context.warn(notice)
    lost = [name for scope in context.visible_scopes() for name in scope.damaged["plugins"].keys() - scope.plugins]
    failure = f"The record of `{lost[0]}` is damaged. {REPAIR}" if lost else None
    urgent = [*of_index, *urgent] if failure else urgent
    return LoadedPlugins(plugins, context.state.warnings, failure, urgent, news, _is_of_index_alone(context.index))


def _is_of_index_alone(index: Index) -> bool:
    has_projects = any(scope.plugins for scope in index.projects.values())
    return not has_projects and not any(
        key.startswith((CLAUDE_CONSENT, USER_ROW, PROJECT_ROW)) for key in index.settings
    )


def take_over(piplug: Piplug, handed: str) -> LoadedPlugins:
    """The plugins of the child that this one replaces. `gc` may have taken their files since that one's lease ended."""
    rows = json.loads(handed)
    if any(not isinstance(row, dict) or row.keys() != set(Plugin._fields) for row in rows):
        return load_plugins(piplug)  # That child was another version of piplug.
    checked = [with_accepted_files(piplug.layout, Plugin(**migrate_record(row))) for row in rows]
    warnings = [notice for _, notice in checked if notice]
    urgent = [notice for plugin, notice in checked if notice and plugin.has_guards]
    return LoadedPlugins([plugin for plugin, _ in checked], warnings, urgent=urgent)


def as_text(plugins: list[Plugin]) -> str:
    return json.dumps([plugin._asdict() for plugin in plugins])
