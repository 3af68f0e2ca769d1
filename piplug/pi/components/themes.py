"""pi applies the chosen theme before extensions can offer theirs, so a package's theme is applied once more."""

from __future__ import annotations

import time
from contextlib import suppress

from piplug.pi.channel import Host, Refused

_FALLBACK = "system"
_TRIES, _PAUSE = 100, 0.05


def restore_theme(host: Host) -> None:
    """No event tells when pi has read the themes that it was offered."""
    with suppress(Refused):
        for _ in range(_TRIES):
            themes = host.ask("themes")
            if (chosen := themes.get("chosen", _FALLBACK)) == _FALLBACK or themes.get("current") != _FALLBACK:
                return
            if chosen in themes["offered"]:
                return host.tell("setTheme", name=chosen)
            time.sleep(_PAUSE)
