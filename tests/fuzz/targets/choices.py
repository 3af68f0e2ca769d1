"""Turns a fuzzer's bytes into structured input."""

from __future__ import annotations

import json
import tempfile
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any, TypeVar

from piplug.errors import PiplugError

T = TypeVar("T")

AWKWARD = (
    *"\0\t\n\r \x1b\x7f\x85\xa0é²٣İß\u017f\u0301\u200c\u2028\u202e\ufeff\udc80\ud800\U0001f600",
    "9" * 5000,
    "a" * 300,
)
SCALARS = (None, True, False, 0, 1, -1, 1.5, 600, 10**30, 10**400, float("inf"), float("nan"), "")


class Choices:
    """When the bytes run out, every choice is the first."""

    def __init__(self, data: bytes) -> None:
        self._bytes = iter(data)

    def below(self, limit: int) -> int:
        value = next(self._bytes, 0)
        return (value if limit <= 256 else value << 8 | next(self._bytes, 0)) % limit

    def rarely(self, one_in: int = 8) -> bool:
        return self.below(one_in) == one_in - 1

    def pick(self, options: Sequence[T]) -> T:
        return options[self.below(len(options))]

    def some(self, make: Callable[[], T], most: int) -> list[T]:
        return [make() for _ in range(self.below(most + 1))]

    def raw(self, most: int) -> bytes:
        return bytes(self.some(lambda: self.below(256), most))

    def text(self, words: Sequence[str], most: int = 6) -> str:
        """Mostly `words`, with some ASCII and some characters that parsers trip over."""

        def piece() -> str:
            kind = self.below(16)
            return self.pick(AWKWARD) if kind == 15 else chr(self.below(128)) if kind == 14 else self.pick(words)

        return piece() + "".join(self.some(piece, most - 1))

    def json(self, keys: Sequence[str], words: Sequence[str], depth: int = 3) -> Any:
        kind = self.below(8 if depth else 4)
        if kind < 4:
            return self.pick(SCALARS) if kind == 3 else self.text(words, 1 + kind)
        if kind < 6:
            return self.some(lambda: self.json(keys, words, depth - 1), 3)
        return dict(self.some(lambda: (self.text(keys, 1), self.json(keys, words, depth - 1)), 4))

    def altered(self, value: Any, keys: Sequence[str], words: Sequence[str], one_in: int = 16) -> Any:
        """A valid document, with some parts replaced, dropped or added."""
        if self.rarely(one_in):
            return self.json(keys, words)
        if isinstance(value, list):
            return [self.altered(item, keys, words, one_in) for item in value]
        if not isinstance(value, dict):
            return value
        kept = {key: self.altered(value[key], keys, words, one_in) for key in value if not self.rarely(one_in)}
        return kept | ({self.text(keys, 1): self.json(keys, words)} if self.rarely(4) else {})

    def damaged(self, data: bytes) -> bytes:
        result = bytearray(data)
        for _ in range(1 + self.below(4)):
            at, how = self.below(len(result) + 1), self.below(8)
            if how < 5:
                result[at : at + 1] = [self.below(256)]
            elif how == 5:
                result[at : at + 4] = self.pick([b"\xff\xff\xff\xff", b"\0\0\0\0", b"\xff\xff\xff\x7f"])
            else:
                result[at : at + self.below(20) if how == 6 else None] = self.raw(8)
        return bytes(result)


def encoded(text: str) -> bytes:
    return text.encode(errors="surrogatepass")


def document(value: Any) -> bytes:
    """Infinity can also be written as a number that is valid JSON."""
    return json.dumps(value).replace("Infinity", "1e999").encode()


def assert_json(value: object) -> None:
    """It must survive the index and `--json`, whose readers need not be Python."""
    json.dumps(value, allow_nan=False, sort_keys=True)


@contextmanager
def refusable() -> Iterator[None]:
    """Bad input may be refused, with a message and a hint. Any other exception is a fault."""
    try:
        yield
    except PiplugError as error:
        assert error.message and error.hint


@contextmanager
def scratch() -> Iterator[Path]:
    with tempfile.TemporaryDirectory(prefix="fuzz-") as folder:
        yield Path(folder).resolve()
