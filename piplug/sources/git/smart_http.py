"""Talking to `upload-pack` over HTTP."""

from __future__ import annotations

from collections.abc import Callable
from typing import TypeVar

from dulwich.config import StackedConfig

from piplug.errors import PiplugError
from piplug.net.addresses import Reach, grant, parse_address, split_login
from piplug.net.http import Request, Response, basic, refusal
from piplug.sources.base import Fetcher
from piplug.sources.git.config import HttpSettings
from piplug.sources.git.stream import Rejected, Stream

T = TypeVar("T")

_DISCOVERY = "/info/refs?service=git-upload-pack"
_LOGIN = "If the repository is private, set up a git credential helper or use its SSH address; else check the spelling"


class _Challenge(Exception):
    def __init__(self, response: Response) -> None:
        self.response = response


class HttpChannel:
    stateless = True

    def __init__(self, url: str, login: str, reach: Reach, config: StackedConfig, fetcher: Fetcher) -> None:
        self._config = config
        self._fetcher = fetcher
        self._reach = reach
        url, own_login = split_login(url)
        self._aim(url.rstrip("/"), own_login or login)

    def _aim(self, url: str, login: str = "") -> None:
        settings = HttpSettings(self._config, url)
        self._url, self._login = url, login
        self._route, self._secrets = settings.route(), settings.headers()

    def advertise(self, consume: Callable[[Stream], T]) -> T:
        return self._request(_DISCOVERY, None, 2, consume)

    def exchange(self, body: bytes, version: int, consume: Callable[[Stream], T]) -> T:
        return self._request("/git-upload-pack", body, version, consume)

    def _request(self, suffix: str, body: bytes | None, version: int, consume: Callable[[Stream], T]) -> T:
        headers = {"Git-Protocol": "version=2"} if version == 2 else {}
        if body:
            headers["Content-Type"] = "application/x-git-upload-pack-request"
            headers["Accept"] = "application/x-git-upload-pack-result"

        def answered(response: Response) -> T:
            self._note_redirect(response.url.partition("?")[0].removesuffix(suffix.partition("?")[0]))
            if response.status == 401:
                raise _Challenge(response)
            if response.status != 200:
                if body and response.status not in (407, 429, 503):
                    raise Rejected(f"HTTP {response.status}")
                raise refusal(response._replace(url=self._url), _LOGIN)
            if not body and "git-upload-pack" not in response.headers.get("content-type", ""):
                message = f"`{self._url}` is not a git repository, or its server speaks only the dumb protocol"
                raise PiplugError(
                    "bad-repository", message, "Check the address; a login page or proxy may be in the way"
                )
            stream = Stream(response.chunks)
            result = consume(stream)
            stream.more()  # Reaching the end frees the connection for the next request.
            return result

        challenges = 0
        while True:
            secrets = self._secrets
            request = Request(self._url + suffix, self._reach, headers, secrets, body, self._route, git=True)
            try:
                return self._fetcher.http.fetch(request, answered)
            except _Challenge as challenge:
                authorization = self._fetcher.memo.get(("login", self._url), self._authorization)
                challenges += 1
                if not authorization or secrets.get("Authorization") == authorization or challenges > 3:
                    raise refusal(challenge.response._replace(url=self._url), _LOGIN) from None
                self._secrets = {**self._secrets, "Authorization": authorization}

    def _note_redirect(self, url: str) -> None:
        if parse_address(url).origin == parse_address(self._url).origin:
            self._url = url
        else:
            # Another host gets its own login and headers, never the first one's.
            self._reach = min(self._reach, grant(self._url))
            self._aim(url)

    def _authorization(self) -> str | None:
        from urllib.parse import unquote

        from piplug.sources.git.credentials import look_up

        user, colon, password = map(unquote, self._login.partition(":"))
        if colon:
            return basic(user, password)
        return look_up(self._url, user) or (basic(user, "") if user else None)
