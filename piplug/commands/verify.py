"""`verify`: check every installed tree against its digest, and with `--repair` put things right."""

from __future__ import annotations

from piplug.errors import PiplugError
from piplug.install.context import Context
from piplug.install.fetching import recorded_job
from piplug.install.rows import plugin_row
from piplug.model.records import Record
from piplug.resolve.pipeline import Candidate
from piplug.store.index import Scope, read_index, write_index
from piplug.store.locking import locked
from piplug.store.publish import Publisher
from piplug.store.recovery import recover_index
from piplug.store.snapshot import Drift, list_snapshot, measure_drift
from piplug.util import text
from piplug.util.documents import Json
from piplug.util.threads import attempt_each


def verify(context: Context, *, repair: bool = False) -> Json:
    layout, fixing = context.layout, repair and not context.options.dry_run
    done: list[str] = []
    if fixing:
        with locked(layout, context.ui.notice):
            done = recover_index(layout)
    context.ui.progress("Checking the plugins")
    try:
        installed, states = _check_all(context)
        settled = all(drift.whole and spare for drift, spare in states)
    except FileNotFoundError:
        settled = False
    if not settled:
        # What looks like damage may be another command's `gc`, which cannot run while the lock is held.
        with locked(layout, context.ui.notice):
            context = context.refreshed()
            installed, states = _check_all(context)
    index = context.index
    hurt = [pair for pair, (drift, spare) in zip(installed, states, strict=True) if not (drift.whole and spare)]
    failures = _repair(context, hurt) if fixing and hurt else {}
    rows = []
    for (scope, record), (drift, spare) in zip(installed, states, strict=True):
        error = failures.get(record["folder"]) if fixing else None if drift.whole else _damage(record, drift)
        repaired = fixing and not error and not (drift.whole and spare)
        if not spare and not fixing:
            context.warn(f"The snapshot of `{record['name']}` is missing or damaged; `--repair` makes it again")
        if repaired:
            done.append(f"Restored {'the snapshot of ' * drift.whole}`{record['name']}`")
        rows.append(
            plugin_row(layout, scope.label, record, "failed" if error else "current")
            | {"files": [*drift.changed, *drift.missing], "changed": drift.changed, "missing": drift.missing}
            | {"extra": [path for path in drift.added if not drift.unknown], "repaired": repaired}
            | ({"project": scope.key} if scope.label == "project" else {})
            | ({"error": error.to_json()} if error else {})
        )
    errors = [plugin["error"] for plugin in rows if "error" in plugin]
    errors += [
        PiplugError("index-damaged", fault, "Run `piplug verify --repair`").to_json()
        for scope in index.scopes()
        for fault in scope.faults
    ]
    return {"plugins": rows, "repairs": done, **({"ok": False, "error": errors[0]} if errors else {})}


def _check_all(context: Context) -> tuple[list[tuple[Scope, Record]], list[tuple[Drift, bool]]]:
    """Each plugin, how its tree has drifted, and whether its snapshot is good."""
    installed = [(scope, record) for scope in context.index.scopes() for record in scope.plugins.values()]
    states = []
    for _, record in installed:
        snapshot = context.layout.snapshot(record["digest"])
        drift = measure_drift(context.layout.tree(record["folder"]), record["digest"], snapshot)
        states.append((drift, list_snapshot(snapshot, record["digest"]) is not None))
    return installed, states


def _damage(record: Record, drift: Drift) -> PiplugError:
    parts = [
        f"{word} {text.listing(paths, 5)}"
        for word, paths in (("changed", drift.changed), ("missing", drift.missing))
        if paths
    ]
    message = f"`{record['name']}` does not match its digest" + (f": {'; '.join(parts)}" if parts else "")
    return PiplugError("damaged", message, "Run `piplug verify --repair`; it keeps a copy of anything that was edited")


def _repair(context: Context, hurt: list[tuple[Scope, Record]]) -> dict[str, PiplugError]:
    """Each tree gets the digest that was consented to, so there is nothing to ask."""
    owners = {record["folder"]: (context.in_scope(scope.key), record) for scope, record in hurt}

    def prepare(folder: str) -> Candidate:
        scoped, record = owners[folder]
        return scoped.pipeline.prepare(recorded_job(scoped, record))

    results = dict(zip(owners, attempt_each(prepare, list(owners)), strict=True))
    with locked(context.layout, context.ui.notice):
        publisher = Publisher(context.layout, index := read_index(context.layout))
        for folder, result in results.items():
            if (
                not isinstance(result, PiplugError)
                and result.tree
                and index.trees.get(folder, result.digest) == result.digest
            ):
                publisher.publish(result.tree, folder, in_use=True)
        write_index(context.layout, index)
    for notice in publisher.notices:
        context.warn(notice)
    return {
        folder: result.about(folder.partition("/")[0])
        for folder, result in results.items()
        if isinstance(result, PiplugError)
    }
