"""From what a person typed to a job for the pipeline."""

from __future__ import annotations

import os
import re
import shlex
from contextlib import suppress
from typing import TYPE_CHECKING, NamedTuple

from piplug.errors import PiplugError
from piplug.install.session import Session
from piplug.model.names import check_name
from piplug.model.sources import Pin, Source
from piplug.resolve.fetching import entry_job
from piplug.resolve.pipeline import Job
from piplug.sources.identity import spell
from piplug.sources.registry import kind_of
from piplug.sources.requests import Direct, Listed, SourceRequest, with_path
from piplug.sources.spec import parse_spec
from piplug.util import text
from piplug.util.documents import Json

if TYPE_CHECKING:
    from piplug.catalog.catalog import Catalog


class SpecFlags(NamedTuple):
    """The flags that complete a spec."""

    name: str | None = None
    path: str | None = None
    sha256: str | None = None
    pin: bool = False
    root: str | None = None


def _usage(flag: str, applies: str) -> PiplugError:
    return PiplugError("usage", f"`{flag}` applies only to {applies}", f"Leave out `{flag}`")


def request_job(session: Session, spec: str, flags: SpecFlags) -> Job:
    parsed = parse_spec(spec, session.cwd)
    if flags.name is not None:
        check_name(flags.name)
    if isinstance(parsed, Direct):
        return direct_job(session, parsed, flags)
    if flags.path or flags.sha256:
        raise _usage("--path" if flags.path else "--sha256", "a source that is named directly")
    return listed_job(session, parsed, flags.name)


def listed_job(session: Session, listed: Listed, name: str | None) -> Job:
    return entry_job(session, *find_entry(session, listed), name)


def complete_source(source: Source, flags: SpecFlags) -> tuple[Source, str | None]:
    """The source with its `--path`, and the checksum that it must have."""
    source = kind_of(source).as_plugin(source)
    if flags.path:
        if not kind_of(source).has_folders:
            raise _usage("--path", "git repositories, folders and zips")
        source = with_path(source, flags.path)
    if flags.sha256 is None:
        return source, None
    if not kind_of(source).takes_checksum:
        raise _usage("--sha256", "a zip")
    if not re.fullmatch(r"(sha256:)?[0-9a-fA-F]{64}", flags.sha256):
        raise PiplugError("usage", f"`{flags.sha256}` is not a SHA-256", "Give the 64 digits that `sha256sum` prints")
    return source, f"sha256:{flags.sha256.lower()[-64:]}"


def direct_job(session: Session, direct: Direct, flags: SpecFlags) -> Job:
    source, checksum = complete_source(direct.source, flags)
    kind_of(source).check_login(direct.login)
    if direct.login:
        session.warn("The secret in the address is used once and not stored, so `update` will not have it")
    session.typed.append(source)
    want = SourceRequest(
        source,
        direct.ref,
        checksum,
        "pin" if flags.pin else "person",
        name=flags.name,
        login=direct.login,
        retry=_retry(session, source, flags),
    )
    return Job(want, flags.name)


def _retry(session: Session, source: Source, flags: SpecFlags) -> str:
    location, _, select = spell(source).partition("#")
    words = [f"{shlex.quote(location)}@{{}}" + (f"#{select}" if select else "")]
    words += ["--path", shlex.quote(source["path"])] if "path" in source else []
    words += ["--name", flags.name] if flags.name else []
    return " ".join(["piplug add", *words, *(["--project"] if session.options.project else [])])


def is_only_marketplace(session: Session, want: SourceRequest, commit: str | None) -> bool:
    from piplug.plugin.locations import MARKERS
    from piplug.sources.view import find_folder
    from piplug.util.paths import join

    kind, pin = kind_of(want.source), Pin(commit=commit) if commit else Pin()
    if kind.browsable and kind.accepts_pin(want.source, pin):
        with suppress(PiplugError, OSError):
            view = kind.view(want, pin, session.fetcher)
            top = find_folder(view, want.source.get("path", ""))
            if MARKERS & view.list(top).keys() == {".claude-plugin"}:
                described = view.list(find_folder(view, join(top, ".claude-plugin")))
                return "marketplace.json" in described and "plugin.json" not in described
    return False


def find_entry(session: Session, listed: Listed) -> tuple[Catalog, Json]:
    catalog_cache, name = session.catalog_cache, listed.name
    if not listed.marketplace:
        catalog = _only_holder(session, name)
    else:
        marketplace = catalog_cache.find(listed.marketplace)
        session.vet(marketplace["source"])
        catalog = catalog_cache.load(marketplace)
        with suppress(PiplugError):
            catalog = catalog_cache.refreshed_for(catalog, name)
    if not (entry := catalog.find(name)):
        raise catalog.missing(name)
    if not catalog.get(name):
        session.warn(f"`{catalog.name}` has renamed `{name}` to `{entry['name']}`")
    return catalog, entry


def _only_holder(session: Session, name: str) -> Catalog:
    catalogs = session.catalog_cache.readable(session.warn)
    holders = [c for c in catalogs if c.get(name)] or [c for c in catalogs if c.renamed(name)]
    if len(holders) == 1:
        return holders[0]
    if holders:
        choices = text.listing(f"{name}@{catalog.name}" for catalog in holders)
        raise PiplugError("ambiguous", f"More than one marketplace has `{name}`", f"Choose one of {choices}")
    if os.path.exists(os.path.join(session.cwd, name)):
        hint = f"For the folder here, write `./{name}`"
    else:
        otherwise = f"Name its marketplace, as in `{name}@claude-plugins-official`, or run `piplug marketplace update`"
        hint = text.suggest(name, (entry for catalog in catalogs for entry in catalog.entries), otherwise)
    raise PiplugError("not-found", f"None of your marketplaces has a plugin `{name}`", hint)
