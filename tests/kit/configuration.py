"""Claude Code's own configuration: the user's folder, or a project's `.claude`."""

from __future__ import annotations

from pathlib import Path
from typing import Any

from kit import pi_mcp
from kit.cli import Json
from kit.plugin import Plugin, Tree


def components() -> Plugin:
    """A builder for a folder's skills, commands and agents, which lie as a plugin's do."""
    return Plugin("unnamed", manifest=False)


def hook(command: str, matcher: str = "", **handler: Any) -> Json:
    return {"matcher": matcher, "hooks": [{"type": "command", "command": command, **handler}]}


def server(**env: str) -> Json:
    """One whose tool `who-am-i` tells these variables."""
    return {"command": "python3", "args": [pi_mcp.__file__], "env": env}


def write_settings(folder: Path, name: str = "settings.json", **document: Any) -> None:
    Tree().json(name, document).write(folder)
