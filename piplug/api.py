"""The calls that the command line and pi both make. Each returns what `--json` prints, or raises `PiplugError`."""

from __future__ import annotations

import os
from collections.abc import Callable, Mapping, Sequence
from typing import TYPE_CHECKING, Any, TypedDict, TypeVar, Unpack, cast

from piplug.install.context import Context, Options, open_context
from piplug.install.ui import Ui
from piplug.store.layout import Layout, agent_folder

if TYPE_CHECKING:
    from piplug.audit.report import BumpResult
    from piplug.results import (
        BaseResult,
        BundleResult,
        ConfigResult,
        DiffResult,
        DoctorResult,
        GcResult,
        HookLogResult,
        HooksResult,
        HookTestResult,
        InitResult,
        ListResult,
        MarketplaceList,
        MarketplaceResult,
        RebuildResult,
        Result,
        SearchResult,
        SetupResult,
        ShowResult,
        TagResult,
        TrustResult,
        VerifyResult,
    )


class Flags(TypedDict, total=False):
    """The keywords that the calls share; `Options` explains them."""

    project: bool
    dry_run: bool
    yes: bool
    accept: Sequence[str]
    offline: bool
    allow_local: bool


R = TypeVar("R", bound="BaseResult")


def _many(names: Sequence[str]) -> Sequence[str]:
    """One name is a list of one, not a list of its letters."""
    return [names] if isinstance(names, str) else names


