"""SARIF's schema, as Microsoft's SDK ships it, fetched once into `.cache/`."""

from __future__ import annotations

import json
import os
import subprocess
import tarfile
import tempfile
from pathlib import Path
from typing import Any

from kit.pi_program import CACHE, npm

PACKAGE = "@microsoft/jest-sarif@1.0.0-beta.0"
NAME = "sarif-2.1.0-rtm.5.json"


def sarif_schema() -> Any:
    if not (CACHE / NAME).exists():
        CACHE.mkdir(exist_ok=True)
        with tempfile.TemporaryDirectory(dir=CACHE) as scratch:
            command = [*npm(), "pack", "--ignore-scripts", PACKAGE]
            done = subprocess.run(command, cwd=scratch, capture_output=True, text=True)
            assert done.returncode == 0, f"npm could not fetch the schema:\n{done.stderr}"
            with tarfile.open(next(Path(scratch).glob("*.tgz"))) as archive:
                member = archive.extractfile(f"package/lib/schemas/{NAME}")
                assert member
                Path(scratch, NAME).write_bytes(member.read())
            os.replace(Path(scratch, NAME), CACHE / NAME)
    return json.loads((CACHE / NAME).read_bytes())
