"""`plugin.json`, and how a marketplace entry combines with it."""

import re
from collections.abc import Callable, Iterator, Mapping
from contextlib import suppress
from typing import Any, NamedTuple

from piplug.errors import PiplugError
from piplug.model.names import NAME
from piplug.model.plugins import Dependency
from piplug.plugin import locations
from piplug.plugin.folder import PluginFolder
from piplug.util import text
from piplug.util import validation as v
from piplug.util.documents import Json, parse_object
from piplug.util.paths import inside

_MAX_FILES = 50  # that are read to find the paths of components
_PATHS = v.either(v.TEXT, v.TEXTS, expected="a path or a list of paths")
_PATHS_OR_INLINE = v.either(v.TEXT, v.OBJECT, v.LIST, expected="a path, an object or a list of them")
_UNREAD_FIELDS = (
    *("icon", "screenshots", "classification", "documentationUrl", "supportUrl", "privacyPolicyUrl"),
    *("termsOfServiceUrl", "privacyPolicy", "support", "docs", "bugs", "$schema", "types", "binaries"),
)
FIELDS = {
    **dict.fromkeys(("name", "version", "displayName", "description", "repository", "license", "homepage"), v.TEXT),
    **dict.fromkeys(("author", "metadata", "engines", "experimental", "settings", "userConfig"), v.OBJECT),
    **dict.fromkeys(("skills", "agents", "outputStyles", "workflows", "themes"), _PATHS),
    **dict.fromkeys(("commands", "hooks", "mcpServers", "lspServers", "monitors"), _PATHS_OR_INLINE),
    **dict.fromkeys(("dependencies", "channels"), v.LIST),
    **dict.fromkeys(_UNREAD_FIELDS, v.ANY),
    "keywords": v.TEXTS,
    "defaultEnabled": v.FLAG,
}
MANIFEST = v.Shape(**FIELDS)
ENTRY_ONLY = ("category", "tags", "strict", "source", "relevance", "id", "headers", "headersHelper")


class Declared(NamedTuple):
    """A field's value, and the file that gives it."""

    value: Any
    file: str


class Manifest:
    """What `plugin.json` and the entry say between them."""

    def __init__(self, folder: PluginFolder, entry: Json | None) -> None:
        self._folder = folder
        self.entry = entry or {}
        data = folder.read(locations.MANIFEST)
        self.present = data is not None
        self.own = _clean(parse_object(data, locations.MANIFEST, "bad-manifest"), folder) if data is not None else {}
        declares = any(field in self.entry for field in locations.COMPONENT_FIELDS)
        not_strict = self.entry.get("strict") is False
        # Whether the entry takes the place of `plugin.json`.
        self.entry_replaces = not self.present or (not_strict and declares)
        if self.present and self.entry_replaces:
            message = "the entry has `strict: false` and components, beside a `plugin.json`; the entry is used"
            folder.report("strict-conflict", locations.CATALOG, message, '"strict"')
        unused = [field for field in (*locations.SERVER_FIELDS, *locations.OTHER_FIELDS) if field in self.entry]
        if unused and not self.entry_replaces:
            message = f"the entry's {text.listing(unused)} count only for a plugin with no `plugin.json`"
            folder.report("claude-ignores", locations.CATALOG, message, f'"{unused[0]}"')
        # Entries that share a folder get what they declare, not each other's parts.
        self.only_declared = bool(self.entry.get("shared")) and not_strict and self.entry_replaces
        self.only_listed_skills = bool(self.entry.get("shared")) and "skills" in self.entry

    def primary(self, field: str) -> Declared | None:
        """The manifest's own value, which for most components replaces the default folder."""
        data, file = (self.entry, locations.CATALOG) if self.entry_replaces else (self.own, locations.MANIFEST)
        experimental = data.get("experimental", {}) if field in ("themes", "monitors", "outputStyles") else {}
        value = experimental.get(field, data.get(field))
        return None if value is None else Declared(value, file)

    def appended(self, field: str) -> Declared | None:
        """What the entry adds to a plugin that has its own manifest."""
        adds = not self.entry_replaces and field in locations.COMPONENT_FIELDS and field in self.entry
        return Declared(self.entry[field], locations.CATALOG) if adds else None

    def declared(self, field: str) -> list[Declared]:
        """Each item of `primary`, then of `appended`."""
        return [*items(self.primary(field)), *items(self.appended(field))]

    def default_file(self, path: str) -> list[Declared]:
        """A file that counts without being declared, if the plugin has it."""
        return [Declared(f"./{path}", path)] if self._folder.is_file(path) and not self.only_declared else []


