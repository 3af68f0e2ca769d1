"""A session for a machine on which nothing is installed, so that the installer's code can answer for an audit."""

from __future__ import annotations

from collections.abc import Sequence

from piplug.audit.cache import CachingPipeline
from piplug.catalog.catalog import Catalog
from piplug.catalog.marketplaces import CatalogCache
from piplug.install.context import Session
from piplug.install.ui import Ui
from piplug.model.records import Marketplace
from piplug.net.addresses import AddressScope
from piplug.resolve.policy import Policy
from piplug.store.index import Index
from piplug.store.layout import Layout
from piplug.store.workspace import Workspace


def onward_reach(user: Session) -> AddressScope:
    """How far the audited files may point. Even a local folder is someone else's pull request."""
    return AddressScope.LOCAL if user.options.allow_local else AddressScope.PUBLIC


class _Shelf(CatalogCache):
    """The audited catalog, in front of the user's own, which only a dependency can lead to."""

    def __init__(self, sandbox: AuditContext, user: Session, catalog: Catalog | None) -> None:
        super().__init__(user.layout, {}, lambda: sandbox.fetcher, sandbox.reach)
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


class AuditContext(Session):
    """The caller closes `cleanup`, which frees all that was fetched."""

    def __init__(
        self, user: Session, cache: Layout, policies: Sequence[Policy] = (), catalog: Catalog | None = None
    ) -> None:
        super().__init__(user.layout, user.cwd, Ui(), user.options._replace(project=False, dry_run=True))
        self.fetcher.onward = onward_reach(user)
        self.index = Index()
        self.policies = list(policies)
        self.catalog_cache = _Shelf(self, user, catalog)
        self.pipeline = self.caching = CachingPipeline(cache, Workspace(None), self.fetcher)
        self.cleanup.callback(self.caching.close)
