"""Ordering things by how well they answer a query, whatever the form or spelling of its words."""

import math
import re
from collections import Counter
from collections.abc import Iterable, Sequence
from functools import cached_property
from typing import NamedTuple

import Stemmer

# `c++` and `c#` are words of their own.
_WORD = re.compile(r"[^\W_]+[+#]*")
_FILLERS = frozenset(("a", "an", "and", "for", "from", "i", "in", "my", "of", "on", "or", "the", "to", "with"))

# What a query's word counts for, by how a text has it.
_SAME, _OTHER_FORM, _START, _INSIDE = 1.0, 0.9, 0.6, 0.25
_NAME_WEIGHT, _KEYWORD_WEIGHT, _DESCRIPTION_WEIGHT = 3.0, 1.5, 1.0
_REPEAT_BONUS = 0.5
_PHRASE_BONUS = 1.5
_LONG_DESCRIPTION = 1000  # characters; a word in one so long counts half
_SHARE_OF_BEST = 0.15  # the score that keeps an item which lacks some of the words


class Item(NamedTuple):
    name: str
    keywords: str
    description: str


class _Term:
    """One word of a query."""

    def __init__(self, word: str) -> None:
        self.word = word
        self._stemmer = Stemmer.Stemmer("english")
        self._stem: str = self._stemmer.stemWord(word)
        # How each of its forms begins: `libraries` has the stem `librari`, which `library` does not hold.
        start = self._stem.removesuffix("i")
        self.starts = [start] if len(start) > 2 and word.startswith(start) else [word, self._stem]
        self._pattern = re.compile(rf"(?:{'|'.join(map(re.escape, self.starts))})[^\W_]*[+#]*")

    def strength(self, text: str) -> float:
        """How well the best of the text's words matches, and a little more if others match too."""
        best = total = 0.0
        for found in self._pattern.finditer(text):
            is_inside = text[found.start() - 1 : found.start()].isalnum()
            strength = self._inside(found[0]) if is_inside else self._at_start(found[0])
            best, total = max(best, strength), total + strength
        return best + _REPEAT_BONUS * min(total - best, best)

    def _at_start(self, word: str) -> float:
        if word == self.word:
            return _SAME
        if self._stemmer.stemWord(word) == self._stem:
            return _OTHER_FORM
        return _START if word.startswith(self.word) else 0.0

    def _inside(self, ending: str) -> float:
        """As `db` is in `mongodb`. Chinese and Japanese have no spaces, so most of their words are found here."""
        is_telling = len(self.word) > 3 or ending == self.word or not self.word.isascii()
        return _INSIDE if is_telling and ending.startswith(self.word) else 0.0


class Ranking:
    """There is no index: looking through the texts for a few words is quicker than building one."""

    def __init__(self, items: Iterable[Item]) -> None:
        self._items = [Item(name.casefold(), words.casefold(), about.casefold()) for name, words, about in items]
        self._texts = [" ".join(item) for item in self._items]
        self.corrected: dict[str, list[str]] = {}  # each word that was taken for a typo, and what stood in for it

    def best_first(self, query: str) -> list[int]:
        """The positions of the items that match. Those that match equally well keep their order."""
        query = query.casefold().strip()
        if not (words := _WORD.findall(query)):
            return [position for position, text in enumerate(self._texts) if query in text]
        wanted = list(dict.fromkeys(word for word in words if word not in _FILLERS)) or words[:1]
        matches = [found for word in wanted if (found := self._matches(word))]
        scores = {position: self._score(position, words, matches) for position in set[int]().union(*matches)}
        floor = _SHARE_OF_BEST * max(scores.values(), default=0.0)
        kept = [at for at, score in scores.items() if score >= floor or all(at in found for found in matches)]
        named = "".join(words)
        return sorted(kept, key=lambda at: (_joined(self._items[at].name) != named, -scores[at], at))

    def _score(self, position: int, words: Sequence[str], matches: Sequence[dict[int, float]]) -> float:
        """A rare word counts for more than a common one, and all of the words for more than some."""
        having = [found for found in matches if position in found]
        score = sum(found[position] * math.log(1 + len(self._items) / len(found)) for found in having)
        if len(having) > 1 and (" ".join(words) in self._texts[position] or "".join(words) in self._texts[position]):
            score *= _PHRASE_BONUS
        return score * len(having) / len(matches)

    def _matches(self, word: str) -> dict[int, float]:
        """The weight of the word in each item that has it. One that no item has is taken for a typo."""
        weights = self._weights(_Term(word))
        if not weights and (corrections := self._corrections(word)):
            self.corrected[word] = corrections
            for correction in corrections:
                for position, weight in self._weights(_Term(correction)).items():
                    weights[position] = max(weight, weights.get(position, 0.0))
        return weights

    def _weights(self, term: _Term) -> dict[int, float]:
        weights = {}
        for position in {at for start in term.starts for at, text in enumerate(self._texts) if start in text}:
            name, keywords, description = self._items[position]
            weight = _DESCRIPTION_WEIGHT * term.strength(description) / (1 + len(description) / _LONG_DESCRIPTION)
            if keywords:
                weight += _KEYWORD_WEIGHT * term.strength(keywords)
            if in_name := term.strength(name):
                # The more of the name the word makes up, the more surely this is what was meant.
                weight += _NAME_WEIGHT * in_name * (1 + len(term.word) / len(name)) / 2
            if weight:
                weights[position] = weight
        return weights

    def _corrections(self, word: str) -> list[str]:
        """The nearest words that the items have. A number or a short word has too many neighbours to guess from."""
        if len(word) < 4 or not word.isalpha():
            return []
        from rapidfuzz.distance import OSA
        from rapidfuzz.process import extract

        edits = 1 if len(word) < 7 else 2 if len(word) < 9 else 3
        near = extract(word, self._vocabulary, scorer=OSA.distance, score_cutoff=edits, limit=None)
        # Three edits turn one word into another too easily, unless the two begin alike, as `playwrite` does.
        near = [row for row in near if row[1] < 3 or row[0][:5] == word[:5]]
        if len(word) == 4:
            # With one letter replaced it is mostly another word, as `jest` is `best`. So each letter must be there.
            near = [row for row in near if Counter(word) <= Counter(row[0])]
        return sorted(other for other, distance, _ in near if distance == near[0][1])

    @cached_property
    def _vocabulary(self) -> list[str]:
        # Splitting at spaces is much quicker than the pattern, which then sees each word only once.
        pieces: set[str] = set()
        for text in self._texts:
            pieces.update(text.split())
        return list(set(_WORD.findall(" ".join(pieces))))


def _joined(name: str) -> str:
    return "".join(_WORD.findall(name))
