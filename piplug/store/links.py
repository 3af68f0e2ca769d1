"""Following links without touching the disk, for the walker and the tree writer alike."""

import re
from collections.abc import Callable
from typing import NamedTuple

from piplug.errors import PiplugError
from piplug.util.paths import join, within

MAX_HOPS = 40
MAX_TARGET = 1024


class Landing(NamedTuple):
    path: str
    kind: str | None  # `None` if the link dangles or circles
    strayed: bool  # some step was outside `home`


def refuse_link(path: str, reason: str) -> PiplugError:
    return PiplugError(
        "unsafe-link", f"The link `{path}` {reason}", "Ask the plugin's author to replace the link with a copy"
    )


def follow(path: str, home: str, kind_of: Callable[[str], str | None], target_of: Callable[[str], str]) -> Landing:
    """Walk `path` from the top of a source as the system would. Leaving the source is a refusal."""
    pending = path.split("/")[::-1]
    here, hops, strayed = "", 0, False
    kind: str | None = "folder"
    while pending:
        part = pending.pop()
        if part in ("", "."):
            continue
        if part == "..":
            # After a missing name, `..` could lead anywhere on a file system that ignores case.
            if not here or kind not in ("folder", "submodule"):
                raise refuse_link(path, "leaves its source" if not here else "passes through a missing folder")
            here, kind = here.rpartition("/")[0], "folder"
            strayed |= not within(here, home)
            continue
        step = join(here, part)
        kind = kind_of(step) if kind in ("folder", "submodule") else None
        if kind != "link":
            here = step
            continue
        hops += 1
        if hops > MAX_HOPS:
            return Landing(step, None, strayed)
        target = target_of(step)
        if target.startswith("/") or re.match(r"[A-Za-z]:", target):
            raise refuse_link(path, f"leaves its source, for `{target}`")
        if not target or len(target) > MAX_TARGET or re.search(r"[\x00-\x1f\\\ud800-\udfff]", target):
            raise refuse_link(path, "has a target that is not a portable path")
        pending += target.split("/")[::-1]
        kind = "folder"
    return Landing(here, kind, strayed)
