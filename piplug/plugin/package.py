"""`package.json`: a pi package's resources, and the Node packages that a plugin lacks."""

import posixpath

from piplug.errors import PiplugError
from piplug.model.plugins import Inventory
from piplug.plugin import locations
from piplug.plugin.folder import PluginFolder
from piplug.plugin.needs import PACKAGE as PACKAGE
from piplug.plugin.needs import missing_packages
from piplug.util.documents import parse_object
from piplug.util.globs import matches_glob
from piplug.util.paths import inside, join, within

_CODE = (".js", ".ts", ".mjs", ".mts")
_RESOURCES = ("extensions", "skills", "prompts", "themes")
# A folder with any of these is a plugin for Claude Code, whose `prompts` or `extensions` are only its own material.
_OF_CLAUDE_CODE = (locations.MANIFEST, "commands", "agents", "hooks", "output-styles", ".mcp.json", ".lsp.json")


class Package:
    def __init__(self, folder: PluginFolder, file: str = PACKAGE) -> None:
        self.folder = folder
        self.data: dict[str, object] = {}
        content = b""
        try:
            self.data = parse_object(content := folder.read(file) or b"{}", file, "bad-manifest")
        except PiplugError:
            # For most plugins this file means nothing, so a broken one is named only if something is lost with it.
            if file == PACKAGE and (b'"dependencies"' in content or b'"pi"' in content):
                folder.json(file)
        declared = self.data.get("pi")
        self.pi: dict[str, object] = declared if isinstance(declared, dict) else {}
        if file == PACKAGE and self.pi.keys().isdisjoint(_RESOURCES):
            self.pi = self._conventional_folders()

    def _conventional_folders(self) -> dict[str, object]:
        """What pi loads from a package that lists nothing. `skills` and `themes` alone could be either program's."""
        if any(self.folder.is_file(path) or self.folder.is_folder(path) for path in _OF_CLAUDE_CODE):
            return {}
        found = {
            kind: files for kind in _RESOURCES if self.folder.is_folder(kind) and (files := self._files(kind, kind))
        }
        has_pi_theme = any(b'"colors"' in (self.folder.read(path) or b"") for path in found.get("themes", ()))
        is_for_pi = "pi" in self.data or has_pi_theme or "extensions" in found or "prompts" in found
        return {kind: kind for kind in found} if is_for_pi else {}

    def text(self, field: str) -> str | None:
        """A pi package's own name, version or description."""
        value = self.data.get(field)
        return value if ("pi" in self.data or self.pi) and isinstance(value, str) else None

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
        return missing_packages(self.folder, inventory)
