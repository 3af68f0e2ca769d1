"""`list`, and the plugins that are active in a folder. Both read only the index."""

from __future__ import annotations

from typing import TYPE_CHECKING, NamedTuple

from piplug.install.changes import row
from piplug.install.session import Session
from piplug.model import Json, Record
from piplug.store.index import Scope

if TYPE_CHECKING:
    from piplug.catalog.claude import ClaudeInstall

CLAUDE_CONSENT = "claude_plugins"  # in the index's settings, once `setup` has had its yes


class Installed(NamedTuple):
    scope: Scope
    record: Record
    hidden: bool  # another plugin of this name is used here


def installed(session: Session) -> list[Installed]:
    """A project's plugin hides the user's only once someone has consented to that."""
    scopes = session.visible_scopes()
    found = []
    for scope in scopes:
        for name in sorted(scope.plugins, key=str.lower):
            record = scope.plugins[name]
            rival = (
                next((other.find(name) for other in scopes if other is not scope), None) if len(scopes) > 1 else None
            )
            ours = rival if scope.label == "user" else record
            wins = bool(ours and ours["enabled"] and ours["consent"])
            found.append(Installed(scope, record, rival is not None and wins == (scope.label == "user")))
    return found


def claude_row(install: ClaudeInstall) -> Json:
    return {
        "name": install.name,
        "status": "enabled" if install.enabled else "disabled",
        "enabled": install.enabled,
        "origin": "claude",
        "scope": install.scope,
        "source": f"{install.name}@{install.marketplace}",
        "ref": None,
        "version": install.version,
        "commit": install.commit,
        "sha": install.commit,
        "digest": None,
        "label": install.version or "",
        "path": install.path,
        "marketplace": install.marketplace,
        "dependencies": [],
    }


def list_plugins(session: Session) -> Json:
    rows = [
        {**row(session.layout, scope.label, record, "enabled" if record["enabled"] else "disabled"), "hidden": hidden}
        for scope, record, hidden in installed(session)
    ]
    ours = {plugin["name"].lower() for plugin in rows}
    waiting = False
    for install in [] if session.options.project else session.claude_installs:
        hidden = install.name.lower() in ours
        if hidden and install.enabled:
            session.warn(f"Claude Code's `{install.name}` does not load in pi, since piplug has one of that name")
        waiting |= install.enabled and not hidden and not session.index.settings.get(CLAUDE_CONSENT)
        rows.append({**claude_row(install), "enabled": install.enabled and not hidden, "hidden": hidden})
    if waiting:
        session.warn("Claude Code's plugins do not load in pi until you allow them with `piplug setup`")
    return {"plugins": rows}
