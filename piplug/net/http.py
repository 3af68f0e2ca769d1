"""Every HTTP request: checked addresses and redirects, retries, and a timeout on stalls."""

import time
import zlib
from collections.abc import Callable, Iterable, Iterator
from contextlib import closing
from functools import partial
from typing import NamedTuple, TypeVar

from piplug.errors import PiplugError
from piplug.net.addresses import (
    AddressScope,
    check_encrypted,
    check_resolved,
    check_scope,
    grant,
    parse_address,
    split_login,
)
from piplug.net.pacing import MAX_REFUSALS, HostError, Pacer, retry_after
from piplug.net.routes import Route, proxy_for
from piplug.net.transports import DirectTransport, HttpxTransport, ProxyLoginNeeded, Reply
from piplug.net.trials import Denied, Trial
from piplug.secrets import redact
from piplug.util import environment
from piplug.util.documents import MAX_DOCUMENT, gather
from piplug.util.threads import Memo, Task
from piplug.version import __version__

T = TypeVar("T")

MAX_REDIRECTS = 10
MIN_PROGRESS = 512  # bytes in each stall period
BACK_OFF = (0.1, 0.4, 1.2)
_PROXY_LOGIN = "In `HTTPS_PROXY`, put the proxy's login before its host, as `user:password@host:port`"
_PASSING = {408, 500, 502, 504}
_PUSHING_BACK = {429, 503}


def stall_seconds() -> float:
    return environment.seconds("PIPLUG_STALL_SECONDS", 30)


class HttpRequest(NamedTuple):
    url: str
    max_scope: AddressScope
    headers: dict[str, str]
    secrets: dict[str, str] | None = None  # headers that only the origin of `url` may see
    body: bytes | None = None  # makes it a POST, which follows no redirect and is not retried on a 500
    route: Route = Route()
    git: bool = False
    login_place: str = ""  # where its `Authorization` was set, if many requests share that login


class Response(NamedTuple):
    url: str
    status: int
    headers: dict[str, str]
    chunks: Iterator[bytes]


class ProxyRefusal(HostError):
    def __init__(self) -> None:
        super().__init__("auth", "The proxy wants a login, or refused the one that it got (HTTP 407)", _PROXY_LOGIN)


class _TryAgain(Exception):
    """One request failed, in a way that may pass."""


class _PushedBack(Exception):
    """The host wants fewer requests."""

    def __init__(self, url: str, reply: Reply) -> None:
        self.url = url
        self.reason = f"HTTP {reply.status}"
        self.wait = retry_after(reply.headers)


def _pushes_back(reply: Reply) -> bool:
    # GitHub reports some of its limits as a 403 with `Retry-After`.
    asks_to_wait = "retry-after" in reply.headers and (reply.status == 403 or reply.status in _PASSING)
    return reply.status in _PUSHING_BACK or asks_to_wait


def basic(user: str, password: str) -> str:
    from binascii import b2a_base64

    return "Basic " + b2a_base64(f"{user}:{password}".encode(errors="replace"), newline=False).decode()


def basic_login(login: str) -> str:
    """For the `user:password` of an address, which is percent-encoded there."""
    from urllib.parse import unquote

    return basic(*map(unquote, login.partition(":")[::2]))


def login_header(login: str) -> dict[str, str] | None:
    return {"Authorization": basic_login(login)} if login else None


class StallWatchdog:
    """Times out a transfer that brings too few bytes. Only time spent waiting for the server counts."""

    def __init__(self) -> None:
        self._asked: float | None = time.monotonic()

    def waiting(self) -> float:
        """For how long the reader has been blocked on the network."""
        asked = self._asked
        return 0 if asked is None else time.monotonic() - asked

    def watch(self, chunks: Iterable[bytes]) -> Iterator[bytes]:
        limit, waited, received = stall_seconds(), 0.0, 0
        self._asked = time.monotonic()
        for chunk in chunks:
            waited, received, self._asked = waited + self.waiting(), received + len(chunk), None
            if received >= MIN_PROGRESS:
                waited, received = 0.0, 0
            elif waited > limit:
                raise TimeoutError
            yield chunk
            self._asked = time.monotonic()
        self._asked = None


def shown(url: str) -> str:
    """The address as a person would know it. A query often holds a signature."""
    return redact(url).partition("?")[0].removesuffix("/git-upload-pack").removesuffix("/info/refs")


