"""A marketplace: a catalog, and the plugins that live beside it."""

from __future__ import annotations

from typing import Any, Self

from kit.plugin import Plugin, Tree

CATALOG = ".claude-plugin/marketplace.json"


class Marketplace(Tree):
    def __init__(self, name: str, *plugins: Plugin, **fields: Any) -> None:
        super().__init__()
        self.name = name
        self.catalog: dict[str, Any] = {"name": name, "owner": {"name": "Tests"}, "plugins": [], **fields}
        self.json(CATALOG, self.catalog)
        for plugin in plugins:
            self.plugin(plugin)

    def plugin(self, plugin: Plugin, **fields: Any) -> Self:
        """Put a plugin in `plugins/<name>` and list it, replacing an earlier version."""
        folder = f"plugins/{plugin.name}"
        return self.without(folder).include(folder, plugin).entry(plugin.name, f"./{folder}", **fields)

    def entry(self, name: str, source: Any, **fields: Any) -> Self:
        """List a plugin from any source, replacing an entry of that name."""
        self.delist(name).catalog["plugins"].append({"name": name, "source": source, **fields})
        return self.json(CATALOG, self.catalog)

    def delist(self, name: str) -> Self:
        self.catalog["plugins"] = [entry for entry in self.catalog["plugins"] if entry["name"] != name]
        return self.json(CATALOG, self.catalog)
