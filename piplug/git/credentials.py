"""Logins for git over HTTP, looked up only after the server has asked for one."""

import netrc
import os
from contextlib import suppress

from piplug.net.addresses import parse_address
from piplug.net.http import basic
from piplug.util import processes


def look_up(url: str, user: str) -> str | None:
    """An `Authorization` value from git's credential helpers, else from `~/.netrc`."""
    return _from_helpers(url, user) or _from_netrc(parse_address(url).host)


def _from_helpers(url: str, user: str) -> str | None:
    question = f"url={url}\n" + (f"username={user}\n" if user and user.isprintable() else "") + "\n"
    root = os.path.abspath(os.sep)  # outside any repository, whose config could name a helper
    env = {**os.environ, "GIT_TERMINAL_PROMPT": "0"}
    with suppress(OSError):
        # A helper may ask for a passphrase at the terminal.
        git = processes.start(["git", "credential", "fill"], root, env, keep_terminal=True)
        answer = processes.finish(git, seconds=120, limit=1 << 20, stdin=question.encode())
        if answer.code == 0:
            fields = dict(line.partition("=")[::2] for line in answer.stdout.decode(errors="replace").splitlines())
            return basic(fields.get("username", ""), fields.get("password", ""))
    return None


def _from_netrc(host: str) -> str | None:
    with suppress(OSError, netrc.NetrcParseError, UnicodeError):
        # Not the `default` entry, which would go to any server that asks.
        if host != "default" and (found := netrc.netrc().hosts.get(host)):
            return basic(found[0], found[2] or "")
    return None
