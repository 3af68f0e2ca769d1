"""`--installed`: the plugins that are in use here, read where they lie."""

from __future__ import annotations

import os
from collections.abc import Iterator
from functools import partial

from piplug.audit.examine import Outcome, check_version_bump
from piplug.audit.faults import Fault, as_refusal, from_refusal
from piplug.audit.locations import Site
from piplug.audit.report import new_row
from piplug.audit.request import AuditRequest
from piplug.claude.config import ClaudeConfig, ClaudeInstall
from piplug.claude.inspection import check_install_policy, inspect_install
from piplug.errors import PiplugError
from piplug.install.context import Context
from piplug.install.fetching import recorded_job
from piplug.model.records import Record
from piplug.model.sources import Pin
from piplug.plugin.inventory import inspect, survey_folder
from piplug.resolve.graph import Graph, fits
from piplug.resolve.pipeline import Candidate, Job
from piplug.resolve.policy import check_policy
from piplug.sources.identity import spec_of
from piplug.sources.registry import browse, kind_of
from piplug.sources.requests import SourceRequest
from piplug.store.snapshot import measure_drift
from piplug.store.tree import Tree
from piplug.util import text
from piplug.util.threads import run_each


def audit_installed(context: Context, request: AuditRequest) -> list[Outcome]:
    outcomes: list[Outcome] = []
    for scope in context.visible_scopes():
        graph = Graph(scope.plugins.values())
        records = request.share([scope.plugins[name] for name in sorted(scope.plugins, key=str.lower)])
        outcomes += run_each(partial(_examine, context.in_scope(scope.key), graph), records)
        for name in scope.damaged["plugins"] if request.leads else ():
            fault = Fault("unreadable", "Its record is damaged", fix="Run `piplug verify --repair`")
            outcomes.append(Outcome({**new_row(name), "status": "failed"}, [Site(name, "index.json").finding(fault)]))
    return outcomes + run_each(partial(_examine_claude_install, context), request.share(context.claude_installs))


def _examine_claude_install(context: Context, install: ClaudeInstall) -> Outcome:
    """The files as they are now, and the source that Claude Code has on record for them."""
    name = install.spec
    site = Site(name, install.path)
    outcome = Outcome({**new_row(name), "source": name, "scope": install.scope, "origin": "claude"})
    try:
        _, inventory, problems = inspect_install(ClaudeConfig(context.warn), install)
        job = Job(SourceRequest({"kind": "folder", "location": install.path}), install.name)
        tree = Tree(install.path, "", "", survey_folder(install.path))
        pin: Pin = {"commit": install.commit} if install.commit else {}
        refusal = check_install_policy(ClaudeConfig(context.warn), context.policies, install)
        faults = [from_refusal(refusal)._replace(fix="Uninstall it in Claude Code")] if refusal else []
        outcome.inspect(site, Candidate(job, name, pin, "", install.version, inventory, problems, tree), faults)
    except Exception as cause:  # One plugin must not hide the rest.
        fault = from_refusal(as_refusal(cause))._replace(rule="unreadable", fix="Install it again in Claude Code")
        outcome.fail(site.finding(fault))
    return outcome


def _examine(context: Context, graph: Graph, record: Record) -> Outcome:
    name, root = record["name"], context.layout.tree(record["folder"])
    site = Site(name, record["folder"])
    outcome = Outcome({**new_row(name), "source": spec_of(record), "scope": context.scope.label, "origin": "piplug"})
    try:
        if not os.path.isdir(root):
            raise PiplugError("damaged", "Its folder is gone; `piplug verify --repair` restores it", "")
        job = recorded_job(context, record)
        files = survey_folder(root)
        problems = inspect(root, files, record["entry"], name).problems
        tree = Tree(root, "", record["digest"], files)
        # What loads is the inventory that was accepted, whatever the files now declare.
        candidate = Candidate(
            job, name, record["pin"], tree.digest, record["version"], record["inventory"], problems, tree
        )
        faults = [*_check_state(context, graph, record, candidate), *_check_still_served(context, record, job)]
        outcome.inspect(site, candidate, faults)
    except Exception as cause:  # One plugin must not hide the rest.
        outcome.fail(site.finding(from_refusal(as_refusal(cause))))
    return outcome


def _check_state(context: Context, graph: Graph, record: Record, candidate: Candidate) -> Iterator[Fault]:
    layout = context.layout
    drift = measure_drift(layout.tree(record["folder"]), record["digest"], layout.snapshot(record["digest"]))
    if paths := [*drift.worth_keeping, *drift.missing]:
        yield Fault("modified", f"These files are not as they were installed: {text.listing(paths)}", paths[0], line=1)
    if refusal := check_policy(context.policies, candidate.job):
        yield from_refusal(refusal)
    if record["pin"].get("unpinned"):
        yield Fault("unpinned", "Its entry is unpinned, so each update takes whatever is newest")
    for last in record["previous"][:1]:
        if last["digest"] != record["digest"]:
            yield from check_version_bump(candidate, last["version"])
    for need in record["inventory"]["dependencies"]:
        provider = graph.provider(need)
        if not provider or not fits(provider, [need["range"]] if "range" in need else []):
            message = f"It needs `{need['name']}`, which is {'out of range' if provider else 'not installed'}"
            yield Fault("dependency", message, marker_text=need["name"], fix=f"Run `piplug update {record['name']}`")


def _check_still_served(context: Context, record: Record, job: Job) -> Iterator[Fault]:
    if (
        kind_of(record["source"]).confirms_pins
        and "commit" in record["pin"]
        and not check_policy(context.policies, job)
    ):
        try:
            browse(job.request, record["pin"], context.fetcher)
        except PiplugError as error:
            if error.code != "offline":
                yield Fault("source-gone", error.message)
