"""Git objects and packs, built byte by byte, so that they can be as wrong as a test needs."""

from __future__ import annotations

import hashlib
import zlib
from collections.abc import Iterable
from typing import NamedTuple

NUMBERS = {"commit": 1, "tree": 2, "blob": 3, "tag": 4, "offset-delta": 6, "ref-delta": 7}
FILE, FOLDER, LINK, SUBMODULE = "100644", "40000", "120000", "160000"


class Object(NamedTuple):
    kind: str
    data: bytes

    @property
    def id(self) -> str:
        return hashlib.sha1(b"%s %d\0%s" % (self.kind.encode(), len(self.data), self.data)).hexdigest()

    @property
    def packed(self) -> bytes:
        return record(self.kind, self.data)


def blob(data: bytes) -> Object:
    return Object("blob", data)


def tree(rows: Iterable[tuple[str, str, Object]]) -> Object:
    """Each row is a mode, a name and what it holds."""
    return Object("tree", b"".join(f"{mode} {name}\0".encode() + bytes.fromhex(held.id) for mode, name, held in rows))


def commit(root: Object) -> Object:
    who = "Tests <tests@example.test> 0 +0000"
    return Object("commit", f"tree {root.id}\nauthor {who}\ncommitter {who}\n\nChange\n".encode())


def varint(number: int) -> bytes:
    return bytes([number]) if number < 128 else bytes([number & 127 | 128]) + varint(number >> 7)


def distance(number: int, more: int = 0) -> bytes:
    """How an offset delta names its base."""
    return (distance((number >> 7) - 1, 128) if number > 127 else b"") + bytes([number & 127 | more])


def record(kind: str, data: bytes, *, base: bytes = b"", size: int | None = None) -> bytes:
    """One object in a pack. `size` is what it claims to hold."""
    size = len(data) if size is None else size
    first = bytes([(size > 15) << 7 | NUMBERS[kind] << 4 | size & 15])
    return first + (varint(size >> 4) if size > 15 else b"") + base + zlib.compress(data)


def copy(start: int, length: int) -> bytes:
    return b"\xff" + start.to_bytes(4, "little") + length.to_bytes(3, "little")


def delta(base: Object, size: int, steps: bytes) -> bytes:
    return record("ref-delta", varint(len(base.data)) + varint(size) + steps, base=bytes.fromhex(base.id))


def pack(records: Iterable[bytes], count: int | None = None) -> bytes:
    records = list(records)
    data = b"PACK\0\0\0\2" + (len(records) if count is None else count).to_bytes(4) + b"".join(records)
    return data + hashlib.sha1(data).digest()


def packet(data: bytes) -> bytes:
    return b"%04x%s" % (len(data) + 4, data)


def fetch_answer(data: bytes, step: int = 65000) -> bytes:
    """A pack as protocol v2 sends it."""
    parts = (packet(b"\1" + data[start : start + step]) for start in range(0, len(data), step))
    return packet(b"packfile\n") + b"".join(parts) + b"0000"
