"""What a command works with in one scope. Whatever is slow to import is loaded only when a command asks for it."""

from __future__ import annotations

import os
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, contextmanager
from typing import TYPE_CHECKING, Final, NamedTuple

from piplug.claude.config import ClaudeConfig, ClaudeInstall
from piplug.errors import PiplugError, as_error
from piplug.install.ui import Ui
from piplug.model.sources import Source
from piplug.net.addresses import AddressScope
from piplug.project.root import LOCK_FILE, PROJECT_FILE, Project, find_project, new_project_root
from piplug.project.state import scope_in_force
from piplug.secrets import redact
from piplug.store.index import Index, Scope, read_index
from piplug.store.layout import USER, Layout
from piplug.util.threads import Memo

if TYPE_CHECKING:
    from piplug.catalog.marketplaces import CatalogCache
    from piplug.resolve.pipeline import Pipeline
    from piplug.resolve.policy import Policy
    from piplug.results import BaseResult
    from piplug.sources.base import Fetcher


class Options(NamedTuple):
    """The flags that commands share."""

    project: bool = False
    dry_run: bool = False
    yes: bool = False
    accept: Sequence[str] = ()
    offline: bool = False
    allow_local: bool = False  # a project's files may point at loopback and at local paths


class CommandState:
    """What one command gathers on its way. All of its contexts share it."""

    def __init__(self, ui: Ui, accepted_tokens: Sequence[str] = ()) -> None:
        self.ui = ui
        self.warnings: list[str] = []
        self.granted_tokens = set(accepted_tokens)
        self.used_tokens: list[str] = []  # those of `--accept` that have matched an item
        self.typed_sources: list[Source] = []  # those that the person named in this command
        self.cleanup = ExitStack()
        self.memo = Memo()  # what outlasts a fresh index, so that a second plan fetches and runs nothing twice
        self.hosts = Memo()  # each host's logins and pace
        self.notify = ui.notice  # of a host that makes the command wait

    def for_batch(self) -> CommandState:
        """A silent state with a cleanup of its own. What the command has learnt of each host still holds."""
        state = CommandState(Ui())
        state.hosts, state.notify = self.hosts, self.notify
        return state


