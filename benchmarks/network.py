"""The second network setting: the same repositories behind TLS, on a line of 50 Mbit/s."""

from __future__ import annotations

import ssl
import threading
import time
from pathlib import Path
from typing import BinaryIO

from kit import GitHost
from kit.server import Handler
from kit.tls import Authority

BYTES_A_SECOND = 50e6 / 8
PIECE = 16 * 1024  # one TLS record


class Line:
    """Every connection shares it."""

    def __init__(self) -> None:
        self.lock = threading.Lock()
        self.free_at = 0.0

    def carry(self, count: int, ready_at: float) -> None:
        """Wait until `count` bytes have crossed. Counting from `ready_at` keeps a late waking from adding up."""
        with self.lock:
            self.free_at = arrival = max(self.free_at, ready_at) + count / BYTES_A_SECOND
        time.sleep(max(0, arrival - time.monotonic()))


class PacedWriter:
    def __init__(self, stream: BinaryIO, line: Line) -> None:
        self.stream = stream
        self.line = line

    def write(self, data: bytes) -> None:
        ready_at = time.monotonic()
        for start in range(0, len(data), PIECE):
            piece = data[start : start + PIECE]
            self.line.carry(len(piece), ready_at)
            self.stream.write(piece)

    def __getattr__(self, name: str) -> object:
        return getattr(self.stream, name)


class PacedHandler(Handler):
    server: SecureHost

    def setup(self) -> None:
        super().setup()
        self.wfile = PacedWriter(self.wfile, self.server.line)


class SecureHost(GitHost):
    """`authority` is the file that vouches for it, and `all_authorities` has the system's too."""

    def __init__(self, root: Path, folder: Path) -> None:
        folder.mkdir()
        authority = Authority(folder)
        super().__init__(root, tls=authority.context)
        self.RequestHandlerClass = PacedHandler
        self.line = Line()
        self.authority = authority.file
        self.all_authorities = folder / "all.pem"
        system = ssl.get_default_verify_paths().openssl_cafile
        known = Path(system).read_bytes() if Path(system).is_file() else b""
        self.all_authorities.write_bytes(known + self.authority.read_bytes())
