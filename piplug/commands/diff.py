"""`diff`: what an update, or another source, would change in a plugin."""

from __future__ import annotations

from piplug.install.comparison import Comparison
from piplug.install.consent import losses
from piplug.install.context import Context
from piplug.install.links import no_versions
from piplug.install.lookup import find_in_use, require_record
from piplug.install.requests import preview
from piplug.install.rows import change_row, package_changes
from piplug.install.updates import UpdateTarget, plan_updates, with_updated_packages
from piplug.resolve.flags import SpecFlags
from piplug.results import DiffResult, DiffRow
from piplug.sources.registry import is_linked


def diff(context: Context, name: str, spec: str | None = None, *, patch: bool = False) -> DiffResult:
    """`name` may end in `@ref`, unless what follows the `@` is the plugin's marketplace."""
    plain, at, ref = name.partition("@")
    exact = find_in_use(context, name)
    context, record = exact or find_in_use(context, plain) or (context, require_record(context, plain))
    if is_linked(record["source"]):
        raise no_versions(record)
    if spec and not spec.startswith("@"):
        change = preview(context, spec, SpecFlags(name=record["name"]), record)[0]
    elif spec or (at and not exact):
        change = plan_updates(context, [UpdateTarget(record, spec[1:] if spec else ref, pin=True)])[0]
    else:
        change = plan_updates(context, [UpdateTarget(record, pin=record["held"] == "commit")])[0]
    (change,) = with_updated_packages(context, [change])
    if change.error:
        raise change.error
    both = Comparison(context, change)
    row: DiffRow = {
        **change_row(context.layout, context.scope.label, change),
        **both.difference,
        "started": both.started(),
        "losses": losses(change, switches=False),
    }
    if packages := package_changes(record, change.record):
        row["package_changes"] = packages
    if patch:
        row["patch"] = both.patch()
    return {**context.result(), "plugins": [row]}
