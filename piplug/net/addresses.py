"""Which addresses may be contacted, given who named them."""

import os
import re
from enum import IntEnum
from functools import lru_cache
from typing import NamedTuple

from piplug import secrets
from piplug.errors import PiplugError
from piplug.secrets import redact

BRACKETED_SSH = r"\[(?:(\w[\w.+-]*)@)?(\w[\w.-]*)(?::(\d{1,5}))?\]:(?!//)(.+)"  # `[user@host:port]:path`
_METADATA_HOSTS = {"metadata", "metadata.google.internal", "metadata.goog", "instance-data"}
_METADATA_ADDRESSES = {"100.100.100.200", "168.63.129.16", "192.0.0.192", "fd00:ec2::254"}


class AddressScope(IntEnum):
    """How far into this machine an address goes, and so how far its author may point."""

    PUBLIC = 0
    LOOPBACK = 1
    LOCAL = 2  # paths on this machine
    ANY = 3  # link-local and metadata addresses: only what a person types


class Address(NamedTuple):
    scheme: str  # `file` for a path, and `ssh` for `host:path` too
    login: str
    host: str
    port: int | None
    path: str

    @property
    def origin(self) -> tuple[str, str, int | None]:
        return self.scheme, self.host, self.port or {"http": 80, "https": 443}.get(self.scheme)

    @property
    def authority(self) -> str:
        """The host, with its port if the address gives one."""
        host = f"[{self.host}]" if ":" in self.host else self.host
        return f"{host}:{self.port}" if self.port else host


def _path_of(url: str) -> str:
    path = url
    if url.startswith("file://"):
        from urllib.parse import unquote

        path = unquote(url[7:].removeprefix("localhost"))
    try:
        usable = b"\0" not in os.fsencode(path)
    except UnicodeError:
        usable = False
    if not usable:
        raise PiplugError("invalid-spec", f"`{url}` is not a valid path", "Check its spelling")
    return path


@lru_cache(1024)
def parse_address(url: str) -> Address:
    if url.startswith("file://") or ("://" not in url and not re.match(r"[^/]{2,}:", url)):
        return Address("file", "", "", None, _path_of(url))
    host = r"(?:([^/?#\\]*)@)?(\[[0-9A-Fa-f:.]+\]|\w[\w.-]*)"
    if found := re.fullmatch(rf"([A-Za-z][A-Za-z+]*)://{host}(?::(\d{{1,5}}))?([/?#].*)?", url, re.ASCII):
        scheme = {"git+ssh": "ssh", "ssh+git": "ssh"}.get(found[1].lower(), found[1].lower())
        port = int(found[4]) if found[4] else None
        name = found[3].strip("[]")
        address = Address(scheme, found[2] or "", name if scheme == "ssh" else name.lower(), port, found[5] or "/")
    elif url.startswith("[") and (found := re.fullmatch(BRACKETED_SSH, url, re.ASCII)):
        address = Address("ssh", found[1] or "", found[2], int(found[3]) if found[3] else None, found[4])
    elif "://" not in url and (found := re.fullmatch(rf"{host}:(?!:)(.+)", url, re.ASCII)):
        address = Address("ssh", found[1] or "", found[2].strip("[]"), None, found[3])
    else:
        address = None
    if not address or not url.isprintable() or (address.port or 0) > 65535 or address.login.startswith("-"):
        raise PiplugError("invalid-spec", f"`{redact(url)}` is not a valid address", "Check its spelling")
    return address


def split_login(url: str) -> tuple[str, str]:
    """`url` without its secret part, and that part. An SSH user name is no secret."""
    if not (found := re.match(r"(?is)([a-z+]+://)([^/?#]*)@(.*)", url)):
        return url, ""
    if found[1].lower() in ("http://", "https://"):
        return found[1] + found[3], found[2]
    return f"{found[1]}{found[2].partition(':')[0]}@{found[3]}", ""


def split_git_login(url: str) -> tuple[str, str]:
    """The same for a git address, which keeps a bare user name: it tells a credential helper which account to use."""
    plain, login = split_login(url)
    return (url, "") if secrets.is_user_name(login) else (plain, login)


def split_signature(url: str) -> tuple[str, str]:
    """`url` without a query that carries a token or signature, and that query."""
    plain, mark, query = url.partition("?")
    secret = "://" in plain and any(secrets.is_secret_name(pair.partition("=")[0]) for pair in query.split("&"))
    return (plain, mark + query) if secret else (url, "")


def climbs(path: str) -> bool:
    """Whether a server would resolve a part of `path` as `..`."""
    return bool(re.search(r"(?i)(^|/)(\.|%2e){2}(/|$)", path))


def classify(host: str) -> AddressScope:
    """By spelling alone, including the numeric spellings that resolvers accept."""
    host = host.lower().rstrip(".")
    if host == "localhost" or host.endswith(".localhost") or re.fullmatch(r"127(\.\d{1,3}){3}", host):
        return AddressScope.LOOPBACK
    if host in _METADATA_HOSTS:
        return AddressScope.ANY
    if ":" not in host and not re.fullmatch(r"[0-9][0-9a-fx.]*", host):
        return AddressScope.PUBLIC
    import ipaddress
    import socket

    try:
        number = ipaddress.ip_address(host if ":" in host else socket.inet_aton(host))
    except (OSError, ValueError):
        return AddressScope.PUBLIC
    number = getattr(number, "ipv4_mapped", None) or number
    if number.is_link_local or str(number) in _METADATA_ADDRESSES:
        return AddressScope.ANY
    return AddressScope.LOOPBACK if number.is_loopback or number.is_unspecified else AddressScope.PUBLIC


def grant(url: str) -> AddressScope:
    """How far content that came from `url` may point."""
    address = parse_address(url)
    if address.scheme == "file":
        return AddressScope.LOCAL
    return AddressScope.LOOPBACK if classify(address.host) == AddressScope.LOOPBACK else AddressScope.PUBLIC


def check_scope(url: str, max_scope: AddressScope) -> None:
    address = parse_address(url)
    _refuse_beyond(url, AddressScope.LOCAL if address.scheme == "file" else classify(address.host), max_scope, "is")


def check_resolved(url: str, max_scope: AddressScope) -> None:
    """A public name can stand for a private address."""
    if max_scope == AddressScope.ANY:
        return
    import socket

    try:
        answers = socket.getaddrinfo(parse_address(url).host.encode(), None, type=socket.SOCK_STREAM)
    except OSError:
        return  # Connecting reports this, or it is an SSH alias.
    _refuse_beyond(
        url, max(classify(str(answer[4][0]).partition("%")[0]) for answer in answers), max_scope, "resolves to"
    )


def _refuse_beyond(url: str, needed: AddressScope, max_scope: AddressScope, verb: str) -> None:
    if needed > max_scope:
        what = ("", "a loopback address", "a path on this machine", "a link-local or metadata address")[needed]
        raise PiplugError(
            "unsafe-address",
            f"`{redact(url)}` {verb} {what}, which a catalog, project file or server may not point at",
            "If you trust it, add that address yourself, or map a public address to it with git's `insteadOf`",
        )


def check_encrypted(url: str, hint: str = "Use its `https://` address") -> None:
    address = parse_address(url)
    if address.scheme in ("http", "git") and classify(address.host) != AddressScope.LOOPBACK:
        raise PiplugError(
            "unsafe-address", f"`{redact(url)}` is not encrypted, so anyone on the way could change it", hint
        )
