"""The state of one command. Whatever is slow to import is loaded only when a command asks for it."""

from __future__ import annotations

import os
import threading
from collections.abc import Callable, Sequence
from contextlib import ExitStack
from typing import TYPE_CHECKING, Generic, NamedTuple, TypeVar, cast

from piplug.errors import PiplugError
from piplug.install.ui import Ui
from piplug.model.records import Record
from piplug.model.sources import Source
from piplug.project.root import LOCK_FILE, PROJECT_FILE
from piplug.secrets import redact
from piplug.store.index import Index, Scope, read_index
from piplug.store.layout import USER, Layout, ancestors
from piplug.util import text

if TYPE_CHECKING:
    from piplug.catalog.marketplaces import CatalogCache
    from piplug.claude.config import ClaudeInstall
    from piplug.net.addresses import AddressScope
    from piplug.resolve.pipeline import Pipeline
    from piplug.resolve.policy import Policy
    from piplug.sources.base import Fetcher

T = TypeVar("T")


class Options(NamedTuple):
    """The flags that changing commands share."""

    project: bool = False
    dry_run: bool = False
    yes: bool = False
    accept: Sequence[str] = ()
    offline: bool = False
    allow_local: bool = False  # a project's files may point at loopback and at local paths


class shared(Generic[T]):
    """A cached property that is computed once, whichever of a command's threads asks first."""

    def __init__(self, compute: Callable[[Session], T]) -> None:
        self._compute = compute

    def __get__(self, session: Session, owner: type) -> T:
        with session.guard:
            if not session.has(name := self._compute.__name__):
                vars(session)[name] = self._compute(session)
            return cast(T, vars(session)[name])


