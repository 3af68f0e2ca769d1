"""The user's git settings. A repository's own are never read."""

import os
from fnmatch import fnmatchcase

from dulwich.config import Config, StackedConfig, env_config

from piplug.errors import PiplugError
from piplug.net.addresses import parse_address
from piplug.net.routes import Route


def load_config() -> StackedConfig:
    try:
        variables = env_config(os.environ)
        return StackedConfig([*([variables] if variables else []), *StackedConfig.default_backends()])
    except (ValueError, KeyError) as error:
        hint = "Run `git config --list --global` to find the line"
        raise PiplugError("bad-config", "Your git configuration cannot be read", hint) from error


def setting(config: Config, section: str, name: str) -> str | None:
    try:
        return os.fsdecode(config.get(section, name))
    except KeyError:
        return None


class HttpSettings:
    """`http.*` for one address: `http.<url>.*` beats the general setting, and a longer match a shorter."""

    def __init__(self, config: StackedConfig, url: str) -> None:
        sections = [section for section in config.sections() if section[0].lower() == b"http"]
        self._sections = sorted(
            (section for section in sections if len(section) == 1 or _covers(os.fsdecode(section[1]), url)),
            key=lambda section: len(b"".join(section)),
        )
        self._files = config.backends[::-1]

    def values(self, name: str) -> list[str]:
        """Weakest first."""
        found: list[bytes] = []
        for section in self._sections:
            for file in self._files:
                if file.has_section(section):
                    found += [value for key, value in file.items(section) if key.lower() == name.lower().encode()]
        return [os.fsdecode(value) for value in found]

    def _path(self, name: str, variable: str) -> str | None:
        return os.path.expanduser(os.environ.get(variable) or ["", *self.values(name)][-1]) or None

    def route(self) -> Route:
        authorities = (self._path("sslCAInfo", "GIT_SSL_CAINFO"), self._path("sslCAPath", "GIT_SSL_CAPATH"))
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
        return headers


def _covers(pattern: str, url: str) -> bool:
    try:
        scope, address = parse_address(pattern.replace("*", "_any_")), parse_address(url)
    except PiplugError:
        return False
    return (
        (scope.scheme, scope.origin[2], scope.host.count("."))
        == (address.scheme, address.origin[2], address.host.count("."))
        and fnmatchcase(address.host, scope.host.replace("_any_", "*"))
        and f"{address.path}/".startswith(scope.path.rstrip("/") + "/")
    )
