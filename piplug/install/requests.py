"""From what a person typed to a job for the pipeline."""

from __future__ import annotations

import os
import shlex
from collections.abc import Sequence
from contextlib import suppress

from piplug.catalog.catalog import FILE, Catalog
from piplug.catalog.marketplaces import new_marketplace
from piplug.errors import NoCatalog, PiplugError, Suggestion, UnknownMarketplace, UnpinnedBranch
from piplug.install.context import Context
from piplug.install.fetching import all_or_nothing, entry_job, prepare_all
from piplug.install.lookup import why_absent
from piplug.model.names import check_name, is_name
from piplug.model.records import Marketplace, Record
from piplug.model.sources import Pin, Source
from piplug.plugin.locations import MARKERS
from piplug.resolve.changes import Change, change_for
from piplug.resolve.flags import SpecFlags, complete_source, misplaced_flag
from piplug.resolve.pipeline import Candidate, Job
from piplug.sources.identity import spell
from piplug.sources.registry import kind_of
from piplug.sources.requests import Direct, Listed, SourceRequest, marketplace_hint
from piplug.sources.spec import claude_marketplace_source, parse_spec
from piplug.util import text
from piplug.util.documents import Json
from piplug.util.paths import join
from piplug.util.threads import attempt_each


def request_job(context: Context, spec: str, flags: SpecFlags) -> Job:
    parsed = parse_spec(spec, context.cwd)
    if flags.name is not None:
        check_name(flags.name)
    if isinstance(parsed, Direct):
        return direct_job(context, parsed, flags)
    if flags.path or flags.sha256:
        raise misplaced_flag("--path" if flags.path else "--sha256", "a source that is named directly")
    return listed_job(context, parsed, flags.name)


def listed_job(context: Context, listed: Listed, name: str | None) -> Job:
    return entry_job(context, *find_entry(context, listed), name)


def direct_job(context: Context, direct: Direct, flags: SpecFlags) -> Job:
    source, checksum = complete_source(direct.source, flags)
    kind_of(source).check_login(direct.login)
    if direct.login:
        context.warn("The secret in the address is used once and not stored, so `update` will not have it")
    context.state.typed_sources.append(source)
    request = SourceRequest(
        source,
        direct.ref,
        checksum,
        "pin" if flags.pin else "person",
        name=flags.name,
        login=direct.login,
        retry=_retry(context, source, flags),
    )
    return Job(request, flags.name)


def _retry(context: Context, source: Source, flags: SpecFlags) -> str:
    location, _, select = spell(source).partition("#")
    words = [f"{shlex.quote(location)}@{{}}" + (f"#{select}" if select else "")]
    words += ["--path", shlex.quote(source["path"])] if "path" in source else []
    words += ["--name", flags.name] if flags.name else []
    return " ".join(["piplug add", *words, *(["--project"] if context.options.project else [])])


def is_only_marketplace(context: Context, request: SourceRequest, commit: str | None) -> bool:
    from piplug.sources.view import find_folder

    kind, pin = kind_of(request.source), Pin(commit=commit) if commit else Pin()
    if kind.browsable and kind.accepts_pin(request.source, pin):
        with suppress(PiplugError, OSError):
            view = kind.view(request, pin, context.fetcher)
            top = find_folder(view, request.source.get("path", ""))
            if MARKERS & view.list(top).keys() == {".claude-plugin"}:
                described = view.list(find_folder(view, join(top, ".claude-plugin")))
                return "marketplace.json" in described and "plugin.json" not in described
    return False


def find_entry(context: Context, listed: Listed) -> tuple[Catalog, Json]:
    catalog_cache, name = context.catalog_cache, listed.name
    if not listed.marketplace:
        catalog = _only_holder(context, name)
    else:
        marketplace = _find_marketplace(context, listed.marketplace)
        context.check_source(marketplace["source"])
        catalog = catalog_cache.load(marketplace)
        with suppress(PiplugError):
            catalog = catalog_cache.refreshed_for(catalog, name)
    if not (entry := catalog.find(name)):
        raise catalog.missing(name)
    if not catalog.get(name):
        context.warn(f"`{catalog.name}` has renamed `{name}` to `{entry['name']}`")
    return catalog, entry