class Context:
    """One scope, seen through one reading of the index. `in_scope` and `refreshed` give other contexts."""

    def __init__(
        self,
        layout: Layout,
        cwd: str,
        options: Options,
        state: CommandState,
        scope_key: str = USER,
        index: Index | None = None,
    ) -> None:
        self.layout: Final = layout
        self.cwd: Final = cwd
        self.options: Final = options._replace(project=scope_key != USER)
        self.state: Final = state
        self.ui: Final = state.ui
        self.scope_key: Final = scope_key
        self.project: Final = Project(scope_key, options.allow_local)  # meaningful only in a project's scope
        self._index: Final = index
        self._memo: Final = Memo()

    def in_scope(self, scope_key: str) -> Context:
        return Context(self.layout, self.cwd, self.options, self.state, scope_key, self.index)

    def refreshed(self, index: Index | None = None) -> Context:
        """The same scope with `index`, or else with the index as it is on disk when it is next used."""
        return Context(self.layout, self.cwd, self.options, self.state, self.scope_key, index)

    def warn(self, message: str) -> None:
        if (message := redact(message)) not in self.state.warnings:
            self.state.warnings.append(message)
            self.ui.warn(message)

    def result(self, errors: Sequence[PiplugError] = ()) -> BaseResult:
        """The keys that every result has. `errors` are those of the parts that failed."""
        if errors:
            return {"ok": False, "warnings": self.state.warnings, "error": errors[0].to_json()}
        return {"ok": True, "warnings": self.state.warnings}

    @property
    def index(self) -> Index:
        def read() -> Index:
            index = read_index(self.layout)
            for scope in index.scopes():
                for fault in scope.faults:
                    self.warn(fault)
            return index

        return self._index or self._memo.get("index", read)

    @property
    def scope(self) -> Scope:
        return self.index.scope(self.scope_key)

    @property
    def nearest_project(self) -> str | None:
        """The project that the command runs in, whichever scope it acts on."""
        return self.state.memo.get("project", lambda: find_project(self.cwd))

    def visible_scopes(self) -> list[Scope]:
        """The ones that are active here, strongest first."""
        if self.options.project or not self.nearest_project:
            return [self.scope]
        return [scope_in_force(self.index, self.nearest_project), self.index.user]

    @property
    def claude_installs(self) -> list[ClaudeInstall]:
        return self.state.memo.get("claude", lambda: ClaudeConfig(self.warn).installs(self.cwd, self.layout.agent))

    def claude_install(self, name: str) -> ClaudeInstall | None:
        """By `name` or by `name@marketplace`."""
        return next((i for i in self.claude_installs if name.lower() in (i.name.lower(), i.spec.lower())), None)

    def max_scope(self, source: Source) -> AddressScope:
        """How far a recorded source may point. A person typed the user's; a project's may come from a clone."""
        if not self.options.project or source in self.state.typed_sources:
            return AddressScope.ANY
        from piplug.project.scope import max_scope_in

        return max_scope_in(self.project, source, (self.scope, self.index.user))

    @property
    def policies(self) -> list[Policy]:
        from piplug.project.policy import load_policies

        root = self.scope_key if self.options.project else self.nearest_project
        return self.state.memo.get(("policies", root), lambda: load_policies(self.layout.policy, root))

    def check_source(self, source: Source) -> None:
        """Refuse a source that a policy does not allow."""
        for policy in self.policies:
            if refusal := policy.source_refusal(source):
                raise refusal

    @property
    def catalog_cache(self) -> CatalogCache:
        return self._memo.get("catalogs", self._new_catalog_cache)

    @property
    def fetcher(self) -> Fetcher:
        return self.state.memo.get(("fetcher", self.scope_key), self._new_fetcher)

    @property
    def pipeline(self) -> Pipeline:
        return self.state.memo.get(("pipeline", self.scope_key), self._new_pipeline)

    def _new_catalog_cache(self) -> CatalogCache:
        from piplug.catalog.marketplaces import CatalogCache

        # A project's marketplaces stay in that project: a user's install never comes from one.
        registered = self.index.user.marketplaces | self.scope.marketplaces
        return CatalogCache(self.layout, registered, lambda: self.fetcher, self.max_scope)

    def _new_fetcher(self) -> Fetcher:
        from piplug.resolve.warmup import Warmup
        from piplug.sources.base import Fetcher

        fetcher = Fetcher(
            offline=self.options.offline,
            prompts=self.ui.owns_terminal,
            cwd=self.cwd,
            on_wait=Warmup().start,
            hosts=self.state.hosts,
            notify=self.state.notify,
            warn=self.warn,
        )
        if self.options.project and not self.options.allow_local:
            fetcher.local_onward = AddressScope.PUBLIC
        fetcher.vet = self.check_source
        project_files = [f"{self.scope_key}/{name}" for name in (PROJECT_FILE, LOCK_FILE) if self.options.project]
        fetcher.own_files = [os.path.realpath(self.layout.agent), *project_files]
        self.state.cleanup.enter_context(fetcher.cleanup)
        return fetcher

    def _new_pipeline(self) -> Pipeline:
        from piplug.resolve.pipeline import Pipeline
        from piplug.store.workspace import Workspace

        workspace = Workspace(None if self.options.dry_run else self.layout)
        self.state.cleanup.callback(workspace.close)
        lists = [policy.allowed_sources for policy in self.policies if policy.allowed_sources is not None]
        allowed = [[rule for rule in rules if not os.path.isabs(rule)] for rules in lists]
        return Pipeline(self.layout, workspace, self.fetcher, durable=not self.options.dry_run, allowed=allowed)


@contextmanager
def open_context(layout: Layout, cwd: str | None, ui: Ui, options: Options) -> Iterator[Context]:
    """A command's first context. Every failure leaves the block as a `PiplugError` that carries the warnings."""
    state = CommandState(ui, options.accept)
    try:
        with state.cleanup:
            cwd = cwd or os.getcwd()
            scope_key = (find_project(cwd) or new_project_root(cwd)) if options.project else USER
            yield Context(layout, cwd, options, state, scope_key)
    except (PiplugError, OSError) as cause:
        error = as_error(cause)
        error.details["warnings"] = state.warnings
        raise error from (None if error is cause else cause)
