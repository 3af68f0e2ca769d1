"""`show`, `diff` and `outdated`: the pipeline, stopped before consent."""

from __future__ import annotations

from collections.abc import Sequence

from piplug.commands.listing import claude_row
from piplug.errors import PiplugError, Suggestion
from piplug.install.changes import Change, change_for, change_row, release_row, row, unchanged
from piplug.install.session import Session
from piplug.model.names import is_name
from piplug.model.plugins import Inventory
from piplug.model.records import Record
from piplug.plugin.behaviour import provides, runs
from piplug.plugin.support import prompt_tokens, unsupported
from piplug.sources.identity import spell_with_path, supplier
from piplug.util.documents import Json


def _details(inventory: Inventory, off: Sequence[str] = ()) -> Json:
    return {
        "description": inventory["description"],
        "provides": provides(inventory),
        "runs": runs(inventory),
        "hosts": inventory["hosts"],
        "unsupported": unsupported(inventory),
        "prompt_tokens": prompt_tokens(inventory, off),
    }


def _focus(session: Session, name: str) -> Record | None:
    """Turn the session to the scope whose plugin of this name is the one in use here."""
    for scope in session.visible_scopes():
        if record := session.lookup(name, scope):
            session.turn_to(scope.key)
            return record
    return None


def show(session: Session, spec: str, **flags: object) -> Json:
    if not any(flags.values()):
        if record := _focus(session, spec):
            shown = row(session.layout, session.scope.label, record, "enabled" if record["enabled"] else "disabled")
            shown |= {
                "installed": True,
                "fetched_from": spell_with_path(record["source"]),
                "data": session.layout.data(session.scope_key, record["name"], supplier(record)),
                "versions": [release_row(release) for release in record["previous"]],
            }
            return {"plugins": [shown | _details(record["inventory"], record["off"])]}
        if install := session.claude_install(spec):
            from piplug.commands.import_installs import inspect_install

            return {
                "plugins": [
                    claude_row(install) | {"installed": True} | _details(inspect_install(session, install).inventory)
                ]
            }
    return {"plugins": [_uninstalled(session, change) for change in _fetch(session, spec, None, flags)]}


def _fetch(session: Session, spec: str, before: Record | None, flags: dict[str, object]) -> list[Change]:
    from piplug.commands.add import explain_or_pin, request_jobs
    from piplug.resolve.fetching import all_or_nothing, prepare_all
    from piplug.resolve.requests import SpecFlags

    try:
        jobs = request_jobs(session, [spec], SpecFlags(name=before["name"] if before else None, **flags))  # type: ignore[arg-type]
    except PiplugError as error:
        if (
            error.code == "not-found"
            and is_name(spec)
            and isinstance((absent := session.absent(spec)).hint, Suggestion)
        ):
            raise absent from error
        raise
    # Looking needs no pin, so a branch will do.
    jobs = [job._replace(want=job.want._replace(rule="look")) if job.want.rule == "person" else job for job in jobs]
    results = [
        explain_or_pin(session, job, result) for job, result in zip(jobs, prepare_all(session, jobs), strict=True)
    ]
    return [change_for(candidate, before) for candidate in all_or_nothing(session, results)]


def _uninstalled(session: Session, change: Change) -> Json:
    for problem in change.candidate.problems if change.candidate else ():
        session.warn(f"{change.name}: {problem}")
    shown = row(session.layout, session.scope.label, change.record, "")
    shown |= {
        "installed": False,
        "enabled": False,
        "path": None,
        "fetched_from": spell_with_path(change.record["source"]),
    }
    del shown["status"]
    return shown | _details(change.record["inventory"])


def _newest(session: Session, records: Sequence[Record]) -> list[Change]:
    """What each plugin would become if it were named in `update`."""
    from piplug.commands.update import UpdateTarget, plan_updates

    stays = [
        record
        for record in records
        if record["held"] == "commit" and "follows" not in record["pin"] and not record["marketplace"]
    ]
    targets = [UpdateTarget(record, pin=record["held"] == "commit") for record in records if record not in stays]
    return [*plan_updates(session, targets), *(unchanged(record, "pinned") for record in stays)]


def diff(session: Session, name: str, spec: str | None = None, *, patch: bool = False) -> Json:
    from piplug.commands.update import UpdateTarget, plan_updates
    from piplug.install.comparison import Comparison
    from piplug.install.consent import losses

    plain, at, ref = name.partition("@")
    if record := _focus(session, name):
        at = ""
    record = record or _focus(session, plain) or session.require(plain)
    if spec and not spec.startswith("@"):
        change = _fetch(session, spec, record, {})[0]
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


def outdated(session: Session) -> Json:
    rows, errors = [], []
    for scope in session.visible_scopes():
        session.turn_to(scope.key)
        for change in _newest(session, list(scope.plugins.values())):
            assert change.before
            if change.error:
                errors.append(change.error)
                rows.append(change_row(session.layout, scope.label, change))
            elif change.status == "updated":
                status = "pinned" if change.before["held"] else "updated"
                rows.append(
                    row(session.layout, scope.label, change.before, status) | {"latest": release_row(change.record)}
                )
    return {"plugins": rows, **({"ok": False, "error": errors[0].to_json()} if errors else {})}
