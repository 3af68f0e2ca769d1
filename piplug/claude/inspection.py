"""Claude Code's installs, read where they lie, with the marketplace entries that they came from."""

from __future__ import annotations

import os
from collections.abc import Sequence
from contextlib import suppress

from piplug.catalog.catalog import Catalog
from piplug.catalog.entries import MarketplaceEntry, read_entry
from piplug.catalog.marketplaces import new_marketplace
from piplug.claude.config import ClaudeConfig, ClaudeInstall
from piplug.errors import PiplugError
from piplug.model.names import is_name
from piplug.plugin.inventory import Inspection, inspect, survey_folder
from piplug.resolve.pipeline import Job, job_of
from piplug.resolve.policy import Policy, check_policy
from piplug.sources.requests import SourceRequest
from piplug.sources.spec import claude_marketplace_source
from piplug.util.documents import Json, read_file


def claude_catalog(config: ClaudeConfig, name: str) -> Catalog | None:
    """Claude Code's own copy of a marketplace."""
    known, file = claude_marketplace_source(config.marketplaces().get(name, {})), config.catalog_file(name)
    if known and file and is_name(name):
        with suppress(PiplugError, OSError):
            return Catalog(new_marketplace(name, *known), read_file(file))
    return None


def listed_entry(catalog: Catalog | None, install: ClaudeInstall) -> MarketplaceEntry | None:
    if catalog and (entry := catalog.get(install.name)):
        with suppress(PiplugError):
            return read_entry(catalog, entry)
    return None


def declarations(listed: MarketplaceEntry | None, install: ClaudeInstall) -> Json:
    """What the marketplace declares of the plugin. With no entry, what Claude Code kept of it."""
    if listed:
        return listed.entry
    declared: Json = {field: install.declared[field] for field in ("skills", "commands") if field in install.declared}
    return (
        {**declared, "shared": True} if declared and install.declared.get("relativeSource") in (".", "./") else declared
    )


def inspect_install(config: ClaudeConfig, install: ClaudeInstall) -> Inspection:
    require_files(install)
    return inspect(install.path, survey_folder(install.path), entry_of(config, install), install.name)


def entry_of(config: ClaudeConfig, install: ClaudeInstall) -> Json:
    return declarations(listed_entry(claude_catalog(config, install.marketplace), install), install)


def check_install_policy(
    config: ClaudeConfig, policies: Sequence[Policy], install: ClaudeInstall
) -> PiplugError | None:
    """As `add` would judge its entry. With no record of where it came from, its source is just its folder."""
    known = claude_marketplace_source(config.marketplaces().get(install.marketplace, {}))
    if listed := listed_entry(claude_catalog(config, install.marketplace), install):
        job = job_of(listed)
        if job.request.source["location"] == listed.origin["source"]["location"]:
            # What lies in the marketplace's own repository is pinned by the catalog's commit.
            job = job._replace(request=job.request._replace(rule=SourceRequest(job.request.source).rule))
    elif known and "relativeSource" in install.declared:
        job = Job(SourceRequest(known[0]))
    else:
        job = Job(SourceRequest({"kind": "folder", "location": install.path}))
    return check_policy(policies, job)


def require_files(install: ClaudeInstall) -> None:
    if not os.path.isdir(install.path):
        message = f"Claude Code's files for `{install.name}` are missing from `{install.path}`"
        raise PiplugError("not-found", message, f"Run `piplug add {install.spec}` instead")
