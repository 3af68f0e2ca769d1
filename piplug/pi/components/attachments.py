"""The files that a skill's text names after `@`."""

import os
import re
from collections.abc import Iterator, Mapping
from functools import partial

from piplug.pi.channel import Refused
from piplug.pi.hooks.calls import Gate, ToolOutput
from piplug.util import text
from piplug.util.paths import is_inside

MAX_FILE = 256 << 10
_MENTION = re.compile(r'(?<![^\s(])@(?:"([^"\n]+)"|([^\s"`]+))')


def attachments(gate: Gate, prose: str, plugin_root: str) -> Iterator[str]:
    """Each file's text, or why it is missing. Only files in the project or the plugin are attached."""
    cwd = gate.calls.session.cwd
    roots = [os.path.realpath(folder) for folder in (cwd, plugin_root)]
    for name in dict.fromkeys(quoted or bare.rstrip(".,;:!?)") for quoted, bare in _MENTION.findall(prose)):
        if not name.isprintable() or not os.path.isfile(path := os.path.join(cwd, name)):
            continue
        if not _is_inside(path, roots):
            yield f"\n\n[`{name}` is outside the project, and is not attached]"
            continue
        try:
            content = gate.call("read", {"path": path}, partial(_read, cwd, roots))
        except Refused as reason:
            yield f"\n\n[`{name}` is not attached: {reason}]"
        else:
            yield f'\n\n<file name="{name}">\n{content}\n</file>'


def _is_inside(path: str, roots: list[str]) -> bool:
    real = os.path.realpath(path)
    return any(is_inside(real, root) for root in roots)


def _read(cwd: str, roots: list[str], given: Mapping[str, object]) -> ToolOutput:
    if not os.path.isfile(path := os.path.join(cwd, str(given["path"]))) or not _is_inside(path, roots):
        raise Refused("a hook put something in its place that is no file of the project")
    try:
        with open(path, "rb") as file:
            data = file.read(MAX_FILE + 1)
    except OSError as error:
        raise Refused(str(error.strerror)) from error
    if b"\0" in data:
        raise Refused("it is not text")
    cut = f"\n[Cut at {text.size(MAX_FILE)}]" if len(data) > MAX_FILE else ""
    return ToolOutput(data[:MAX_FILE].decode(errors="replace").rstrip("\n") + cut)
