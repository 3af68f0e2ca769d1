"""One of Claude Code's settings files: what pi takes from it, and what it leaves behind."""

from __future__ import annotations

import json
import os
from typing import NamedTuple

from piplug.claude.configuration import Permissions
from piplug.claude.environment import is_reserved
from piplug.errors import PiplugError, as_error
from piplug.util.documents import Json, parse_object, read_file

_USED = (
    *("$schema", "env", "permissions", "hooks", "disableAllHooks", "outputStyle", "claudeMdExcludes"),
    "disableSkillShellExecution",
    *("enabledPlugins", "extraKnownMarketplaces", "pluginConfigs"),
    *("disabledMcpjsonServers", "enabledMcpjsonServers", "enableAllProjectMcpServers"),
)
_RULE_LISTS = ("allow", "ask", "deny")


def read_document(path: str) -> tuple[Json, str]:
    """Its content, or why it cannot be read. A file that is absent or blank has nothing in it."""
    if not os.path.lexists(path):
        return {}, ""
    if not os.path.isfile(path):  # A link to a terminal or a pipe would keep its reader waiting.
        return {}, f"`{path}` is not a file"
    try:
        data = read_file(path)
        return parse_object(data, path, "bad-config") if data.removeprefix(b"\xef\xbb\xbf").strip() else {}, ""
    except (PiplugError, OSError) as error:
        return {}, as_error(error).message


def table_in(document: Json, key: str) -> Json:
    return document[key] if isinstance(document.get(key), dict) else {}


def texts_in(document: Json, key: str) -> list[str]:
    """One value counts as a list of one. Whatever is no text is given as its JSON."""
    value = document.get(key)
    return [] if value is None else [_as_text(item) for item in (value if isinstance(value, list) else [value])]


def _as_text(value: object) -> str:
    return value if isinstance(value, str) else json.dumps(value)


class Settings(NamedTuple):
    path: str
    document: Json
    fault: str  # why it cannot be read

    @classmethod
    def read(cls, path: str) -> Settings:
        document, fault = read_document(path)
        for key in ("permissions", "hooks"):
            if document.get(key) and not isinstance(document[key], dict):
                return cls(path, {}, f"`{key}` in `{path}` is not a JSON object")
        return cls(path, document, fault)

    @property
    def env(self) -> dict[str, str]:
        return {name: _as_text(value) for name, value in table_in(self.document, "env").items() if value is not None}

    @property
    def permissions(self) -> Permissions:
        rules = table_in(self.document, "permissions")
        return {"allow": texts_in(rules, "allow"), "ask": texts_in(rules, "ask"), "deny": texts_in(rules, "deny")}

    @property
    def output_style(self) -> str | None:
        return style if isinstance(style := self.document.get("outputStyle"), str) else None

    @property
    def instruction_excludes(self) -> list[str]:
        return texts_in(self.document, "claudeMdExcludes")

    @property
    def disables_hooks(self) -> bool | None:
        """`None` if it does not say."""
        return switch if isinstance(switch := self.document.get("disableAllHooks"), bool) else None

    @property
    def declared_plugins(self) -> dict[str, bool]:
        return {spec: switch is True for spec, switch in table_in(self.document, "enabledPlugins").items()}

    @property
    def left_behind(self) -> list[str]:
        """The keys that have no effect in pi."""
        keys = [key for key in self.document if key not in _USED]
        if self.document.get("env") and not isinstance(self.document["env"], dict):
            keys.append("env")
        keys += [f"permissions.{key}" for key in table_in(self.document, "permissions") if key not in _RULE_LISTS]
        return keys + [f"env.{name}" for name in self.env if is_reserved(name)]
