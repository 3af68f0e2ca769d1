"""How a request travels: through which proxy, and trusting which certificates."""

from __future__ import annotations

import os
import sys
from functools import cache, partial
from typing import TYPE_CHECKING, NamedTuple

from piplug.errors import PiplugError
from piplug.net.addresses import Address

if TYPE_CHECKING:
    import ssl


class Route(NamedTuple):
    """The user's git or npm settings for one address. The environment fills in the rest."""

    proxy: str | None = None  # empty: no proxy, whatever the environment says
    no_proxy: str = ""
    authorities: tuple[str, ...] = ()  # files or folders, trusted beside the system's
    certificate: str | None = None
    key: str | None = None
    setting: str = "`SSL_CERT_FILE`"  # where to name a missing authority
    ca_data: str = ""  # more authorities, as PEM text
    certificate_data: str = ""  # a client's certificate and its key as PEM text, in place of the two files

    def without_client_certificate(self) -> Route:
        return self._replace(certificate=None, key=None, certificate_data="")


def _variable(name: str) -> str:
    return os.environ.get(name) or os.environ.get(name.upper(), "")


def proxy_for(address: Address, route: Route) -> str | None:
    proxy = _variable(f"{address.scheme}_proxy") or _variable("all_proxy") if route.proxy is None else route.proxy
    exempt = f"{_variable('no_proxy')},{route.no_proxy}".replace(",", " ").lower().split()
    if not proxy or any(_exempts(rule, address) for rule in exempt):
        return None
    return proxy if "://" in proxy else f"http://{proxy}"


def _exempts(rule: str, address: Address) -> bool:
    if "/" in rule:
        import ipaddress

        try:
            return ipaddress.ip_address(address.host) in ipaddress.ip_network(rule, strict=False)
        except ValueError:
            return False
    rule = rule.lstrip("*.")
    names = (address.host, f"{address.host}:{address.origin[2]}")
    return not rule or any(name == rule or name.endswith(f".{rule}") for name in names)


@cache
def tls_context(route: Route) -> ssl.SSLContext:
    """The system's authorities and the user's. Verification is never turned off."""
    import ssl

    named = route.authorities or route.ca_data or os.environ.get("SSL_CERT_FILE") or os.environ.get("SSL_CERT_DIR")
    if sys.platform == "darwin" and not named:
        from piplug.net.keychain import keychain_context

        context = keychain_context(partial(_load, route))
    else:
        context = ssl.create_default_context()
    _load(route, context)
    return context


def _load(route: Route, context: ssl.SSLContext) -> None:
    try:
        for path in route.authorities:
            context.load_verify_locations(*((None, path) if os.path.isdir(path) else (path,)))
        if path := route.certificate or "":
            context.load_cert_chain(path, route.key, password="")
    except OSError as error:
        raise PiplugError(
            "bad-config", f"Cannot load the certificate file `{path}`: {error.strerror}", f"Check {route.setting}"
        ) from error
    try:
        _load_inline(context, route)
    except (OSError, TypeError) as error:  # `TypeError` is for text that is not ASCII
        message = "A certificate or key that is written out in your settings is not valid PEM"
        raise PiplugError("bad-config", message, f"Check {route.setting}") from error


def _load_inline(context: ssl.SSLContext, route: Route) -> None:
    if route.ca_data:
        context.load_verify_locations(cadata=route.ca_data)
    if route.certificate_data:
        import tempfile

        # `ssl` takes a client's certificate only from a file. This one is private, and gone once it is read.
        with tempfile.NamedTemporaryFile(buffering=0) as file:
            file.write(route.certificate_data.encode())
            context.load_cert_chain(file.name, password="")
