"""Talking to `upload-pack` over HTTP."""

from __future__ import annotations

import re
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from functools import partial
from itertools import chain
from typing import TYPE_CHECKING, NamedTuple, TypeVar

from piplug.errors import PiplugError
from piplug.git.config import GitConfig, UrlSettings
from piplug.git.dumb import NotSmart
from piplug.git.stream import Rejected, Stream
from piplug.net.addresses import AddressScope, grant, parse_address, split_login
from piplug.net.http import Http, HttpRequest, ProxyRefusal, Response, refusal, shown
from piplug.net.pacing import HostError
from piplug.net.routes import Route, proxy_for
from piplug.net.trials import Denied
from piplug.util.documents import gather
from piplug.util.threads import Memo

if TYPE_CHECKING:
    from piplug.git.credentials import Login, Logins

T = TypeVar("T")

_DISCOVERY = "/info/refs?service=git-upload-pack"
_MAX_TRIES = 8  # of one request, since redirects can lead to ever more hosts that want a login
_LOGIN = "If the repository is private, set up a git credential helper or use its SSH address; else check the spelling"


class _Challenge(Exception):
    def __init__(self, response: Response) -> None:
        self.response = response


class Naming(NamedTuple):
    """How a repository was named, before any `insteadOf`."""

    by_person: bool  # and not by a catalog, a project or a submodule
    user: str  # the user name in the address that is recorded


class _Target(NamedTuple):
    """Where requests go, and with which login.

    It is replaced as a whole, so that no thread can pair one host's address with another's secrets.
    """

    url: str
    written_login: str
    max_scope: AddressScope
    route: Route
    secrets: dict[str, str]
    may_erase: bool  # whether the person named it, so that its refusal can make git's helpers forget a login
    preset: Login | None  # what is sent without a challenge
    login: Login | None = None


