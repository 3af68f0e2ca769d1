"""Talking to `upload-pack` over HTTP."""

import re
from collections.abc import Callable
from functools import partial
from typing import NamedTuple, TypeVar

from dulwich.config import StackedConfig

from piplug.errors import PiplugError
from piplug.git.config import HttpSettings
from piplug.git.dumb import NotSmart
from piplug.git.stream import Rejected, Stream
from piplug.net.addresses import AddressScope, grant, parse_address, split_login
from piplug.net.http import Http, HttpRequest, Response, basic_login, refusal, shown
from piplug.net.routes import Route
from piplug.util.documents import gather
from piplug.util.threads import Memo

T = TypeVar("T")

_DISCOVERY = "/info/refs?service=git-upload-pack"
_LOGIN = "If the repository is private, set up a git credential helper or use its SSH address; else check the spelling"


class _Challenge(Exception):
    def __init__(self, response: Response) -> None:
        self.response = response


class _Target(NamedTuple):
    """Where requests go, and with which login.

    It is replaced as a whole, so that no thread can pair one host's address with another's secrets.
    """

    url: str
    login: str
    max_scope: AddressScope
    route: Route
    secrets: dict[str, str]


class HttpConnection:
    stateless = True

    def __init__(
        self, url: str, login: str, max_scope: AddressScope, config: StackedConfig, http: Http, logins: Memo
    ) -> None:
        self._config = config
        self._http = http
        self._logins = logins
        url, own_login = split_login(url)
        self._target = self._aim(url.rstrip("/"), own_login or login, max_scope)

    def _aim(self, url: str, login: str, max_scope: AddressScope) -> _Target:
        settings = HttpSettings(self._config, url)
        return _Target(url, login, max_scope, settings.route(), settings.headers())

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
            if response.status in (407, 429, 503):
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

    def _request(
        self, suffix: str, headers: dict[str, str], body: bytes | None, answered: Callable[[Response], T]
    ) -> T:
        def consume(response: Response) -> T:
            if suffix == _DISCOVERY:
                self._moved(response.url.partition("?")[0].removesuffix("/info/refs"))
            if response.status == 401:
                raise _Challenge(response)
            return answered(response)

        tried: list[_Target] = []
        while True:
            tried.append(target := self._target)
            request = HttpRequest(
                target.url + suffix, target.max_scope, headers, target.secrets, body, target.route, git=True
            )
            try:
                return self._http.fetch(request, consume)
            except _Challenge as challenge:
                target = self._target
                if authorization := self._logins.get(("login", target.url), partial(_authorization, target)):
                    self._target = target._replace(secrets={**target.secrets, "Authorization": authorization})
                if self._target in tried or len(tried) > 3:
                    raise refusal(challenge.response, _LOGIN) from None

    def _moved(self, url: str) -> None:
        target = self._target
        if parse_address(url).origin == parse_address(target.url).origin:
            self._target = target._replace(url=url)
        else:
            # Another host gets its own login and headers, never the first one's.
            self._target = self._aim(url, "", min(target.max_scope, grant(target.url)))


def _read(response: Response, consume: Callable[[Stream], T]) -> T:
    stream = Stream(response.chunks)
    result = consume(stream)
    stream.more()  # Reaching the end frees the connection for the next request.
    return result


def _authorization(target: _Target) -> str | None:
    from urllib.parse import unquote

    from piplug.git.credentials import look_up

    if ":" in target.login:
        return basic_login(target.login)
    return look_up(target.url, unquote(target.login)) or (basic_login(target.login) if target.login else None)
