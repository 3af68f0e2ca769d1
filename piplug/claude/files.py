"""What one of Claude Code's installs holds now. Files are read again only when their status has moved."""

from __future__ import annotations

import json
import os
import re
from collections.abc import Callable, Iterator
from contextlib import suppress
from typing import TypedDict, TypeVar, cast

from piplug.claude.config import BOOKKEEPING, ClaudeConfig, ClaudeInstall
from piplug.claude.watch import file_hash, file_status
from piplug.errors import PiplugError
from piplug.model.plugins import READER, Inventory, all_servers
from piplug.plugin.behaviour import documents, runs
from piplug.project.root import PROJECT_FILE, find_project
from piplug.store.files import write_atomic
from piplug.store.layout import Layout
from piplug.util.documents import Json, fingerprint, parse_object, read_file
from piplug.util.paths import walk_through_links
from piplug.version import __version__

T = TypeVar("T")

UNWATCHED = {".git", "node_modules", "__pycache__", ".venv", *BOOKKEEPING}
# What follows `source` or an interpreter is code, whatever it is called.
EXECUTED = re.compile(r"(?:^|[\s;&|(/])(?:\.|source|(?:ba|da|z)?sh|python[\d.]*|node|ruby|perl)[ \t]+([^\n;&|<>]+)")
SCANNED_BYTES = 1 << 16


class Contents(TypedDict):
    inventory: Inventory
    entry: Json
    files: dict[str, str]  # each path, and a hash of its content
    code: list[str]  # those of `files` that run, or that declare what runs; the rest may be the plugin's own state


class InstallReader:
    def __init__(self, config: ClaudeConfig, layout: Layout, cwd: str, *, remember: bool) -> None:
        """Without `remember`, the cache is read but not written."""
        self.config, self.layout, self.cwd, self.remember = config, layout, cwd, remember
        self._project = find_project(cwd)

    def contents(self, install: ClaudeInstall) -> Contents:
        def read() -> Contents:
            from piplug.claude.inspection import entry_of, inspect_install

            inventory = inspect_install(self.config, install).inventory
            files = {path: file_hash(os.path.join(install.path, path)) for path in statuses}
            inventory["scripts"] = [path for path in inventory["scripts"] if path in files]
            code = _code(install.path, inventory, files)
            return {"inventory": inventory, "entry": entry_of(self.config, install), "files": files, "code": code}

        statuses = dict(file_statuses(install.path))
        depends_on = [os.path.isdir(install.path), statuses, file_status(self.config.catalog_file(install.marketplace))]
        return self._cached("contents", install, depends_on, read)

    def policy_refusal(self, install: ClaudeInstall) -> str:
        """Why a policy keeps it out, or an empty text. A policy that cannot be read allows nothing."""

        def judge() -> str:
            from piplug.claude.inspection import check_install_policy
            from piplug.project.policy import load_policies

            try:
                error = check_install_policy(self.config, load_policies(self.layout.policy, self._project), install)
            except PiplugError as unreadable:
                error = unreadable
            return error.message if error else ""

        files = [self.layout.policy, *([os.path.join(self._project, PROJECT_FILE)] if self._project else [])]
        if not (policies := {file: file_status(file) for file in files if os.path.lexists(file)}):
            return ""
        source = self.config.marketplaces().get(install.marketplace, {}).get("source")
        depends_on = [policies, source, file_status(self.config.catalog_file(install.marketplace))]
        return self._cached("policy", install, depends_on, judge)

    def _cached(self, kind: str, install: ClaudeInstall, depends_on: object, compute: Callable[[], T]) -> T:
        """Inspecting a plugin and parsing a policy are too slow for each of pi's starts."""
        return cached(self.layout, kind, install.key, [install, depends_on], compute, keeps=lambda _: self.remember)


def cached(
    layout: Layout, kind: str, key: str, depends_on: object, compute: Callable[[], T], *, keeps: Callable[[T], bool]
) -> T:
    """What `compute` gave, as JSON, for as long as `depends_on` is the same. `keeps` says whether to write it down."""
    file = layout.path("cache", f"claude-{kind}-{fingerprint(key)[:16]}.json")
    stamp = fingerprint(__version__, READER, depends_on)
    with suppress(OSError, PiplugError, KeyError):
        kept = parse_object(read_file(file), file, "bad-config")
        if kept["stamp"] == stamp:
            return cast(T, kept["value"])
    if keeps(value := compute()):
        with suppress(OSError):
            write_atomic(file, json.dumps({"stamp": stamp, "value": value}).encode(), mode=0o600, durable=False)
    return value


def file_statuses(root: str) -> Iterator[tuple[str, list[int] | None]]:
    """Links are followed, since what runs is their target."""
    for folder, folders, files in walk_through_links(root):
        folders[:] = sorted(set(folders) - UNWATCHED)
        prefix = os.path.join(folder, "").removeprefix(os.path.join(root, "")).replace(os.sep, "/")
        for name in sorted(set(files) - UNWATCHED):
            if os.path.isfile(path := os.path.join(folder, name)):
                yield prefix + name, file_status(path)


def _code(root: str, inventory: Inventory, files: dict[str, str]) -> list[str]:
    servers = all_servers(inventory)
    declaring = {hook["file"] for hook in inventory["hooks"]} | {server["file"] for server in servers}
    declaring |= {document["path"] for _, document in documents(inventory) if document.get("spans")}
    code: set[str] = set()
    found = {*inventory["scripts"], *inventory["extensions"], *(f"bin/{name}" for name in inventory["bin"])}
    texts = [run["detail"] for run in runs(inventory)]
    texts += [str(hook["handler"].get("command", "")) for hook in inventory["hooks"]]
    found |= {path for path in files if _is_linked_script(root, path)}
    while texts or found:
        for path in found & files.keys():
            with open(os.path.join(root, path), "rb") as file:
                texts.append(file.read(SCANNED_BYTES).decode(errors="replace"))
        code |= found
        named = {name for line in EXECUTED.findall("\n".join(texts)) for name in re.findall(r"[\w.-]+", line)}
        # A name with a suffix is a script already, or else data that the interpreter was given.
        found = {path for path in files if (name := path.rpartition("/")[2]) in named and "." not in name[1:]} - code
        texts = []
    return sorted((code | declaring) & files.keys())


def _is_linked_script(root: str, path: str) -> bool:
    """An inventory's `scripts` leaves out what is reached through a link."""
    from piplug.plugin.inventory import is_script
    from piplug.store.tree import HEAD, FileFacts

    real = os.path.realpath(os.path.join(root, path))
    if real == os.path.normpath(os.path.join(os.path.realpath(root), path)):
        return False
    with open(real, "rb") as file:
        return is_script(real, FileFacts("exec" if os.access(real, os.X_OK) else "file", 0, file.read(HEAD)))
