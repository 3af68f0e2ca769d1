"""What Claude Code has installed. Its folder is only ever read, and a damaged file there is only a warning."""

from __future__ import annotations

import os
import re
from collections.abc import Callable, Collection, Mapping
from contextlib import suppress
from typing import NamedTuple

from piplug.errors import PiplugError
from piplug.model.names import is_name
from piplug.plugin.locations import CATALOG, MCP
from piplug.sources.registry import working_folder
from piplug.store.index import read_index
from piplug.store.layout import Layout, ancestors, claude_folder, is_home, is_home_or_above, is_same_folder
from piplug.util.documents import Json, parse_object, read_file

BOOKKEEPING = (".in_use", ".orphaned_at")  # what Claude Code itself writes into a plugin's folder
CLAUDE_CONSENT = "claude_plugins"  # in the index's settings, once `setup` has had its yes
FOLDERS_OFF = "claude_folders_off"  # likewise, after `setup --no-claude`
USER_ROW, PROJECT_ROW = "claude-folder:", "claude-project:"  # each is followed by a path, and holds an answer
_PROJECT_MARKS = (".claude", MCP, "CLAUDE.md", "CLAUDE.local.md")
_MARKETPLACES = "known_marketplaces.json"


class ClaudeInstall(NamedTuple):
    name: str
    marketplace: str
    scope: str
    enabled: bool
    path: str
    version: str | None
    commit: str | None
    declared: Json  # what Claude Code kept of the marketplace entry
    is_copy: bool  # else `path` is inside a folder marketplace
    project: str | None = None  # the folder that it was installed for

    @property
    def spec(self) -> str:
        return f"{self.name}@{self.marketplace}"

    @property
    def key(self) -> str:
        """The same across updates."""
        return f"{self.spec} {self.project}" if self.project else self.spec


class ClaudeConfig:
    def __init__(self, warn: Callable[[str], None]) -> None:
        self.folder = claude_folder()
        self.plugins = os.environ.get("CLAUDE_CODE_PLUGIN_CACHE_DIR") or os.path.join(self.folder, "plugins")
        self._records = os.path.join(self.plugins, "installed_plugins.json")
        self._warn = warn
        self.unreadable: list[str] = []  # damaged files that say what is installed or enabled

    def read(self, *parts: str) -> Json:
        path = os.path.join(*parts)
        try:
            return parse_object(read_file(path), path, "bad-config")
        except (FileNotFoundError, NotADirectoryError):
            return {}
        except (PiplugError, OSError) as error:
            reason = error.message if isinstance(error, PiplugError) else f"`{path}`: {error.strerror}"
            if os.path.basename(path) != _MARKETPLACES:
                self.unreadable.append(path)
            self._warn(left_out(reason))
            return {}

    def settings(self, project: str | None = None) -> list[Json]:
        """Weakest first. `project` is given only if the person has trusted it."""
        files = [(self.folder, "settings.json")]
        if project:
            files += [(project, ".claude/settings.json"), (project, ".claude/settings.local.json")]
        return [self.read(*file) for file in files]

    def marketplaces(self) -> dict[str, Json]:
        return {name: row for name, row in self.read(self.plugins, _MARKETPLACES).items() if isinstance(row, dict)}

    def installs(self, cwd: str, agent: str) -> list[ClaudeInstall]:
        """The user's, and those of the project around `cwd` if pi or piplug has a yes for it."""
        rows = self.read(self._records).get("plugins", {})
        if not isinstance(rows, dict):
            self.unreadable.append(self._records)
            self._warn("Claude Code's `installed_plugins.json` is damaged, so its plugins are left out")
        if not rows or not isinstance(rows, dict):
            return []
        project = trusted_project(cwd, agent)
        enabled = _enabled(self.settings(project))
        if not project and (project := _trusted_in_piplug(rows, cwd, agent)):
            # A pull changes these with no question, so they switch only what was installed for the project.
            declared = _enabled(self.settings(project))
            enabled |= {key: True for key in rows if declared.get(key) is True and project in _projects_of(rows[key])}
        found = []
        for key, records in rows.items():
            name, _, marketplace = key.partition("@")
            records = records if isinstance(records, list) else [records]
            if not (is_name(name) and is_name(marketplace) and all(isinstance(r, dict) for r in records)):
                self._warn(f"Claude Code's record of `{key}` is damaged, so it is left out")
                continue
            here = [r for r in records if not r.get("projectPath") or r["projectPath"] == project]
            if here:
                record = max(here, key=lambda r: bool(r.get("projectPath")))
                found.append(self._install(name, marketplace, record, enabled.get(key) is True))
        return found

    def enabled_anywhere(self, cwd: str, agent: str) -> list[ClaudeInstall]:
        """Those that pi would find here, outside any project, or in a project that Claude Code or pi has on record."""
        rows = self.read(self._records).get("plugins")
        folders = {cwd, os.path.abspath(os.sep), *_trust_answers(agent)}
        for records in rows.values() if isinstance(rows, dict) else ():
            folders |= _projects_of(records)
        found = (install for folder in filter(os.path.isdir, folders) for install in self.installs(folder, agent))
        return list({install.key: install for install in found if install.enabled}.values())

    def _install(self, name: str, marketplace: str, record: Json, enabled: bool) -> ClaudeInstall:
        def field(key: str) -> str | None:
            return record[key] if isinstance(record.get(key), str) and "\0" not in record[key] else None

        version = field("version")
        cached = os.path.join(self.plugins, "cache", marketplace, name, re.sub(r"[^\w.-]", "-", version or "unknown"))
        declared = record["entryDeclarations"] if isinstance(record.get("entryDeclarations"), dict) else {}
        scope = "project" if record.get("projectPath") else "user"
        path = copy = field("installPath") or cached
        if isinstance(relative := declared.get("relativeSource"), str):
            from piplug.sources.spec import claude_marketplace_source

            # A folder marketplace's plugins load from the folder, not from the copy.
            source = claude_marketplace_source(self.marketplaces().get(marketplace, {}))
            folder = source and working_folder(source[0])
            if folder and os.path.isdir(in_place := os.path.join(folder, relative)):
                path = os.path.normpath(in_place)
        commit, project = field("gitCommitSha"), field("projectPath")
        return ClaudeInstall(name, marketplace, scope, enabled, path, version, commit, declared, path == copy, project)

    def catalog_file(self, marketplace: str) -> str | None:
        location = self.marketplaces().get(marketplace, {}).get("installLocation")
        paths = (location, f"{location}/{CATALOG}") if isinstance(location, str) else ()
        return next((path for path in paths if os.path.isfile(path)), None)


