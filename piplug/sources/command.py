"""A marketplace entry's command, which prints the plugin's folder. The pipeline gets consent first."""

from __future__ import annotations

import os
import subprocess
import tempfile
import time
from collections.abc import Iterable
from contextlib import suppress
from typing import IO

from piplug.errors import PiplugError
from piplug.model.plugins import Problem
from piplug.model.sources import Pin
from piplug.plugin.locations import MARKERS
from piplug.sources.base import Fetcher, Reading, SourceRequest
from piplug.sources.folder import FolderView
from piplug.sources.view import collect
from piplug.store.entries import Entry
from piplug.store.layout import is_home_or_above
from piplug.util import text
from piplug.util.processes import Child

DEFAULT_TIMEOUT = 60
MAX_OUTPUT = 64 << 10
MAX_ERRORS = 16 << 20


def _failed(reason: str) -> PiplugError:
    hint = "The command must exit 0 and print one absolute path; tell the marketplace's owner"
    return PiplugError("command-failed", f"The entry's command {reason}", hint)


def _tail(file: IO[bytes]) -> str:
    file.seek(max(file.seek(0, os.SEEK_END) - 600, 0))
    return " ".join(file.read().decode(errors="replace").split())


def _run(command: str, timeout: int, fetcher: Fetcher, reading: Reading) -> str:
    # Files, not pipes: a background process that the command leaves behind cannot keep them open.
    with tempfile.TemporaryFile() as output, tempfile.TemporaryFile() as errors:
        child = Child()
        fetcher.cleanup.callback(child.stop)
        home = os.path.expanduser("~")
        process = child.start(
            lambda: subprocess.Popen(
                command,
                shell=True,
                cwd=home,
                stdin=subprocess.DEVNULL,
                stdout=output,
                stderr=errors,
                start_new_session=True,
            )
        )
        deadline = time.monotonic() + timeout
        try:
            while True:
                with suppress(subprocess.TimeoutExpired):
                    process.wait(0.05)
                if os.fstat(output.fileno()).st_size > MAX_OUTPUT or os.fstat(errors.fileno()).st_size > MAX_ERRORS:
                    raise _failed(f"printed more than {text.size(MAX_OUTPUT)}")
                if process.returncode is not None:
                    break
                if time.monotonic() > deadline:
                    raise _failed(f"did not finish in {timeout} s, and was stopped")
        finally:
            child.stop()
        said = _tail(errors)
        if process.returncode:
            raise _failed(f"exited with status {process.returncode}" + (f": {said}" if said else ""))
        if said:
            reading.problems.append(Problem("command-output", "", f"its command said: {said}"))
        output.seek(0)
        return os.fsdecode(output.read()).strip()


def resolve(want: SourceRequest, fetcher: Fetcher) -> Pin:
    return {}


def read(want: SourceRequest, pin: Pin, fetcher: Fetcher, reading: Reading) -> Iterable[Entry]:
    if not want.may_run:
        message = "It comes from a command, which piplug runs only to install or update it, with your consent"
        raise PiplugError("unsupported", message, f"The command is: {want.source['location']}", command=True)
    printed = _run(want.source["location"], want.source.get("timeout", DEFAULT_TIMEOUT), fetcher, reading)
    if "\n" in printed or "\0" in printed or not os.path.isabs(printed) or printed.startswith(("\\\\", "//")):
        raise _failed(f"printed `{text.shorten(printed, 80)}`, which is not one absolute path")
    folder = os.path.realpath(printed)
    if not os.path.isdir(folder):
        raise _failed(f"printed `{printed}`, which is not a folder")
    if is_home_or_above(folder) or os.path.commonpath([folder, os.path.realpath(".")]) == folder:
        raise _failed(f"printed `{printed}`, which holds your home or working folder")
    if MARKERS.isdisjoint(os.listdir(folder)):
        raise _failed(f"printed `{printed}`, which holds no plugin")
    return collect(FolderView(folder), "", reading)
