"""`list`: the plugins that are installed here, from the index and any linked folders."""

from __future__ import annotations

from piplug.claude.config import CLAUDE_CONSENT
from piplug.install.context import Context
from piplug.install.declared import warn_of_declared
from piplug.install.lacking import warn_of_lacking
from piplug.install.precedence import Installed, claude_installs, installed
from piplug.install.rows import claude_row, plugin_row
from piplug.plugin.listing import total_tokens
from piplug.results import ListResult, PluginRow
from piplug.sources.registry import is_linked


def list_plugins(context: Context) -> ListResult:
    ours = [_current(context, plugin) for plugin in installed(context)]
    theirs = [] if context.options.project else [i for i, hidden in claude_installs(context, ours) if not hidden]
    waiting = _waiting(context) if any(install.enabled for install in theirs) else []
    rows: list[PluginRow] = [
        {**plugin_row(context.layout, scope.label, record), "hidden": hidden} for scope, record, hidden in ours
    ]
    rows += [{**claude_row(install), "hidden": False, "waiting": install.key in waiting} for install in theirs]
    for scope, record, hidden in ours:
        if not hidden:
            warn_of_lacking(context, scope.key, record)
    warn_of_declared(context)
    active = (record for _, record, hidden in ours if record["enabled"] and not hidden)
    cost = total_tokens((record["inventory"], record["off"]) for record in active)
    return {**context.result(), "plugins": rows, "prompt_tokens": cost}


def _current(context: Context, plugin: Installed) -> Installed:
    if not is_linked(plugin.record["source"]):
        return plugin
    from piplug.install.links import as_it_is

    return plugin._replace(record=as_it_is(context, plugin.record))


def _waiting(context: Context) -> list[str]:
    """The keys of Claude Code's installs whose new or changed code needs a yes."""
    if not context.index.settings.get(CLAUDE_CONSENT):
        context.warn("Claude Code's plugins do not load in pi until you allow them with `piplug setup`")
        return []
    from piplug.install.claude import review_and_warn

    return [standing.install.key for standing in review_and_warn(context, "piplug setup") if standing.waits]
