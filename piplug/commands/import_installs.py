"""`import`: copy Claude Code's installs into the store, or install what a project declares for it."""

from __future__ import annotations

import os
import time
from collections.abc import Sequence
from contextlib import suppress
from functools import partial

from piplug.catalog.catalog import Catalog
from piplug.catalog.marketplaces import is_read_in_place, rightful_owner
from piplug.claude.config import BOOKKEEPING, ClaudeConfig, ClaudeInstall
from piplug.claude.inspection import claude_catalog, declarations, listed_entry, require_files
from piplug.errors import PiplugError
from piplug.install import additions
from piplug.install.context import Context
from piplug.install.declared import warn_of_declared
from piplug.install.declared_jobs import declared_jobs, declared_plugins
from piplug.install.dependencies import with_dependencies
from piplug.install.fetching import all_or_nothing, prepare_all
from piplug.install.plan import Plan
from piplug.install.transaction import transact
from piplug.model.records import Marketplace
from piplug.resolve.changes import Change, change_for, edited, unchanged
from piplug.resolve.pipeline import Job, job_of
from piplug.results import Result
from piplug.sources.base import Reading
from piplug.sources.folder import FolderView, enclosing_view
from piplug.sources.identity import identity
from piplug.sources.registry import kind_of
from piplug.sources.requests import SourceRequest
from piplug.sources.view import collect
from piplug.store.tree import Tree
from piplug.store.workspace import Workspace
from piplug.util import text


def import_installs(context: Context, requests: Sequence[str]) -> Result:
    config = ClaudeConfig(context.warn)
    if context.options.project and (specs := declared_plugins(context, requests)):
        return additions.install(context, lambda fresh: declared_jobs(fresh, config, specs, named=bool(requests)))

    added: list[str] = []

    def plan(context: Context) -> Plan:
        installs = [_named(context, request) for request in requests] or context.claude_installs
        wanted = {install.marketplace for install in installs} if requests else config.marketplaces()
        catalogs = {name: catalog for name in wanted if (catalog := _importable(context, config, name))}
        context.catalog_cache.registered |= {name: catalog.marketplace for name, catalog in catalogs.items()}
        context.catalog_cache.fetched |= catalogs
        changes = _changes(context, installs, catalogs, named=bool(requests))
        new = [catalog for name, catalog in catalogs.items() if name not in context.scope.marketplaces]
        added[:] = sorted(catalogs.keys() - context.scope.marketplaces.keys())
        return Plan(with_dependencies(context, changes), new)

    result = transact(context, plan)
    if not result["plugins"]:
        context.warn(f"Claude Code has no plugins in `{config.folder}`")
        if added and not context.options.dry_run:
            context.ui.notice(f"Added its marketplaces: {text.listing(added)}")
    if not context.options.project:
        warn_of_declared(context.refreshed())
    return result


def _changes(
    context: Context, installs: list[ClaudeInstall], catalogs: dict[str, Catalog], *, named: bool
) -> list[Change]:
    """Unless the person `named` them, installs that cannot be copied are passed over with a warning."""
    chosen: dict[str, ClaudeInstall] = {}
    changes = {}
    for install in installs:
        if record := context.scope.find(install.name):
            changes[record["name"]] = unchanged(record)
        elif install.scope == "project" and not context.options.project and not named:
            context.warn(
                f"`{install.name}` is left out, since Claude Code has it for this project only; use `--project`"
            )
        elif install.name.lower() in chosen or (not os.path.isdir(install.path) and not named):
            context.warn(f"`{install.spec}` is left out: its name is taken or its files are missing")
        else:
            chosen[install.name.lower()] = install
    jobs = [_job(context, install, catalogs.get(install.marketplace)) for install in chosen.values()]
    for candidate, install in zip(all_or_nothing(context, prepare_all(context, jobs)), chosen.values(), strict=True):
        changes[candidate.name] = edited(change_for(candidate, None), enabled=install.enabled)
    return list(changes.values())


def _named(context: Context, request: str) -> ClaudeInstall:
    if install := context.claude_install(request):
        return install
    if declared_plugins(context, [request]):
        message = f"`{request}` is enabled for this project only"
        raise PiplugError("not-installed", message, f"Run `piplug import --project {request}`")
    raise PiplugError("not-installed", f"Claude Code has no plugin `{request}`", "Run `piplug list` to see its plugins")


def _importable(context: Context, config: ClaudeConfig, name: str) -> Catalog | None:
    if not (catalog := claude_catalog(config, name)):
        context.warn(f"Claude Code's marketplace `{name}` cannot be read, so its plugins are copied without it")
        return None
    source = catalog.marketplace["source"]
    ours = context.catalog_cache.registered.get(name)
    if rightful_owner(name, source) or (ours and identity(ours["source"]) != identity(source)):
        context.warn(f"The name `{name}` belongs to another marketplace here, so its plugins are copied without it")
        return None
    context.state.typed_sources.append(source)
    catalog.marketplace = _dated(catalog.marketplace, config.catalog_file(name) or "")
    return catalog


def _dated(marketplace: Marketplace, file: str) -> Marketplace:
    """A git catalog's relative entries need the commit that Claude Code's clone is at."""
    dated: Marketplace = {
        **marketplace,
        "updated": int(time.time() if is_read_in_place(marketplace["source"]) else os.path.getmtime(file)),
    }
    if kind_of(marketplace["source"]).has_commits(marketplace["source"]):
        from piplug.git.local import LocalRepository

        with suppress(PiplugError, KeyError):
            clone = LocalRepository(os.path.dirname(os.path.dirname(file)))
            dated["pin"] = {"commit": clone.refs("HEAD").commits["HEAD"]}
            clone.close()
    return dated


def _job(context: Context, install: ClaudeInstall, catalog: Catalog | None) -> Job:
    """The copy has no pin: only a fetch can say which commit these bytes are, and `update` does that."""
    require_files(install)
    listed = listed_entry(catalog, install)
    if listed and context.options.project:
        return job_of(listed)  # A lock needs a pin that colleagues can fetch.
    job = job_of(listed) if listed else Job(SourceRequest({"kind": "folder", "location": install.path}), install.name)
    return job._replace(
        entry=declarations(listed, install), version=install.version, pin={}, supply=partial(_copy, install)
    )


def _copy(install: ClaudeInstall, workspace: Workspace) -> Tree:
    if install.is_copy:
        view, path = FolderView(install.path, lambda path, _: path in BOOKKEEPING), ""
    else:
        view, path = enclosing_view(os.path.realpath(install.path))
    return workspace.stage(collect(view, path, Reading(lambda _: [], [])))
