"""Finding, fetching and keeping catalogs."""

from __future__ import annotations

import json
import os
import time
from collections.abc import Callable
from functools import cache
from typing import TYPE_CHECKING

from piplug.catalog.catalog import FILE, Catalog
from piplug.errors import NoCatalog, PiplugError, UnknownMarketplace
from piplug.model.names import STARTER
from piplug.model.records import Marketplace
from piplug.model.sources import Source
from piplug.net.addresses import AddressScope
from piplug.sources.identity import identity, spell, spell_with_path
from piplug.sources.locations import repository_key
from piplug.sources.registry import kind_of, reader
from piplug.sources.requests import Direct, Listed, SourceRequest, invalid, with_path
from piplug.store.files import write_atomic
from piplug.store.layout import Layout, shipped
from piplug.util import text
from piplug.util.documents import read_file
from piplug.util.paths import is_inside
from piplug.util.threads import Memo

if TYPE_CHECKING:
    from piplug.sources.base import Fetcher

# Claude Code keeps these for the `anthropics` organisation, and people trust them for that reason.
_ANTHROPIC = (
    *("claude-code-marketplace", "claude-code-plugins", "claude-plugins-official", "claude-plugins-community"),
    *("claude-community", "claude-tag-plugins", "claude-plugin-directory", "claude-for-legal", "agent-skills"),
    *("claude-for-financial-services", "anthropic-marketplace", "anthropic-plugins", "anthropic-agent-skills"),
    *("anthropic-plugin-directory", "knowledge-work-plugins", "life-sciences", "financial-services-plugins"),
    *("first-party-plugins", "healthcare"),
)


def new_marketplace(name: str, source: Source, ref: str | None = None) -> Marketplace:
    """A marketplace that has not been fetched yet."""
    return {"name": name, "source": source, "ref": ref, "pin": {}, "file": None, "updated": 0}


def starter() -> Marketplace:
    return new_marketplace(STARTER, {"kind": "starter", "location": STARTER})


@cache
def well_known() -> dict[str, Marketplace]:
    repositories = json.loads(read_file(shipped("well-known.json")))
    return {
        name: new_marketplace(name, {"kind": "git", "location": f"github:{repo}"})
        for name, repo in repositories.items()
    }


def marketplace_source(parsed: Direct | Listed, spec: str, path: str | None = None) -> Direct:
    """What `spec`, which was parsed as `parsed`, means as a marketplace."""
    forms = "Give `owner/repo`, a git address, `./folder`, or the address of a `marketplace.json`"
    if isinstance(parsed, Listed):
        if spec not in well_known():
            raise invalid(spec, "is not a marketplace source", text.suggest(spec, well_known(), forms))
        return Direct(well_known()[spec]["source"])
    if not (source := kind_of(parsed.source).as_marketplace(parsed.source, parsed.ref)):
        raise invalid(spec, "is not a marketplace source", forms)
    return parsed._replace(source=with_path(source, path or ""))


def rightful_owner(name: str, source: Source) -> str | None:
    """Who has the claim to a built-in, well-known or reserved name, if `source` has not."""
    key = name.lower().replace(".", "-").replace("_", "-")
    known = {STARTER: starter(), **well_known()}.get(key)
    if known and identity(known["source"]) != identity(source):
        return "piplug itself" if key == STARTER else f"`{known['source']['location']}`"
    if key in _ANTHROPIC and not repository_key(source["location"]).startswith("github.com/anthropics/"):
        return "the `anthropics` organisation on GitHub"
    return None


def is_read_in_place(source: Source) -> bool:
    """Whether the catalog is read in place each time, as a folder's is."""
    return kind_of(source).catalog_on_disk(source) is not None


def fetch_catalog(
    marketplace: Marketplace, fetcher: Callable[[], Fetcher], max_scope: AddressScope, login: str = ""
) -> Catalog:
    """The catalog as its source has it now."""
    source = marketplace["source"]
    fresh: Marketplace = {**marketplace, "pin": {}, "file": None, "updated": int(time.time())}
    if (data := _read_in_place(source)) is not None:
        return Catalog(fresh, data)
    request = SourceRequest(source, marketplace["ref"], rule="entry", max_scope=max_scope, login=login)
    fresh["pin"], data = kind_of(source).fetch_catalog(request, fetcher())
    if data is None:
        raise _no_catalog(source)
    return Catalog(fresh, data, login)


def _no_catalog(source: Source) -> PiplugError:
    message = f"`{spell_with_path(source)}` has no `{FILE}`"
    return NoCatalog("not-found", message, "Check the source; if it is a single plugin, use `piplug add`")


def _read_in_place(source: Source) -> bytes | None:
    """`None` for a catalog that has to be fetched."""
    if not (on_disk := kind_of(source).catalog_on_disk(source)):
        return None
    path, top = map(os.path.realpath, on_disk)
    if not is_inside(path, top):
        raise PiplugError("unsafe-link", f"The link `{FILE}` leaves its source", "Replace the link with a copy")
    if not os.path.isfile(path):
        raise _no_catalog(source)
    return read_file(path)


