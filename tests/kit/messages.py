"""Takes what differs from run to run out of a message, so that a test can compare all of it."""

from __future__ import annotations

import re
from pathlib import Path

_scratch_roots: list[Path] = []


def hide_folders_in(root: Path) -> None:
    """Have `stable` treat each folder in `root` as a test's scratch folder."""
    _scratch_roots.append(root)


def stable(message: str) -> str:
    """`message` with `<tmp>` for the scratch folder, `<port>` for a loopback port and `<digest>` for a hash.

    The name of a folder that piplug has set aside becomes `<time>`. Progress that a terminal has erased is left out.
    """
    message = re.sub(r"[^\n\r]*\r\x1b\[K", "", message)
    message = re.sub(r"\b\d{8}-\d{6}-[0-9a-f]{4}\b", "<time>", message)
    for root in _scratch_roots:
        message = re.sub(rf"{re.escape(str(root))}/[\w-]+", "<tmp>", message)
    message = re.sub(r"\b(127\.0\.0\.\d+|localhost):\d{4,5}\b", r"\1:<port>", message)
    message = re.sub(r"\([0-9a-f]{7}\)", "(<digest>)", message)
    return re.sub(r"\b[0-9a-f]{12,}\b", "<digest>", message)
