"""The child process that `extension.mjs` starts."""

import json
import os
import signal
import sys
from typing import NotRequired, TypedDict

from piplug.headless import wire
from piplug.headless.provider import command
from piplug.headless.provider.pool import Pool
from piplug.headless.provider.setup import ApiRequest, Setup
from piplug.pi.channel import Channel, Host


class Params(TypedDict):
    cwd: str
    sessionId: NotRequired[str]
    # answer
    body: str
    cacheRetention: NotRequired[str]
    reasoning: NotRequired[str]
    # command
    typed: str
    models: list[str]


def _answer(pool: Pool, host: Host, params: Params) -> None:
    def emit(event: wire.ApiEvent) -> None:
        host.tell("receive", text=f"event: {event['type']}\ndata: {json.dumps(event)}\n\n")

    request: ApiRequest = json.loads(params["body"])
    setup = Setup.of(request, params["cwd"], params.get("reasoning"))
    # pi asks for no cache when nothing will follow, as with a summary.
    session_id = None if params.get("cacheRetention") == "none" else params.get("sessionId")
    pool.answer(session_id, setup, request["messages"], emit, lambda: host.cancelled)


def main() -> None:
    pool = Pool()

    def handle(host: Host, method: str, params: Params) -> str | None:
        if method == "command":
            return command.run(params["typed"], pool, params["models"], params["cwd"])
        if method == "answer":
            _answer(pool, host, params)
        elif method == "end":
            pool.end(params["sessionId"])
        elif method == "close":
            pool.close()
        return None

    signal.signal(signal.SIGTERM, lambda *_: sys.exit(1))
    try:
        Channel().serve(handle)
    finally:
        pool.close()
    os._exit(0)
