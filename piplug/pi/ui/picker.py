"""Bare `/plugin`: menus to find, install and look after plugins. Each choice runs an ordinary command."""

from __future__ import annotations

from functools import partial

from piplug.api import Piplug
from piplug.errors import PiplugError
from piplug.pi.ui.browsing import BrowsingMenus
from piplug.pi.ui.console import PiConsole
from piplug.pi.ui.installed import InstalledMenus
from piplug.pi.ui.menus import Menu, Menus, Outcome, Row, searching


class Picker:
    def __init__(self, console: PiConsole) -> None:
        self._console = console
        self._menus = Menus(console)
        piplug = Piplug(cwd=console.cwd)
        self._installed = InstalledMenus(console, self._menus, piplug)
        self._browsing = BrowsingMenus(console, self._menus, piplug, self._installed)

    def open(self) -> int:
        """The exit code."""
        try:
            self._menus.run(self._home)
        except PiplugError as error:
            return self._console.report(error)
        finally:
            self._console.close_menu()
        return 0

    def _home(self) -> Menu:
        plugins = self._installed.rows()
        add = partial(self._browsing.add_source, ["add"], "owner/repo, npm:package or ./folder")
        rows = [Row("Find plugins", self._browsing.open), Row("Marketplaces", self._browsing.open_marketplaces)]
        rows.append(Row("Add from a source", add))
        if plugins:
            rows += [Row("Check for updates", self._installed.open_updates), *plugins]
        among_rows = searching(rows)

        def find(typed: str) -> Outcome:
            self._browsing.open(typed=typed)
            return Outcome.CLEAR_SEARCH

        def search(typed: str) -> list[Row]:
            return [*among_rows(typed), Row(f"Find `{typed.strip()}` in the marketplaces", partial(find, typed))]

        return Menu("Plugins", rows, search=search, leave="Done")
