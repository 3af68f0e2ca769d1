"""The user's npm settings. A project's `.npmrc` is never read: it could send any variable to any host."""

import os
import re
import shutil
import subprocess
import tempfile
from binascii import a2b_base64
from collections.abc import Mapping
from contextlib import suppress
from functools import cached_property
from pathlib import Path

from piplug.errors import PiplugError
from piplug.net.addresses import parse_address, split_login
from piplug.net.http import basic, basic_login
from piplug.net.routes import Route


def parse_npmrc(content: str, environment: Mapping[str, str]) -> dict[str, str]:
    def expand(found: re.Match[str]) -> str:
        slashes, whole, name, optional = found.groups()
        value = whole if len(slashes) % 2 else environment.get(name, "" if optional else whole)
        return slashes[: len(slashes) // 2] + value

    def clean(part: str) -> str:
        part = part.strip()
        if len(part) > 1 and part[0] == part[-1] and part[0] in "'\"":
            part = part[1:-1]
        else:
            part = re.sub(r"\\([;#])", r"\1", re.split(r"(?<!\\)[;#]", part)[0].strip())
        return re.sub(r"(?<!\\)(\\*)(\$\{([^${}?]+)(\?)?\})", expand, part)

    settings = {}
    for line in map(str.strip, content.splitlines()):
        if line.startswith("["):
            break  # What follows belongs to a section, which npm does not consult.
        key, equals, value = line.partition("=")
        if equals and clean(key):
            settings[clean(key)] = clean(value)
    return settings


def _from_environment() -> dict[str, str]:
    named = {key[11:]: value for key, value in os.environ.items() if key.lower().startswith("npm_config_") and value}
    return {key if key.startswith("//") else re.sub(r"(?!^)_", "-", key).lower(): named[key] for key in named}


def _from_file(path: str) -> dict[str, str]:
    try:
        return parse_npmrc(Path(path).expanduser().read_text("utf-8-sig", errors="replace"), os.environ)
    except (FileNotFoundError, NotADirectoryError):
        return {}


class NpmSettings:
    def __init__(self) -> None:
        variables = _from_environment()
        own = _from_file(variables.get("userconfig", "~/.npmrc")) | variables
        prefix = own.get("prefix") or os.path.dirname(os.path.dirname(os.path.realpath(shutil.which("node") or "/")))
        self.values = _from_file(own.get("globalconfig") or os.path.join(prefix, "etc", "npmrc")) | own

    def scope_registry(self, package: str) -> str | None:
        return self.values.get(f"{package.partition('/')[0]}:registry") if package.startswith("@") else None

    @cached_property
    def registry(self) -> str:
        if configured := self.values.get("registry"):
            return configured
        if npm := shutil.which("npm"):
            # An empty folder of its own, so that npm finds no project's settings on the way up.
            with suppress(OSError, subprocess.SubprocessError), tempfile.TemporaryDirectory() as folder:
                Path(folder, "package.json").write_text("{}")
                command = [npm, "config", "get", "registry"]
                answer = subprocess.run(command, cwd=folder, stdin=subprocess.DEVNULL, capture_output=True, timeout=30)
                if (registry := answer.stdout.decode(errors="replace").strip()).startswith("http"):
                    return registry
        raise PiplugError(
            "bad-config",
            "No npm registry is set, and there is no working `npm` to ask",
            "Put `registry=<address>` in `~/.npmrc`, or set `npm_config_registry`",
        )

    def authorization(self, url: str) -> str | None:
        """By the longest configured prefix of host, port and whole path segments."""
        url, login = split_login(url)
        if login:
            return basic_login(login)
        address = parse_address(url)
        host = f"[{address.host}]" if ":" in address.host else address.host
        port = f":{address.port}" if address.origin != address._replace(port=None).origin else ""
        prefix = f"//{host}{port}{address.path.partition('?')[0]}"
        while len(prefix) > 2:
            if token := self.values.get(f"{prefix}:_authToken"):
                return f"Bearer {token}"
            if pair := self.values.get(f"{prefix}:_auth"):
                return f"Basic {pair}"
            if (user := self.values.get(f"{prefix}:username", "")) and (
                secret := self.values.get(f"{prefix}:_password")
            ):
                with suppress(ValueError):
                    return basic(user, a2b_base64(secret).decode())
            prefix = prefix[:-1] if prefix.endswith("/") else prefix[: prefix.rindex("/") + 1]
        return None

    @cached_property
    def route(self) -> Route:
        proxy = self.values.get("https-proxy") or self.values.get("proxy")
        files = [os.path.expanduser(self.values.get("cafile", "")), os.environ.get("NODE_EXTRA_CA_CERTS", "")]
        return Route(
            proxy=None if proxy in ("null", "false") else proxy,
            no_proxy=self.values.get("noproxy", ""),
            authorities=tuple(path for path in files if os.path.exists(path)),
            setting="`cafile` in `~/.npmrc`, or `SSL_CERT_FILE`",
        )