class HttpConnection:
    stateless = True

    def __init__(
        self, url: str, login: str, max_scope: AddressScope, config: GitConfig, http: Http, hosts: Memo, naming: Naming
    ) -> None:
        self._config = config
        self._http = http
        self._hosts = hosts
        self._recorded_user = naming.user
        url, own_login = split_login(url)
        self._target = self._aim(url.rstrip("/"), own_login or login, max_scope, may_erase=naming.by_person)

    def _aim(self, url: str, login: str, max_scope: AddressScope, *, may_erase: bool) -> _Target:
        settings = UrlSettings(self._config, "http", url, login)
        headers = settings.headers()
        preset = self._logins.from_header(url, headers["Authorization"]) if "Authorization" in headers else None
        return _Target(url, login, max_scope, settings.route(), headers, may_erase, preset, preset)

    def advertise(self, consume: Callable[[Stream], T]) -> T:
        def answered(response: Response) -> T:
            if response.status != 200:
                raise refusal(response, _LOGIN)
            if "git-upload-pack" in response.headers.get("content-type", ""):
                return _read(response, consume)
            if re.match(rb"[0-9a-f]{40}\t", listing := gather(response.chunks, "info/refs")):
                raise NotSmart(listing, self)
            hint = "Check the address; a login page or a proxy may be in the way"
            raise PiplugError("bad-repository", f"`{shown(response.url)}` is not a git repository", hint)

        return self._request(_DISCOVERY, {"Git-Protocol": "version=2"}, None, answered)

    def exchange(self, body: bytes, version: int, consume: Callable[[Stream], T]) -> T:
        def answered(response: Response) -> T:
            if response.status == 407:
                raise refusal(response, _LOGIN)
            if response.status != 200:
                raise Rejected(f"HTTP {response.status}")
            return _read(response, consume)

        headers = {
            "Content-Type": "application/x-git-upload-pack-request",
            "Accept": "application/x-git-upload-pack-result",
            **({"Git-Protocol": "version=2"} if version == 2 else {}),
        }
        return self._request("/git-upload-pack", headers, body, answered)

    def file(self, path: str, consume: Callable[[Stream], T]) -> T | None:
        def answered(response: Response) -> T | None:
            if response.status not in (200, 403, 404):
                raise refusal(response, _LOGIN)
            return _read(response, consume) if response.status == 200 else None

        return self._request(f"/{path}", {}, None, answered)

    def rest(self) -> None:
        """The connections belong to the host, and serve its other repositories."""

    @property
    def _logins(self) -> Logins:
        from piplug.git.credentials import Logins

        return Logins(self._hosts)

    def _request(
        self, suffix: str, headers: dict[str, str], body: bytes | None, answered: Callable[[Response], T]
    ) -> T:
        def consume(target: _Target, proxy: Login | None, response: Response) -> T:
            if proxy and response.status != 407:
                proxy.settle(True)
            if suffix == _DISCOVERY:
                self._moved(response.url.partition("?")[0].removesuffix("/info/refs"))
            if target.login and _same_origin(response.url, target.url):
                _judge(target.login, target, response, self._recorded_user)
            if response.status == 401:
                raise _Challenge(response)
            return answered(response)

        tried: list[_Target] = []
        challenge = None
        while True:
            tried.append(target := self._target)
            secrets = {**target.secrets, "Authorization": target.login.value} if target.login else target.secrets
            with self._proxy_login(target) as proxy, _turn(target.login) as usable:
                route = target.route._replace(proxy=proxy.value) if proxy else target.route
                request = HttpRequest(target.url + suffix, target.max_scope, headers, secrets, body, route, git=True)
                try:
                    if usable:
                        return self._http.fetch(request, partial(consume, target, proxy))
                except _Challenge as error:
                    challenge = error.response
            if not challenge:  # Another repository's request was refused this login.
                asked = target.login.trial.challenge if target.login else ""
                challenge = Response(request.url, 401, {"www-authenticate": asked}, iter(()))
            self._target = self._with_next_login(tried, challenge)

    def _with_next_login(self, tried: list[_Target], challenge: Response) -> _Target:
        from piplug.git.credentials import offered_schemes

        target, refused = self._target, []
        asked = challenge.headers.get("www-authenticate", "")
        schemes = offered_schemes(asked)
        takes_password = not schemes or "basic" in map(str.lower, schemes)
        found: Iterable[Login] = ()
        if takes_password or "bearer" in map(str.lower, schemes):
            found = self._logins.for_repository(target.url, target.written_login, self._config, asked)
        fitting = (login for login in found if takes_password or not login.value.startswith("Basic "))
        for login in chain([target.preset] if target.preset else [], fitting):
            if login.trial.accepted is False:
                refused.append(login)
            elif (candidate := target._replace(login=login)) not in tried and len(tried) < _MAX_TRIES:
                return candidate
        if any(earlier.login and earlier.login.trial.accepted for earlier in tried):
            raise refusal(challenge, _LOGIN)
        if places := [login.place for login in refused if not login.is_bare_name]:
            raise _wrong_login(target.url, places)
        host = parse_address(target.url).authority
        if refused:
            message = f"`{host}` wants a password for `{target.written_login}`, and none is stored"
            raise HostError("auth", message, "Store it with a git credential helper, or use the SSH address")
        if not takes_password:
            message = f"`{host}` takes only {' or '.join(dict.fromkeys(schemes))} logins, and piplug has none to give"
            raise HostError("auth", message, "Use its SSH address, or set a token in git's `http.<url>.extraHeader`")
        raise refusal(challenge, _LOGIN)

    @contextmanager
    def _proxy_login(self, target: _Target) -> Iterator[Login | None]:
        proxy = proxy_for(parse_address(target.url), target.route) or ""
        if "@" not in proxy or self._http.offline or not (login := self._logins.for_proxy(proxy, self._config)):
            yield None
            return
        with _turn(login) as usable:
            try:
                if usable:
                    yield login
                    return
            except ProxyRefusal:
                login.settle(False)
        raise _wrong_login(proxy, [login.place])

    def _moved(self, url: str) -> None:
        target = self._target
        if _same_origin(url, target.url):
            self._target = target._replace(url=url)
        else:
            # Another host gets its own login and headers, never the first one's.
            self._target = self._aim(url, "", min(target.max_scope, grant(target.url)), may_erase=False)


def _judge(login: Login, target: _Target, response: Response, recorded_user: str) -> None:
    """Learn what a reply says of the login that its request carried. A 404 says nothing."""
    if response.status == 401:
        login.trial.challenge = response.headers.get("www-authenticate", "")
        login.settle(False, may_erase=target.may_erase)
    elif response.status == 403 and not login.trial.accepted:
        raise Denied(refusal(response, _LOGIN), target.url, 403, login.place)
    elif response.status == 200:
        login.settle(True)
        if login.is_bare_name and target.written_login == recorded_user:
            message = f"The name before `@{parse_address(target.url).authority}` logs in by itself, so it is a secret"
            raise HostError("auth", message, "Put a `:` after it, so that it is used once and not stored")


def _read(response: Response, consume: Callable[[Stream], T]) -> T:
    stream = Stream(response.chunks)
    result = consume(stream)
    stream.more()  # Reaching the end frees the connection for the next request.
    return result


def _same_origin(one: str, other: str) -> bool:
    return parse_address(one).origin == parse_address(other).origin


@contextmanager
def _turn(login: Login | None) -> Iterator[bool]:
    """Wait until `login` may be sent. The value is false if it has been refused."""
    if not login:
        yield True
        return
    with login.trial.attempt():
        yield login.trial.accepted is not False


def _wrong_login(url: str, places: list[str]) -> HostError:
    message = f"`{parse_address(url).authority}` refused the login from {' and from '.join(dict.fromkeys(places))}"
    return HostError("auth", message, "The password or token may have expired; renew it, then try again")
