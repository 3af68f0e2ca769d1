"""Unpacking git packs as they arrive, in memory that does not grow with them.

dulwich holds each object, and each delta's result, whole and before any cap could apply.
"""

import hashlib
import threading
from collections.abc import Iterable, Iterator
from typing import IO, NamedTuple

from piplug.errors import PiplugError
from piplug.git.stream import Rejected, Stream
from piplug.store.entries import CHUNK
from piplug.util import text

MAX_DOWNLOAD = 2 << 30
MAX_UNPACKED = 4 << 30
MAX_OBJECTS = 1_000_000
FREE_STEPS = 200_000
MEMORY = 24 << 20
KINDS = {1: "commit", 2: "tree", 3: "blob", 4: "tag"}
_OFFSET_DELTA, _REF_DELTA = 6, 7


class Spool:
    """Room for objects: memory while it lasts, then one nameless file."""

    def __init__(self) -> None:
        self._free = MEMORY
        self._end = 0
        self._file: IO[bytes] | None = None
        self._guard = threading.Lock()

    def keep(self, size: int, chunks: Iterable[bytes]) -> bytes | int:
        """The content itself, or where it starts in the file."""
        with self._guard:
            if small := size <= min(self._free, 1 << 20):
                self._free -= size
            else:
                import tempfile

                file = self._file = self._file or tempfile.TemporaryFile()  # noqa: SIM115
                start = position = self._end
                self._end += size
        if small:
            return b"".join(chunks)
        for chunk in chunks:
            with self._guard:
                file.seek(position)
                position += file.write(chunk)
        return start

    def read(self, place: bytes | int, start: int, size: int) -> Iterator[bytes]:
        if isinstance(place, bytes):
            yield place[start : start + size]
            return
        assert self._file
        for offset in range(0, size, CHUNK):
            with self._guard:
                self._file.seek(place + start + offset)
                chunk = self._file.read(min(CHUNK, size - offset))
            yield chunk

    def close(self) -> None:
        with self._guard:
            if self._file:
                self._file.close()


class Stored(NamedTuple):
    kind: str
    size: int
    place: bytes | int


def too_large(limit: str) -> PiplugError:
    hint = "If the plugin is one folder of the repository, name it with `--path`"
    return PiplugError("too-large", f"The repository's data is over the limit of {limit}", hint)


class Unpacker:
    """Reads one pack. Each object's id is computed from its content, so a wrong object is simply not found."""

    def __init__(self, spool: Spool, limit: int, limit_name: str = "") -> None:
        self.objects: dict[str, Stored] = {}
        self._spool = spool
        self._room = limit
        self._received = self._steps = 0
        self._limit_name = limit_name or text.size(limit)
        self._by_offset: dict[int, Stored] = {}
        self._waiting: dict[int | str, list[tuple[int, Stored]]] = {}

    def unpack(self, stream: Stream) -> dict[str, Stored]:
        head = stream.read(12)
        if head[:4] != b"PACK":
            raise Rejected("the answer is not a pack")
        if (count := int.from_bytes(head[8:])) > MAX_OBJECTS:
            raise too_large(f"{MAX_OBJECTS:,} objects")
        for _ in range(count):
            self._read_object(stream)
        for _ in stream.rest():
            pass
        return self.objects

    def _read_object(self, stream: Stream) -> None:
        offset = stream.position
        number, size = read_object_header(stream)
        if number in KINDS:
            return self._settle(offset, *self.keep(KINDS[number], size, stream.inflate(size)))
        if number not in (_OFFSET_DELTA, _REF_DELTA):
            raise Rejected("an object is corrupt")
        key = offset - _distance(stream) if number == _OFFSET_DELTA else stream.read(20).hex()
        _, delta = self.keep("delta", size, stream.inflate(size))
        self._received = stream.position
        if base := self._by_offset.get(key) if isinstance(key, int) else self.objects.get(key):
            return self._settle(offset, *self._apply(base, delta))
        return self._waiting.setdefault(key, []).append((offset, delta))

    def keep(self, kind: str, size: int, chunks: Iterable[bytes]) -> tuple[str, Stored]:
        self._room -= size
        if self._room < 0:
            raise too_large(self._limit_name)
        hasher = hashlib.sha1(f"{kind} {size}\0".encode())

        def hashed() -> Iterator[bytes]:
            for chunk in chunks:
                hasher.update(chunk)
                yield chunk

        stored = Stored(kind, size, self._spool.keep(size, hashed()))
        return hasher.hexdigest(), stored

    def _settle(self, offset: int, name: str, stored: Stored) -> None:
        """Record an object, then every delta that was waiting for it."""
        ready = [(offset, name, stored)]
        while ready:
            offset, name, stored = ready.pop()
            self.objects[name] = self._by_offset[offset] = stored
            if self._waiting:
                deltas = self._waiting.pop(offset, []) + self._waiting.pop(name, [])
                ready += [(at, *self._apply(stored, delta)) for at, delta in deltas]

    def _apply(self, base: Stored, delta: Stored) -> tuple[str, Stored]:
        steps = Stream(self._spool.read(delta.place, 0, delta.size))
        if _varint(steps) != base.size:
            raise Rejected("a delta does not fit its base")
        size = _varint(steps)
        return self.keep(base.kind, size, self._expand(base, steps, size))

    def _expand(self, base: Stored, steps: Stream, left: int) -> Iterator[bytes]:
        while steps.more():
            # Tiny steps pack so well that a few kilobytes could cost minutes.
            self._steps += 1
            if self._steps > FREE_STEPS + 16 * self._received:
                raise too_large("16 delta steps for each byte")
            step, start = steps.byte(), 0
            if step & 128:
                start = sum(steps.byte() << 8 * place for place in range(4) if step >> place & 1)
                length = sum(steps.byte() << 8 * place for place in range(3) if step >> place & 16) or 0x10000
            else:
                length = step
            left -= length
            if left < 0 or not length or (step & 128 and start + length > base.size):
                raise Rejected("a delta is corrupt")
            yield from self._spool.read(base.place, start, length) if step & 128 else (steps.read(length),)
        if left:
            raise Rejected("a delta is corrupt")


def read_loose(stream: Stream) -> tuple[str, int, Iterator[bytes]]:
    """The kind, size and content of an object that has a file of its own."""
    content = Stream(stream.inflate(None))
    head = b""
    while len(head) < 32 and (byte := content.read(1)) != b"\0":
        head += byte
    kind, _, size = head.decode(errors="replace").partition(" ")
    if kind not in KINDS.values() or not (size.isascii() and size.isdigit()):
        raise Rejected("an object is corrupt")

    def chunks(left: int) -> Iterator[bytes]:
        for chunk in content.rest():
            if (left := left - len(chunk)) < 0:
                break
            yield chunk
        if left:
            raise Rejected("an object does not have its stated size")

    return kind, int(size), chunks(int(size))


def read_object_header(stream: Stream) -> tuple[int, int]:
    """An object's type number and size."""
    first = stream.byte()
    return first >> 4 & 7, first & 15 | (_varint(stream) << 4 if first & 128 else 0)


def _varint(stream: Stream) -> int:
    value = 0
    for shift in range(0, 70, 7):
        byte = stream.byte()
        value |= (byte & 127) << shift
        if byte < 128:
            return value
    raise Rejected("a size is corrupt")


def _distance(stream: Stream) -> int:
    value = -1
    for _ in range(10):
        byte = stream.byte()
        value = (value + 1) << 7 | byte & 127
        if byte < 128:
            return value
    raise Rejected("an offset is corrupt")
