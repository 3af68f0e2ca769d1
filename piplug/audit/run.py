"""One audit, from the request to the result that every format is made from."""

from __future__ import annotations

import glob
import os
from collections import Counter
from typing import Any

from piplug import names, text
from piplug.audit.cache import cache_layout, prune
from piplug.audit.config import CONFIG, Config, parse_config
from piplug.audit.examine import Outcome
from piplug.audit.places import Finding
from piplug.audit.request import Request
from piplug.audit.revisions import Revision, checkout_of, find_revision
from piplug.audit.rules import SEVERITIES
from piplug.audit.sandbox import Sandbox
from piplug.audit.secrets import presentable
from piplug.audit.survey import Survey
from piplug.audit.targets import find_targets, local_folder, parse_target
from piplug.documents import read_file
from piplug.errors import PiplugError
from piplug.install.policy import Policy, load_policies
from piplug.install.session import PROJECT_FILE, Session, ancestors
from piplug.model import Json
from piplug.sources.spec import Direct
from piplug.store.files import write_atomic


def audit(session: Session, request: Request) -> Json:
    request.check()
    if request.installed:
        from piplug.audit.installed import audit_installed

        config = _config(session, request, None)
        result = _result(session, request, config, audit_installed(session, request), [])
        return result | {"target": "installed plugins", "root": session.layout.plugins}
    parsed = parse_target(request, session.cwd)
    folder = local_folder(parsed)
    cache = cache_layout(request.cache and os.path.abspath(os.path.join(session.cwd, request.cache)))
    policies = load_policies(session.layout.policy, None)
    # Reading a folder contacts nothing, so there a policy's refusal is each entry's finding.
    sandbox = Sandbox(session, cache, () if folder else policies)
    session.cleanup.enter_context(sandbox.cleanup)
    targets = find_targets(session, sandbox, parsed, request)
    revision = find_revision(sandbox, targets[0], request.base) if request.base is not None else None
    config = _config(session, request, folder, (sandbox, revision) if revision else None)
    if folder and isinstance(parsed, Direct):
        policies += _project_policies(session, folder, parsed.source["location"], sandbox, revision)
    sandbox.policies = []
    survey = Survey(session, request, cache, policies)
    for target in targets:
        survey.add(target, revision.earlier(sandbox, target) if revision else None)
    if not session.options.offline:
        prune(cache)
    elif cached := sum(outcome.cached for outcome in survey.outcomes):
        session.warn(f"{text.count(cached, 'entry', 'entries')} came from the cache; offline, no pin is checked")
    result = _result(session, request, config, survey.outcomes, survey.findings)
    result["changes"] += _presentable(survey.removals)
    result["summary"]["unchanged"] = survey.unchanged
    first = targets[0]
    label = first.only or (first.catalog.name if first.catalog and len(targets) == 1 else None)
    checkout = checkout_of(folder) if folder else None
    return result | {
        "target": presentable(label or (os.path.basename(folder) if folder else names.describe(first.source))),
        "root": (Revision(checkout, "").inner(folder) if checkout and folder else None) or "",
        "base": revision and revision.commit,
    }


def _config(
    session: Session, request: Request, folder: str | None, base: tuple[Sandbox, Revision] | None = None
) -> Config:
    """Only a folder's own file counts: a source that is fetched cannot excuse itself, and nor can a change."""
    if request.config:
        above, name = os.path.split(os.path.join(session.cwd, request.config))
        paths = [os.path.join(os.path.realpath(above), name)]
    elif folder and not request.no_config:
        paths = [os.path.join(place, CONFIG) for place in dict.fromkeys((folder, checkout_of(folder) or folder))]
    else:
        return Config()
    for path in paths:
        if base and (inner := base[1].inner(path)) is not None:
            if (data := base[1].read(base[0], inner)) is not None:
                return parse_config(data, f"{base[1].commit[:12]}:{inner}")
        elif request.config or os.path.isfile(path):
            return parse_config(read_file(path), path)
    return Config()


def _project_policies(
    session: Session, folder: str, location: str, sandbox: Sandbox, revision: Revision | None
) -> list[Policy]:
    """The audited project's policy, as it is and as it was. It judges what the project names, not the project."""
    top = checkout_of(folder) or folder
    places = [place for place in ancestors(folder) if len(place) >= len(top)]
    nearest = next((place for place in places if os.path.lexists(os.path.join(place, PROJECT_FILE))), None)
    policies = load_policies("", nearest)
    for place in places if revision else ():
        path = revision and revision.inner(os.path.join(place, PROJECT_FILE))
        if revision and path and (data := revision.read(sandbox, path)) is not None:
            policies.append(_policy_of(data, place)._replace(file=f"{revision.commit[:12]}:{path}"))
            break
    own = [pattern for path in (location, top) for pattern in (glob.escape(path), f"{glob.escape(path)}/*")]
    return [
        policy if policy.allowed_sources is None else policy._replace(allowed_sources=[*policy.allowed_sources, *own])
        for policy in policies
    ]


def _policy_of(data: bytes, project: str) -> Policy:
    """The policy reader wants a file, and makes `./` patterns absolute from where that lies."""
    import tempfile

    with tempfile.TemporaryDirectory() as scratch:
        write_atomic(os.path.join(scratch, PROJECT_FILE), data, durable=False)
        (policy,) = load_policies("", scratch)
    allowed = policy.allowed_sources and [pattern.replace(scratch, project) for pattern in policy.allowed_sources]
    return policy._replace(allowed_sources=allowed)


def _presentable(value: Any) -> Any:
    if isinstance(value, str):
        return "\n".join(map(presentable, value.split("\n")))
    if isinstance(value, dict):
        return {key: _presentable(inner) for key, inner in value.items()}
    return [_presentable(inner) for inner in value] if isinstance(value, list) else value


def _result(session: Session, request: Request, config: Config, outcomes: list[Outcome], more: list[Finding]) -> Json:
    found = [*more, *(finding for outcome in outcomes for finding in outcome.findings)]
    found = list({repr(finding): finding for finding in found}.values())
    findings, suppressed, unused = config.apply(found)
    findings.sort(key=lambda f: (SEVERITIES.index(f["severity"]), f["plugin"] or "", f["file"], f["line"], f["rule"]))
    statuses = Counter(outcome.status for outcome in outcomes)
    if request.base is None and request.shard[1] == 1 and not statuses["skipped"]:
        for suppression in unused:
            session.warn(f"The suppression of `{suppression.rule}` for `{suppression.plugin}` matches nothing")
    severities = Counter(finding["severity"] for finding in findings)
    threshold = request.fail_on or config.fail_on
    failing = SEVERITIES[: [*SEVERITIES].index(threshold) + 1] if threshold in SEVERITIES else ()
    result: Json = {
        "ok": not any(severities[severity] for severity in failing),
        "base": None,
        "shard": "{}/{}".format(*request.shard),
        "summary": {
            **{status: statuses[status] for status in ("checked", "failed", "skipped")},
            **{severity: severities[severity] for severity in SEVERITIES},
            "suppressed": len(suppressed),
            "unchanged": 0,
        },
        "entries": _presentable([outcome.row() for outcome in outcomes]),
        "findings": findings,
        "suppressed": suppressed,
        "changes": _presentable([outcome.change for outcome in outcomes if outcome.change]),
    }
    if not result["ok"]:
        counts = " and ".join(text.count(severities[level], level) for level in failing if severities[level])
        hint = f"Run `piplug audit --explain {findings[0]['rule']}` to learn about a rule"
        result["error"] = PiplugError("findings", f"The audit found {counts}", hint).to_json()
    return result
