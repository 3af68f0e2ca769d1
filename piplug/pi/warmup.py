"""Imports are most of a session's first `/plugin add`, so they run while the person is still typing."""

import threading
from importlib import import_module

from piplug.pi.channel import later

_BEFORE_PIPELINE = (
    "piplug.pi.ui.console",
    "piplug.cli.plugins",
    "piplug.install.dialling",
    "piplug.project.policy",
    "piplug.commands.add",
    "piplug.sources.folder",
    "dulwich.ignore",
)
_IDLE_SECONDS = 0.5


def import_ahead() -> None:
    from piplug.resolve.warmup import import_pipeline

    for name in _BEFORE_PIPELINE:
        import_module(name)
    import_pipeline()


def import_when_idle() -> threading.Timer:
    """An RPC client tells nothing of the typing. A script cancels this with its first prompt, and so pays nothing."""
    return later(_IDLE_SECONDS, import_ahead)
