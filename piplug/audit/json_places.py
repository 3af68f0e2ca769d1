"""Finding a fault's marker among the keys and strings of a JSON file, however the file spells them."""

import json
from collections.abc import Iterator
from functools import lru_cache
from typing import NamedTuple

from piplug.util.json_text import Text, texts

_MAX_INDEXED = 2 << 20  # characters


class _Index(NamedTuple):
    in_order: list[Text]
    by_content: dict[str, list[Text]]


@lru_cache(maxsize=2)
def _index(content: str) -> _Index:
    """A file's findings come one after another."""
    try:
        json.loads(content)
    except (ValueError, RecursionError):
        return _Index([], {})
    index = _Index(list(texts(content)), {})
    for found in index.in_order:
        index.by_content.setdefault(found.content, []).append(found)
    return index


def _guesses(index: _Index, marker_text: str, under: str) -> Iterator[Text]:
    """The best comes first."""
    marked = list(index.by_content.get(marker_text, ())) if marker_text else []
    if marker_text.startswith('"') and marker_text.endswith('"'):
        marked += [found for found in index.by_content.get(marker_text[1:-1], ()) if found.is_key]
    # The outermost wins, so that `"name"` is the plugin's and not its author's.
    marked.sort(key=lambda found: (not found.is_key, found.path.count("/")))
    if under:
        step = f"/{under}/"
        yield from (found for found in marked if step in found.path)
        yield from (found for found in index.in_order if step in found.path and marker_text in found.content)
        yield from (found for found in index.in_order if step in found.path)
    yield from marked
    if marker_text:
        yield from (found for found in index.in_order if marker_text in found.content)
    yield from (found for found in index.by_content.get("name", ()) if found.path == "/name/")


def find_in_json(content: str, marker_text: str, under: str) -> int | None:
    """The position of the marker, which is a key if it is in quotes; else that of the name."""
    if len(content) > _MAX_INDEXED:
        return None
    return next((found.start for found in _guesses(_index(content), marker_text, under)), None)
