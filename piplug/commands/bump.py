"""`marketplace bump`: moving a catalog's pins to what its entries follow."""

import os
import stat
from collections.abc import Sequence
from typing import NamedTuple

from piplug.audit.cache import cache_layout
from piplug.audit.context import AuditContext, onward_scope
from piplug.audit.policies import project_policies
from piplug.audit.report import BumpResult, BumpRow, Finding
from piplug.audit.request import AuditRequest
from piplug.audit.secrets import all_presentable
from piplug.audit.targets import open_target
from piplug.catalog.catalog import FILE, Catalog
from piplug.catalog.pinning import followed, with_pins
from piplug.errors import PiplugError
from piplug.install.context import Context
from piplug.project.policy import load_policies
from piplug.resolve.pipeline import job_of
from piplug.resolve.policy import Policy, check_policy
from piplug.sources.registry import kind_of, reader
from piplug.sources.requests import Direct
from piplug.store.rewriting import rewriting
from piplug.util import text
from piplug.util.documents import read_file
from piplug.util.threads import attempt_each

_NO_PIN = "it has no pin that can move"
_LOCAL_HINT = "Use a public HTTPS address; for a private mirror, add `--allow-local`"
_NOT_FETCHED = ("dead-source", "dead-pin", "unreadable")


class _Lookup(NamedTuple):
    user: Context
    context: AuditContext
    catalog: Catalog
    policies: Sequence[Policy]

    def row(self, name: str) -> BumpRow:
        """Asks the entry's source what it has now, and fetches no files unless that is the only way to ask."""
        if not (found := followed(self.catalog, name, onward_scope(self.user))):
            return {**_row(name), "status": "skipped", "reason": _NO_PIN}
        request = found.entry.request
        if refusal := check_policy(self.policies, job_of(found.entry)):
            raise refusal
        kind = kind_of(request.source)
        pin = reader(request.source).resolve(request, self.context.fetcher)
        row: BumpRow = {**_row(name), "field": found.field, "previous": found.pinned, "latest": kind.pin_value(pin)}
        if (found.pinned or "").lower() == str(row["latest"]).lower():
            return row
        if found.pinned and (objection := kind.objection_to_move(request.source, found.pinned, pin)):
            return {**row, "status": "held", "reason": objection}
        return {**row, "status": "updated"}


def _row(name: str) -> BumpRow:
    return {"name": name, "status": "current", "field": None, "previous": None, "latest": None, "reason": None}


def _named_folder(cwd: str, path: str | None) -> str:
    """No shell has expanded a `~` that was typed in pi."""
    return os.path.abspath(os.path.join(cwd, os.path.expanduser(path or "."))).removesuffix(f"/{FILE}")


def catalog_folder(cwd: str, path: str | None) -> str | None:
    """The marketplace's folder, if `path` is that or its catalog."""
    folder = _named_folder(cwd, path)
    return os.path.realpath(folder) if os.path.lexists(os.path.join(folder, FILE)) else None


def bump(user: Context, path: str | None, names: Sequence[str], *, write: bool) -> BumpResult:
    if not (folder := catalog_folder(user.cwd, path)):
        message = f"There is no `{FILE}` in `{_named_folder(user.cwd, path)}`"
        raise PiplugError("not-found", message, "Run this in a checkout of the marketplace, or give its folder")
    cache = cache_layout(None)
    context = AuditContext(user, cache)
    user.state.cleanup.enter_context(context.state.cleanup)
    target = open_target(context, Direct({"kind": "folder", "location": folder}))
    if not (catalog := target.catalog):
        raise target.broken or PiplugError("bad-catalog", f"`{FILE}` in `{folder}` is not a file", "Check the path")
    policies = load_policies(user.layout.policy, None) + project_policies(user, AuditRequest(), folder, folder, None)
    # Entries are read without their pins here, to find out what those should be.
    policies = [policy._replace(require_pins=False) for policy in policies]
    chosen = _choose(catalog, names)
    user.ui.progress(f"Checking {text.count(len(chosen), 'entry', 'entries')}")
    rows: dict[str, BumpRow] = {}
    for name, outcome in zip(chosen, attempt_each(_Lookup(user, context, catalog, policies).row, chosen), strict=True):
        rows[name] = _failed(_row(name), outcome) if isinstance(outcome, PiplugError) else outcome
    file = os.path.join(folder, FILE)
    result: BumpResult = {
        **user.result(),
        "name": catalog.name,
        "path": file,
        "plugins": [],
        "changes": [],
        "findings": [],
    }
    if pins := _new_pins(rows):
        from piplug.audit.vetting import vet_pins

        refused, result["findings"], result["changes"] = vet_pins(user, catalog, pins, policies, cache)
        for name, objections in refused.items():
            rows[name] = _refused(rows[name], objections)
            if rows[name]["status"] == "held":
                result["findings"] += [finding for finding in objections if finding not in result["findings"]]
    if write and (pins := _new_pins(rows)):
        _replace(file, catalog.data, with_pins(catalog.data, pins))
    result["plugins"] = all_presentable(list(rows.values()))
    if errors := [row["error"] for row in result["plugins"] if "error" in row]:
        result["ok"], result["error"] = False, errors[0]
    return result


def _choose(catalog: Catalog, names: Sequence[str]) -> list[str]:
    chosen = []
    for name in names:
        if not (entry := catalog.find(name)):
            hint = text.suggest(name, catalog.entries, f"Give names from `{FILE}`, or none for all")
            raise PiplugError("not-found", f"The marketplace `{catalog.name}` has no entry `{name}`", hint)
        chosen.append(entry["name"])
    return list(dict.fromkeys(chosen or catalog.entries))


def _failed(row: BumpRow, error: PiplugError) -> BumpRow:
    if error.code == "unsafe-address":  # The installer's hint is for someone who cannot edit the catalog.
        error = PiplugError(error.code, error.message, _LOCAL_HINT)
    return {**row, "status": "failed", "error": error.about(row["name"]).to_json()}


def _refused(row: BumpRow, objections: list[Finding]) -> BumpRow:
    """A version that could not be fetched has not been judged."""
    if dead := next((finding for finding in objections if finding["rule"] in _NOT_FETCHED), None):
        suspects = "the free space here and its source" if dead["rule"] == "unreadable" else "its source"
        return _failed(row, PiplugError("network", dead["message"], f"Try again; if it still fails, check {suspects}"))
    rules = text.listing(dict.fromkeys(finding["rule"] for finding in objections))
    return {**row, "status": "held", "reason": f"its new version fails the audit: {rules}"}


def _new_pins(rows: dict[str, BumpRow]) -> dict[str, tuple[str, str]]:
    return {name: (str(row["field"]), str(row["latest"])) for name, row in rows.items() if row["status"] == "updated"}


def _replace(file: str, old: bytes, new: bytes) -> None:
    """A link to the catalog stays a link, and the file keeps its permissions."""
    real = os.path.realpath(file)
    with rewriting(real) as replacement:
        replacement.write(new)
        os.fchmod(replacement.fileno(), stat.S_IMODE(os.stat(real).st_mode))
        if read_file(real) != old:
            message = f"`{file}` was changed while its new pins were checked, so none was written"
            raise PiplugError("conflict", message, "Run the command again")
