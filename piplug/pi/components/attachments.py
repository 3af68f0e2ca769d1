"""The files and folders that a skill's text names after `@`."""

import os
import re
from collections.abc import Iterator, Mapping
from functools import partial
from itertools import islice

from piplug.pi.channel import Refused
from piplug.pi.hooks.calls import Gate, ToolOutput
from piplug.util import text
from piplug.util.paths import is_inside

MAX_FILE = 256 << 10
MAX_ENTRIES = 500
_MENTION = re.compile(r'(?<![^\s(])@(?:"([^"\n]+)"|([^\s"`]+))')
_LINES = re.compile(r"(?P<name>.+)#L(?P<first>[1-9]\d{0,8})(?:-L?(?P<last>\d{1,9}))?")


def attachments(gate: Gate, prose: str, plugin_root: str) -> Iterator[str]:
    """Each file's text or folder's names, or why they are missing. Only the project's and the plugin's are attached."""
    cwd = gate.calls.session.folder_of(gate.agent_id)
    roots = [os.path.realpath(folder) for folder in (cwd, plugin_root)]
    for name in dict.fromkeys(quoted or _without_punctuation(bare) for quoted, bare in _MENTION.findall(prose)):
        if not name or not name.isprintable():
            continue
        path, lines = _target(cwd, name)
        if os.path.exists(path) and not _is_inside(path, roots):
            yield f"\n\n[`{name}` is outside the project, and is not attached]"
        elif _can_attach(path, roots):
            tag = "folder" if os.path.isdir(path) else "file"
            try:
                content = gate.call("read", {"path": path}, partial(_read, cwd, roots, lines))
            except Refused as reason:
                yield f"\n\n[`{name}` is not attached: {reason}]"
            else:
                yield f'\n\n<{tag} name="{name}">\n{content}\n</{tag}>'


def _without_punctuation(mention: str) -> str:
    """Less what ends its sentence. A lone `.` and a last `..` are part of the path."""
    dots = re.fullmatch(r"(\.|(?:.*/)?\.\.)(?:[,;:!?)][.,;:!?)]*)?", mention)
    return dots[1] if dots else mention.rstrip(".,;:!?)")


def _target(cwd: str, name: str) -> tuple[str, slice]:
    """The path that a mention names, and which of its lines."""
    path = os.path.join(cwd, os.path.expanduser(name) if name.startswith("~/") else name)
    if not os.path.exists(path) and (part := _LINES.fullmatch(path)):
        first = int(part["first"])
        return part["name"], slice(first - 1, max(first, int(part["last"] or 0)))
    return path, slice(None)


def _is_inside(path: str, roots: list[str]) -> bool:
    real = os.path.realpath(path)
    return any(is_inside(real, root) for root in roots)


def _can_attach(path: str, roots: list[str]) -> bool:
    return (os.path.isfile(path) or os.path.isdir(path)) and _is_inside(path, roots)


def _read(cwd: str, roots: list[str], lines: slice, given: Mapping[str, object]) -> ToolOutput:
    if not _can_attach(path := os.path.join(cwd, str(given["path"])), roots):
        raise Refused("a hook put something in its place that is no file of the project")
    try:
        return ToolOutput(_names_in(path) if os.path.isdir(path) else _text_of(path, lines))
    except OSError as error:
        raise Refused(str(error.strerror)) from error


def _names_in(folder: str) -> str:
    with os.scandir(folder) as entries:
        names = sorted(text.visible(f"{entry.name}/" if entry.is_dir() else entry.name) for entry in entries)
    rest = [f"[{text.and_more(len(names) - MAX_ENTRIES)}]"] if len(names) > MAX_ENTRIES else []
    return "\n".join([*names[:MAX_ENTRIES], *rest])


def _text_of(path: str, lines: slice) -> str:
    data = bytearray()
    with open(path, "rb") as file:
        for line in islice(iter(partial(file.readline, MAX_FILE + 1), b""), lines.start, lines.stop):
            data += line
            if len(data) > MAX_FILE:
                break
    if b"\0" in data:
        raise Refused("it is not text")
    cut = f"\n[Cut at {text.size(MAX_FILE)}]" if len(data) > MAX_FILE else ""
    return data[:MAX_FILE].decode(errors="replace").rstrip("\n") + cut