class CatalogCache:
    """The catalogs that one command sees, each read or fetched once."""

    def __init__(
        self,
        layout: Layout,
        registered: dict[str, Marketplace],
        fetcher: Callable[[], Fetcher],
        max_scope: Callable[[Source], AddressScope],
    ) -> None:
        self._layout = layout
        self._fetcher = fetcher
        self._max_scope = max_scope
        self._memo = Memo()
        self.registered = {STARTER: starter(), **registered}
        self.fetched: dict[str, Catalog] = {}  # for the commit to keep

    def find(self, name: str) -> Marketplace:
        known = {**well_known(), **self.registered}
        if found := known.get(name) or next((known[key] for key in known if key.lower() == name.lower()), None):
            return found
        hint = text.suggest(name, known, "Add it with `piplug marketplace add <source>`")
        raise UnknownMarketplace(f"There is no marketplace `{name}`", hint, name)

    def stored(self, marketplace: Marketplace) -> Catalog | None:
        """The catalog as far as this machine knows it, with no request."""

        def read() -> Catalog | None:
            if (data := _read_in_place(marketplace["source"])) is not None:
                return Catalog(marketplace, data)
            path = self._layout.path("catalogs", os.path.basename(marketplace["file"] or "none"))
            try:
                return Catalog(marketplace, read_file(path))
            except (FileNotFoundError, PiplugError):
                return None

        return self.fetched.get(marketplace["name"]) or self._memo.get(("stored", marketplace["name"]), read)

    def load(self, marketplace: Marketplace) -> Catalog:
        return self.stored(marketplace) or self.refresh(marketplace)

    def refreshed_for(self, catalog: Catalog, name: str) -> Catalog:
        """`catalog` if it has this plugin; else a fresh copy, since the plugin may be newer than the stored one."""
        return catalog if catalog.find(name) else self.refresh(catalog.marketplace)

    def readable(self, warn: Callable[[str], None]) -> list[Catalog]:
        """The registered catalogs. One that cannot be read is a warning, and hides no other."""
        catalogs = []
        for name, marketplace in self.registered.items():
            try:
                catalogs.append(self.load(marketplace))
            except PiplugError as error:
                warn(error.about(name).message)
        return catalogs

    def refresh(self, marketplace: Marketplace, login: str = "") -> Catalog:
        def fetch() -> Catalog:
            if marketplace == well_known().get(marketplace["name"]):
                # It was never added, so no policy has seen it yet.
                self._fetcher().vet(marketplace["source"])
            if kept := self._unchanged(marketplace):
                return kept
            catalog = fetch_catalog(marketplace, self._fetcher, self._max_scope(marketplace["source"]), login)
            check_tag(marketplace, catalog.marketplace)
            return catalog

        key = ("fresh", marketplace["name"], *identity(marketplace["source"]), marketplace["ref"])
        catalog = self._memo.get(key, fetch)
        if marketplace["name"]:
            self.fetched[marketplace["name"]] = catalog
        return catalog

    def _unchanged(self, marketplace: Marketplace) -> Catalog | None:
        """One small request tells whether the catalog is still the stored one."""
        source = marketplace["source"]
        if not kind_of(source).confirms_pins or not marketplace["file"]:
            return None
        request = SourceRequest(source, marketplace["ref"], rule="entry", max_scope=self._max_scope(source))
        pin = reader(source).resolve(request, self._fetcher())
        if pin != marketplace["pin"] or not (kept := self.stored(marketplace)):
            return None
        kept.marketplace = {**marketplace, "updated": int(time.time())}
        return kept

    def keep(self, catalog: Catalog) -> Marketplace:
        """The record for the index, once the catalog is stored."""
        if is_read_in_place(catalog.marketplace["source"]):
            return catalog.marketplace
        path = self._layout.path("catalogs", name := catalog.file_name)
        if not os.path.exists(path) or read_file(path) != catalog.data:
            write_atomic(path, catalog.data, durable=False)
        return {**catalog.marketplace, "file": name}


def check_tag(known: Marketplace, fresh: Marketplace) -> None:
    old, new = known["pin"], fresh["pin"]
    if old.get("ref") and old.get("ref") == new.get("ref") and old["commit"] != new["commit"]:
        command = f"piplug marketplace add {spell(known['source'])}@{new['commit']} --name {known['name']}"
        raise tag_moved(old["ref"], old["commit"], new["commit"], f"run `{command}`")


def tag_moved(tag: str, recorded: str, found: str, remedy: str) -> PiplugError:
    return PiplugError(
        "tag-moved",
        f"The tag `{tag}` was recorded as {recorded}, but now names {found}",
        f"Find out why it moved; to accept the new commit, {remedy}",
    )


def is_anthropic_name(name: str) -> bool:
    """Whether Claude Code keeps this marketplace name for Anthropic."""
    return name.lower().replace(".", "-").replace("_", "-") in _ANTHROPIC
