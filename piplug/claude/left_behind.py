"""What Claude Code's configuration has that pi does not use."""

from __future__ import annotations

import os

from piplug.claude.config import checkout_ancestors
from piplug.claude.folders import Folder, with_tilde
from piplug.claude.reading import Reading
from piplug.plugin.locations import MCP
from piplug.plugin.support import unsupported
from piplug.store.layout import ancestors
from piplug.util import text

_MANAGED = ("/etc/claude-code/managed-settings.json", "/Library/Application Support/ClaudeCode/managed-settings.json")
_UNUSED_FILES = ("keybindings.json", "themes", "workflows")


def left_behind(reading: Reading) -> list[str]:
    """One line for the settings, one for the files, and one for each gap in pi that its components meet."""
    folder, settings, lines = reading.folder, reading.settings, []
    if keys := settings.left_behind:
        lines.append(f"{text.listing(keys, len(keys))} in `{with_tilde(settings.path)}`")
    files = [name for name in _UNUSED_FILES if os.path.exists(os.path.join(folder.path, name))]
    if files and folder.scope != "local":
        lines.append(f"{text.listing(files)} in `{with_tilde(folder.path)}`")
    lines += [f"The servers in `{with_tilde(path)}`" for path in _servers_files_above(folder) if os.path.isfile(path)]
    if folder.scope == "user":
        lines += [f"Your organisation's settings in `{path}`" for path in _MANAGED if os.path.exists(path)]
    return lines + unsupported(reading.inventory)


def _servers_files_above(folder: Folder) -> list[str]:
    """Claude Code looks for one in every folder above the working folder, and piplug only within the checkout."""
    if not folder.project:
        return [os.path.join(os.path.expanduser("~"), MCP)]
    above = ancestors(checkout_ancestors(folder.project)[-1])[1:] if folder.scope == "project" else []
    return [os.path.join(parent, MCP) for parent in above]
