"""The child process that `js/child.mjs` starts."""

import gc
import os
import signal
import sys


def main() -> None:
    # Importing makes many objects and no garbage, and pi is waiting.
    gc.set_threshold(100_000)
    from piplug.pi.bridge import Bridge
    from piplug.pi.channel import Channel, Host
    from piplug.util.documents import Json

    bridge: Bridge | None = None

    def handle(host: Host, method: str, params: Json) -> object:
        nonlocal bridge
        if method == "load":
            bridge = Bridge(host, params)
        return getattr(bridge, f"on_{method}")(host, params)

    signal.signal(signal.SIGTERM, lambda *_: sys.exit(1))
    try:
        Channel().serve(handle)
    finally:
        from piplug.pi.runner import end_all

        end_all()
        if bridge:
            bridge.session.lease.release()
    # Threads may still be waiting for answers that pi will never send.
    os._exit(0)
