"""Importing the rest of the pipeline while the first request is on its way."""

from __future__ import annotations

import importlib
import threading

_LATER = (
    "piplug.git.commit",
    "piplug.catalog.entries",
    "piplug.plugin.inventory",
    "yaml",
    "piplug.store.publish",
    "piplug.plugin.obstacles",
    "shutil",
)


class Warmup:
    def __init__(self) -> None:
        self._started = threading.Lock()

    def start(self) -> None:
        if self._started.acquire(blocking=False):
            threading.Thread(target=lambda: [importlib.import_module(name) for name in _LATER], daemon=True).start()
