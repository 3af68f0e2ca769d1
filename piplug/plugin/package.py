"""`package.json`: a pi package's resources, and the Node packages that a plugin lacks."""

import os
import posixpath
import re
from contextlib import suppress
from fnmatch import fnmatchcase

from piplug.errors import PiplugError
from piplug.model.plugins import Inventory
from piplug.plugin.folder import PluginFolder
from piplug.util.documents import parse_object
from piplug.util.globs import matches_glob
from piplug.util.paths import inside, join, within

PACKAGE = "package.json"
_CODE = (".js", ".ts", ".mjs", ".mts")
# pi hands its own copies of these to every extension.
_FROM_PI = ("@earendil-works/pi-*", "@mariozechner/pi-*", "typebox", "@sinclair/typebox")


class Package:
    def __init__(self, folder: PluginFolder, file: str = PACKAGE) -> None:
        self.folder = folder
        self.data: dict[str, object] = {}
        # For most plugins this file means nothing, so a broken one is no fault of the plugin's.
        with suppress(PiplugError):
            self.data = parse_object(folder.read(file) or b"{}", file, "bad-manifest")
        self.pi = self._object("pi")

    def _object(self, field: str) -> dict[str, object]:
        value = self.data.get(field)
        return value if isinstance(value, dict) else {}

    def text(self, field: str) -> str | None:
        """A pi package's own name, version or description."""
        value = self.data.get(field)
        return value if "pi" in self.data and isinstance(value, str) else None

    def _patterns(self, kind: str) -> list[str]:
        value = self.pi.get(kind, [])
        return [pattern for pattern in (value if isinstance(value, list) else [value]) if isinstance(pattern, str)]

    def resources(self, kind: str) -> list[str]:
        """The files that `pi.<kind>` selects: paths, folders and globs, less those after `!` or `-`."""
        patterns = self._patterns(kind)
        found = [
            file
            for pattern in patterns
            if not pattern.startswith(("!", "-"))
            for path in self._expand(pattern.removeprefix("+"), kind)
            for file in self._files(path, kind)
        ]
        excluded = [rule for pattern in patterns if pattern.startswith(("!", "-")) and (rule := inside(pattern[1:]))]

        def is_excluded(file: str) -> bool:
            names = (file, posixpath.basename(file), posixpath.dirname(file))
            return any(within(file, rule) or any(matches_glob(name, rule) for name in names) for rule in excluded)

        return [file for file in dict.fromkeys(found) if not is_excluded(file)]

    def _expand(self, pattern: str, kind: str) -> list[str]:
        if not set(pattern) & set("*?["):
            relative = pattern if pattern.startswith((".", "/")) else f"./{pattern}"
            path = self.folder.declared(relative, f"pi.{kind}", PACKAGE)
            return [] if path is None else [path]
        paths = {*self.folder.files, *map(posixpath.dirname, self.folder.files)}
        glob = inside(pattern)
        return sorted(path for path in paths if glob and matches_glob(path, glob))

    def _files(self, path: str, kind: str) -> list[str]:
        suffixes = {"extensions": _CODE, "themes": (".json",)}.get(kind, (".md",))
        if self.folder.is_file(path):
            return [path] if path.endswith(suffixes) and not path.endswith(".d.ts") else []
        if kind == "skills":
            return self._skills(path)
        if kind != "extensions":
            return list(self.folder.walk(path, suffixes[0]))
        if entries := self._entry_points(path):
            return entries
        found = []
        for name in self.folder.names(path):
            if name != "node_modules" and not name.startswith("."):
                child = join(path, name)
                found += self._files(child, kind) if self.folder.is_file(child) else self._entry_points(child)
        return found

    def _skills(self, path: str) -> list[str]:
        """pi looks no deeper than a folder that holds `SKILL.md`."""
        files = [file for file in self.folder.walk(path, ".md") if posixpath.basename(file) == "SKILL.md"]
        folders = [posixpath.dirname(file) for file in files]
        return [file for file in files if sum(within(file, folder) for folder in folders) == 1]

    def _entry_points(self, folder: str) -> list[str]:
        listed = Package(self.folder, join(folder, PACKAGE))._patterns("extensions") if folder else []
        for names in (listed, ["index.ts"], ["index.js"]):
            paths = [join(folder, path) for name in names if (path := inside(name))]
            if found := [path for path in paths if self.folder.is_file(path)]:
                return found
        return []

    def missing(self, inventory: Inventory) -> list[str]:
        """The packages that it needs, and neither bundles nor installs for itself."""
        if self._installs_on_start(inventory):
            return []
        needed = set(self._object("dependencies")) - set(self._object("optionalDependencies"))
        if inventory["extensions"]:
            peers = self._object("peerDependenciesMeta")
            optional = {name for name in peers if peers[name] == {"optional": True}}
            needed |= set(self._object("peerDependencies")) - optional
            needed = {name for name in needed if not any(fnmatchcase(name, own) for own in _FROM_PI)}
        return sorted(name for name in needed if not self._is_bundled(name))

    def _is_bundled(self, name: str) -> bool:
        """The disk is asked, since the list of an installed plugin's files leaves `node_modules` out."""
        path = inside(name)
        return bool(path and os.path.isdir(f"{self.folder.root}/node_modules/{path}"))

    def _installs_on_start(self, inventory: Inventory) -> bool:
        start = str(self._object("scripts").get("start"))
        started = any("start" in server["config"].get("args", ()) for server in inventory["mcp_servers"])
        return started and bool(re.match(r"(bun|npm|pnpm|yarn) (install|ci)\b", start))
