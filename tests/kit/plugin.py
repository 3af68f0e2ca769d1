"""Trees of files in memory, and plugins built out of them."""

from __future__ import annotations

import json
import os
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Self

MANIFEST = ".claude-plugin/plugin.json"


@dataclass(frozen=True)
class File:
    data: bytes
    executable: bool = False


@dataclass(frozen=True)
class Link:
    target: str


Entries = dict[str, File | Link]


class Tree:
    """Paths and their content. Every builder method changes the tree and returns it."""

    def __init__(self) -> None:
        self.entries: Entries = {}

    def file(self, path: str, content: str | bytes = "text\n", *, executable: bool = False) -> Self:
        self.entries[path] = File(content.encode() if isinstance(content, str) else content, executable)
        return self

    def json(self, path: str, value: Any) -> Self:
        return self.file(path, json.dumps(value, indent=2) + "\n")

    def script(self, path: str, body: str = "true") -> Self:
        return self.file(path, f"#!/bin/sh\n{body}\n", executable=True)

    def link(self, path: str, target: str) -> Self:
        self.entries[path] = Link(target)
        return self

    def include(self, folder: str, tree: Tree) -> Self:
        self.entries.update({f"{folder}/{path}".lstrip("/"): entry for path, entry in tree.entries.items()})
        return self

    def without(self, path: str) -> Self:
        """Drop a file, or a folder with all that is in it."""
        self.entries = {name: entry for name, entry in self.entries.items() if not f"{name}/".startswith(f"{path}/")}
        return self

    def read_json(self, path: str, default: Any) -> Any:
        entry = self.entries.get(path)
        return json.loads(entry.data) if isinstance(entry, File) else default

    def write(self, folder: Path) -> Path:
        folder.mkdir(parents=True, exist_ok=True)
        for name, entry in self.entries.items():
            path = folder / name
            path.parent.mkdir(parents=True, exist_ok=True)
            path.unlink(missing_ok=True)
            if isinstance(entry, Link):
                path.symlink_to(entry.target)
            else:
                path.write_bytes(entry.data)
                path.chmod(0o755 if entry.executable else 0o644)
        return folder


class Plugin(Tree):
    """A plugin whose manifest has `fields` too; with `manifest=False` it has none."""

    def __init__(self, name: str, version: str = "1.0.0", *, manifest: bool = True, **fields: Any) -> None:
        super().__init__()
        self.name = name
        self.version = version
        if manifest:
            self.fields(**{"name": name, "version": version, "description": f"The {name} plugin", **fields})

    def fields(self, **fields: Any) -> Self:
        return self.json(MANIFEST, self.read_json(MANIFEST, {}) | fields)

    def skill(self, name: str = "greet", body: str = "Say hello.", **frontmatter: Any) -> Self:
        return self.markdown(f"skills/{name}/SKILL.md", body, **frontmatter)

    def command(self, name: str, body: str = "Do it.", **frontmatter: Any) -> Self:
        return self.markdown(f"commands/{name}.md", body, **frontmatter)

    def agent(self, name: str, body: str = "You review code.", **frontmatter: Any) -> Self:
        return self.markdown(f"agents/{name}.md", body, **frontmatter)

    def markdown(self, path: str, body: str = "Text.", **frontmatter: Any) -> Self:
        lines = [f"{key}: {json.dumps(value)}\n" for key, value in {"description": "For tests", **frontmatter}.items()]
        return self.file(path, f"---\n{''.join(lines)}---\n{body}\n")

    def hook(self, command: str = "echo checked", event: str = "PreToolUse", matcher: str = "", **handler: Any) -> Self:
        hooks = self.read_json("hooks/hooks.json", {"hooks": {}})
        group = {"matcher": matcher, "hooks": [{"type": "command", "command": command, **handler}]}
        hooks["hooks"].setdefault(event, []).append(group)
        return self.json("hooks/hooks.json", hooks)

    def mcp(self, name: str, /, **server: Any) -> Self:
        servers = self.read_json(".mcp.json", {"mcpServers": {}})
        servers["mcpServers"][name] = server
        return self.json(".mcp.json", servers)


def read_tree(folder: Path | str) -> Entries:
    """What is on disk, in a form that compares equal to `Tree.entries`."""
    entries: Entries = {}
    for parent, folders, files in os.walk(folder):
        for path in (Path(parent, name) for name in folders + files):
            name = path.relative_to(folder).as_posix()
            if path.is_symlink():
                entries[name] = Link(os.readlink(path))
            elif path.is_file():
                entries[name] = File(path.read_bytes(), bool(path.stat().st_mode & 0o100))
    return entries