def items(declared: Declared | None) -> Iterator[Declared]:
    """One value or a list of them, as a list."""
    if declared:
        values = declared.value if isinstance(declared.value, list) else [declared.value]
        yield from (Declared(value, declared.file) for value in values)


def _clean(data: Json, folder: PluginFolder) -> Json:
    for field in data:
        if field not in FIELDS:
            advice = "It belongs in the marketplace entry" if field in ENTRY_ONLY else text.suggest(field, FIELDS, "")
            message = f"`{field}` is not a field that Claude Code defines, and is ignored. {advice}".rstrip(". ")
            folder.report("unknown-field", locations.MANIFEST, message, f'"{field}"')
    return MANIFEST.clean({key: data[key] for key in data if key in FIELDS}, folder.mistyped(locations.MANIFEST))


def parse_dependency(value: object) -> Dependency:
    """`lib`, `lib@market`, `lib@^1.2`, `lib@market@^1.2` or `{name, version, marketplace}`."""
    name: object = None
    marketplace = version = None
    if isinstance(value, dict):
        name, marketplace, version = value.get("name"), value.get("marketplace"), value.get("version")
    elif isinstance(value, str):
        name, *rest = value.strip().split("@", 2)
        if rest and re.fullmatch(NAME, rest[0]) and (len(rest) == 2 or not re.match(r"v?\d+\.[\dx]", rest[0])):
            marketplace = rest.pop(0)
        version = "@".join(rest) if rest else None
    if not all(isinstance(word, str) and re.fullmatch(NAME, word) for word in (name, marketplace or "x")):
        message = f"The dependency `{text.shorten(str(value), 80)}` does not name a plugin"
        raise PiplugError("dependency", message, 'Its author should write `"name"` or `{"name": …, "version": …}`')
    dependency: Dependency = {"name": str(name)}
    if marketplace:
        dependency["marketplace"] = marketplace
    if version is not None:
        from piplug.util.versions import is_range

        if not isinstance(version, str) or not is_range(version):
            message = f"The dependency `{name}` has the malformed version range `{version}`"
            raise PiplugError("dependency", message, "Its author should write an npm range, such as `^1.2.0`")
        if version.strip():
            dependency["range"] = version.strip()
    return dependency


def component_paths(read: Callable[[str], bytes | None], entry: Json | None) -> list[str]:
    """Every path that could hold a component or be run by one. A submodule on one of them is fetched."""
    found = {*locations.MARKERS, "bin"}
    files = [locations.MANIFEST, locations.HOOKS, locations.MCP, locations.LSP, "package.json"]

    def collect(document: Mapping[str, object]) -> None:
        for field in (*locations.COMPONENT_FIELDS, *locations.SERVER_FIELDS, *locations.OTHER_FIELDS, "pi"):
            for path in filter(None, map(inside, _strings(document.get(field)))):
                found.add(path)
                if path.endswith(".json") and path not in files and len(files) < _MAX_FILES:
                    files.append(path)
        for line in _strings(document):
            found.update(re.findall(r"PLUGIN_ROOT\}?\"?/([\w./-]+)", line))

    collect(entry or {})
    for file in files:  # The list grows as these name further files.
        with suppress(PiplugError):
            collect(parse_object(read(file) or b"{}", file, "bad-manifest"))
    return sorted(found)


def _strings(value: object) -> Iterator[str]:
    pending = [value]
    while pending:
        if isinstance(value := pending.pop(), str):
            yield value
        elif isinstance(value, dict | list):
            pending += value.values() if isinstance(value, dict) else value
