"""One audit, from the request to the result that every format is made from."""

import os
from collections import Counter
from typing import Any

from piplug.audit.auditor import Auditor
from piplug.audit.cache import cache_layout, prune
from piplug.audit.config import Config
from piplug.audit.config_files import find_config, project_policies
from piplug.audit.context import AuditContext
from piplug.audit.examine import EntryResult
from piplug.audit.report import Finding, Report
from piplug.audit.request import AuditRequest
from piplug.audit.revisions import checkout_of, find_revision, path_within
from piplug.audit.rules import SEVERITIES
from piplug.audit.secrets import presentable
from piplug.audit.targets import find_targets, local_folder, parse_target
from piplug.errors import PiplugError
from piplug.install.context import Context
from piplug.project.policy import load_policies
from piplug.sources.identity import spell_with_path
from piplug.sources.requests import Direct
from piplug.util import text


def audit(user: Context, request: AuditRequest) -> Report:
    request.check()
    if request.installed:
        from piplug.audit.installed import audit_installed

        config = find_config(user, request, None)
        report = _report(user, request, config, audit_installed(user, request), [])
        return report | {"target": "installed plugins", "root": user.layout.plugins}
    parsed = parse_target(request, user.cwd)
    folder = local_folder(parsed)
    cache = cache_layout(request.cache and os.path.abspath(os.path.join(user.cwd, request.cache)))
    policies = load_policies(user.layout.policy, None)
    # Reading a folder contacts nothing, so there a policy's refusal is each entry's finding.
    context = AuditContext(user, cache, () if folder else policies)
    user.state.cleanup.enter_context(context.state.cleanup)
    targets = find_targets(user, context, parsed, request)
    base = find_revision(context, targets[0], request.base) if request.base is not None else None
    config = find_config(user, request, folder, base)
    if folder and isinstance(parsed, Direct):
        policies += project_policies(user, request, folder, parsed.source["location"], base)
    if base and context.policies:
        # What the base held is only compared, so no policy refuses it.
        base = base._replace(context=AuditContext(user, cache))
        user.state.cleanup.enter_context(base.context.state.cleanup)
    auditor = Auditor(user, request, cache, policies)
    for target in targets:
        auditor.add(target, base.earlier(target) if base else None)
    if not user.options.offline:
        prune(cache)
    elif cached := sum(result.cached for result in auditor.results):
        user.warn(f"{text.count(cached, 'entry', 'entries')} came from the cache; offline, no pin is checked")
    report = _report(user, request, config, auditor.results, auditor.findings)
    report["changes"] += _presentable(auditor.removals)
    report["summary"]["unchanged"] = auditor.unchanged
    first = targets[0]
    label = first.only or (first.catalog.name if first.catalog and len(targets) == 1 else None)
    checkout = checkout_of(folder) if folder else None
    return report | {
        "target": presentable(label or (os.path.basename(folder) if folder else spell_with_path(first.source))),
        "root": (path_within(checkout, folder) if checkout and folder else None) or "",
        "base": base.commit if base else None,
    }


def _presentable(value: Any) -> Any:
    if isinstance(value, str):
        return "\n".join(map(presentable, value.split("\n")))
    if isinstance(value, dict):
        return {key: _presentable(inner) for key, inner in value.items()}
    return [_presentable(inner) for inner in value] if isinstance(value, list) else value


def _report(
    user: Context, request: AuditRequest, config: Config, results: list[EntryResult], more: list[Finding]
) -> Report:
    found = [*more, *(finding for result in results for finding in result.findings)]
    found = [config.apply(finding) for finding in {repr(finding): finding for finding in found}.values()]
    findings = [finding for finding in found if "reason" not in finding]
    suppressed = [finding for finding in found if "reason" in finding]
    findings.sort(key=lambda f: (SEVERITIES.index(f["severity"]), f["plugin"] or "", f["file"], f["line"], f["rule"]))
    statuses = Counter(result.row["status"] for result in results)
    if request.base is None and request.shard[1] == 1 and not statuses["skipped"]:
        for suppression in config.suppress:
            if not any(map(suppression.covers, suppressed)):
                user.warn(f"The suppression of `{suppression.rule}` for `{suppression.plugin}` matches nothing")
    severities = Counter(finding["severity"] for finding in findings)
    threshold = request.fail_on or config.fail_on
    failing = SEVERITIES[: [*SEVERITIES].index(threshold) + 1] if threshold in SEVERITIES else ()
    report: Report = {
        "ok": not any(severities[severity] for severity in failing),
        "base": None,
        "shard": "{}/{}".format(*request.shard),
        "summary": {
            **{status: statuses[status] for status in ("checked", "failed", "skipped")},
            **{severity: severities[severity] for severity in SEVERITIES},
            "suppressed": len(suppressed),
            "unchanged": 0,
        },
        "entries": _presentable([result.row for result in results]),
        "findings": findings,
        "suppressed": suppressed,
        "changes": _presentable([result.change for result in results if result.change]),
        "target": "",
        "root": "",
    }
    if not report["ok"]:
        counts = " and ".join(text.count(severities[level], level) for level in failing if severities[level])
        hint = f"Run `piplug audit --explain {findings[0]['rule']}` to learn about a rule"
        report["error"] = PiplugError("findings", f"The audit found {counts}", hint).to_json()
    return report
