"""The user's git settings. A repository's own are never read."""

import os
from fnmatch import fnmatchcase
from typing import NamedTuple

from dulwich.config import Config, StackedConfig, env_config

from piplug.errors import PiplugError
from piplug.net.addresses import parse_address
from piplug.net.routes import Route


class GitConfig(NamedTuple):
    values: StackedConfig
    options: tuple[str, ...] = ()  # what makes the `git` program see the same settings


def unreadable() -> PiplugError:
    hint = "Run `git config --list --global` to find the line"
    return PiplugError("bad-config", "Your git configuration cannot be read", hint)


def load_config() -> StackedConfig:
    try:
        variables = env_config(os.environ)
        return StackedConfig([*([variables] if variables else []), *StackedConfig.default_backends()])
    except (ValueError, KeyError) as error:
        raise unreadable() from error


def setting(config: Config, section: str, name: str) -> str | None:
    try:
        return os.fsdecode(config.get(section, name))
    except KeyError:
        return None


class UrlSettings:
    """`http.*` or `credential.*` for one address: a longer `http.<url>.*` beats a shorter, which beats `http.*`."""

    def __init__(self, config: GitConfig, kind: str, url: str, user: str = "") -> None:
        sections = [section for section in config.values.sections() if section[0].lower() == kind.encode()]
        self._sections = sorted(
            (section for section in sections if len(section) == 1 or _covers(os.fsdecode(section[1]), url, user)),
            key=lambda section: len(b"".join(section)),
        )
        self._files = config.values.backends[::-1]
        self._url = url

    def values(self, name: str) -> list[str]:
        """Weakest first."""
        found: list[bytes] = []
        for section in self._sections:
            for file in self._files:
                if file.has_section(section):
                    found += [value for key, value in file.items(section) if key.lower() == name.lower().encode()]
        return [os.fsdecode(value) for value in found]

    def _path(self, name: str, variable: str = "") -> str | None:
        return os.path.expanduser(os.environ.get(variable) or ["", *self.values(name)][-1]) or None

    def route(self) -> Route:
        folder = self._path("sslCAPath", "GIT_SSL_CAPATH")
        # Git passes over a missing folder, though not a missing file.
        authorities = (self._path("sslCAInfo", "GIT_SSL_CAINFO"), folder if folder and os.path.exists(folder) else None)
        return Route(
            proxy=[None, *self.values("proxy")][-1],
            authorities=tuple(path for path in authorities if path),
            certificate=self._path("sslCert", "GIT_SSL_CERT"),
            key=self._path("sslKey", "GIT_SSL_KEY"),
            setting="git's `http.sslCAInfo`, or `SSL_CERT_FILE`",
        )

    def headers(self) -> dict[str, str]:
        headers: dict[str, str] = {}
        for line in self.values("extraHeader"):
            name, _, value = line.partition(":")
            headers = {**headers, name.strip().title(): value.strip()} if line else {}
        if file := self._path("cookieFile"):
            from piplug.git.cookies import cookie_header

            if cookies := cookie_header(file, parse_address(self._url)):
                headers["Cookie"] = "; ".join(filter(None, (cookies, headers.get("Cookie"))))
        return headers

    def helper_scope(self) -> tuple[str, ...]:
        """Equal for those repositories of one origin to which git's helpers would give the same login."""
        by_path = ["", *self.values("useHttpPath")][-1].lower() in ("true", "yes", "on", "1")
        return (self._url if by_path else "", *self.values("helper"), *self.values("username"))


def _covers(pattern: str, url: str, user: str) -> bool:
    try:
        scope, address = parse_address(pattern.replace("*", "_any_")), parse_address(url)
    except PiplugError:
        return False
    return (
        (scope.scheme, scope.origin[2], scope.host.count("."))
        == (address.scheme, address.origin[2], address.host.count("."))
        and scope.login in ("", user.partition(":")[0])
        and fnmatchcase(address.host, scope.host.replace("_any_", "*"))
        and f"{address.path}/".startswith(scope.path.rstrip("/") + "/")
    )
