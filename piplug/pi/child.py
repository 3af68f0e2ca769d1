"""The child process that `js/child.mjs` starts."""

import gc
import os
import signal
import sys
from typing import Any


def main() -> None:
    # Importing makes many objects and no garbage, and pi is waiting.
    gc.set_threshold(100_000)
    from piplug.pi.bridge import Bridge
    from piplug.pi.channel import Channel, Host
    from piplug.pi.runner import end_all

    bridge: Bridge | None = None

    def handle(host: Host, method: str, params: Any) -> object:
        nonlocal bridge
        if method == "load":
            bridge = Bridge(host, params)
            return bridge.active.for_pi()
        assert bridge, "pi sends `load` first"
        return bridge.answer(host, method, params)

    signal.signal(signal.SIGTERM, lambda *_: sys.exit(1))
    try:
        Channel().serve(handle)
    finally:
        end_all()
        if bridge:
            bridge.session.lease.release()
    # Threads may still be waiting for answers that pi will never send.
    os._exit(0)
