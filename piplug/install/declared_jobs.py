"""From the plugins that a project declares for Claude Code to jobs for the pipeline."""

from __future__ import annotations

import os
from collections.abc import Sequence

from piplug.catalog.marketplaces import new_marketplace, rightful_owner
from piplug.claude.config import ClaudeConfig, project_roots
from piplug.claude.declared import declared_in
from piplug.errors import PiplugError
from piplug.install.context import Context
from piplug.install.requests import listed_job
from piplug.model.records import Marketplace
from piplug.project.scope import located
from piplug.resolve.pipeline import Job
from piplug.sources.identity import identity, spell_with_path
from piplug.sources.registry import kind_of
from piplug.sources.requests import Listed
from piplug.sources.spec import claude_marketplace_source


def declared_plugins(context: Context, requests: Sequence[str]) -> list[str]:
    """All of them, or those that `requests` name. Empty if one of those is not declared."""
    specs: list[str] = []
    for root in project_roots(context.cwd):
        declared = declared_in(root)
        if declared.fault and not requests:
            raise PiplugError("bad-config", declared.fault, "Fix the file, or name the plugins to import")
        specs += [spec for spec in declared.plugins if spec not in specs]
    by_name = {name.lower(): spec for spec in reversed(specs) for name in (spec, spec.partition("@")[0])}
    if all(request.lower() in by_name for request in requests):
        return [by_name[request.lower()] for request in requests] or specs
    return []


def declared_jobs(context: Context, config: ClaudeConfig, specs: Sequence[str], *, named: bool) -> list[Job]:
    """Settings outlive plugins, so one that no marketplace has is passed over, unless the person `named` it."""
    for name in dict.fromkeys(spec.partition("@")[2] for spec in specs):
        if marketplace := _declared_marketplace(context, name) or _known_to_claude(context, config, name):
            _register(context, marketplace)
    jobs = []
    for spec in specs:
        name, _, marketplace_name = spec.partition("@")
        try:
            jobs.append(listed_job(context, Listed(name, marketplace_name), None))
        except PiplugError as error:
            if named or error.code != "not-found":
                raise
            context.warn(f"`{spec}` is left out: {error.message}")
    if not jobs:
        hint = "Add their marketplace with `piplug marketplace add --project`, or correct `enabledPlugins`"
        raise PiplugError("not-found", "None of the plugins that the project enables can be found", hint)
    return jobs


def _declared_marketplace(context: Context, name: str) -> Marketplace | None:
    """Whoever can commit to the project chose it, so it may point only where `piplug.toml` could."""
    for root in project_roots(context.cwd):
        if (row := declared_in(root).marketplaces.get(name)) is None:
            continue
        if not (found := claude_marketplace_source(row)):
            message = f"The marketplace `{name}` in `{root}/.claude/settings.json` has no source that piplug can read"
            raise PiplugError("bad-config", message, "Give it a `github`, `git`, `url` or `directory` source")
        source, ref = found
        if path := kind_of(source).local_path(source):
            source = located(context.project, {**source, "location": os.path.join(root, path)})
        return new_marketplace(name, source, ref)
    return None


def _known_to_claude(context: Context, config: ClaudeConfig, name: str) -> Marketplace | None:
    """One that the person added in Claude Code serves where piplug has none of that name."""
    found = claude_marketplace_source(config.marketplaces().get(name, {}))
    if not found or name in context.catalog_cache.registered:
        return None
    context.state.typed_sources.append(found[0])
    return new_marketplace(name, *found)


def _register(context: Context, marketplace: Marketplace) -> None:
    name, source = marketplace["name"], marketplace["source"]
    ours = context.scope.marketplaces.get(name)
    if ours and identity(ours["source"]) == identity(source):
        return
    if owner := f"`{spell_with_path(ours['source'])}`" if ours else rightful_owner(name, source):
        message = f"Claude Code's settings call `{spell_with_path(source)}` `{name}`, but that name belongs to {owner}"
        raise PiplugError("name-taken", message, "Add it with `piplug marketplace add --project --name`")
    context.catalog_cache.registered[name] = marketplace
