"""Downloading a page that a model names: with no credentials, within limits, and only where `public` allows."""

import time
import zlib
from collections.abc import Callable, Iterator
from contextlib import closing
from email.message import Message
from itertools import takewhile
from typing import NamedTuple

import httpx

from piplug.errors import PiplugError
from piplug.net.addresses import Address
from piplug.net.http import MAX_REDIRECTS, shown, stall_seconds, unreachable
from piplug.net.public import check_for_proxy, is_allowed, vetted_addresses
from piplug.net.routes import Route, proxy_for
from piplug.net.transports import HttpxTransport, Reply
from piplug.util import text
from piplug.util.threads import Task
from piplug.version import __version__

MAX_PAGE = 5 << 20
_HEADERS = {
    "User-Agent": f"piplug/{__version__}",
    "Accept": "text/markdown, text/html;q=0.9, */*;q=0.5",
    "Accept-Encoding": "gzip",
}
_HTML = ("text/html", "application/xhtml+xml")
_ELSEWHERE = "Try another address"


class Page(NamedTuple):
    url: str  # after redirects
    status: int
    body: bytes = b""
    is_html: bool = False
    charset: str = ""
    moved_to: str = ""  # an address on another host, which was not followed


def fetch_page(url: str, is_cancelled: Callable[[], bool]) -> Page:
    """A redirect to another host is left to the caller, so that its guards get to judge that host too."""
    target, seconds = _parse(url.strip()), stall_seconds()
    deadline = time.monotonic() + seconds

    def may_go_on() -> bool:
        return time.monotonic() < deadline and not is_cancelled()

    # A socket's timeout starts again with each byte and does not cover a lookup, so the time is kept from outside.
    with closing(HttpxTransport(seconds + 1, on_wait=lambda: None)) as transport:
        download = Task(lambda: _follow(transport, target, may_go_on))
        while may_go_on() and not download.done(0.05):
            pass
        if not may_go_on():
            raise PiplugError("network", f"`{shown(str(target))}` did not arrive in {seconds:g} s", _ELSEWHERE)
        try:
            return download.result()
        except OSError as error:
            raise unreachable(str(target), error, Route()) from error


def _parse(url: str, base: httpx.URL | None = None) -> httpx.URL:
    """Plain HTTP stays only for an allowed host."""
    try:
        parsed = (base.join(url) if base else httpx.URL(url)).copy_with(fragment=None)
        is_valid = parsed.scheme in ("http", "https") and bool(parsed.host) and 0 < _port(parsed) < 65536
    except (httpx.InvalidURL, ValueError):
        is_valid = False
    if not is_valid:
        raise PiplugError(
            "invalid-spec", f"`{shown(url)}` is not a web address", "Give one that starts with `https://`"
        )
    if parsed.userinfo:
        raise PiplugError("unsafe-address", "The address holds a login, and none is ever sent", "Leave the login out")
    if parsed.scheme == "http" and not is_allowed(_host(parsed), _port(parsed)):
        return parsed.copy_with(scheme="https")
    return parsed


def _host(url: httpx.URL) -> str:
    return url.raw_host.decode().lower()


def _port(url: httpx.URL) -> int:
    return url.port or (443 if url.scheme == "https" else 80)


def _follow(transport: HttpxTransport, url: httpx.URL, may_go_on: Callable[[], bool]) -> Page:
    for _ in range(MAX_REDIRECTS + 1):
        with closing(_send(transport, url, may_go_on)) as reply:
            if reply.status not in (301, 302, 303, 307, 308) or "location" not in reply.headers:
                return _read(str(url), reply, takewhile(lambda _: may_go_on(), reply.chunks))
        target = _parse(reply.headers["location"], url)
        if _host(target) != _host(url):
            return Page(str(url), reply.status, moved_to=str(target))
        url = target
    raise OSError(f"it redirects more than {MAX_REDIRECTS} times")


def _send(transport: HttpxTransport, url: httpx.URL, may_go_on: Callable[[], bool]) -> Reply:
    host, port = _host(url), _port(url)
    if proxy := proxy_for(Address(url.scheme, "", host, port, url.path), Route()):
        check_for_proxy(host, port)
        return transport.send(str(url), _HEADERS, None, Route(), proxy)
    failure: OSError = TimeoutError()
    for address in takewhile(lambda _: may_go_on(), vetted_addresses(host, port)):
        try:
            return transport.send(str(url), _HEADERS, None, Route(), None, connect_to=address)
        except OSError as error:
            failure = error
    raise failure


def _read(url: str, reply: Reply, chunks: Iterator[bytes]) -> Page:
    if not 200 <= reply.status < 300:
        hint = "It may need a login, and none is ever sent" if reply.status in (401, 403) else _ELSEWHERE
        raise PiplugError("network", f"`{shown(url)}` answered HTTP {reply.status}", hint)
    header = Message()
    header["content-type"] = reply.headers.get("content-type", "")
    kind, body = header.get_content_type(), _body(url, reply.headers.get("content-encoding", ""), chunks)
    charset = header.get_content_charset("")
    try:
        b" ".decode(charset, errors="replace")
    except (LookupError, ValueError):
        charset = ""
    if kind == "application/pdf" or (b"\0" in body[:1024] and not charset.startswith("utf-16")):
        raise PiplugError("network", f"`{shown(url)}` is not text, but `{kind}`", _ELSEWHERE)
    return Page(url, reply.status, body, kind in _HTML, charset)


def _body(url: str, encoding: str, chunks: Iterator[bytes]) -> bytes:
    body, unpacker = bytearray(), zlib.decompressobj(31)
    for chunk in chunks:
        try:
            body += unpacker.decompress(chunk, MAX_PAGE + 1) if encoding.lower() == "gzip" else chunk
        except zlib.error as error:
            raise OSError("it sent damaged data") from error
        if len(body) + len(unpacker.unused_data) > MAX_PAGE:
            raise PiplugError("too-large", f"`{shown(url)}` is larger than {text.size(MAX_PAGE)}", _ELSEWHERE)
    return bytes(body)
