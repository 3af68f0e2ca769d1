"""The hosts that a plugin's code names."""

from __future__ import annotations

import json
import os
import re

from piplug.model import Inventory
from piplug.store.snapshot import is_generated

_HOST = re.compile(rb"(?:https?|wss?)://(?:[^/\s@'\"?#;&|\\]{1,200}@)?([A-Za-z0-9][A-Za-z0-9.-]{0,250}[A-Za-z0-9])")
_HOST_SCAN = 1 << 20  # of each script


def find_hosts(root: str, inventory: Inventory) -> list[str]:
    """The hosts that are spelled out in what the plugin runs."""
    spans = [document.get("spans") for document in (*inventory["skills"], *inventory["commands"])]
    declared = [inventory["hooks"], inventory["mcp_servers"], inventory["lsp_servers"], inventory["monitors"], spans]
    found = set(_HOST.findall(json.dumps(declared).encode()))
    for path in inventory["scripts"]:
        if not is_generated(path):
            with open(os.path.join(root, path), "rb", buffering=0) as file:
                if b"://" in (content := file.read(_HOST_SCAN)):
                    found.update(_HOST.findall(content))
    return sorted({host.decode().lower() for host in found})
