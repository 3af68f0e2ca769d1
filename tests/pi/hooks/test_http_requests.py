"""The request that an `http` hook makes."""

from __future__ import annotations

import gzip

import pytest
from kit import Plugin, Reply, Server
from kit.pi import Pi, bash, install

REFUSAL = b'{"decision": "block", "reason": "No."}'
FAILURES = {
    "busy": (Reply(503), "answered 503"),
    "redirect": (Reply.redirect("/elsewhere"), "answered 302"),
    "stall": (Reply(stall=True), "did not answer in 1 s"),
    "compressed": (
        Reply(200, gzip.compress(REFUSAL), {"Content-Encoding": "gzip"}),
        "compressed its answer, though it was asked not to",
    ),
}


@pytest.mark.parametrize(("reply", "failure"), FAILURES.values(), ids=FAILURES)
def test_a_guard_whose_server_fails_blocks_after_one_request(cli, serve, reply, failure):
    server = serve(Server())
    install(cli, Plugin("judge").hook(type="http", url=server.put("check", b"{}"), timeout=1))
    server.fail(reply)
    with Pi(cli) as pi:
        assert pi.tool(bash("true")) == (
            f"`judge`'s PreToolUse hook gave no verdict, so this is blocked: it {failure}. "
            "`/plugin disable judge:hooks` turns it off"
        )
    assert len(server.log) == 1


def test_a_login_in_the_address_is_sent(cli, serve):
    server = serve(Server())
    url = server.put("check", REFUSAL).replace("://", "://me:pass@")
    install(cli, Plugin("judge").hook(type="http", url=url))
    with Pi(cli) as pi:
        assert pi.tool(bash("true")) == "No."
    assert server.credentials_seen() == {"Basic bWU6cGFzcw=="}
