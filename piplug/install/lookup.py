"""Finding an installed plugin by the name that a person typed."""

from __future__ import annotations

from piplug.install.context import Session
from piplug.model.records import Record


def find_in_use(session: Session, name: str) -> Record | None:
    """Turn the session to the scope whose plugin of this name is the one in use here."""
    for scope in session.visible_scopes():
        if record := session.lookup(name, scope):
            session.turn_to(scope.key)
            return record
    return None
