"""Claude Code's config folder, changed as its `plugin` commands change it."""

from __future__ import annotations

from pathlib import Path

from kit.cli import Cli, Json
from kit.marketplace import Marketplace
from kit.plugin import Plugin, Tree


class ClaudeCode:
    """A marketplace named `shop` comes from `acme/shop` on GitHub."""

    def __init__(self, cli: Cli) -> None:
        self.folder = cli.claude
        self.marketplaces: dict[str, Marketplace] = {}
        self.records: Json = {}
        self.enabled: dict[str, bool] = {}

    def install(self, plugin: Plugin, marketplace: str = "shop", project: Path | None = None) -> Path:
        """Install or update a plugin, and return its folder."""
        self.marketplaces.setdefault(marketplace, Marketplace(marketplace)).plugin(plugin)
        path = plugin.write(self.folder / "plugins/cache" / marketplace / plugin.name / plugin.version)
        record = {"scope": "user", "installPath": str(path), "version": plugin.version}
        if project:
            record |= {"scope": "project", "projectPath": str(project)}
        spec = f"{plugin.name}@{marketplace}"
        others = [other for other in self.records.get(spec, []) if other["scope"] != record["scope"]]
        self.records[spec] = [*others, record]
        self.enabled[spec] = True
        self.save()
        return path

    def save(self) -> None:
        tree, known = Tree(), {}
        for name, marketplace in self.marketplaces.items():
            location = f"plugins/marketplaces/{name}"
            tree.include(location, marketplace)
            source = {"source": "github", "repo": f"acme/{name}"}
            known[name] = {"source": source, "installLocation": str(self.folder / location)}
        tree.json("plugins/known_marketplaces.json", known)
        tree.json("plugins/installed_plugins.json", {"version": 2, "plugins": self.records})
        tree.json("settings.json", {"enabledPlugins": self.enabled}).write(self.folder)
