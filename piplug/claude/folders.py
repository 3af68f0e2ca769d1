"""Where Claude Code keeps a person's own configuration, and a project's."""

from __future__ import annotations

import os
from typing import NamedTuple

from piplug.claude.configuration import FolderScope
from piplug.plugin.locations import MCP
from piplug.store.layout import claude_folder, is_same_folder


class Folder(NamedTuple):
    """One scope of the configuration. A project has two: what its team shares, and what is `local` to one person."""

    scope: FolderScope
    path: str
    project: str | None = None

    @property
    def name(self) -> str:
        """What stands for a plugin's name in messages. No plugin can have it."""
        if not self.project:
            return with_tilde(self.path)
        return f"{os.path.basename(self.project)}/.claude{' (local)' if self.scope == 'local' else ''}"

    @property
    def settings_file(self) -> str:
        return os.path.join(self.path, "settings.local.json" if self.scope == "local" else "settings.json")

    @property
    def servers_file(self) -> str:
        return os.path.join(self.project, MCP) if self.project and self.scope == "project" else state_file()

    def instruction_files(self) -> list[str]:
        """Those that it has and that pi does not read by itself. `rules/` stands for all that is in it."""
        names = ["CLAUDE.md", "rules/"]
        if self.project:
            names = ["CLAUDE.local.md"] if self.scope == "local" else [f".claude/{name}" for name in names]
        return [name for name in names if os.path.exists(os.path.join(self.project or self.path, name))]


def with_tilde(path: str) -> str:
    home = os.path.expanduser("~").rstrip(os.sep)
    return f"~{path.removeprefix(home)}" if path.startswith(home + os.sep) else path


def state_file() -> str:
    """Claude Code's `.claude.json`. The default folder has it beside itself, and any other has it inside."""
    folder, beside = claude_folder(), os.path.expanduser("~/.claude.json")
    inside = os.path.join(folder, ".claude.json")
    if not is_same_folder(folder, os.path.expanduser("~/.claude")):
        return inside
    return inside if os.environ.get("CLAUDE_CONFIG_DIR") and os.path.exists(inside) else beside


def user_folder() -> Folder:
    return Folder("user", claude_folder())


def project_folders(root: str) -> list[Folder]:
    """Strongest first."""
    path = os.path.join(root, ".claude")
    return [Folder("local", path, root), Folder("project", path, root)]
