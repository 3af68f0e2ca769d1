"""Importing the rest of the pipeline while the first request is on its way."""

from __future__ import annotations

import importlib
import threading

_LATER = (
    "piplug.git.commit",
    "piplug.catalog.entries",
    "piplug.plugin.inventory",
    "yaml",
    "ahocorasick_rs",
    "piplug.store.publish",
    "piplug.plugin.obstacles",
    "shutil",
)


def import_pipeline() -> None:
    for name in _LATER:
        importlib.import_module(name)


class Warmup:
    def __init__(self) -> None:
        self._started = threading.Lock()

    def start(self) -> None:
        if self._started.acquire(blocking=False):
            threading.Thread(target=import_pipeline, daemon=True).start()
