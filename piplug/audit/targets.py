"""From what a person typed to the marketplaces and plugins that it names."""

import os
from collections.abc import Sequence
from typing import NamedTuple

from piplug.audit.context import AuditContext
from piplug.audit.request import AuditRequest
from piplug.catalog.catalog import FILE, Catalog
from piplug.catalog.marketplaces import well_known
from piplug.errors import PiplugError
from piplug.install.context import Context
from piplug.install.requests import direct_job, discover, find_entry
from piplug.model.names import is_name
from piplug.model.sources import Source
from piplug.plugin.locations import MANIFEST, MARKERS
from piplug.resolve.flags import SpecFlags
from piplug.resolve.pipeline import Job
from piplug.sources.registry import browse, kind_of, reader, working_folder
from piplug.sources.requests import Direct, Listed, SourceRequest, with_path
from piplug.sources.spec import parse_spec
from piplug.sources.view import locate
from piplug.store.files import children
from piplug.util.paths import inside, join

_PLUGIN_MARKS = (*MARKERS, "bin")


class AuditTarget(NamedTuple):
    """A marketplace, a plugin, or a repository that is both."""

    source: Source
    catalog: Catalog | None = None
    job: Job | None = None
    prefix: str = ""  # its folder within what was named
    only: str | None = None  # one entry was asked for
    broken: PiplugError | None = None  # why its catalog cannot be read
    login: str = ""


def parse_target(request: AuditRequest, cwd: str) -> Direct | Listed:
    """A path needs no `./`, and a checkout is read as it is on disk: that is what is about to be committed."""
    spec = request.target or "."
    if os.path.exists(path := os.path.abspath(os.path.join(cwd, os.path.expanduser(spec)))):
        # A manifest, or the folder that holds it, stands for its plugin.
        spec = path.removesuffix(f"/{MANIFEST}").removesuffix("/.claude-plugin")
    elif request.is_path and not spec.startswith(("./", "../", "/", "~")):
        spec = f"./{spec}"
    parsed = parse_spec(spec, cwd)
    if isinstance(parsed, Listed):
        return parsed
    source = kind_of(parsed.source).as_marketplace(parsed.source, parsed.ref) or parsed.source
    return parsed._replace(source=with_path(source, request.path or ""))


def local_folder(parsed: Direct | Listed) -> str | None:
    """The folder whose working files are audited, if there is one."""
    if isinstance(parsed, Listed) or parsed.ref or not os.path.isabs(location := parsed.source["location"]):
        return None
    if kind_of(parsed.source).has_commits(parsed.source):
        return None
    folder = location if os.path.isdir(location) else os.path.dirname(location)
    return os.path.realpath(os.path.join(folder, parsed.source.get("path", "")))


def find_targets(
    user: Context, context: AuditContext, parsed: Direct | Listed, request: AuditRequest
) -> Sequence[AuditTarget]:
    if isinstance(parsed, Listed):
        return [_listed(user, parsed)]
    target = open_target(context, parsed, request.sha256)
    folder = local_folder(parsed)
    if target.catalog or target.broken or not folder or not working_folder(parsed.source):
        return [target]
    is_plugin = not {*_PLUGIN_MARKS, "package.json"}.isdisjoint(children(folder))
    # One stray file makes the folder a plugin, and that must not take its marketplaces out of the audit.
    mark = FILE if is_plugin else ".claude-plugin"
    inner = [
        open_target(context, Direct({"kind": "folder", "location": path}))._replace(prefix=name)
        for name in children(folder)
        if not os.path.islink(path := os.path.join(folder, name)) and os.path.exists(os.path.join(path, mark))
    ]
    if not inner and not is_plugin:
        user.warn(f"`{folder}` has no catalog, manifest or component; it is audited as a plugin that provides nothing")
    return [target, *inner] if is_plugin or not inner else inner


def _listed(user: Context, listed: Listed) -> AuditTarget:
    if not listed.marketplace and listed.name in {*user.catalog_cache.registered, *well_known()}:
        catalog, only = user.catalog_cache.load(user.catalog_cache.find(listed.name)), None
    else:
        catalog, entry = find_entry(user, listed)
        only = entry["name"]
    if not user.options.offline and not only:
        catalog = user.catalog_cache.refresh(catalog.marketplace)
    return AuditTarget(catalog.marketplace["source"], catalog, only=only)


def open_target(context: AuditContext, direct: Direct, sha256: str | None = None) -> AuditTarget:
    source = direct.source
    target = AuditTarget(source, login=direct.login)
    if kind_of(source).as_marketplace(source, direct.ref) and "select" not in source:
        target = _with_catalog(context, direct, target)
        if (target.catalog or target.broken) and not _is_also_plugin(context, direct, target):
            return target
        # A plugin's own `mcp.json` or `skills.json` can pass for an AIR index.
        if not (target.catalog and target.catalog.entries) and not _holds(context, direct, FILE):
            target = AuditTarget(source, login=direct.login)
    job = direct_job(context, direct, SpecFlags(sha256=sha256))
    # Looking needs no pin, so a branch will do.
    request = job.request._replace(rule="look")
    if kind_of(source).confirms_pins:
        # A ref that is unknown or ambiguous is the asker's mistake, and no finding about the plugin.
        reader(source).resolve(request, context.fetcher)
    return target._replace(job=job._replace(request=request))


def _with_catalog(context: AuditContext, direct: Direct, target: AuditTarget) -> AuditTarget:
    try:
        catalog = discover(context, *direct)
    except PiplugError as error:
        if kind_of(direct.source).may_be_plugin(direct.source, error):
            return target
        if error.code in ("bad-catalog", "bad-manifest", "too-large", "unsafe-link", "unsafe-path"):
            return target._replace(broken=error)
        raise
    declared = catalog.document.get("name")
    name = declared if isinstance(declared, str) and is_name(declared) else "unnamed"
    catalog.marketplace = {**catalog.marketplace, "name": name}
    return target._replace(catalog=catalog)


def _is_also_plugin(context: AuditContext, direct: Direct, target: AuditTarget) -> bool:
    """Whether `add` would take the catalog's own folder for a plugin that no entry covers."""
    if target.catalog and any(inside(path) == "" for path in target.catalog.folder_users):
        return False
    marks = [MANIFEST] if _holds(context, direct, FILE) else _PLUGIN_MARKS
    return any(_holds(context, direct, mark) for mark in marks)


def _holds(context: AuditContext, direct: Direct, path: str) -> bool:
    source = direct.source
    if not kind_of(source).browsable:
        return False
    request = SourceRequest(source, direct.ref, rule="entry", login=direct.login)
    try:
        view = browse(request, reader(source).resolve(request, context.fetcher), context.fetcher)
        return locate(view, join(source.get("path", ""), path)).kind is not None
    except PiplugError as error:
        return error.code == "unsafe-link"