def _find_marketplace(context: Context, name: str) -> Marketplace:
    """For one that only Claude Code knows, the error gives the command that adds it."""
    try:
        return context.catalog_cache.find(name)
    except UnknownMarketplace as error:
        from piplug.claude.config import ClaudeConfig

        if not (found := claude_marketplace_source(ClaudeConfig(context.warn).marketplaces().get(name, {}))):
            raise
        source, ref = found
        spec = shlex.quote(source["location"] + (f"@{ref}" if ref else ""))
        hint = f"Claude Code has it; add it here with `piplug marketplace add {spec}`"
        raise UnknownMarketplace(error.message, hint, name) from error


def _only_holder(context: Context, name: str) -> Catalog:
    catalogs = context.catalog_cache.readable(context.warn)
    holders = [c for c in catalogs if c.get(name)] or [c for c in catalogs if c.renamed(name)]
    if len(holders) == 1:
        return holders[0]
    if holders:
        choices = text.listing(f"{name}@{catalog.name}" for catalog in holders)
        raise PiplugError("ambiguous", f"More than one marketplace has `{name}`", f"Choose one of {choices}")
    if os.path.exists(os.path.join(context.cwd, name)):
        hint = f"For the folder here, write `./{name}`"
    else:
        otherwise = f"Name its marketplace, as in `{name}@claude-plugins-official`, or run `piplug marketplace update`"
        hint = text.suggest(name, (entry for catalog in catalogs for entry in catalog.entries), otherwise)
    raise PiplugError("not-found", f"None of your marketplaces has a plugin `{name}`", hint)


def request_jobs(context: Context, specs: Sequence[str], flags: SpecFlags) -> list[Job]:
    def jobs_of(spec: str) -> list[Job]:
        job = request_job(context, spec, flags)
        sources = kind_of(job.request.source).plugins(job.request, context.fetcher, flags.root)
        if not job.origin:
            context.state.typed_sources += sources
        return [job._replace(request=job.request._replace(source=source)) for source in sources]

    return [
        job for jobs in all_or_nothing(context, attempt_each(jobs_of, list(dict.fromkeys(specs)), 8)) for job in jobs
    ]


def prepare_requested(context: Context, jobs: Sequence[Job]) -> list[Candidate | PiplugError]:
    """`prepare_all`, for jobs that come from a spec which a person wrote."""
    return [_explain_or_pin(context, job, result) for job, result in zip(jobs, prepare_all(context, jobs), strict=True)]


def _explain_or_pin(context: Context, job: Job, result: Candidate | PiplugError) -> Candidate | PiplugError:
    """Turn a marketplace into a hint, and offer to pin a repository that has no tag."""
    if job.origin or job.pin is not None:
        return result
    if isinstance(result, PiplugError):
        commit = result.commit if isinstance(result, UnpinnedBranch) else None
    else:
        commit = result.pin.get("commit")
    suspect = isinstance(result, PiplugError) or (result.tree and FILE in result.tree.files)
    if suspect and is_only_marketplace(context, job.request, commit):
        return marketplace_hint(spell(job.request.source))
    untagged = isinstance(result, PiplugError) and result.code == "no-tag" and not context.options.dry_run
    if untagged and context.ui.confirm(f"{result}. Pin that commit?"):
        return prepare_all(context, [job._replace(request=job.request._replace(rule="pin"))])[0]
    return result


def discover(context: Context, source: Source, ref: str | None, login: str = "") -> Catalog:
    """Fetch a catalog whose name is not known yet. An address may be a repository, an AIR catalog or a JSON file."""
    context.state.typed_sources.append(source)
    context.check_source(source)
    try:
        return context.catalog_cache.refresh(new_marketplace("", source, ref), login)
    except PiplugError as error:
        if other := kind_of(source).other_marketplace(source, ref, error):
            context.state.typed_sources.append(other)
            try:
                return context.catalog_cache.refresh(new_marketplace("", other, ref), login)
            except PiplugError as second:
                if isinstance(error, NoCatalog) and not isinstance(second, NoCatalog):
                    raise
        raise


def preview(context: Context, spec: str, flags: SpecFlags, before: Record | None = None) -> list[Change]:
    """What installing `spec` over `before` would be."""
    try:
        jobs = request_jobs(context, [spec], flags)
    except PiplugError as error:
        if error.code == "not-found" and is_name(spec):
            absent = why_absent(context, spec)
            if isinstance(absent.hint, Suggestion):
                raise absent from error
        raise
    # Looking needs no pin, so a branch will do.
    jobs = [
        job._replace(request=job.request._replace(rule="look")) if job.request.rule == "person" else job for job in jobs
    ]
    return [change_for(candidate, before) for candidate in all_or_nothing(context, prepare_requested(context, jobs))]
