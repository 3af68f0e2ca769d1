"""The picker's menus, and the two ways to show one: the terminal's own dialog, or pi's plain `select`."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from enum import Enum
from typing import Literal, NamedTuple, TypedDict

from piplug.catalog.ranking import Item, Ranking
from piplug.cli.lines import Line, Styled, format_line
from piplug.cli.render import table
from piplug.errors import PiplugError
from piplug.pi.channel import Refused
from piplug.pi.ui.console import PiConsole
from piplug.util import text

_SELECT_WIDTH = 76


class Outcome(Enum):
    """What an action may return, for the menu that it was chosen from."""

    LEAVE = "leave"
    CLEAR_SEARCH = "clear search"


Action = Callable[[], object]


class Row(NamedTuple):
    label: str
    action: Action
    note: str = ""  # a word or two beside the label, which may be `styled`
    about: str = ""
    source: str = ""  # shown with `about` while the cursor is on the row
    tick: str | None = None  # what ticking the row adds to `Ticks.chosen`

    @property
    def identity(self) -> tuple[str, str]:
        return self.label, self.source


class Fact(NamedTuple):
    """A paragraph above the rows."""

    label: str
    text: str  # may be `styled`


class Ticks(NamedTuple):
    chosen: list[str]
    verb: str
    action: Action

    def toggle(self, value: str) -> None:
        if value in self.chosen:
            self.chosen.remove(value)
        else:
            self.chosen.append(value)

    @property
    def label(self) -> str:
        return f"{self.verb} the {len(self.chosen)} ticked"


class Menu(NamedTuple):
    title: str
    rows: Sequence[Row]
    subtitle: str = ""
    facts: Sequence[Fact] = ()
    search: Callable[[str], Sequence[Row]] | None = None  # the rows for what is typed
    ticks: Ticks | None = None
    leave: str = "Back"

    def rows_for(self, typed: str) -> Sequence[Row]:
        return self.search(typed) if self.search and typed.strip() else self.rows


def searching(rows: Sequence[Row]) -> Callable[[str], list[Row]]:
    """A menu's `search` that looks at its own rows."""
    ranking = Ranking(Item(row.label, f"{row.note} {row.source}", row.about) for row in rows)
    return lambda typed: [rows[position] for position in ranking.best_first(typed)]


@dataclass
class _Place:
    """Where the person is in a menu, which is kept while they look at another."""

    typed: str
    row: int = 0
    identity: tuple[str, str] | None = None


class _Event(TypedDict):
    kind: Literal["type", "tick", "confirm", "cancel"]
    row: int
    typed: str


class Menus:
    def __init__(self, console: PiConsole) -> None:
        self._console = console
        self._draws = console.is_terminal

    def run(self, build: Callable[[], Menu], typed: str = "") -> None:
        """Until the person leaves. The menu is built afresh after each action, which may have changed it."""
        place = _Place(typed)
        while action := self._choose(build(), place):
            try:
                outcome = action()
            except PiplugError as error:
                self._console.report(error)
                continue
            if outcome is Outcome.LEAVE:
                return
            if outcome is Outcome.CLEAR_SEARCH:
                place.typed = ""

    def _choose(self, menu: Menu, place: _Place) -> Action | None:
        if self._draws:
            try:
                return self._draw(menu, place)
            except Refused:  # This pi still runs the JavaScript of an earlier piplug.
                self._draws = False
        return self._select(menu, place)

    def _draw(self, menu: Menu, place: _Place) -> Action | None:
        rows = menu.rows_for(place.typed)
        same = (position for position, row in enumerate(rows) if row.identity == place.identity)
        place.row = next(same, 0)
        while True:
            event: _Event = self._console.show_menu(_frame(menu, rows, place))
            if event["kind"] == "cancel":
                return None
            if event["kind"] == "type":
                place.typed, place.row = event["typed"], 0
                rows = menu.rows_for(place.typed)
                continue
            row = rows[event["row"]] if rows else None
            place.row, place.identity = event["row"], row.identity if row else None
            if event["kind"] == "tick":
                if menu.ticks and row and row.tick:
                    menu.ticks.toggle(row.tick)
            elif menu.ticks and menu.ticks.chosen:
                return menu.ticks.action
            elif row:
                return row.action

    def _select(self, menu: Menu, place: _Place) -> Action | None:
        """What the terminal does with keys is done with rows here."""

        def ask_words() -> None:
            place.typed = self._console.ask("Search for", secret=False) or ""

        rows = list(menu.rows_for(place.typed))
        facts = list(menu.facts)
        if place.typed:
            facts.append(Fact("Matches for", place.typed))
        extra = []
        if menu.ticks and menu.ticks.chosen:
            extra.append(Row(menu.ticks.label.capitalize(), menu.ticks.action))
        if menu.search:
            extra.append(Row("Search…", ask_words))
        options = _options([*extra, *rows], menu.ticks)
        heading = f"{menu.title} {menu.subtitle}".rstrip()
        details: list[Line] = [f"{label}: {content}" if label else content for label, content in facts]
        return options.get(self._console.select(heading, [*options, menu.leave], details) or "")


def _options(rows: Sequence[Row], ticks: Ticks | None) -> dict[str, Action]:
    """`select` answers with a line's text, so no two may read the same."""
    labels = [f"[x] {row.label}" if ticks and row.tick in ticks.chosen else row.label for row in rows]
    cells = [[label, row.note, row.about] for label, row in zip(labels, rows, strict=True)]
    aligned = iter(table([each for each in cells if any(each[1:])], _SELECT_WIDTH))
    options: dict[str, Action] = {}
    for row, each in zip(rows, cells, strict=True):
        line = format_line(next(aligned) if any(each[1:]) else each[0])
        options[f"{line} ({len(options) + 1})" if line in options else line] = row.action
    return options


def _style(content: str, otherwise: str) -> str:
    return content.style if isinstance(content, Styled) else otherwise


def _frame(menu: Menu, rows: Sequence[Row], place: _Place) -> dict[str, object]:
    """What `js/menu.mjs` draws."""
    ticks = menu.ticks
    return {
        "title": text.visible(menu.title),
        "subtitle": text.visible(menu.subtitle),
        "facts": [
            {"label": label, "text": text.visible(content), "style": _style(content, "plain")}
            for label, content in menu.facts
        ],
        "rows": [
            {
                "label": text.visible(row.label),
                "note": text.visible(row.note),
                "style": _style(row.note, "dim"),
                "about": text.visible(row.about),
                "source": text.visible(row.source),
                "ticked": row.tick in ticks.chosen if ticks and row.tick else None,
            }
            for row in rows
        ],
        "row": place.row,
        "typed": place.typed if menu.search else None,
        "height": max(len(menu.rows), len(rows), 1),
        "explains": any(row.source and row.about for row in menu.rows),
        "tickable": ticks is not None,
        "confirm": ticks.label if ticks and ticks.chosen else "select",
        "cancel": menu.leave.lower(),
    }
