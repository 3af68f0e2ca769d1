"""A marketplace entry's command, which prints the plugin's folder. The pipeline gets consent first."""

import os
from collections.abc import Iterable

from piplug.errors import CommandNotRun, PiplugError
from piplug.model.plugins import Problem
from piplug.model.sources import Pin
from piplug.plugin.locations import MARKERS
from piplug.sources.base import Fetcher, Reading
from piplug.sources.folder import FolderView
from piplug.sources.requests import SourceRequest
from piplug.sources.view import collect
from piplug.store.entries import Entry
from piplug.store.layout import is_at_or_above, is_home_or_above
from piplug.util import processes, text

DEFAULT_TIMEOUT = 60
MAX_OUTPUT = 64 << 10
MAX_ERRORS = 16 << 20


def _failed(reason: str) -> PiplugError:
    hint = "The command must exit 0 and print one absolute path; tell the marketplace's owner"
    return PiplugError("command-failed", f"The entry's command {reason}", hint)


def _printed_too_much(output: processes.Pipes | processes.Output) -> bool:
    return output.overflowed or len(output.stdout) > MAX_OUTPUT


def _run(command: str, timeout: int, fetcher: Fetcher, reading: Reading) -> str:
    child = processes.Child()
    fetcher.cleanup.callback(child.stop)
    process = child.start(lambda: processes.start(["/bin/sh", "-c", command], os.path.expanduser("~")))
    output = processes.finish(process, seconds=timeout, limit=MAX_ERRORS, stop_when=_printed_too_much)
    if _printed_too_much(output):
        raise _failed(f"printed more than {text.size(MAX_OUTPUT)}")
    if output.code is None:
        raise _failed(f"did not finish in {timeout} s, and was stopped")
    said = " ".join(output.stderr[-600:].decode(errors="replace").split())
    if output.code:
        raise _failed(f"exited with status {output.code}" + (f": {said}" if said else ""))
    if said:
        reading.problems.append(Problem("command-output", "", f"its command said: {said}"))
    return os.fsdecode(output.stdout).strip()


def resolve(request: SourceRequest, fetcher: Fetcher) -> Pin:
    return {}


def read(request: SourceRequest, pin: Pin, fetcher: Fetcher, reading: Reading) -> Iterable[Entry]:
    if not request.may_run:
        message = "It comes from a command, which piplug runs only to install or update it, with your consent"
        raise CommandNotRun("unsupported", message, f"The command is: {request.source['location']}")
    printed = _run(request.source["location"], request.source.get("timeout", DEFAULT_TIMEOUT), fetcher, reading)
    if "\n" in printed or "\0" in printed or not os.path.isabs(printed) or printed.startswith(("\\\\", "//")):
        raise _failed(f"printed `{text.shorten(printed, 80)}`, which is not one absolute path")
    folder = os.path.realpath(printed)
    if not os.path.isdir(folder):
        raise _failed(f"printed `{printed}`, which is not a folder")
    if is_home_or_above(folder) or is_at_or_above(folder, "."):
        raise _failed(f"printed `{printed}`, which holds your home or working folder")
    if MARKERS.isdisjoint(os.listdir(folder)):
        raise _failed(f"printed `{printed}`, which holds no plugin")
    return collect(FolderView(folder), "", reading)
