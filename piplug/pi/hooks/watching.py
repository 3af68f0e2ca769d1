"""FileChanged hooks. A few named files are cheap to poll, which works on every file system."""

import os
import threading

from piplug.pi.channel import Host, background
from piplug.pi.hooks.engine import Hooks
from piplug.pi.hooks.handlers import Handler

_PAUSE = 0.5
Stamp = tuple[int, int, int] | None  # changes when the file does; `None` if it is missing


def _stamp(path: str) -> Stamp:
    try:
        status = os.stat(path)
    except (OSError, ValueError):
        return None
    return status.st_mtime_ns, status.st_size, status.st_ino


def named_files(handler: Handler) -> list[str]:
    names = filter(None, handler.hook["matcher"].split("|"))
    return [os.path.join(handler.session.cwd, name.strip()) for name in names if name != "*"]


def watch_files(host: Host, hooks: Hooks, *, until: threading.Event) -> None:
    named = [path for handler in hooks.by_event["FileChanged"] for path in named_files(handler)]

    def stamps() -> dict[str, Stamp]:
        return {path: _stamp(path) for path in (*named, *hooks.state.watched)}

    def report(path: str, change: str) -> None:
        def wants(handler: Handler) -> bool:
            return path in hooks.state.watched or path in (named_files(handler) or named)

        hooks.fire(host, "FileChanged", {"file_path": path, "event": change}, only=wants)

    def poll(before: dict[str, Stamp]) -> None:
        while not until.wait(_PAUSE):
            now = stamps()
            for path, stamp in now.items():
                if before.get(path, stamp) != stamp:
                    report(path, "unlink" if not stamp else "change" if before[path] else "add")
            before = now

    background(poll, stamps())
