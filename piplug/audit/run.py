"""One audit, from the request to the result that every format is made from."""

import os

from piplug.audit.auditor import Auditor
from piplug.audit.cache import cache_layout, prune
from piplug.audit.config_files import find_baseline, find_config
from piplug.audit.context import AuditContext
from piplug.audit.judge import Judge
from piplug.audit.policies import project_policies
from piplug.audit.report import Report
from piplug.audit.request import AuditRequest
from piplug.audit.revisions import checkout_of, find_revision, path_within
from piplug.audit.secrets import all_presentable, presentable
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

        judge = Judge(user, request, find_config(user, request, None), find_baseline(user, request, None))
        report = judge.report(audit_installed(user, request), [])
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
    if request.write_baseline and targets[0].only:
        raise PiplugError("usage", "A baseline needs a whole audit", "Name the marketplace, not one of its entries")
    judge = Judge(user, request, find_config(user, request, folder, base), find_baseline(user, request, folder, base))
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
    report = judge.report(auditor.results, auditor.findings, is_whole=not targets[0].only)
    report["changes"] += all_presentable(auditor.removals)
    report["summary"]["unchanged"] = auditor.unchanged
    first = targets[0]
    label = first.only or (first.catalog.name if first.catalog and len(targets) == 1 else None)
    checkout = checkout_of(folder) if folder else None
    return report | {
        "target": presentable(label or (os.path.basename(folder) if folder else spell_with_path(first.source))),
        "root": (path_within(checkout, folder) if checkout and folder else None) or "",
        "base": base.commit if base else None,
    }
