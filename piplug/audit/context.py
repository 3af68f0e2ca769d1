"""A context for a machine on which nothing is installed, so that the installer's code can answer for an audit."""

from __future__ import annotations

from collections.abc import Sequence

from piplug.audit.cache import CachingPipeline
from piplug.catalog.catalog import Catalog
from piplug.catalog.marketplaces import CatalogCache
from piplug.install.context import Context
from piplug.model.records import Marketplace
from piplug.net.addresses import AddressScope
from piplug.resolve.pipeline import Pipeline
from piplug.resolve.policy import Policy
from piplug.store.index import Index
from piplug.store.layout import Layout
from piplug.store.workspace import Workspace


def onward_scope(user: Context) -> AddressScope:
    """How far the audited files may point. Even a local folder is someone else's pull request."""
    return AddressScope.LOCAL if user.options.allow_local else AddressScope.PUBLIC


class _AuditedCatalogs(CatalogCache):
    """The audited catalog, in front of the user's own, which only a dependency can lead to."""

    def __init__(self, audit: AuditContext, user: Context, catalog: Catalog | None) -> None:
        super().__init__(user.layout, {}, lambda: audit.fetcher, audit.max_scope)
        self._user = user
        self._own = catalog
        if catalog:
            self.fetched[catalog.name] = catalog

    def find(self, name: str) -> Marketplace:
        if self._own and name.lower() == self._own.name.lower():
            return self._own.marketplace
        return self._user.catalog_cache.find(name)

    def refresh(self, marketplace: Marketplace, login: str = "") -> Catalog:
        own = self._own
        return own if own and marketplace["name"] == own.name else super().refresh(marketplace, login)


class AuditContext(Context):
    """The caller closes `state.cleanup`, which frees all that was fetched."""

    def __init__(
        self, user: Context, cache: Layout, policies: Sequence[Policy] = (), catalog: Catalog | None = None
    ) -> None:
        super().__init__(
            user.layout, user.cwd, user.options._replace(dry_run=True), user.state.for_batch(), index=Index()
        )
        self._policies = list(policies)
        self._catalogs = _AuditedCatalogs(self, user, catalog)
        self.fetcher.onward = onward_scope(user)
        self.caching = CachingPipeline(cache, Workspace(None), self.fetcher)
        self.state.cleanup.callback(self.caching.close)

    @property
    def policies(self) -> list[Policy]:
        return self._policies

    def _new_catalog_cache(self) -> CatalogCache:
        return self._catalogs

    def _new_pipeline(self) -> Pipeline:
        return self.caching
