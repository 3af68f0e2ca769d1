"""`diff`: what an update, or another source, would change in a plugin."""

from __future__ import annotations

from piplug.install.comparison import Comparison
from piplug.install.consent import losses
from piplug.install.context import Session
from piplug.install.lookup import find_in_use
from piplug.install.requests import preview
from piplug.install.rows import change_row
from piplug.install.updates import UpdateTarget, plan_updates
from piplug.util.documents import Json


def diff(session: Session, name: str, spec: str | None = None, *, patch: bool = False) -> Json:
    plain, at, ref = name.partition("@")
    if record := find_in_use(session, name):
        at = ""
    record = record or find_in_use(session, plain) or session.require(plain)
    if spec and not spec.startswith("@"):
        change = preview(session, spec, record, {})[0]
    elif spec or at:
        change = plan_updates(session, [UpdateTarget(record, spec[1:] if spec else ref, pin=True)])[0]
    else:
        change = plan_updates(session, [UpdateTarget(record, pin=record["held"] == "commit")])[0]
    if change.error:
        raise change.error
    both = Comparison(session, change)
    shown = change_row(session.layout, session.scope.label, change) | both.difference
    shown |= {"started": both.started(), "losses": losses(change, switches=False)}
    return {"plugins": [shown | {"patch": both.patch()} if patch else shown]}
