"""Certificates as macOS judges them. A company's authority is in the Keychain there, which OpenSSL does not read."""

import ssl
from collections.abc import Callable
from typing import Any

import truststore


class KeychainContext(ssl.SSLContext):
    """Gives each connection a context of its own.

    `truststore` turns OpenSSL's checks off in its context during a handshake, so threads must not share one.
    """

    prepare: Callable[[ssl.SSLContext], None]

    def wrap_socket(self, *args: Any, **options: Any) -> ssl.SSLSocket:
        context = truststore.SSLContext(ssl.PROTOCOL_TLS_CLIENT)
        self.prepare(context)
        return context.wrap_socket(*args, **options)


def keychain_context(prepare: Callable[[ssl.SSLContext], None]) -> ssl.SSLContext:
    context = KeychainContext(ssl.PROTOCOL_TLS_CLIENT)
    context.load_default_certs()  # for TLS inside an HTTPS proxy's tunnel, which does not use `wrap_socket`
    context.prepare = prepare
    return context
