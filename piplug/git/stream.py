"""Bytes that arrive in chunks, read as git's packets and zlib streams."""

import zlib
from collections.abc import Iterable, Iterator

from piplug.store.entries import CHUNK


class Rejected(Exception):
    """The server said no, or something that is not git's protocol. Asking another way may work."""


class CutShort(Rejected):
    """The server hung up without a word."""


class Stream:
    def __init__(self, chunks: Iterable[bytes]) -> None:
        self._chunks = iter(chunks)
        self._buffer = b""
        self._at = 0
        self._before = 0

    @property
    def position(self) -> int:
        return self._before + self._at

    def more(self) -> bool:
        while self._at >= len(self._buffer):
            if (chunk := next(self._chunks, None)) is None:
                return False
            self._before += len(self._buffer)
            self._buffer, self._at = chunk, 0
        return True

    def _some(self, most: int) -> bytes:
        if self._at >= len(self._buffer) and not self.more():
            raise CutShort("the answer ended early")
        data = self._buffer[self._at : self._at + most]
        self._at += len(data)
        return data

    def byte(self) -> int:
        return self._some(1)[0]

    def read(self, size: int) -> bytes:
        data = b""
        while len(data) < size:
            data += self._some(size - len(data))
        return data

    def rest(self) -> Iterator[bytes]:
        while self.more():
            yield self._some(CHUNK)

    def inflate(self, size: int | None) -> Iterator[bytes]:
        """One zlib stream, which must hold `size` bytes if that is known."""
        inflater = zlib.decompressobj()
        produced = 0
        while not inflater.eof:
            try:
                data = inflater.decompress(self._some(CHUNK if size is None else size - produced + 256), CHUNK)
            except zlib.error as error:
                raise Rejected("an object is corrupt") from error
            self._at -= len(inflater.unused_data if inflater.eof else inflater.unconsumed_tail)
            produced += len(data)
            if size is not None and (produced > size or (produced < size and inflater.eof)):
                raise Rejected("an object does not have its stated size")
            yield data

    def packet(self) -> bytes | None:
        """One pkt-line; `None` for a flush or a delimiter."""
        prefix = self.read(4)
        try:
            size = int(prefix, 16) - 4
        except ValueError:
            raise Rejected("the answer is not git's protocol") from None
        if size < 0:
            return None
        data = self.read(size)
        if data.startswith(b"ERR "):
            raise Rejected(data[4:300].decode(errors="replace").strip())
        return data

    def packets(self) -> Iterator[bytes]:
        """Up to the next flush."""
        return iter(self.packet, None)
