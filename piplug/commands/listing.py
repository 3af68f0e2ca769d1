"""`list`: the plugins that are installed here, from the index alone."""

from __future__ import annotations

from piplug.claude.config import CLAUDE_CONSENT
from piplug.install.context import Context
from piplug.install.precedence import claude_installs, installed
from piplug.install.rows import claude_row, plugin_row
from piplug.util.documents import Json


def list_plugins(context: Context) -> Json:
    ours = installed(context)
    theirs = [] if context.options.project else claude_installs(context, ours)
    rows = [
        {
            **plugin_row(context.layout, scope.label, record, "enabled" if record["enabled"] else "disabled"),
            "hidden": hidden,
        }
        for scope, record, hidden in ours
    ]
    waiting: list[str] = []
    if any(install.enabled and not hidden for install, hidden in theirs):
        if context.index.settings.get(CLAUDE_CONSENT):
            from piplug.install.claude import review_and_warn

            waiting = [s.install.key for s in review_and_warn(context, "piplug setup") if s.waits]
        else:
            context.warn("Claude Code's plugins do not load in pi until you allow them with `piplug setup`")
    rows += [{**claude_row(i), "hidden": False, "waiting": i.key in waiting} for i, hidden in theirs if not hidden]
    return {"plugins": rows}
