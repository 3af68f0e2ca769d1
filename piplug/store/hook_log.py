"""The log of the hooks that pi has run. It holds nothing that a hook was given or has printed."""

import fcntl
import json
import os
from collections.abc import Iterator
from contextlib import suppress
from typing import TypeGuard

from piplug.errors import PiplugError
from piplug.model.hook_runs import LoggedRun
from piplug.store.layout import Layout
from piplug.util.documents import parse_json

MAX_BYTES = 256 << 10  # of the current file, and so of the one before it
_MAX_NUMBER = 10**11  # a time that can still be shown as a date
_APPEND = os.O_WRONLY | os.O_APPEND | os.O_CREAT | os.O_NOFOLLOW | os.O_NONBLOCK


def _files(layout: Layout) -> tuple[str, str]:
    """The older first."""
    return layout.path("hooks.old.log"), layout.path("hooks.log")


def append_run(layout: Layout, run: LoggedRun) -> None:
    """It never waits and never fails, since a tool call is waiting."""
    older, current = _files(layout)
    with suppress(OSError):
        descriptor = os.open(current, _APPEND, 0o600)
        try:
            # One write keeps several processes' lines apart. The newline in front ends one that a full disk cut short.
            os.write(descriptor, f"\n{json.dumps(run)}".encode())
            if (status := os.fstat(descriptor)).st_size > MAX_BYTES:
                fcntl.flock(descriptor, fcntl.LOCK_EX | fcntl.LOCK_NB)
                if os.path.samestat(status, os.stat(current)):  # else another process has just moved it
                    os.replace(current, older)
        finally:
            os.close(descriptor)


def logged_runs(layout: Layout) -> Iterator[LoggedRun]:
    """The oldest first."""
    for path in filter(os.path.isfile, _files(layout)):
        with suppress(FileNotFoundError), open(path, "rb") as file:
            for line in file:
                with suppress(PiplugError):
                    if _is_run(run := parse_json(line, path, "bad-config")):
                        yield run


def _is_run(run: object) -> TypeGuard[LoggedRun]:
    if not isinstance(run, dict) or not run.keys() >= LoggedRun.__required_keys__:
        return False
    texts = [run[key] for key in ("plugin", "event", "command", "outcome", "failure", "session")]
    has_texts = all(isinstance(text, str) for text in texts) and isinstance(run["tool"], str | None)
    return has_texts and all(isinstance(run[key], int) and 0 <= run[key] < _MAX_NUMBER for key in ("time", "ms"))
