"""Lets the tests' machines share the extensions that pi has compiled, which saves a fifth of each start."""

from __future__ import annotations

import hashlib
import os
from functools import cache
from pathlib import Path
from tempfile import TemporaryDirectory


@cache
def _shared() -> TemporaryDirectory:
    return TemporaryDirectory(prefix="piplug-tests-")


def share_compiled_extensions(agent: Path, tmp: Path) -> None:
    """For the pi with this agent folder and `TMPDIR`.

    pi's compiler, jiti, names each result after the source's path, and uses it only if the source's text is the same.
    piplug's stub has another path on each machine, so its name there becomes a link to one file for all.
    """
    shared = Path(_shared().name)
    path_hash = hashlib.md5(bytes(agent.resolve() / "extensions" / "piplug.js")).hexdigest()[:8]
    for link, target in ((tmp / "jiti", shared), (shared / f"extensions-piplug.{path_hash}.mjs", shared / "stub.mjs")):
        if not os.path.lexists(link):
            link.symlink_to(target)