class Piplug:
    def __init__(self, agent: str | None = None, cwd: str | None = None, ui: Ui | None = None) -> None:
        """`agent` is pi's agent folder; `cwd` decides the project, and what relative paths mean."""
        self.layout = Layout(os.path.abspath(agent) if agent else agent_folder())
        self.cwd = cwd
        self.ui = ui or Ui()

    def _run(self, work: Callable[[Context], R], flags: Flags, *, looks: bool = False) -> R:
        """Work that only `looks` stages outside the store, and runs no command source."""
        options = Options(**flags)
        effective = options._replace(accept=_many(options.accept), dry_run=options.dry_run or looks)
        with open_context(self.layout, self.cwd, self.ui, effective) as context:
            result = work(context)
        if options.dry_run:
            result["dry_run"] = True
        return result

    def _install(self, work: Callable[[Context], Result], flags: Flags) -> Result:
        """For work that may activate plugins, which then need their options and pi's extension."""

        def finish(context: Context) -> Result:
            result = work(context)
            new = [row["name"] for row in result["plugins"] if row["status"] in ("added", "updated", "enabled")]
            if result["plugins"] and not context.options.dry_run:
                from piplug.install.options import ask_required
                from piplug.install.stub import connect_pi

                ask_required(context.refreshed(), new)
                connect_pi(context)
            return result

        return self._run(finish, flags)

    def add(
        self,
        specs: Sequence[str],
        *,
        name: str | None = None,
        path: str | None = None,
        sha256: str | None = None,
        pin: bool = False,
        root: str | None = None,
        disabled: bool = False,
        packages: bool | None = None,
        **flags: Unpack[Flags],
    ) -> Result:
        from piplug.install.dialling import dial_for_add

        def work(context: Context) -> Result:
            dial_for_add(context, _many(specs))
            from piplug.commands.add import add
            from piplug.resolve.flags import SpecFlags

            spec_flags = SpecFlags(name, path, sha256, pin, root)
            return add(context, _many(specs), spec_flags, disabled=disabled, packages=packages)

        return self._install(work, flags)

    def update(
        self, names: Sequence[str] = (), *, pin: bool = False, packages: bool | None = None, **flags: Unpack[Flags]
    ) -> Result:
        from piplug.install.dialling import dial_for_update

        def work(context: Context) -> Result:
            dial_for_update(context, _many(names))
            from piplug.commands.update import update

            return update(context, _many(names), pin=pin, packages=packages)

        return self._install(work, flags)

    def remove(self, names: Sequence[str], *, purge: bool = False, **flags: Unpack[Flags]) -> Result:
        from piplug.commands.remove import remove

        return self._run(lambda context: remove(context, _many(names), purge=purge), flags)

    def enable(self, names: Sequence[str], **flags: Unpack[Flags]) -> Result:
        from piplug.commands.switches import switch

        return self._install(lambda context: switch(context, _many(names), on=True), flags)

    def disable(self, names: Sequence[str], **flags: Unpack[Flags]) -> Result:
        from piplug.commands.switches import switch

        return self._run(lambda context: switch(context, _many(names), on=False), flags)

    def list_plugins(self, **flags: Unpack[Flags]) -> ListResult:
        from piplug.commands.listing import list_plugins

        return self._run(list_plugins, flags, looks=True)

    def show(
        self,
        spec: str,
        *,
        path: str | None = None,
        sha256: str | None = None,
        pin: bool = False,
        **flags: Unpack[Flags],
    ) -> ShowResult:
        from piplug.commands.show import show
        from piplug.resolve.flags import SpecFlags

        return self._run(lambda context: show(context, spec, SpecFlags(None, path, sha256, pin)), flags, looks=True)

    def diff(self, name: str, spec: str | None = None, *, patch: bool = False, **flags: Unpack[Flags]) -> DiffResult:
        from piplug.commands.diff import diff

        return self._run(lambda context: diff(context, name, spec, patch=patch), flags, looks=True)

    def outdated(self, **flags: Unpack[Flags]) -> Result:
        from piplug.commands.outdated import outdated

        return self._run(outdated, flags, looks=True)

    def search(
        self,
        words: Sequence[str] = (),
        *,
        marketplace: str | None = None,
        well_known: bool = False,
        **flags: Unpack[Flags],
    ) -> SearchResult:
        """`well_known` first adds the well-known marketplaces that are missing."""
        from piplug.commands.search import search

        def work(context: Context) -> SearchResult:
            return search(context, _many(words), marketplace, add_well_known=well_known)

        return self._run(work, flags, looks=not well_known)

    def config(
        self,
        name: str,
        values: Mapping[str, str | None] | None = None,
        unset: Sequence[str] = (),
        **flags: Unpack[Flags],
    ) -> ConfigResult:
        from piplug.commands.config import configure

        return self._run(lambda context: configure(context, name, values or {}, _many(unset)), flags)

    def import_installs(self, names: Sequence[str] = (), **flags: Unpack[Flags]) -> Result:
        from piplug.commands.import_installs import import_installs

        return self._install(lambda context: import_installs(context, _many(names)), flags)

    def import_config(self, folders: Sequence[str] = (), *, name: str | None = None, **flags: Unpack[Flags]) -> Result:
        from piplug.commands.import_config import import_config

        return self._install(lambda context: import_config(context, _many(folders), name), flags)

    def sync(
        self, *, frozen: bool = False, place: str | None = None, relock: Sequence[str] = (), **flags: Unpack[Flags]
    ) -> Result:
        """`place` is a bundle, or a folder or host that holds a bundle's files."""
        from piplug.install.synced import already_synced

        def work(context: Context) -> Result:
            if not relock and (result := already_synced(context)):
                return result
            from piplug.commands.sync import sync

            return sync(context, frozen=frozen, place=place, relock=_many(relock))

        return self._install(work, {**flags, "project": True})

    def bundle(self, file: str, **flags: Unpack[Flags]) -> BundleResult:
        from piplug.commands.bundle import bundle

        write = not flags.get("dry_run")
        return self._run(lambda context: bundle(context, file, write=write), {**flags, "project": True}, looks=True)

    def setup(self, *, remove: bool = False, claude: bool = True, **flags: Unpack[Flags]) -> SetupResult:
        """`claude` is whether Claude Code's own configuration and plugins should load in pi."""
        from piplug.commands.setup import setup

        return self._run(lambda context: setup(context, remove=remove, claude=claude), flags)

    def trust(self, *, revoke: bool = False, **flags: Unpack[Flags]) -> TrustResult:
        from piplug.commands.trust import trust

        return self._run(lambda context: trust(context, revoke=revoke), flags)

    def rollback(self, name: str, **flags: Unpack[Flags]) -> Result:
        from piplug.commands.rollback import rollback

        return self._install(lambda context: rollback(context, name), flags)

    def rebuild(self, name: str, packages: Sequence[str] = (), **flags: Unpack[Flags]) -> RebuildResult:
        from piplug.commands.rebuild import rebuild

        return self._run(lambda context: rebuild(context, name, _many(packages)), flags)

    def verify(self, *, repair: bool = False, **flags: Unpack[Flags]) -> VerifyResult:
        from piplug.commands.verify import verify

        return self._run(lambda context: verify(context, repair=repair), flags)

    def doctor(self, **flags: Unpack[Flags]) -> DoctorResult:
        from piplug.commands.doctor import doctor

        return self._run(doctor, flags, looks=True)

    def hooks(self, name: str | None = None, **flags: Unpack[Flags]) -> HooksResult:
        from piplug.commands.hooks import list_hooks

        return self._run(lambda context: list_hooks(context, name), flags, looks=True)

    def hooks_log(self, name: str | None = None, *, limit: int = 30, **flags: Unpack[Flags]) -> HookLogResult:
        from piplug.commands.hooks import show_log

        return self._run(lambda context: show_log(context, name, limit), flags, looks=True)

    def hooks_test(
        self,
        plugin: str,
        event: str,
        *,
        tool: str | None = None,
        input: Mapping[str, object] | None = None,
        **flags: Unpack[Flags],
    ) -> HookTestResult:
        """`plugin` is a name or a folder. `input` is the tool's input, or else the event's fields."""
        from piplug.commands.hooks import fire_event

        return self._run(lambda context: fire_event(context, plugin, event, tool, input or {}), flags)

    def gc(self, **flags: Unpack[Flags]) -> GcResult:
        from piplug.commands.gc import collect_garbage

        return self._run(collect_garbage, flags)

    def audit(
        self, target: str | None = None, *, offline: bool = False, allow_local: bool = False, **choices: Any
    ) -> Result:
        """`choices` are the fields of `piplug.audit.request.AuditRequest`."""
        from piplug.audit.request import AuditRequest
        from piplug.audit.run import audit

        def work(context: Context) -> Result:
            return cast(
                "Result", {**context.result(), "plugins": [], **audit(context, AuditRequest(target, **choices))}
            )

        return self._run(work, {"offline": offline, "allow_local": allow_local}, looks=True)

    def validate(self, target: str | None = None, **choices: Any) -> Result:
        return self.audit(target, offline=True, is_path=True, **choices)

    def init(
        self,
        folder: str,
        kinds: Sequence[str] = (),
        *,
        marketplace: bool = False,
        name: str | None = None,
        **flags: Unpack[Flags],
    ) -> InitResult:
        """`kinds` are what `--with` names."""
        from piplug.commands.init import init

        return self._run(lambda context: init(context, folder, _many(kinds), marketplace=marketplace, name=name), flags)

    def link(self, folder: str, *, name: str | None = None, **flags: Unpack[Flags]) -> Result:
        from piplug.commands.link import link

        return self._install(lambda context: link(context, folder, name), flags)

    def tag(self, path: str | None = None, **flags: Unpack[Flags]) -> TagResult:
        from piplug.commands.tag import tag

        return self._run(lambda context: tag(context, path), flags)

    def marketplace_add(
        self, source: str, *, name: str | None = None, path: str | None = None, **flags: Unpack[Flags]
    ) -> MarketplaceResult:
        from piplug.install.dialling import dial_for_marketplace

        def work(context: Context) -> MarketplaceResult:
            dial_for_marketplace(context, source)
            from piplug.commands import marketplaces

            return marketplaces.add(context, source, name, path)

        return self._run(work, flags)

    def marketplace_update(self, names: Sequence[str] = (), **flags: Unpack[Flags]) -> MarketplaceResult:
        from piplug.commands import marketplaces

        return self._run(lambda context: marketplaces.update(context, _many(names)), flags)

    def marketplace_remove(
        self, names: Sequence[str], *, plugins: bool = False, **flags: Unpack[Flags]
    ) -> MarketplaceResult:
        from piplug.commands import marketplaces

        return self._run(lambda context: marketplaces.remove(context, _many(names), plugins=plugins), flags)

    def marketplace_bump(
        self, path: str | None = None, names: Sequence[str] = (), **flags: Unpack[Flags]
    ) -> BumpResult:
        """`path` is the folder of a marketplace that you maintain."""
        from piplug.commands.bump import bump

        write = not flags.get("dry_run")
        return self._run(lambda context: bump(context, path, _many(names), write=write), flags, looks=True)

    def marketplace_list(self, **flags: Unpack[Flags]) -> MarketplaceList:
        from piplug.commands import marketplaces

        return self._run(marketplaces.list_marketplaces, flags, looks=True)