def unreachable(url: str, error: OSError, route: Route) -> PiplugError:
    import ssl

    reason = redact(error.strerror or str(error))
    hint = "Check the address, your network and your proxy settings, then try again"
    if isinstance(error, TimeoutError):
        reason, hint = f"it stalled for {stall_seconds():g} s", "Try again, or raise `PIPLUG_STALL_SECONDS`"
    elif isinstance(error, ProxyLoginNeeded):
        return ProxyRefusal()
    elif isinstance(error, ssl.SSLCertVerificationError):
        reason = f"its certificate is not trusted ({error.verify_message})"
        hint = f"If your company has its own certificate authority, name its file in {route.setting}"
    return PiplugError("network", f"Cannot reach `{shown(url)}`: {reason}", hint)


def refusal(response: Response, login_hint: str) -> PiplugError:
    message = f"`{shown(response.url)}` answered HTTP {response.status}"
    if response.status == 407:
        return ProxyRefusal()
    if response.status in (401, 403):
        return PiplugError("auth", message, login_hint)
    if response.status in (404, 410):
        return PiplugError("not-found", f"{message}: not found", "Check the spelling, and that you have access")
    return PiplugError("network", message, "Try again later")


class Http:
    def __init__(self, offline: bool, on_wait: Callable[[], None], hosts: Memo, notify: Callable[[str], None]) -> None:
        self.offline = offline
        self._notify = notify
        self._hosts = hosts
        self._direct = DirectTransport(stall_seconds(), on_wait)
        self._httpx = HttpxTransport(stall_seconds(), on_wait)
        self._resolved = Memo()

    def require_network(self, url: str) -> None:
        if self.offline:
            raise PiplugError(
                "offline", f"`{shown(url)}` is needed, but piplug is offline", "Run it without `--offline`"
            )

    def pacer(self, url: str) -> Pacer:
        address = parse_address(url)
        return self._hosts.get(("pacer", address.origin), lambda: Pacer(address.authority, self._notify))

    def fetch(self, request: HttpRequest, consume: Callable[[Response], T]) -> T:
        """`consume` sees any final status, and runs again from the start after a passing failure."""
        self.require_network(request.url)
        origin, login = parse_address(request.url).origin, (request.secrets or {}).get("Authorization")
        if not (login and request.login_place):
            return self._paced(request, consume)
        trial = self._hosts.get(("trial", origin, login), Trial)

        def judged(response: Response) -> T:
            is_own = parse_address(response.url).origin == origin
            if response.status == 200 or not is_own:
                trial.settle(True)
            try:
                return consume(response)
            except PiplugError as error:
                if is_own and response.status in (401, 403):
                    raise Denied(error, request.url, response.status, request.login_place) from error
                raise

        with trial.attempt():
            return self._paced(request, judged)

    def _paced(self, request: HttpRequest, consume: Callable[[Response], T]) -> T:
        pacer, pauses, refusals = self.pacer(request.url), list(BACK_OFF), 0
        while True:
            try:
                with pacer.turn() as its_round:
                    try:
                        return self._watched_attempt(request, consume, last=not pauses)
                    except _PushedBack as pushed:
                        # After a redirect, the host that refused sets the pace. This request had no round there.
                        refuser = self.pacer(pushed.url)
                        refuser.refused(its_round if refuser is pacer else 0, pushed.reason, pushed.wait)
                        pacer = refuser
                        if (refusals := refusals + 1) > 2 * MAX_REFUSALS:  # though the host serves others
                            raise pacer.failure(pushed.reason) from None
            except _TryAgain:
                time.sleep(pauses.pop(0))

    def _watched_attempt(self, request: HttpRequest, consume: Callable[[Response], T], last: bool) -> T:
        watchdog = StallWatchdog()
        attempt = Task(partial(self._attempt, request, consume, watchdog, last))
        # A socket's timeout restarts with each byte, so a dripping header needs watching from outside.
        while not attempt.done(stall_seconds() / 2):
            if watchdog.waiting() > 2 * stall_seconds():
                raise unreachable(request.url, TimeoutError(), request.route)
        return attempt.result()

    def _attempt(
        self, request: HttpRequest, consume: Callable[[Response], T], watchdog: StallWatchdog, last: bool
    ) -> T:
        def fail(error: OSError) -> Exception:
            passing = isinstance(error, ConnectionError) and not isinstance(error, ConnectionRefusedError)
            return _TryAgain() if passing and not last else unreachable(request.url, error, request.route)

        def body(reply: Reply) -> Iterator[bytes]:
            try:
                yield from watchdog.watch(reply.chunks)
            except OSError as error:
                raise fail(error) from error

        try:
            url, reply = self._follow(request)
        except OSError as error:
            raise fail(error) from error
        with closing(reply):
            if self.pacer(url) is not self.pacer(request.url):
                self.pacer(request.url).served()
            if _pushes_back(reply):
                raise _PushedBack(url, reply)
            self.pacer(url).served()
            # To a POST, a 500 is how an older git server says that it does not know the request.
            if reply.status in _PASSING and not last and not (request.body and reply.status == 500):
                raise _TryAgain
            return consume(Response(url, reply.status, reply.headers, body(reply)))

    def _follow(self, request: HttpRequest) -> tuple[str, Reply]:
        from urllib.parse import urljoin

        url, max_scope = request.url, request.max_scope
        for _ in range(MAX_REDIRECTS + 1):
            same = parse_address(url).origin == parse_address(request.url).origin
            reply = self._send(request, url, max_scope, same)
            if request.body or reply.status not in (301, 302, 303, 307, 308) or "location" not in reply.headers:
                return url, reply
            reply.close()
            try:
                target = split_login(urljoin(url, reply.headers["location"]))[0]
            except ValueError as error:
                raise OSError("it redirects to an invalid address") from error
            if not target.lower().startswith(("http://", "https://")):
                raise PiplugError("unsafe-address", f"`{shown(url)}` redirects away from HTTP", "Use another source")
            if parse_address(target).origin != parse_address(url).origin:
                max_scope = min(max_scope, grant(url))
                check_scope(target, max_scope)
                check_encrypted(target, "The server redirected there; ask its operator to use HTTPS")
            url = target
        raise OSError(f"it redirects more than {MAX_REDIRECTS} times")

    def _vet(self, url: str, max_scope: AddressScope, route: Route) -> str | None:
        """Refuse an address beyond `max_scope`, and say which proxy leads to any other."""
        address = parse_address(url)
        check_scope(url, max_scope)
        if not (proxy := proxy_for(address, route)):
            self._resolved.get((address.host, max_scope), lambda: check_resolved(url, max_scope))
        return proxy

    def dial(self, url: str, max_scope: AddressScope, route: Route, *, ahead: bool = False) -> None:
        """A git request to `url` is about to follow; or, with `ahead`, some request to its host is likely to."""
        if not self.offline and not self._vet(url, max_scope, route) and not self.pacer(url).slowed:
            self._direct.dial(parse_address(url), route, ahead=ahead)

    def _send(self, request: HttpRequest, url: str, max_scope: AddressScope, same_origin: bool) -> Reply:
        proxy = self._vet(url, max_scope, request.route)
        agent = f"git/2.0 (piplug {__version__})" if request.git else f"piplug/{__version__}"
        headers = {"User-Agent": agent, "Accept-Encoding": "identity", **request.headers}
        route = request.route if same_origin else request.route.without_client_certificate()
        if same_origin:
            headers |= request.secrets or {}
        if not all(value.isascii() and value.isprintable() for value in headers.values()):
            raise OSError("a configured header or token is not valid in HTTP")
        if request.git and not proxy:
            return self._direct.send(url, headers, request.body, route)
        return self._httpx.send(url, headers, request.body, route, proxy)

    def document(self, request: HttpRequest, login_hint: str, limit: int = MAX_DOCUMENT) -> bytes:
        def consume(response: Response) -> bytes:
            if response.status != 200:
                raise refusal(response, login_hint)
            data = gather(response.chunks, shown(request.url), limit)
            if response.headers.get("content-encoding") != "gzip":
                return data
            try:
                return gather([zlib.decompressobj(31).decompress(data, limit + 1)], shown(request.url), limit)
            except zlib.error as error:
                raise PiplugError("network", f"`{shown(request.url)}` sent damaged data", "Try again later") from error

        return self.fetch(request._replace(headers={**request.headers, "Accept-Encoding": "gzip"}), consume)

    def close(self) -> None:
        self._direct.close()
        self._httpx.close()
