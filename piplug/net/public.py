"""Where a model may send a request: to the public internet, and to the hosts that the person has allowed."""

import ipaddress
import os
import socket

from piplug.errors import PiplugError
from piplug.net.addresses import AddressScope, classify

# Only the environment allows a host, since neither a project's files nor the model can change that of a running pi.
ALLOWED_HOSTS = "PIPLUG_WEBFETCH_HOSTS"
_PRIVATE_DOMAINS = (".local", ".internal", ".home.arpa")
# These IPv6 addresses lead to the IPv4 address in their last four bytes.
_CARRYING_IPV4 = [ipaddress.ip_network(prefix) for prefix in ("::/96", "::ffff:0:0/96", "64:ff9b::/96")]
_GLOBAL_UNICAST = ipaddress.ip_network("2000::/3")


def is_public(host: str) -> bool:
    """By spelling alone. A name that passes may still resolve to an address that does not."""
    host = host.lower().rstrip(".")
    if classify(host) != AddressScope.PUBLIC:
        return False
    try:
        number = ipaddress.ip_address(host if ":" in host else socket.inet_aton(host))
    except (OSError, ValueError):
        return "." in host and ":" not in host and not host.endswith(_PRIVATE_DOMAINS)
    if isinstance(number, ipaddress.IPv4Address):
        return number.is_global and not number.is_multicast
    if any(number in network for network in _CARRYING_IPV4):
        return is_public(str(ipaddress.IPv4Address(number.packed[-4:])))
    return number in _GLOBAL_UNICAST and number.is_global and not number.sixtofour


def _with_port(host: str, port: int) -> str:
    return f"[{host}]:{port}" if ":" in host else f"{host}:{port}"


def is_allowed(host: str, port: int) -> bool:
    """Whether the person has named it, as `host`, `host:port` or `*.domain`."""
    spellings = (host, f"[{host}]", _with_port(host, port))
    for entry in os.environ.get(ALLOWED_HOSTS, "").lower().replace(",", " ").split():
        if entry in spellings or (entry.startswith("*.") and any(name.endswith(entry[1:]) for name in spellings)):
            return True
    return False


def vetted_addresses(host: str, port: int) -> list[str]:
    """The addresses to connect to. Looking the name up a second time could give others.

    Raises `OSError` if the name does not resolve.
    """
    allowed = is_allowed(host, port)
    if not allowed and not is_public(host):
        raise _refusal(host, port, "is not a public address")
    answers = socket.getaddrinfo(host.encode(), port, type=socket.SOCK_STREAM)
    addresses = list(dict.fromkeys(str(answer[4][0]) for answer in answers))
    if not allowed and not all(map(is_public, addresses)):
        raise _refusal(host, port, "resolves to an address that is not public")
    return addresses


def check_for_proxy(host: str, port: int) -> None:
    """A proxy does its own lookup, so a name that only the proxy knows could stand for anything."""
    if not is_allowed(host, port):
        try:
            vetted_addresses(host, port)
        except OSError as error:
            raise _refusal(host, port, "does not resolve on this machine, so it may not be public") from error


def _refusal(host: str, port: int, problem: str) -> PiplugError:
    entry = host if port in (80, 443) else _with_port(host, port)
    hint = f"Only the user can allow it, by starting pi with `{ALLOWED_HOSTS}={entry}`"
    return PiplugError("unsafe-address", f"`{host}` {problem}", hint)
