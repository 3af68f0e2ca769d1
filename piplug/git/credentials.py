"""Logins for git over HTTP. They are looked up only after a server has asked for one, and once for each origin."""

import netrc
import os
import re
from collections.abc import Callable, Iterator
from contextlib import suppress
from functools import partial
from typing import NamedTuple
from urllib.parse import quote, unquote

from piplug.git.config import GitConfig, UrlSettings
from piplug.git.program import Git
from piplug.net.addresses import Address, parse_address, split_login
from piplug.net.http import basic, basic_login
from piplug.net.trials import Trial
from piplug.secrets import is_user_name
from piplug.util.threads import Memo

_GITHUB = ("https", "github.com", 443)


class Login(NamedTuple):
    value: str  # of the `Authorization` header; for a proxy, its address with the password
    place: str  # where it was found, for messages
    trial: Trial
    tell_helpers: Callable[[str], object] | None = None
    is_bare_name: bool = False  # a user name for which no password was found

    def settle(self, accepted: bool, *, may_erase: bool = True) -> None:
        if self.trial.settle(accepted) and self.tell_helpers and (accepted or may_erase):
            self.tell_helpers("approve" if accepted else "reject")


def offered_schemes(challenge: str) -> list[str]:
    """The kinds of login that a `WWW-Authenticate` header names."""
    unquoted = re.sub(r'"(?:\\.|[^"\\])*"', "", challenge)
    return re.findall(r"(?:^|,)\s*([\w-]{1,40})(?=\s*(?:,|$)|\s+[^\s=])", unquoted, re.ASCII)


class _Answer(NamedTuple):
    """What `git credential fill` printed."""

    git: Git
    output: bytes

    def field(self, name: str) -> str:
        lines = self.output.decode(errors="replace").split("\n")
        return next((line.partition("=")[2] for line in lines if line.startswith(f"{name}=")), "")

    @property
    def authorization(self) -> str:
        if self.field("authtype") and self.field("credential"):
            return f"{self.field('authtype')} {self.field('credential')}"
        return basic(self.field("username"), self.field("password"))

    def tell(self, verdict: str) -> None:
        self.git.run("credential", verdict, stdin=self.output + b"\n")


def _ask_helpers(config: GitConfig, url: str, user: str, challenge: str = "") -> _Answer | None:
    lines = [f"url={url}", "capability[]=authtype"]  # in this order, since `url` clears what came before it
    lines += [f"{name}={value}" for name, value in (("username", user), ("wwwauth[]", challenge)) if value]
    git, question = Git(config.options), "".join(f"{line}\n" for line in lines if line.isprintable())
    with suppress(OSError):
        if output := git.run("credential", "fill", stdin=f"{question}\n".encode()):
            return _Answer(git, output)
    return None


def _from_netrc(host: str, user: str) -> str | None:
    with suppress(OSError, netrc.NetrcParseError, UnicodeError):
        # Unless it is given the path, Python refuses a file that others can read. Git does not.
        hosts = netrc.netrc(os.path.expanduser("~/.netrc")).hosts
        # Not the `default` entry, which would go to any server that asks.
        if host != "default" and (found := hosts.get(host)) and user in ("", found[0]):
            return basic(found[0], found[2] or "")
    return None


class Logins:
    """What one command has looked up and tried."""

    def __init__(self, memo: Memo) -> None:
        self._memo = memo

    def _login(self, address: Address, value: str, place: str, answer: _Answer | None = None) -> Login:
        trial = self._memo.get(("trial", address.origin, value), Trial)
        return Login(value, place, trial, answer.tell if answer else None)

    def from_header(self, url: str, value: str) -> Login:
        return self._login(parse_address(url), value, "git's `http.extraHeader`")

    def for_repository(self, url: str, written: str, config: GitConfig, challenge: str) -> Iterator[Login]:
        """In git's order, each looked up only if it is needed. `written` is what stood before the address's `@`."""
        address, user = parse_address(url), unquote(written)
        login = partial(self._login, address)
        if written and (":" in written or not is_user_name(written)):
            yield login(basic_login(written), "the address")
            if ":" in written:
                return
        if found := _from_netrc(address.host, user):
            yield login(found, "`~/.netrc`")
        key = ("helpers", address.origin, user, UrlSettings(config, "credential", url, written).helper_scope())
        if answer := self._memo.get(key, lambda: _ask_helpers(config, url, user, challenge)):
            yield login(answer.authorization, "git's credential helper", answer)
        if address.origin == _GITHUB:
            for variable in ("GH_TOKEN", "GITHUB_TOKEN"):
                if token := os.environ.get(variable, "").strip():
                    yield login(basic("x-access-token", token), f"`{variable}`")
        if is_user_name(written) and not found and not answer:
            yield login(basic_login(written), "the address")._replace(is_bare_name=True)

    def for_proxy(self, proxy: str, config: GitConfig) -> Login | None:
        """For a proxy whose address has a user name and no password, which git takes from its helpers."""
        url, user = split_login(proxy)
        if not user or ":" in user:
            return None
        if not (answer := self._memo.get(("proxy", proxy), lambda: _ask_helpers(config, url, unquote(user)))):
            return None
        complete = url.replace("://", f"://{user}:{quote(answer.field('password'), safe='')}@", 1)
        return self._login(parse_address(url), complete, "git's credential helper", answer)
