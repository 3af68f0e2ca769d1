"""What a folder of Claude Code's holds besides a plugin's components. It is plain JSON."""

import json
from typing import Literal, TypedDict

from piplug.model.plugins import Document, Hook, Server

FolderScope = Literal["user", "project", "local"]


class Permissions(TypedDict):
    """The rules as they are written. An entry that is no text is given as its JSON, and so is no valid rule."""

    allow: list[str]
    ask: list[str]
    deny: list[str]


class SettingsFile(TypedDict):
    """What is in force of one settings file."""

    path: str
    env: dict[str, str]
    permissions: Permissions


class Configuration(TypedDict):
    scope: FolderScope
    folder: str  # the user's folder, or the project's `.claude`, which may not exist
    project: str | None  # its root; `None` for the user's folder
    trusted: bool  # if not, only its `ask` and `deny` rules are here, and none of its files may be used
    settings: list[SettingsFile]
    unreadable: list[str]  # settings files whose rules are unknown
    output_style: str | None
    outside_imports: list[str]  # the accepted files outside the project that its instructions import
    instruction_excludes: list[str]  # `claudeMdExcludes`
    # The accepted hash of each script that a part leads to: by `scripts_key` for a hook, and by its file's path for a
    # skill's spans or an agent's servers.
    scripts: dict[str, dict[str, str]]


def scripts_key(hook: Hook) -> str:
    return json.dumps([hook["file"], hook["handler"]], sort_keys=True)


def agent_hooks(agent: Document) -> list[Hook]:
    """Those in its frontmatter. A plugin's agent has none."""
    return list(agent.get("meta", {}).get("hooks", ()))


def agent_servers(agent: Document) -> list[str | Server]:
    """Each is the name of one of the session's servers, or a server of its own. A plugin's agent has none."""
    return list(agent.get("meta", {}).get("mcpServers", ()))
