"""The plugins that are active in a folder, as the index recorded them at consent."""

from __future__ import annotations

import json
import os
import re
from typing import Any, Literal, NamedTuple, cast

from piplug.catalog.claude import ClaudeConfig
from piplug.documents import read_file
from piplug.errors import PiplugError
from piplug.install.listing import CLAUDE_CONSENT, by_precedence, installed
from piplug.install.options import missing_options, option_values
from piplug.install.session import Session
from piplug.model import Document, Inventory, Json, Record, Server
from piplug.pi.channel import explain
from piplug.pi.tools import as_pi_spells
from piplug.plugin.frontmatter import parse_markdown
from piplug.plugin.support import server_gap
from piplug.store.layout import USER

Kind = Literal["skills", "commands", "agents", "output_styles"]
HIDDEN = "[sensitive option]"


class Plugin(NamedTuple):
    """Plain JSON, so that a restarted child can be given the very plugins that the last one had."""

    name: str
    root: str
    data: str
    inventory: Inventory
    off: list[str]
    options: Json
    folder: str | None  # in the store

    def variables(self, project: str) -> dict[str, str]:
        os.makedirs(self.data, mode=0o700, exist_ok=True)
        return {"CLAUDE_PLUGIN_ROOT": self.root, "CLAUDE_PLUGIN_DATA": self.data, "CLAUDE_PROJECT_DIR": project}

    def option(self, key: str) -> str:
        value = self.options.get(key)
        parts = [] if value is None else value if isinstance(value, list) else [value]
        return ",".join(part if isinstance(part, str) else json.dumps(part) for part in parts)

    def is_sensitive(self, key: str) -> bool:
        return bool(self.inventory["options"].get(key, {}).get("sensitive"))

    def hide_secrets(self, content: Any) -> Any:
        """In every text of what the plugin's own processes have said. A very short value would match by chance."""
        if isinstance(content, dict):
            return {self.hide_secrets(key): self.hide_secrets(inner) for key, inner in content.items()}
        if isinstance(content, list):
            return [self.hide_secrets(inner) for inner in content]
        for secret in self._secrets() if content and isinstance(content, str) else ():
            content = content.replace(secret, HIDDEN)
        return content

    def _secrets(self) -> list[str]:
        """As they may be printed: each item of a list, trimmed, or escaped for JSON. The longest come first."""
        values: list[object] = []
        for key in filter(self.is_sensitive, self.options):
            values += [self.option(key), *(items if isinstance(items := self.options[key], list) else ())]
        plain = {value for value in map(str.strip, map(str, values)) if len(value) > 3}
        escaped = {json.dumps(value, ensure_ascii=only)[1:-1] for value in plain for only in (True, False)}
        return sorted(plain | escaped, key=len, reverse=True)


class Part(NamedTuple):
    """A skill, command, agent or output style."""

    plugin: Plugin
    kind: Kind
    document: Document

    @property
    def name(self) -> str:
        return self.document["name"]

    @property
    def meta(self) -> Json:
        return self.document.get("meta", {})

    @property
    def path(self) -> str:
        return os.path.join(self.plugin.root, self.document["path"])

    def body(self) -> str:
        content = self.document.get("content")
        return (parse_markdown(read_file(self.path)).body if content is None else content).strip()


def parts(plugins: list[Plugin], *kinds: Kind) -> dict[str, Part]:
    """Those that are on, by full name. Of two with one name, the first wins."""
    found: dict[str, Part] = {}
    for plugin in plugins:
        for kind in kinds:
            for document in plugin.inventory[kind]:
                if document["name"].partition(":")[2] not in plugin.off:
                    found.setdefault(document["name"], Part(plugin, kind, document))
    return found


def find_part(among: dict[str, Part], name: str, near: Plugin | None = None) -> Part | None:
    """By full name, or by the name less its prefix: in the plugin `near`, or wherever that is unique."""
    if part := among.get(name) or (near and among.get(f"{near.inventory['prefix']}:{name}")):
        return part
    short = [part for full, part in among.items() if full.partition(":")[2] == name]
    return short[0] if len(short) == 1 else None


def named_servers(plugins: list[Plugin]) -> dict[str, tuple[Plugin, Server]]:
    """Those that are on and that pi can use, under the names that Claude Code gives them."""
    found: dict[str, tuple[Plugin, Server]] = {}
    for plugin in plugins:
        for server in plugin.inventory["mcp_servers"]:
            if server["name"] not in plugin.off and not server_gap(plugin.inventory, server):
                name = re.sub(r"[^\w-]", "_", f"plugin_{plugin.inventory['prefix']}_{server['name']}", flags=re.ASCII)
                while as_pi_spells(name) in map(as_pi_spells, found):
                    name += "2"
                found[name] = plugin, server
    return found


def active_plugins(session: Session) -> list[Plugin]:
    """One that cannot load is a warning, and the rest load."""
    plugins = []
    for scope, record, hidden in by_precedence(installed(session)):
        if record["enabled"] and not hidden:
            try:
                plugins.append(_own(session, scope.key, record))
            except (PiplugError, OSError) as error:
                session.warn(f"`{record['name']}` does not load: {explain(error)}")
    if session.index.settings.get(CLAUDE_CONSENT):
        plugins += _from_claude(session)
    owners: dict[str, str] = {}
    for plugin in plugins:
        if (first := owners.setdefault(prefix := plugin.inventory["prefix"], plugin.name)) != plugin.name:
            session.warn(
                f"`{first}` and `{plugin.name}` share the prefix `{prefix}`; where names clash, `{first}` wins"
            )
    return plugins


def _own(session: Session, scope: str, record: Record) -> Plugin:
    layout, name = session.layout, record["name"]
    if not os.path.isdir(root := layout.tree(record["folder"])):
        raise PiplugError("damaged", "Its files are missing", "Run `/plugin verify --repair`")
    options = option_values(layout, scope, record)
    for key in missing_options(record, options):
        command = f"/plugin config {name} {key}{'' if scope == USER else ' --project'}"
        session.warn(f"`{name}` needs its option `{key}`; set it with `{command}`")
    return Plugin(name, root, layout.data(scope, record), record["inventory"], record["off"], options, record["folder"])


def _from_claude(session: Session) -> list[Plugin]:
    from piplug.pi.claude import claude_plugins

    (settings,) = ClaudeConfig(session.warn).settings()
    plugins = []
    for install, inventory, _ in claude_plugins(session):
        stored: object = settings
        for key in ("pluginConfigs", f"{install.name}@{install.marketplace}", "options"):
            stored = stored.get(key) if isinstance(stored, dict) else None
        defaults = {key: option["default"] for key, option in inventory["options"].items() if "default" in option}
        options = defaults | (stored if isinstance(stored, dict) else {})
        # Claude Code's own data folder is inside its config folder, which piplug only reads.
        source = {"kind": "folder", "location": f"claude:{install.marketplace}"}
        data = session.layout.data(USER, cast(Record, {"name": install.name, "source": source, "marketplace": None}))
        off = ["hooks"] if settings.get("disableAllHooks") is True else []
        plugins.append(Plugin(install.name, install.path, data, inventory, off, options, None))
    return plugins