def left_out(reason: str) -> str:
    """One wording, so that a file which two readers want is named once."""
    return f"A file of Claude Code's is left out: {reason}"


def _enabled(settings: list[Json]) -> Json:
    """`settings` are weakest first."""
    tables = (file["enabledPlugins"] for file in settings if isinstance(file.get("enabledPlugins"), dict))
    return {key: switch for table in tables for key, switch in table.items()}


def _projects_of(records: object) -> set[str]:
    """The folders that one plugin is installed for."""
    rows = records if isinstance(records, list) else [records]
    return {row["projectPath"] for row in rows if isinstance(row, dict) and isinstance(row.get("projectPath"), str)}


def _trusted_in_piplug(rows: Mapping[str, object], cwd: str, agent: str) -> str | None:
    """The nearest project that has plugins installed for it, if it has had a yes to `trust`."""
    projects = {project for records in rows.values() for project in _projects_of(records)}
    root = next((folder for folder in ancestors(cwd) if folder in projects), None)
    with suppress(OSError, PiplugError):
        answer = root and read_index(Layout(agent)).settings.get(PROJECT_ROW + root)
        return root if isinstance(answer, dict) and answer.get("accepted") else None
    return None


def checkout_ancestors(cwd: str) -> list[str]:
    """`cwd`, and the folders above it up to the top of its checkout. The home folder and above count only as `cwd`."""
    home, (first, *above) = ancestors(os.path.expanduser("~")), ancestors(cwd)
    found = [first]
    for folder in above:
        if folder in home or os.path.exists(os.path.join(found[-1], ".git")):
            break
        found.append(folder)
    return found


def project_roots(cwd: str, rows: Collection[str] = ()) -> list[str]:
    """Those of `checkout_ancestors` that have configuration. The home folder is no project.

    One with an answer among `rows` counts even if its files are gone, since its guards must not go unseen.
    """
    return [
        folder
        for folder in checkout_ancestors(cwd)
        if PROJECT_ROW + folder in rows or any(os.path.lexists(os.path.join(folder, name)) for name in _PROJECT_MARKS)
        if not (is_home_or_above(folder) or _holds_users_folder(folder))
    ]


def _holds_users_folder(folder: str) -> bool:
    """A repository of dotfiles may hold the user's folder, or be it."""
    return any(is_same_folder(path, claude_folder()) for path in (folder, os.path.join(folder, ".claude")))


def _trust_answers(agent: str) -> Json:
    try:
        return parse_object(read_file(os.path.join(agent, "trust.json")), "trust.json", "bad-config")
    except (OSError, PiplugError):
        return {}


def trusted_project(cwd: str, agent: str) -> str | None:
    """The project around `cwd`, if pi's `trust.json` has a yes for it. The nearest answer counts."""
    if not (answers := _trust_answers(agent)):
        return None
    folders = ancestors(cwd)
    root = next((f for f in folders if not is_home(f) and os.path.isdir(os.path.join(f, ".claude"))), folders[0])
    answer = next((answers[f] for f in folders[folders.index(root) :] if isinstance(answers.get(f), bool)), False)
    return root if answer else None
