"""The child process that `js/child.mjs` starts."""

import gc
import os
import signal
import sys
from typing import Any


def main() -> None:
    # Importing makes many objects and no garbage, and pi is waiting.
    gc.set_threshold(100_000)
    from piplug.api import Piplug
    from piplug.pi import packages
    from piplug.pi.bridge import Bridge, session_plugins
    from piplug.pi.channel import Channel, Host
    from piplug.pi.runner import end_all

    bridge: Bridge | None = None
    early_warnings: dict[str, bool] = {}  # each with whether it is urgent

    def handle(host: Host, method: str, params: Any) -> object:
        nonlocal bridge
        if method == "packages":
            # `load` reads the plugins again, since pi may ask in between whether to trust the folder. By then a file
            # that was changed has been restored, so only this reading can tell of it.
            early = session_plugins(Piplug(cwd=params["cwd"]))
            early_warnings.update({warning: warning in early.urgent for warning in early.warnings})
            return {"extensions": packages.extensions(early.plugins), "themes": packages.themes(early.plugins)}
        if method == "load":
            bridge = Bridge(host, params)
            for warning, urgent in early_warnings.items():
                bridge.session.warn(host, warning, urgent=urgent)
            return bridge.for_pi()
        assert bridge, "pi sends `load` before any request about a session"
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
