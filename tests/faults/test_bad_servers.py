"""Each kind of download, from a server that misbehaves in each way."""

from __future__ import annotations

import os
import socketserver
import threading
from collections.abc import Callable, Iterator
from contextlib import suppress
from dataclasses import replace
from typing import NamedTuple

import pytest
from kit import Cli, GitHost, Marketplace, Plugin, Registry, Reply, Server, zipped
from kit.marketplace import CATALOG
from kit.server import Request

NO_PAUSES = "import time; time.sleep = lambda seconds: None"
IMPATIENT = {"PIPLUG_STALL_SECONDS": "0.1"}
OK = b"HTTP/1.1 200 OK\r\nContent-Type: application/x-git-upload-pack-advertisement\r\n"


class Download(NamedTuple):
    server: Server
    command: tuple[str, ...]
    matches: Callable[[Request], bool]  # the requests that go wrong


KINDS = ("git refs", "git pack", "git catalog", "npm document", "npm tarball", "zip", "catalog")


@pytest.fixture(params=KINDS)
def download(request: pytest.FixtureRequest, cli: Cli, host: GitHost) -> Download:
    """On a machine that has something to lose."""
    cli.ok("add", Plugin("kept").skill().write(cli.cwd / "kept"))
    cli.inject(NO_PAUSES)
    kind, plugin = request.param, Plugin("notes").file("data", os.urandom(4000))
    if kind == "git catalog":
        host.publish(Marketplace("shop", plugin))
        return Download(host, ("marketplace", "add", "acme/shop"), lambda asked: b"want " in asked.body)
    if kind.startswith("git"):
        host.publish(plugin)
        return Download(host, ("add", "acme/notes"), lambda asked: kind == "git refs" or b"want " in asked.body)
    if kind.startswith("npm"):
        registry: Registry = request.getfixturevalue("registry")
        registry.publish(plugin)
        return Download(registry, ("add", "npm:notes"), lambda asked: kind == "npm document" or ".tgz" in asked.path)
    if kind == "zip":
        return Download(host, ("add", host.put("notes.zip", zipped(plugin))), lambda asked: True)
    catalog = Marketplace("shop").entries[CATALOG].data
    return Download(host, ("marketplace", "add", host.put("shop.json", catalog)), lambda asked: True)


Spoil = Callable[[Reply, Request], Reply]
PAGE = b"<html><body>Please sign in</body></html>"
FAULTS: dict[str, Spoil] = {
    "stall": lambda good, asked: Reply(stall=True),
    "cut off": lambda good, asked: replace(good, cut=True),
    "half, as if whole": lambda good, asked: replace(good, body=good.body[: len(good.body) // 2]),
    "redirect loop": lambda good, asked: Reply.redirect(asked.path),
    "429": lambda good, asked: Reply(429, headers={"Retry-After": "9" * 5000}),
    "500": lambda good, asked: Reply(500, PAGE),
    "HTML": lambda good, asked: Reply(200, PAGE, {"Content-Type": "text/html"}),
}


def test_a_server_that_keeps_failing_gets_few_requests_and_changes_nothing(cli: Cli, download: Download) -> None:
    server, honest = download.server, download.server.answer
    server.answer = lambda asked: FAULTS[name](honest(asked), asked) if download.matches(asked) else honest(asked)
    for name in FAULTS:
        server.log.clear()

        error = cli.refused(*download.command, env=IMPATIENT if name == "stall" else {})

        codes = ("bad-repository", "bad-archive", "bad-catalog", "integrity")
        assert error["code"] in (("network",) if name in ("stall", "cut off", "429") else ("network", *codes)), name
        assert "<html>" not in error["message"], name
        assert 0 < len(server.log) < 20, name

    server.answer = honest
    cli.ok(*download.command)


def test_a_passing_failure_is_survived(cli: Cli, download: Download) -> None:
    server, honest = download.server, download.server.answer
    pending = [FAULTS["cut off"], lambda good, asked: Reply(503), lambda good, asked: Reply(429)]

    def answer(asked: Request) -> Reply:
        return pending.pop()(honest(asked), asked) if pending and download.matches(asked) else honest(asked)

    server.answer = answer
    cli.ok(*download.command)

    assert not pending
    cli.ok("verify")


class RawServer(socketserver.ThreadingTCPServer):
    """Sends `first`, then `again` over and over until the client gives up or `LIMIT` is reached."""

    LIMIT = 400
    daemon_threads = True

    def __init__(self) -> None:
        super().__init__(("127.0.0.1", 0), socketserver.BaseRequestHandler)
        self.url = f"http://127.0.0.1:{self.server_address[1]}"
        self.first = self.again = b""
        self.outlasted = False
        self.stopped = threading.Event()

    def finish_request(self, request, client_address) -> None:
        if self.outlasted:
            return
        first, again = self.first, self.again
        with suppress(OSError):
            request.recv(65536)
            request.sendall(first)
            for _ in range(self.LIMIT if again else 0):
                if self.stopped.wait(0.02):
                    return
                request.sendall(again)
            self.outlasted |= bool(again)


@pytest.fixture
def raw() -> Iterator[RawServer]:
    with RawServer() as server:
        threading.Thread(target=server.serve_forever, args=(0.02,), daemon=True).start()
        yield server
        server.stopped.set()
        server.shutdown()


CHUNKED = OK + b"Transfer-Encoding: chunked\r\n\r\n"
NOT_HTTP = {
    "dripping headers": (OK + b"X-Slow: ", b"a"),
    "endless interim answers": (b"", b"HTTP/1.1 100 Continue\r\n\r\n"),
    "a dripping body": (OK + b"Content-Length: 9999\r\n\r\nffff", b"a"),
    "a dripping chunk size": (CHUNKED + b"1;", b"a"),
    "endless trailers": (CHUNKED + b"0\r\n", b"X-More: a\r\n"),
    "nothing": (b"", b""),
    "another protocol": (b"SSH-2.0-Server\r\n", b""),
    "a negative chunk": (CHUNKED + b"-5\r\nabcde\r\n", b""),
    "a length that is no number": (OK + b"Content-Length: " + b"9" * 5000 + b"\r\n\r\n", b""),
    "a redirect to no address": (b"HTTP/1.1 302 Found\r\nLocation: http://[\xff\r\nContent-Length: 0\r\n\r\n", b""),
}


@pytest.mark.parametrize("kind", ["git", "npm", "zip", "catalog"])
def test_a_server_that_drips_or_breaks_http_is_given_up_on(cli: Cli, raw: RawServer, kind: str) -> None:
    cli.inject(NO_PAUSES)
    cli.npmrc(f"registry={raw.url}/")
    command = {
        "git": ("add", f"{raw.url}/notes.git"),
        "npm": ("add", "npm:notes"),
        "zip": ("add", f"{raw.url}/notes.zip"),
        "catalog": ("marketplace", "add", f"{raw.url}/shop.json"),
    }[kind]
    for name, parts in NOT_HTTP.items():
        raw.first, raw.again = parts

        error = cli.refused(*command, env=IMPATIENT if raw.again else {})

        assert error["code"] in ("network", "bad-repository", "too-large"), name
        assert not raw.outlasted, name
