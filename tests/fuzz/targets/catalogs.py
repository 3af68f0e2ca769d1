"""What is done with a catalog: moving its pins, searching it, and keeping its audit's baseline."""

from __future__ import annotations

import json

from piplug.audit.baseline import format_baseline, parse_baseline
from piplug.catalog.pinning import with_pins
from piplug.catalog.ranking import Item, Ranking
from piplug.util import json_text
from targets.choices import Choices, document, refusable

JSON = ("name", "source", "sha", "plugins", "notes", '"', "\\", "{", "}", "[", "]", ",", ":", " ")
BASELINE = {"version": 1, "findings": [{"file": "a", "plugin": "b", "rule": "c", "message": "d", "id": "e"}]}
QUERY = ("review", "reveiw", "libraries", "c++", "#", "the", "i", " ", " ", "-", "_", "(", "*", "\\", "翻译", "ies")


def pin_editing(choose: Choices) -> None:
    """One value changes, however the catalog is laid out and encoded."""

    def extra() -> dict[str, object]:
        return {f"x{choose.text(JSON, 2)}": json.loads(document(choose.json(JSON, JSON, 2)), parse_constant=str)}

    source = {"source": "github", **choose.pick([{}, {"sha": "old"}, {"sha": None}]), "repo": "acme/notes", **extra()}
    rows = [choose.json(JSON[1:], JSON, 1), {**extra(), "name": "notes", "source": source}, {"name": "notes"}]
    catalog = {**extra(), "plugins": rows, **extra()}
    encoding = choose.pick(["utf-8", "utf-8-sig", "utf-16", "utf-16-be", "utf-32"])
    separators = choose.pick([(",", ":"), (" ,\r\n", "\t: ")])
    layout = {"indent": choose.pick([None, 2]), "separators": separators, "ensure_ascii": choose.rarely(2)}
    content = json.dumps(catalog, **layout)
    before = content.encode(encoding, "surrogatepass")

    after = with_pins(before, {"notes": ("sha", "new")})

    expected = json.loads(before)
    expected["plugins"][1]["source"]["sha"] = "new"
    assert json.dumps(json.loads(after)) == json.dumps(expected)
    assert json_text.encoding_of(after) == json_text.encoding_of(before)
    assert all(content[text.start] == '"' for text in json_text.texts(content))


def baseline(choose: Choices) -> None:
    data = document(choose.altered(BASELINE, [*BASELINE, "id", "file"], JSON, 8))
    with refusable():
        known = parse_baseline(choose.damaged(data) if choose.rarely() else data, "baseline.json")
        assert sorted(parse_baseline(format_baseline(known), "baseline.json")) == sorted(known)


def search_query(choose: Choices) -> None:
    """No item is found twice, and an item is always found by its own name."""
    items = choose.some(lambda: Item(*(choose.text(QUERY) for _ in Item._fields)), 4)
    ranking = Ranking([Item("code-review", "", ""), *items])
    found = ranking.best_first(choose.text(QUERY))
    assert len(found) == len(set(found))
    assert ranking.best_first("code-review")[0] == 0
