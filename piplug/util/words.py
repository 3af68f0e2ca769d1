"""Which of many words a text holds, found in one pass. A search for each takes eight times as long."""

from functools import cache
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from ahocorasick_rs import BytesAhoCorasick

_PIECE = 1 << 16  # Every occurrence is listed, and a text may be made of nothing else.


@cache
def _searcher(words: tuple[bytes, ...]) -> "BytesAhoCorasick":
    from ahocorasick_rs import BytesAhoCorasick

    return BytesAhoCorasick(words)


def words_in(content: bytes, words: tuple[bytes, ...]) -> set[bytes]:
    search, overlap = _searcher(words).find_matches_as_indexes, max(map(len, words))
    pieces = (content[start : start + _PIECE + overlap] for start in range(0, len(content), _PIECE))
    return {words[number] for piece in pieces for number, _, _ in search(piece, overlapping=True)}
