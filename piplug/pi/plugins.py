"""An active plugin and its components, as the index recorded them at consent."""

from __future__ import annotations

import json
import os
import re
from collections.abc import Mapping, Sequence
from typing import Any, Literal, NamedTuple

from piplug.claude.configuration import Configuration
from piplug.model.plugins import Document, Inventory, Server, short_name
from piplug.plugin.frontmatter import parse_markdown
from piplug.plugin.support import server_gap
from piplug.plugin.triggers import is_guard
from piplug.secrets import MIN_LENGTH
from piplug.store.layout import Layout
from piplug.store.migrations import empty_inventory
from piplug.util.documents import read_file

Kind = Literal["skills", "commands", "agents", "output_styles"]
HIDDEN = "[sensitive option]"


class Plugin(NamedTuple):
    """Plain JSON, so that a restarted child can be given the very plugins that the last one had."""

    name: str
    root: str
    data: str | Sequence[str]  # its data folder; or the scope, name and supplier, whose hash names that
    inventory: Inventory
    off: list[str]
    options: Mapping[str, object]
    folder: str | None = None  # in the store
    digest: str = ""
    imported: bool = False  # it is loose configuration, from `import --config`
    code: Mapping[str, str] = {}  # for an install of Claude Code's, the accepted hash of each file that runs
    withheld: str = ""  # why none of it may run
    configuration: Configuration | None = None  # for a folder of Claude Code's, whose components have no prefix
    linked: bool = False  # `root` is its author's own folder

    @property
    def has_guards(self) -> bool:
        return any(map(is_guard, self.inventory["hooks"]))

    def data_folder(self, layout: Layout) -> str:
        if isinstance(self.data, str):
            return self.data
        scope, name, *supplier = self.data
        return layout.data(scope, name, supplier)

    def withhold(self, reason: str) -> Plugin:
        """Only its guards remain, to give no verdict, so that they do not lapse unseen."""
        inventory = empty_inventory()
        inventory["prefix"] = self.inventory["prefix"]
        inventory["hooks"] = list(filter(is_guard, self.inventory["hooks"]))
        return self._replace(inventory=inventory, withheld=reason)

    def option(self, key: str) -> str:
        value = self.options.get(key)
        if value is None:
            return ""
        items = value if isinstance(value, list) else [value]
        return ",".join(item if isinstance(item, str) else json.dumps(item) for item in items)

    def is_sensitive(self, key: str) -> bool:
        return bool(self.inventory["options"].get(key, {}).get("sensitive"))

    def hide_secrets(self, content: Any) -> Any:
        """`content`, with the sensitive options hidden in each of its texts. A very short one would match by chance."""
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
        plain = {value for value in map(str.strip, map(str, values)) if len(value) >= MIN_LENGTH}
        escaped = {json.dumps(value, ensure_ascii=only)[1:-1] for value in plain for only in (True, False)}
        return sorted(plain | escaped, key=len, reverse=True)


class News(NamedTuple):
    """Of Claude Code's configuration that waits for the person. It is said after pi's question, which may settle it."""

    message: str
    once: bool = False  # else it is said in every session, and is about a project's trust
    urgent: bool = False


class Component(NamedTuple):
    """A skill, command, agent or output style."""

    plugin: Plugin
    kind: Kind
    document: Document

    @property
    def name(self) -> str:
        return self.document["name"]

    @property
    def own_name(self) -> str | None:
        """The `name` in its frontmatter, less its plugin's prefix."""
        name = self.meta.get("name")
        return name.strip().removeprefix(f"{self.plugin.inventory['prefix']}:") if isinstance(name, str) else None

    @property
    def meta(self) -> Mapping[str, object]:
        return self.document.get("meta", {})

    @property
    def path(self) -> str:
        return os.path.join(self.plugin.root, self.document["path"])

    @property
    def is_forked(self) -> bool:
        """Whether this skill runs in an agent of its own."""
        return self.meta.get("context") == "fork"

    def body(self) -> str:
        content = self.document.get("content")
        return (parse_markdown(read_file(self.path)).body if content is None else content).strip()


def configurations(plugins: list[Plugin]) -> list[Configuration]:
    """Those of Claude Code's folders, strongest first."""
    return [plugin.configuration for plugin in plugins if plugin.configuration]


def enabled_components(plugins: list[Plugin], *kinds: Kind) -> dict[str, Component]:
    """Those that are on, by full name. Of two with one name, the first wins."""
    found: dict[str, Component] = {}
    for plugin in plugins:
        for kind in kinds:
            for document in plugin.inventory[kind]:
                if not plugin.off or short_name(document["name"]) not in plugin.off:
                    found.setdefault(document["name"], Component(plugin, kind, document))
    return found


def find_component(among: dict[str, Component], name: str, near: Plugin | None = None) -> Component | None:
    """By full name, or by the name less its prefix: in the plugin `near`, or wherever that is unique.

    The name in a component's frontmatter serves where no component is listed under it.
    """
    spellings = [name, f"{near.inventory['prefix']}:{name}"] if near else [name]
    for spelling in spellings:
        renamed = (
            c for c in among.values() if c.own_name and f"{c.plugin.inventory['prefix']}:{c.own_name}" == spelling
        )
        if component := among.get(spelling) or next(renamed, None):
            return component
    short = [component for full, component in among.items() if short_name(full) == name]
    short = short or [component for component in among.values() if component.own_name == name]
    return short[0] if len(short) == 1 else None


def as_pi_spells(name: str) -> str:
    """A server's name as it stands in the names of its tools."""
    return re.sub(r"\W", "_", name, flags=re.ASCII)


def named_servers(plugins: list[Plugin]) -> dict[str, tuple[Plugin, Server]]:
    """Those that are on and that pi can use, under the names that Claude Code gives them."""
    found: dict[str, tuple[Plugin, Server]] = {}
    for plugin in plugins:
        for server in plugin.inventory["mcp_servers"]:
            if server["name"] in plugin.off or server_gap(plugin.inventory, server):
                continue
            # Imported hooks and agents know a server by the name that it had in the configuration.
            name = server["name"] if plugin.imported else f"plugin_{plugin.inventory['prefix']}_{server['name']}"
            name = re.sub(r"[^\w-]", "_", name, flags=re.ASCII)
            if plugin.imported and as_pi_spells(name) in map(as_pi_spells, found):
                continue  # As in Claude Code, a project's server takes the place of the user's.
            while as_pi_spells(name) in map(as_pi_spells, found):
                name += "2"
            found[name] = plugin, server
    return found
