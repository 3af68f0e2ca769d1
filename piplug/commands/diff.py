"""`diff`: what an update, or another source, would change in a plugin."""

from __future__ import annotations

from piplug.install.comparison import Comparison
from piplug.install.consent import losses
from piplug.install.context import Context
from piplug.install.lookup import find_in_use, require_record
from piplug.install.requests import preview
from piplug.install.rows import change_row
from piplug.install.updates import UpdateTarget, plan_updates
from piplug.util.documents import Json


def diff(context: Context, name: str, spec: str | None = None, *, patch: bool = False) -> Json:
    plain, at, ref = name.partition("@")
    if found := find_in_use(context, name):
        at = ""
    context, record = found or find_in_use(context, plain) or (context, require_record(context, plain))
    if spec and not spec.startswith("@"):
        change = preview(context, spec, record, {})[0]
    elif spec or at:
        change = plan_updates(context, [UpdateTarget(record, spec[1:] if spec else ref, pin=True)])[0]
    else:
        change = plan_updates(context, [UpdateTarget(record, pin=record["held"] == "commit")])[0]
    if change.error:
        raise change.error
    both = Comparison(context, change)
    shown = change_row(context.layout, context.scope.label, change) | both.difference
    shown |= {"started": both.started(), "losses": losses(change, switches=False)}
    return {"plugins": [shown | {"patch": both.patch()} if patch else shown]}
