"""Where Claude Code keeps a person's own configuration, and a project's. Finding it takes only a few stats."""

from __future__ import annotations

import os
from typing import NamedTuple

from piplug.claude.configuration import FolderScope
from piplug.plugin.locations import MCP
from piplug.store.layout import ancestors, claude_folder, is_same_folder

COMPONENT_FOLDERS = ("skills", "commands", "agents", "output-styles")


class Folder(NamedTuple):
    """One scope of the configuration. A project has two: what its team shares, and what is `local` to one person."""

    scope: FolderScope
    path: str
    project: str | None = None

    @property
    def name(self) -> str:
        """What stands for a plugin's name in messages. No plugin can have it."""
        if not self.project:
            return "~/.claude" if self.path == os.path.expanduser("~/.claude") else self.path
        return f"{os.path.basename(self.project)}/.claude{' (local)' if self.scope == 'local' else ''}"

    @property
    def settings_file(self) -> str:
        return os.path.join(self.path, "settings.local.json" if self.scope == "local" else "settings.json")

    @property
    def servers_file(self) -> str:
        return os.path.join(self.project, MCP) if self.project and self.scope == "project" else state_file()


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


def project_roots(cwd: str) -> list[str]:
    """The folders with configuration, from `cwd` up to the top of its checkout. The home folder is no project."""
    home, roots = ancestors(os.path.expanduser("~")), []
    for folder in ancestors(cwd):
        if folder in home:
            break
        marks = (os.path.join(folder, name) for name in (".claude", MCP, "CLAUDE.md", "CLAUDE.local.md"))
        if any(map(os.path.exists, marks)) and not _is_the_users(folder):
            roots.append(folder)
        if os.path.exists(os.path.join(folder, ".git")):
            break
    return roots


def _is_the_users(folder: str) -> bool:
    """A repository of dotfiles may hold the user's folder, or be it."""
    return any(is_same_folder(path, claude_folder()) for path in (folder, os.path.join(folder, ".claude")))
