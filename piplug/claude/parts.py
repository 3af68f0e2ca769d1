"""The parts of a folder that need a yes: what runs, what is set, and what comes from outside the project."""

from __future__ import annotations

import os
from collections.abc import Iterable, Mapping
from functools import cached_property
from typing import NotRequired, TypedDict

from piplug.claude.configuration import agent_hooks, agent_servers
from piplug.claude.environment import is_reserved, redirects
from piplug.claude.folders import with_tilde
from piplug.claude.reading import Reading
from piplug.claude.scripts import ProjectScripts
from piplug.model.plugins import Action, Behaviour, Document, Hook, Server, command_words
from piplug.plugin.behaviour import (
    describe_hook,
    describe_server,
    describe_span,
    describe_variable,
    documents,
    identity,
    redacted,
)
from piplug.util.documents import fingerprint
from piplug.util.paths import is_inside


class Part(TypedDict):
    key: str  # a hash of all its fields, the secret ones too
    behaviour: Behaviour
    scripts: dict[str, str]  # the project's scripts that it leads to, and their hashes
    value: NotRequired[str]  # a variable's, unless it is a secret


def _part(behaviour: Behaviour, scripts: dict[str, str] | None = None) -> Part:
    return {"key": fingerprint(identity(behaviour))[:32], "behaviour": behaviour, "scripts": scripts or {}}


def hook_key(hook: Hook) -> str:
    return _part(describe_hook(hook))["key"]


def scripts_of(parts: Iterable[Part]) -> dict[str, str]:
    return {path: digest for part in parts for path, digest in part["scripts"].items()}


def _words(action: Action) -> list[str]:
    return [str(word) for word in command_words(action)]


class Parts:
    """Those of one reading. In the user's folder no script is traced, since edits there need no new yes."""

    def __init__(self, reading: Reading, cwd: str, variables: Mapping[str, str]) -> None:
        """`variables` are the project's, through which a command may name a script."""
        self.reading = reading
        self._root = root = reading.folder.project
        self._scripts = ProjectScripts(root, cwd, variables) if root else None
        # A variable's own scripts do not depend on the other variables, so that a change to one holds up no other.
        self._own_scripts = ProjectScripts(root, cwd, {}) if root else None

    @cached_property
    def outside_imports(self) -> list[str]:
        if not self._root:
            return []
        from piplug.claude.instructions import outside_imports

        return outside_imports(self._root, self.reading.folder.scope)

    def _running(self, behaviour: Behaviour, words: list[str], file: str) -> Part:
        beside = os.path.dirname(os.path.join(self.reading.folder.path, file))
        return _part(behaviour, self._scripts.of(words, beside) if self._scripts else None)

    def hook(self, hook: Hook) -> Part:
        return self._running(describe_hook(hook), _words(hook["handler"]), hook["file"])

    def server(self, server: Server) -> list[Part]:
        config = server["config"]
        words = [*_words(config), config.get("headersHelper", "")]
        if folder := config.get("cwd"):
            words += [f"{folder}/{word}" for word in words]
        return [self._running(behaviour, words, server["file"]) for behaviour in describe_server("mcp", server)]

    def span(self, document: Document, command: str) -> Part:
        return self._running(describe_span(document, command), [command], document["path"])

    def document(self, document: Document) -> list[Part]:
        """Less a skill's hooks, which the inventory lists with the others."""
        name, path = document["name"], document["path"]
        parts = [self.span(document, span) for span in document.get("spans", ())]
        parts += [self.hook({**hook, "owner": name}) for hook in agent_hooks(document)]
        for server in agent_servers(document):
            if not isinstance(server, str):
                parts += self.server({**server, "name": f"{server['name']} of {name}"})
        real = os.path.realpath(os.path.join(self.reading.folder.path, path))
        return [*parts, self.outside(real)] if self._root and not is_inside(real, self._root) else parts

    def variable(self, name: str, value: str) -> Part:
        """Such as `BASH_ENV` name a script that then runs with every command."""
        behaviour = describe_variable(name, value)
        part = _part(behaviour, self._own_scripts.of([value]) if self._own_scripts and redirects(name) else None)
        is_plain = redacted(behaviour)["detail"] == behaviour["detail"] != "***"
        return {**part, "value": value} if is_plain else part

    def exclusion(self, pattern: str) -> Part:
        """A project's can keep the user's own instructions from the model."""
        return _part({"kind": "exclude", "name": pattern, "detail": ""})

    def allowance(self, rule: str) -> Part:
        return _part({"kind": "allow", "name": rule, "detail": ""})

    def outside(self, path: str) -> Part:
        return _part({"kind": "import", "name": with_tilde(path), "detail": ""})

    def all(self) -> list[Part]:
        inventory, settings = self.reading.inventory, self.reading.settings
        return [
            *map(self.hook, inventory["hooks"]),
            *(part for server in inventory["mcp_servers"] for part in self.server(server)),
            *(part for _, document in documents(inventory) for part in self.document(document)),
            *(self.variable(name, value) for name, value in settings.env.items() if not is_reserved(name)),
            *map(self.allowance, settings.permissions["allow"]),
            *map(self.exclusion, settings.instruction_excludes),
            *map(self.outside, self.outside_imports),
        ]