class Session:
    def __init__(self, layout: Layout, cwd: str, ui: Ui, options: Options) -> None:
        self.guard = threading.RLock()
        self.layout = layout
        self.cwd = cwd
        self.ui = ui
        self.options = options
        self.warnings: list[str] = []
        self.granted = set(options.accept)  # consent tokens
        self.used: list[str] = []  # those of `--accept` that have matched an item
        self.typed: list[Source] = []  # the sources that the person named in this command
        self.cleanup = ExitStack()

    def warn(self, message: str) -> None:
        if (message := redact(message)) not in self.warnings:
            self.warnings.append(message)
            self.ui.warn(message)

    @shared
    def index(self) -> Index:
        index = read_index(self.layout)
        for scope in index.scopes():
            for fault in scope.faults:
                self.warn(fault)
        return index

    def has(self, name: str) -> bool:
        return name in vars(self)

    def reload(self) -> None:
        """Forget the index and what was derived from it."""
        for name in ("index", "catalog_cache"):
            vars(self).pop(name, None)

    @shared
    def project(self) -> str | None:
        """The nearest folder at or above this one that is a project."""
        roots = ancestors(self.cwd)
        marked = (
            root for root in roots if any(os.path.lexists(f"{root}/{name}") for name in (PROJECT_FILE, LOCK_FILE))
        )
        return next(marked, None)

    @shared
    def scope_key(self) -> str:
        if not self.options.project:
            return USER
        roots = ancestors(self.cwd)
        home = os.path.realpath(os.path.expanduser("~"))
        return self.project or next((r for r in roots if r != home and os.path.exists(f"{r}/.git")), roots[0])

    def turn_to(self, scope_key: str) -> None:
        """For commands that only look, at one scope after another."""
        self.options = self.options._replace(project=scope_key != USER)
        for name in ("catalog_cache", "policies"):
            vars(self).pop(name, None)
        vars(self)["scope_key"] = scope_key

    @property
    def scope(self) -> Scope:
        """The one that this command changes."""
        return self.index.scope(self.scope_key)

    def visible_scopes(self) -> list[Scope]:
        """The ones that are active here, strongest first."""
        if self.options.project:
            return [self.scope]
        return [self.index.scope(self.project), self.index.user] if self.project else [self.index.user]

    @shared
    def claude_installs(self) -> list[ClaudeInstall]:
        from piplug.claude.config import ClaudeConfig

        return ClaudeConfig(self.warn).installs(self.cwd, self.layout.agent)

    def lookup(self, name: str, scope: Scope) -> Record | None:
        """By `name`, or by `name@marketplace` with both parts matching."""
        plain, at, marketplace = name.partition("@")
        record = scope.find(plain)
        origin = record["marketplace"] if record else None
        return record if not at or (origin and origin["name"].lower() == marketplace.lower()) else None

    def claude_install(self, name: str) -> ClaudeInstall | None:
        spellings = ((i, (i.name.lower(), f"{i.name}@{i.marketplace}".lower())) for i in self.claude_installs)
        return next((install for install, both in spellings if name.lower() in both), None)

    def require(self, name: str) -> Record:
        if record := self.lookup(name, self.scope):
            return record
        raise self.absent(name)

    def absent(self, name: str) -> PiplugError:
        """Why `name` is not a plugin that this command can change."""
        if name in self.scope.damaged["plugins"]:
            return PiplugError("index-damaged", f"The record of `{name}` is damaged", "Run `piplug verify --repair`")
        other = self.index.user if self.options.project else self.index.scope(self.project) if self.project else None
        if other and self.lookup(name, other):
            message = f"`{name}` is installed for {'you' if self.options.project else 'this project'} only"
            return PiplugError(
                "not-installed", message, f"Run it {'without' if self.options.project else 'with'} `--project`"
            )
        if self.options.project and self.project and self._only_in_files(name):
            message = f"`{name}` is in the project's files, but has not been installed here"
            return PiplugError("lock-outdated", message, "Run `piplug sync` first")
        if self.claude_install(name):
            message = f"`{name}` was installed by Claude Code, whose files piplug only reads"
            return PiplugError(
                "read-only", message, f"Use `claude plugin` for it, or copy it with `piplug import {name}`"
            )
        hint = text.suggest(name.partition("@")[0], self.scope.plugins, "Run `piplug list` to see what is")
        return PiplugError("not-installed", f"`{name}` is not installed", hint)

    def _only_in_files(self, name: str) -> bool:
        from piplug.project.manifest import parse_wanted
        from piplug.project.state import read_files

        return name in parse_wanted(self, read_files(self.scope_key).wanted).plugins

    def reach(self, source: Source) -> AddressScope:
        """How far a recorded source may point. A person typed the user's; a project's may come from a clone."""
        from piplug.net.addresses import AddressScope

        if not self.options.project or source in self.typed:
            return AddressScope.ANY
        from piplug.project.scope import project_reach

        return project_reach(self, source)

    @shared
    def policies(self) -> list[Policy]:
        from piplug.project.policy import load_policies

        return load_policies(self.layout.policy, self.scope_key if self.options.project else self.project)

    def vet(self, source: Source) -> None:
        """Refuse a source that a policy does not allow."""
        for policy in self.policies:
            if refusal := policy.source_refusal(source):
                raise refusal

    @shared
    def fetcher(self) -> Fetcher:
        from piplug.net.addresses import AddressScope
        from piplug.resolve.warmup import Warmup
        from piplug.sources.base import Fetcher

        fetcher = Fetcher(offline=self.options.offline, prompts=self.ui.owns_terminal, on_wait=Warmup().start)
        if self.options.project and not self.options.allow_local:
            fetcher.local_onward = AddressScope.PUBLIC
        fetcher.vet = self.vet
        project_files = [f"{self.scope_key}/{name}" for name in (PROJECT_FILE, LOCK_FILE) if self.options.project]
        fetcher.own_files = [os.path.realpath(self.layout.agent), *project_files]
        self.cleanup.enter_context(fetcher.cleanup)
        return fetcher

    @shared
    def catalog_cache(self) -> CatalogCache:
        from piplug.catalog.marketplaces import CatalogCache

        # A project's marketplaces stay in that project: a user's install never comes from one.
        registered = self.index.user.marketplaces | self.scope.marketplaces
        return CatalogCache(self.layout, registered, lambda: self.fetcher, self.reach)

    @shared
    def pipeline(self) -> Pipeline:
        from piplug.resolve.pipeline import Pipeline
        from piplug.store.workspace import Workspace

        workspace = Workspace(None if self.options.dry_run else self.layout)
        self.cleanup.callback(workspace.close)
        lists = [policy.allowed_sources for policy in self.policies if policy.allowed_sources is not None]
        allowed = [[rule for rule in rules if not os.path.isabs(rule)] for rules in lists]
        return Pipeline(self.layout, workspace, self.fetcher, durable=not self.options.dry_run, allowed=allowed)
