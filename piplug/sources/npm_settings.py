"""What the user's npm settings mean: registries, logins, TLS, and how new a version may be."""

import math
import os
import time
from base64 import urlsafe_b64decode
from contextlib import suppress
from functools import cached_property
from typing import NamedTuple

from piplug.errors import PiplugError
from piplug.net.addresses import parse_address, split_login
from piplug.net.http import basic, basic_login
from piplug.net.routes import Route
from piplug.sources.npm_versions import parse_time
from piplug.sources.npmrc import BETWEEN_ITEMS, NpmMissing, ask_registry, read_layers
from piplug.util.globs import matches_glob

_UNSET = ("", "null", "false")
_DAY = 86_400


class Login(NamedTuple):
    authorization: str | None = None
    certfile: str = ""
    keyfile: str = ""


class Cutoff(NamedTuple):
    """Versions published after `time` are passed over."""

    time: float
    setting: str  # as the user wrote it


# npm only warns of a value that it cannot read, and then installs what the setting was meant to keep out.
def _cutoff_at(date: str) -> Cutoff | None:
    if date == "null":
        return None
    if (moment := parse_time(date)) is None:
        hint = "In `~/.npmrc`, write it like `before=2026-01-31` or `before=2026-01-31T12:00:00Z`"
        raise PiplugError("bad-config", f"npm's setting `before={date}` is not an ISO date", hint)
    return Cutoff(moment, f"before={date}")


def _cutoff_ago(days: str) -> Cutoff | None:
    with suppress(ValueError):
        if math.isfinite(age := float(days or 0)):
            return Cutoff(time.time() - age * _DAY, f"min-release-age={days}") if age else None
    hint = "In `~/.npmrc`, write it like `min-release-age=7`"
    raise PiplugError("bad-config", f"npm's setting `min-release-age={days}` is not a number of days", hint)


class NpmSettings:
    def __init__(self) -> None:
        self._layers = read_layers()
        self.values = {key: value for layer in self._layers for key, value in layer.items()}
        self.default_tag = self.values.get("tag") or "latest"

    def _get(self, key: str) -> str:
        value = self.values.get(key, "")
        return "" if value in _UNSET else value

    def _list(self, key: str) -> list[str]:
        return self._get(key).replace(BETWEEN_ITEMS, ",").replace(",", " ").split()

    def scope_registry(self, package: str) -> str | None:
        return self.values.get(f"{package.partition('/')[0]}:registry") if package.startswith("@") else None

    @cached_property
    def registry(self) -> str:
        if registry := self.values.get("registry") or ask_registry():
            return registry
        raise NpmMissing(
            "bad-config",
            "No npm registry is set, and there is no working `npm` to ask",
            "Put `registry=<address>` in `~/.npmrc`, or set `npm_config_registry`",
        )

    def cutoff(self, package: str) -> Cutoff | None:
        """The strongest layer that has either setting decides. Within a layer, `before` does."""
        if (exempt := self._list("min-release-age-exclude")) and matches_glob(package, *exempt):
            return None
        for layer in reversed(self._layers):
            if "before" in layer:
                return _cutoff_at(layer["before"])
            if layer.get("min-release-age", "null") != "null":
                return _cutoff_ago(layer["min-release-age"])
        return None

    def login(self, url: str) -> Login | None:
        """By the longest configured prefix of host, port and whole path segments."""
        url, typed = split_login(url)
        address = parse_address(url)
        if address.origin == (portless := address._replace(port=None)).origin:
            address = portless  # npm's keys leave a default port out.
        prefix = f"//{address.authority}{address.path.partition('?')[0]}"
        found = None
        while len(prefix) > 2 and not (found := self._login_at(prefix)):
            prefix = prefix[:-1] if prefix.endswith("/") else prefix[: prefix.rindex("/") + 1]
        return (found or Login())._replace(authorization=basic_login(typed)) if typed else found

    def _login_at(self, prefix: str) -> Login | None:
        authorization = self._authorization_at(prefix)
        certfile, keyfile = self._get(f"{prefix}:certfile"), self._get(f"{prefix}:keyfile")
        if certfile and keyfile:
            return Login(authorization, os.path.expanduser(certfile), os.path.expanduser(keyfile))
        return Login(authorization) if authorization else None

    def _authorization_at(self, prefix: str) -> str | None:
        if token := self._get(f"{prefix}:_authToken"):
            return f"Bearer {token}"
        if pair := self._get(f"{prefix}:_auth"):
            return f"Basic {pair}"
        if (user := self._get(f"{prefix}:username")) and (secret := self._get(f"{prefix}:_password")):
            with suppress(ValueError):
                # Node takes either alphabet, with or without padding.
                return basic(user, urlsafe_b64decode(secret + "==").decode(errors="replace"))
        return None

    def route(self, login: Login) -> Route:
        if os.path.exists(login.certfile) and os.path.exists(login.keyfile):
            setting = "`cafile`, `certfile` and `keyfile` in `~/.npmrc`"
            return self._route._replace(certificate=login.certfile, key=login.keyfile, setting=setting)
        if (cert := self._get("cert")) and (key := self._get("key")):
            setting = "`cafile`, `ca`, `cert` and `key` in `~/.npmrc`"
            return self._route._replace(certificate_data=f"{cert}\n{key}\n", setting=setting)
        return self._route

    @cached_property
    def _route(self) -> Route:
        route = Route(
            proxy=self._get("https-proxy") or self._get("proxy") or None,
            no_proxy=",".join(self._list("noproxy")),
            setting="`cafile` in `~/.npmrc`, or `SSL_CERT_FILE`",
        )
        # Of `ca` and `cafile` the last counts, and either takes the place of Node's extra authorities.
        for key, value in reversed([item for layer in self._layers for item in layer.items()]):
            if key == "cafile" and os.path.exists(path := os.path.expanduser(value)):
                return route._replace(authorities=(path,))
            if key == "ca" and value in _UNSET:
                break
            if key == "ca":
                return route._replace(ca_data=value, setting="`ca` or `cafile` in `~/.npmrc`")
        extra = os.environ.get("NODE_EXTRA_CA_CERTS", "")
        return route._replace(authorities=(extra,)) if os.path.exists(extra) else route
