"""Bare `/plugin`: menus to browse, install and switch plugins. Each choice runs an ordinary command."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from functools import partial

from piplug.api import Piplug
from piplug.cli.invocation import Invocation
from piplug.cli.lines import format_line
from piplug.cli.render import table
from piplug.errors import PiplugError
from piplug.pi.ui.console import PiConsole
from piplug.results import MatchRow, PluginRow
from piplug.util import text

MenuLine = tuple[Sequence[str], Callable[[], object]]  # the cells of a line, and what choosing it does
_WIDTH = 76


class Picker:
    def __init__(self, console: PiConsole) -> None:
        self.console = console
        self.piplug = Piplug(cwd=console.cwd)

    def open(self) -> int:
        """The exit code."""
        try:
            while self._menu("Plugins", self._home(), leave="Done"):
                pass
        except PiplugError as error:
            code = Invocation(self.console, False).fail(error)
            self.console.flush(failed=True)
            return code
        return 0

    def _menu(self, heading: str, entries: list[MenuLine], about: str = "", leave: str = "Back") -> bool:
        """Whether something was chosen. Lines of several cells are aligned."""
        aligned = iter(table([cells for cells, _ in entries if len(cells) > 1], _WIDTH))
        lines = [format_line(next(aligned) if len(cells) > 1 else cells[0]) for cells, _ in entries]
        chosen = self.console.select(heading, [*lines, leave], [text.shorten(about, 400)] if about else [])
        if chosen in lines:
            entries[lines.index(chosen)][1]()
        return chosen in lines

    def _command(self, label: str, *arguments: str) -> MenuLine:
        return [label], partial(self.console.run, list(arguments))

    def _home(self) -> list[MenuLine]:
        rows = self.piplug.list_plugins()["plugins"]
        entries: list[MenuLine] = [(_installed_cells(row), partial(self._installed, row)) for row in rows]
        entries += [(["Browse the marketplaces"], self._marketplaces), (["Search"], self._search)]
        entries.append((["Add from a source"], partial(self._add, ["add"], "owner/repo, npm:package or ./folder")))
        return [*entries, *([self._command("Update all", "update")] if rows else [])]

    def _installed(self, row: PluginRow) -> None:
        name = [row["name"], *(["--project"] if row["scope"] == "project" and row["origin"] == "piplug" else [])]
        entries = [self._command("Show what it provides and runs", "show", *name)]
        if row["origin"] == "claude":
            entries.append(self._command("Copy it into piplug", "import", *name))
        else:
            switch = "disable" if row["enabled"] else "enable"
            entries = [self._command(switch.title(), switch, *name), *entries]
            entries += [self._command("Update", "update", *name), self._command("Remove", "remove", *name)]
        self._menu(f"{row['name']} {row['label']}", entries, row["source"])

    def _marketplaces(self) -> None:
        listed = self.piplug.marketplace_list()
        counts = {row["name"]: row["plugins"] for row in listed["marketplaces"]}
        counts |= {row["name"]: None for row in listed["well_known"]}
        entries: list[MenuLine] = []
        for name, count in counts.items():
            size = "not fetched yet" if count is None else text.count(count, "plugin")
            entries.append(([name, size], partial(self._browse, name, [], name)))
        add = partial(self._add, ["marketplace", "add"], "owner/repo, an address or ./folder")
        self._menu("Marketplaces", [*entries, (["Add a marketplace"], add)])

    def _search(self) -> None:
        if words := self.console.ask("Search your marketplaces for", secret=False):
            self._browse(f"Plugins that match `{words}`", words.split(), None)

    def _browse(self, heading: str, words: list[str], marketplace: str | None) -> None:
        self.console.progress("Reading the catalog")
        entries: list[MenuLine] = []
        for row in self.piplug.search(words, marketplace=marketplace)["plugins"]:
            name = row["name"] if marketplace else row["source"]
            cells = [name, "installed" if row["installed"] else "", text.shorten(row["description"], _WIDTH)]
            entries.append((cells, partial(self._offered, row)))
        self._menu(heading, entries, "" if entries else "There are none.")

    def _offered(self, row: MatchRow) -> None:
        spec = row["source"]
        entries = [
            self._command("Install", "add", "--", spec),
            self._command("Install for this project", "add", "--project", "--", spec),
            self._command("Show what it provides and runs", "show", "--", spec),
        ]
        self._menu(spec, entries, row["description"])

    def _add(self, command: list[str], example: str) -> None:
        if source := (self.console.ask(f"Source ({example})", secret=False) or "").strip():
            self.console.run([*command, "--", source])


def _installed_cells(row: PluginRow) -> list[str]:
    marks = {"project": row["scope"] == "project", "Claude Code's": row["origin"] == "claude", "hidden": row["hidden"]}
    notes = [row["status"], *(note for note, applies in marks.items() if applies)]
    bullet = "●" if row["enabled"] and not row["hidden"] else "○"
    return [f"{bullet} {row['name']}", row["label"], ", ".join(filter(None, notes))]
