"""A throwaway certificate authority."""

from __future__ import annotations

import ssl
from pathlib import Path

import trustme


class Authority:
    """`file` is what a client trusts; `context` lets a server answer for loopback and the stand-in hosts."""

    def __init__(self, folder: Path) -> None:
        authority = trustme.CA()
        self.file = folder / "ca.pem"
        authority.cert_pem.write_to_path(self.file)
        self.context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
        names = ("127.0.0.1", "localhost", "code.test", "files.test", "npm.test")
        authority.issue_cert(*names).configure_cert(self.context)
