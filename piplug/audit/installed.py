"""`--installed`: the plugins that are in use here, read where they lie."""

import os
from collections.abc import Iterator
from functools import partial

from piplug.audit.examine import EntryResult, check_version_bump
from piplug.audit.faults import Fault, as_refusal, from_refusal
from piplug.audit.locations import PluginLocation
from piplug.audit.report import new_row
from piplug.audit.request import AuditRequest
from piplug.claude.config import ClaudeConfig, ClaudeInstall
from piplug.claude.inspection import check_install_policy, inspect_install
from piplug.errors import PiplugError
from piplug.install.context import Context
from piplug.install.fetching import recorded_job
from piplug.install.links import read_link
from piplug.model.records import Record
from piplug.model.sources import Pin
from piplug.plugin.inventory import inspect, survey_folder
from piplug.resolve.graph import Graph, fits
from piplug.resolve.pipeline import Candidate, Job
from piplug.resolve.policy import check_policy
from piplug.sources.identity import spec_of
from piplug.sources.registry import browse, is_linked, kind_of
from piplug.sources.requests import SourceRequest
from piplug.store.snapshot import measure_drift
from piplug.store.tree import Tree
from piplug.util import text
from piplug.util.threads import run_each


def audit_installed(context: Context, request: AuditRequest) -> list[EntryResult]:
    results: list[EntryResult] = []
    for scope in context.visible_scopes():
        graph = Graph(scope.plugins.values())
        records = request.for_this_shard([scope.plugins[name] for name in sorted(scope.plugins, key=str.lower)])
        results += run_each(partial(_examine_record, context.in_scope(scope.key), graph), records)
        for name in scope.damaged["plugins"] if request.is_first_shard else ():
            fault = Fault("unreadable", "Its record is damaged", fix="Run `piplug verify --repair`")
            finding = PluginLocation(name, "index.json").finding(fault)
            results.append(EntryResult({**new_row(name), "status": "failed"}, [finding]))
    installs = request.for_this_shard(context.claude_installs)
    return results + run_each(partial(_examine_claude_install, context), installs)


def _examine_claude_install(context: Context, install: ClaudeInstall) -> EntryResult:
    """The files as they are now, and the source that Claude Code has on record for them."""
    name = install.spec
    location = PluginLocation(name, install.path)
    result = EntryResult({**new_row(name), "source": name, "scope": install.scope, "origin": "claude"})
    try:
        _, inventory, problems = inspect_install(ClaudeConfig(context.warn), install)
        job = Job(SourceRequest({"kind": "folder", "location": install.path}), install.name)
        tree = Tree(install.path, "", "", survey_folder(install.path))
        pin: Pin = {"commit": install.commit} if install.commit else {}
        refusal = check_install_policy(ClaudeConfig(context.warn), context.policies, install)
        faults = [from_refusal(refusal)._replace(fix="Uninstall it in Claude Code")] if refusal else []
        candidate = Candidate(job, name, pin, "", install.version, inventory, problems, tree)
        result.inspect(location, candidate, context.fetcher, faults)
    except Exception as cause:  # One plugin must not hide the rest.
        fault = from_refusal(as_refusal(cause))._replace(rule="unreadable", fix="Install it again in Claude Code")
        result.fail(location.finding(fault))
    return result


def _examine_record(context: Context, graph: Graph, record: Record) -> EntryResult:
    return _examine_link(context, record) if is_linked(record["source"]) else _examine(context, graph, record)


def _examine_link(context: Context, record: Record) -> EntryResult:
    name, root = record["name"], record["source"]["location"]
    location = PluginLocation(name, root)
    result = EntryResult({**new_row(name), "source": root, "scope": context.scope.label, "origin": "piplug"})
    try:
        link = read_link(context, record)
        if link.failure:
            raise link.failure
        job, tree = Job(SourceRequest(record["source"]), name), Tree(root, "", "", link.files)
        candidate = Candidate(job, name, {}, "", link.record["version"], link.record["inventory"], link.problems, tree)
        fix = f"When your work on it is done, run `piplug remove {name}` and add a release"
        unpinned = Fault("unpinned", "It is linked, so pi runs whatever its folder holds", fix=fix)
        result.inspect(location, candidate, context.fetcher, [unpinned])
    except Exception as cause:  # One plugin must not hide the rest.
        result.fail(location.finding(from_refusal(as_refusal(cause))))
    return result


def _examine(context: Context, graph: Graph, record: Record) -> EntryResult:
    name, root = record["name"], context.layout.tree(record["folder"])
    location = PluginLocation(name, record["folder"])
    result = EntryResult({**new_row(name), "source": spec_of(record), "scope": context.scope.label, "origin": "piplug"})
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
        result.inspect(location, candidate, context.fetcher, faults)
    except Exception as cause:  # One plugin must not hide the rest.
        result.fail(location.finding(from_refusal(as_refusal(cause))))
    return result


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
    for dependency in record["inventory"]["dependencies"]:
        name, provider = dependency["name"], graph.provider(dependency)
        if not provider or not fits(provider, [dependency["range"]] if "range" in dependency else []):
            message = f"It needs `{name}`, which is {'out of range' if provider else 'not installed'}"
            yield Fault("dependency", message, marker_text=name, fix=f"Run `piplug update {record['name']}`")


def _check_still_served(context: Context, record: Record, job: Job) -> Iterator[Fault]:
    can_ask = kind_of(record["source"]).confirms_pins and "commit" in record["pin"]
    if can_ask and not check_policy(context.policies, job):
        try:
            browse(job.request, record["pin"], context.fetcher)
        except PiplugError as error:
            if error.code != "offline":
                yield Fault("source-gone", error.message)
