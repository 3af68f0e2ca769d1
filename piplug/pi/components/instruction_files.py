"""Which instruction files apply in a session: at its start, and to a file that the model touches."""

import os
from collections.abc import Iterator, Sequence
from functools import partial
from pathlib import PurePath
from typing import NamedTuple

from piplug.claude.config import project_roots
from piplug.claude.configuration import Configuration
from piplug.claude.instruction_text import covers
from piplug.claude.instructions import Instruction, Reader, page_name
from piplug.pi.channel import Host
from piplug.pi.hooks.calls import Calls
from piplug.store.layout import claude_folder
from piplug.util.globs import matches_glob
from piplug.util.paths import is_inside


class Found(NamedTuple):
    file: Instruction
    base: str  # the folder that its patterns start from

    def applies_to(self, path: PurePath) -> bool:
        if not self.file.patterns:
            return True
        return path.is_relative_to(self.base) and covers(self.file.patterns, str(path.relative_to(self.base)))


class InstructionFiles:
    """Those for the start are read once, as this is made."""

    def __init__(self, host: Host, calls: Calls, configurations: Sequence[Configuration]) -> None:
        """`configurations` are strongest first."""
        self._session, self._permissions = calls.session, calls.permissions
        self._cwd = os.path.realpath(self._session.cwd)
        trusted = [one for one in reversed(configurations) if one["trusted"]]
        self._trusted_roots = [one["project"] for one in trusted if one["project"]]  # outermost first
        self._roots = project_roots(self._cwd)  # trusted or not, nearest first
        self._page = page_name(self._roots)
        self._excludes = [pattern.lstrip("/") for one in trusted for pattern in one["instruction_excludes"]]
        self._accepted = {path for one in trusted for path in one["outside_imports"]}
        found = [found for one in trusted for found in self._read(host, one)]
        self._rules = [rule for rule in found if rule.file.patterns]
        self.at_start = [file for file, _ in found if not file.patterns]
        self._sent_at_start = {os.path.realpath(file.path) for file in self.at_start}

    def for_file(self, host: Host, touched: str, agent_id: str | None) -> list[Instruction]:
        """The rules that match it, and the files of the folders on the way to it."""
        path = self._in_checkout(PurePath(touched), agent_id)
        below = [str(folder) for folder in reversed(path.parents) if PurePath(self._cwd) in folder.parents]
        nested = [Found(file, folder) for folder in below for file in self._read_nested(host, folder)]
        applying = (found.file for found in (*self._rules, *nested) if found.applies_to(path))
        return [file for file in applying if os.path.realpath(file.path) not in self._sent_at_start]

    def _in_checkout(self, path: PurePath, agent_id: str | None) -> PurePath:
        """An agent's worktree is a copy of the project, and has the project's instructions."""
        for folder in (self._session.folder_of(agent_id), self._session.cwd):
            if path.is_relative_to(folder):
                return self._cwd / path.relative_to(folder)
        return PurePath(os.path.realpath(path))

    def _read(self, host: Host, configuration: Configuration) -> Iterator[Found]:
        reader, scope = self._reader(host, configuration["project"]), configuration["scope"]
        if project := configuration["project"]:
            return (Found(file, os.path.realpath(project)) for file in reader.folder(project, scope, self._page))
        return (Found(file, self._cwd) for file in reader.folder(configuration["folder"], scope))

    def _read_nested(self, host: Host, folder: str) -> list[Instruction]:
        if not self._roots:  # Nothing was accepted here, so only what pi would read if it started in that folder.
            return self._reader(host, folder).page(os.path.join(folder, "CLAUDE.md"))
        if self._roots[0] not in self._trusted_roots:
            return []
        reader = self._reader(host, self._trusted_roots[0])
        return [*reader.folder(folder, "project", self._page), *reader.folder(folder, "local")]

    def _reader(self, host: Host, project: str | None) -> Reader:
        return Reader(partial(self._admits, host, project), partial(self._session.warn, host))

    def _admits(self, host: Host, project: str | None, path: str) -> bool:
        """The user's own files, which have no `project`, may import from anywhere."""
        real = os.path.realpath(path)
        if self._excludes and any(matches_glob(one.lstrip("/"), *self._excludes) for one in (path, real)):
            return False
        # A rule that keeps the model out of the user's folder is not aimed at the instructions there.
        is_the_users = not project and PurePath(path).is_relative_to(claude_folder())
        if not is_the_users and self._permissions.denies_reading(path):
            return False
        if project and not is_inside(real, os.path.realpath(project)) and real not in self._accepted:
            self._session.warn(host, f"The instructions in `{real}` are left out, since they are outside the project")
            return False
        return True
