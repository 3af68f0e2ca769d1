"""The picker's menus for what the marketplaces offer."""

from __future__ import annotations

from collections.abc import Sequence
from functools import partial

from piplug.api import Piplug
from piplug.cli import matches
from piplug.cli.lines import styled
from piplug.errors import PiplugError
from piplug.pi.ui.console import PiConsole
from piplug.pi.ui.facts import facts_of
from piplug.pi.ui.installed import InstalledMenus
from piplug.pi.ui.menus import Fact, Menu, Menus, Outcome, Row, Ticks, searching
from piplug.results import MarketplaceRow, MatchRow, SearchResult
from piplug.util import text


class BrowsingMenus:
    def __init__(self, console: PiConsole, menus: Menus, piplug: Piplug, installed: InstalledMenus) -> None:
        self._console = console
        self._menus = menus
        self._piplug = piplug
        self._installed = installed
        self._ticks = Ticks([], "install", self._open_ticked)

    def open(self, marketplace: str | None = None, typed: str = "") -> None:
        self._menus.run(partial(self._plugins_menu, marketplace), typed)
        self._ticks.chosen.clear()

    def _plugins_menu(self, marketplace: str | None) -> Menu:
        def search(typed: str) -> list[Row]:
            return self._rows(self._piplug.search(typed, marketplace=marketplace, offline=True))

        # Only this first search may fetch, for a catalog whose stored copy is lost.
        result = self._piplug.search(marketplace=marketplace)
        facts = [Fact("", styled(warning, "yellow")) for warning in result["warnings"][:2]]
        title = f"Plugins in {marketplace}" if marketplace else "Find plugins"
        return Menu(title, self._rows(result), facts=facts, search=search, ticks=self._ticks)

    def _rows(self, result: SearchResult) -> list[Row]:
        rows = [self._row(match) for match in result["plugins"]]
        if offered := result["well_known"]:
            names = ", ".join(row["name"] for row in offered)
            add = partial(self._add_well_known, result)
            rows.append(Row("Add the well-known marketplaces", add, about=names, source="Fetched from GitHub"))
        return rows

    def _row(self, match: MatchRow) -> Row:
        tick = None if match["installed"] or match["unsupported"] else match["source"]
        action = partial(self._open_match, match)
        return Row(match["name"], action, matches.mark(match), matches.about(match), match["source"], tick)

    def _add_well_known(self, result: SearchResult) -> None:
        if self._console.confirm(matches.offer(result)):
            self._console.progress("Fetching the catalogs")
            for warning in self._piplug.search(well_known=True)["warnings"]:
                self._console.warn(warning)

    def _open_match(self, match: MatchRow) -> None:
        listed = self._piplug.list_plugins()["plugins"] if match["installed"] else []
        if plugin := next((row for row in listed if row["source"] == match["source"]), None):
            self._installed.open(plugin)
            return
        spec = match["source"]
        self._console.progress(f"Reading {spec}")
        rows = [] if match["unsupported"] else self._install_rows([spec])
        try:
            result = self._piplug.show(spec)
        except PiplugError as error:
            # `show` runs no command source, so there are plugins that only `add` can read.
            label = match["version"] or ""
            facts = [Fact("", text.shorten(match["description"], 1000)), Fact("Not read", styled(error.message, "red"))]
        else:
            shown = result["plugins"][0]
            label, facts = shown["label"], list(facts_of(shown, result["warnings"], match["description"]))
            rows.append(Row("Show everything", partial(self._console.run, ["show", "--", spec])))
        if not match["unsupported"]:
            ticking = "Untick" if spec in self._ticks.chosen else "Tick, to install with others"
            rows.append(Row(ticking, partial(self._toggle, spec)))
        subtitle = " · ".join(filter(None, [label, match["marketplace"]]))
        self._menus.run(lambda: Menu(match["name"], rows, subtitle, [fact for fact in facts if fact.text]))

    def _toggle(self, spec: str) -> Outcome:
        self._ticks.toggle(spec)
        return Outcome.LEAVE

    def _open_ticked(self) -> None:
        def build() -> Menu:
            chosen = self._ticks.chosen
            found = [match for match in self._piplug.search(offline=True)["plugins"] if match["source"] in chosen]
            plugins = [self._row(match)._replace(source="", tick=None) for match in found]
            rows = [*self._install_rows(list(chosen)), *plugins] if chosen else []
            return Menu(f"Install {text.count(len(chosen), 'plugin')}", rows)

        self._menus.run(build)

    def _install_rows(self, specs: Sequence[str]) -> list[Row]:
        def install(*scope: str) -> Outcome | None:
            if self._console.run_with_one_question(["add", *scope, "--", *specs]):
                return None
            self._ticks.chosen[:] = [spec for spec in self._ticks.chosen if spec not in specs]
            return Outcome.LEAVE

        return [Row("Install", install), Row("Install for this project", partial(install, "--project"))]

    def open_marketplaces(self) -> None:
        self._menus.run(self._marketplaces_menu)

    def _marketplaces_menu(self) -> Menu:
        listed = self._piplug.marketplace_list()
        rows = [self._marketplace_row(marketplace) for marketplace in listed["marketplaces"]]
        for known in listed["well_known"]:
            rows.append(Row(known["name"], partial(self._add_known, known["name"]), "not added", known["source"]))
        rows.append(Row("Add a marketplace", self._add_marketplace))
        if len(listed["marketplaces"]) > 1:
            rows.append(Row("Refresh the catalogs", partial(self._console.run, ["marketplace", "update"])))
        return Menu("Marketplaces", rows, search=searching(rows))

    def _marketplace_row(self, marketplace: MarketplaceRow) -> Row:
        size = "not fetched" if marketplace["plugins"] is None else text.count(marketplace["plugins"], "plugin")
        source = "built in" if marketplace["source"] == "starter" else marketplace["source"]
        return Row(marketplace["name"], partial(self.open, marketplace["name"]), size, source)

    def _add_known(self, name: str) -> None:
        if self._console.run(["marketplace", "add", "--name", name, "--", name]) == 0:
            self.open(name)

    def _add_marketplace(self) -> None:
        self.add_source(["marketplace", "add"], "owner/repo, an address or ./folder")

    def add_source(self, command: list[str], example: str) -> None:
        if source := (self._console.ask(f"Source ({example})", secret=False) or "").strip():
            self._console.run([*command, "--", source])
