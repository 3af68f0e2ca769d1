"""A throwaway certificate authority."""

from __future__ import annotations

import ssl
from pathlib import Path

import trustme


class Authority:
    """`file` is what a client trusts; `context` lets a server answer for loopback and the stand-in hosts.

    `server_file` holds that key and certificate for a server in another process. `client_cert` and `client_key`
    identify a client.
    """

    def __init__(self, folder: Path) -> None:
        authority = trustme.CA()
        self.file = folder / "ca.pem"
        authority.cert_pem.write_to_path(self.file)
        self.context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
        names = ("127.0.0.1", "localhost", "code.test", "files.test", "npm.test", "github.com")
        server = authority.issue_cert(*names)
        server.configure_cert(self.context)
        self.server_file = folder / "server.pem"
        server.private_key_and_cert_chain_pem.write_to_path(self.server_file)
        client = authority.issue_cert("client.test")
        self.client_cert, self.client_key = folder / "client.crt", folder / "client.key"
        client.cert_chain_pems[0].write_to_path(self.client_cert)
        client.private_key_pem.write_to_path(self.client_key)
