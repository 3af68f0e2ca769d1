"""Which of a catalog's new pins pass the audit that `--base` would give them."""

from collections.abc import Mapping, Sequence
from typing import NamedTuple

from piplug.audit.auditor import Auditor
from piplug.audit.cache import prune
from piplug.audit.config_files import find_baseline, find_config
from piplug.audit.judge import Judge
from piplug.audit.report import EntryChange, Finding, Report, plugins_of
from piplug.audit.request import AuditRequest
from piplug.audit.targets import AuditTarget
from piplug.catalog.catalog import Catalog
from piplug.catalog.pinning import with_pins
from piplug.install.context import Context
from piplug.resolve.policy import Policy
from piplug.store.layout import Layout


class Verdicts(NamedTuple):
    refused: dict[str, list[Finding]]  # each entry that may not move, with the findings that say why
    findings: list[Finding]  # the errors and warnings of those that may
    changes: list[EntryChange]  # the same entries' gains and losses


def vet_pins(
    user: Context,
    catalog: Catalog,
    pins: Mapping[str, tuple[str, str]],
    policies: Sequence[Policy],
    cache: Layout,
) -> Verdicts:
    """`pins` gives a field and its new value for each entry. The catalog's folder has the config and the baseline."""
    request, source = AuditRequest(), catalog.marketplace["source"]
    folder = source["location"]
    judge = Judge(user, request, find_config(user, request, folder), find_baseline(user, request, folder))
    refused: dict[str, list[Finding]] = {}
    while True:
        moving = {name: pin for name, pin in pins.items() if name not in refused}
        proposal = Catalog(catalog.marketplace, with_pins(catalog.data, moving))
        auditor = Auditor(user, request, cache, policies)
        auditor.add(AuditTarget(source, proposal), AuditTarget(source, catalog))
        report = judge.report(auditor.results, auditor.findings, is_whole=False)
        newly = {name: found for name in moving if (found := _objections(name, judge, report, auditor.dependencies))}
        refused |= newly
        moved = moving.keys() - newly.keys()
        # A plugin that passed may have relied on the new version of one that now stays behind.
        staying = {name.lower() for name in newly}
        if not any(staying.intersection(auditor.dependencies.get(name, ())) for name in moved):
            break
    prune(cache)
    findings = [f for f in report["findings"] if f["severity"] != "note" and not moved.isdisjoint(plugins_of(f))]
    return Verdicts(refused, findings, [change for change in report["changes"] if change["name"] in moved])


def _objections(name: str, judge: Judge, report: Report, dependencies: Mapping[str, list[str]]) -> list[Finding]:
    """The entry's own failing findings, and those of a plugin that its new version would no longer satisfy."""
    failing = [finding for finding in report["findings"] if finding["severity"] in judge.failing]
    own = [finding for finding in failing if name in plugins_of(finding)]
    if not own and any(row["name"] == name and row["status"] == "failed" for row in report["entries"]):
        # No config makes a version that cannot be installed into one worth pinning.
        everything = (*report["findings"], *report["suppressed"], *report["known"])
        own = [finding for finding in everything if name in plugins_of(finding)]
    changed = {change["name"] for change in report["changes"]}
    dependents = {other for other, needs in dependencies.items() if name.lower() in needs and other not in changed}
    return own + [f for f in failing if f["rule"] == "dependency" and not dependents.isdisjoint(plugins_of(f))]
