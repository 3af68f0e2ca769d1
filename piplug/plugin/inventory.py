"""The one answer to what a plugin provides. Consent shows it, the index records it, and pi loads it."""

import re
from collections.abc import Mapping
from typing import NamedTuple, cast

from piplug.model.names import is_name
from piplug.model.plugins import READER, Dependency, Inventory, Option, Problem, all_servers
from piplug.plugin.behaviour import documents
from piplug.plugin.folder import PluginFolder
from piplug.plugin.hooks import read_hooks
from piplug.plugin.manifest import Manifest, items, parse_dependency
from piplug.plugin.markdown import MarkdownReader
from piplug.plugin.package import PACKAGE, Package
from piplug.plugin.reliance import NODE_PACKAGES
from piplug.plugin.roles import SCRIPT_SUFFIXES
from piplug.plugin.servers import read_monitors, read_servers
from piplug.plugin.strays import report_strays
from piplug.plugin.texts import scan_texts
from piplug.store.entries import Entry
from piplug.store.snapshot import disk_entry, disk_paths, is_generated
from piplug.store.tree import HEAD, FileFacts
from piplug.util import text
from piplug.util import validation as v
from piplug.util.documents import Json

_LFS = b"version https://git-lfs.github.com/spec/"
_OPTION = v.Shape(
    type=v.text("^(string|number|boolean|directory|file)$", "`string`, `number`, `boolean`, `directory` or `file`"),
    **dict.fromkeys(("title", "description"), v.TEXT),
    **dict.fromkeys(("required", "multiple", "sensitive"), v.FLAG),
    **dict.fromkeys(("min", "max"), v.number(-1e300, 1e300)),
    options=v.LIST,
)


class Inspection(NamedTuple):
    name: str
    inventory: Inventory
    problems: list[Problem]


def is_script(path: str, facts: FileFacts) -> bool:
    return facts.kind == "exec" or (
        facts.kind == "file" and (facts.head.startswith((b"#!", b"\x7fELF")) or path.lower().endswith(SCRIPT_SUFFIXES))
    )


def is_lfs_pointer(facts: FileFacts) -> bool:
    return facts.head.startswith(_LFS) and facts.size < 1024


def facts_of(entry: Entry) -> FileFacts:
    return FileFacts(entry.kind, entry.size, next(iter(entry.chunks()), b"")[:HEAD])


def survey_folder(root: str) -> dict[str, FileFacts]:
    """The facts that the tree writer would give, for a folder that piplug did not write."""
    files = {}
    for path in disk_paths(root):
        if not is_generated(path) and not path.startswith(".git/"):
            files[path] = facts_of(disk_entry(f"{root}/{path}", path))
    return files


def inspect(
    root: str, files: Mapping[str, FileFacts], entry: Json | None = None, name: str | None = None, fallback: str = ""
) -> Inspection:
    """Read the plugin in `root`. It is called `name` if that was chosen, else what it calls itself, else `fallback`."""
    folder = PluginFolder(root, files)
    manifest = Manifest(folder, entry)
    package = Package(folder)
    own_name = manifest.own.get("name") or (package.text("name") or "").rpartition("/")[2]
    name = name or own_name or fallback
    prefix = own_name if own_name and is_name(own_name) else name
    inventory = _read_components(folder, manifest, package, prefix)
    has_components = any(documents(inventory)) or inventory["hooks"] or inventory["mcp_servers"]
    if inventory["extensions"] and manifest.present and has_components:
        message = "its pi extension is not loaded, since it is installed as a Claude Code plugin and both would act"
        folder.report("pi-unsupported", PACKAGE, message, '"pi"')
        inventory["extensions"] = []
    scan_texts(folder, inventory)
    if missing := package.missing(inventory):
        inventory["relies_on"][NODE_PACKAGES] = missing
    _report_obstacles(folder, inventory)
    report_strays(folder, manifest, inventory)
    return Inspection(name, inventory, folder.problems)


def _read_components(folder: PluginFolder, manifest: Manifest, package: Package, prefix: str) -> Inventory:
    """All but what `scan_texts` finds in the rest."""
    markdown = MarkdownReader(folder, manifest, prefix)
    pi_themes = package.resources("themes")
    return {
        "reader": READER,
        "prefix": prefix,
        "version": manifest.own.get("version") or package.text("version") or _root_version(folder),
        "description": text.shorten(manifest.own.get("description") or package.text("description") or "", 500),
        "default_enabled": (manifest.own | manifest.entry).get("defaultEnabled", True),
        "skills": markdown.skills([] if manifest.present else package.resources("skills")),
        "commands": markdown.documents("commands", [] if manifest.present else package.resources("prompts")),
        "agents": markdown.documents("agents", []),
        "output_styles": markdown.documents("outputStyles", []),
        "hooks": read_hooks(folder, manifest) + markdown.hooks,
        "mcp_servers": read_servers(folder, manifest, "mcpServers"),
        "lsp_servers": read_servers(folder, manifest, "lspServers"),
        "monitors": read_monitors(folder, manifest),
        "themes": [path for path in _files(folder, manifest, "themes", ".json") if path not in pi_themes],
        "workflows": _files(folder, manifest, "workflows", ".js"),
        "bin": [] if manifest.only_declared else [n for n in folder.names("bin") if folder.is_file(f"bin/{n}")],
        "scripts": [path for path, facts in folder.files.items() if is_script(path, facts)],
        "hosts": [],
        "settings": _settings(folder, manifest),
        "options": _options(folder, manifest),
        "channels": [str(row.get("server")) for row, _ in items(manifest.primary("channels")) if isinstance(row, dict)],
        "dependencies": _dependencies(manifest),
        "extensions": package.resources("extensions"),
        "pi_themes": pi_themes,
        "tools": [],
        "relies_on": {},
    }


def _report_obstacles(folder: PluginFolder, inventory: Inventory) -> None:
    """What would keep the plugin's code from running."""
    if inventory["hooks"] or all_servers(inventory):
        from piplug.plugin.obstacles import report_hooks, report_servers

        report_hooks(folder, inventory)
        report_servers(folder, inventory)
    if pointers := [path for path, facts in folder.files.items() if is_lfs_pointer(facts)]:
        folder.report("lfs-pointer", "", f"Git LFS files are left as pointers: {text.listing(pointers, 5)}")


def _root_version(folder: PluginFolder) -> str | None:
    version = Package(folder, "plugin.json").data.get("version")
    return version if isinstance(version, str) else None


def _files(folder: PluginFolder, manifest: Manifest, field: str, suffix: str) -> list[str]:
    paths = [] if manifest.primary(field) or manifest.only_declared else [field]
    for value, file in manifest.declared(field):
        if (path := folder.declared(str(value), field, file)) is not None:
            paths.append(path)
    files = (file for path in paths for file in ([path] if folder.is_file(path) else folder.walk(path, suffix)))
    return list(dict.fromkeys(files))


def _settings(folder: PluginFolder, manifest: Manifest) -> dict[str, object]:
    declared = manifest.primary("settings")
    from_file = None if manifest.only_declared else folder.json("settings.json")
    settings = from_file or (declared.value if declared else {})
    kept = {key: settings[key] for key in ("agent", "subagentStatusLine") if settings.get(key)}
    return {key: value if key != "agent" else str(value) for key, value in kept.items()}


def _options(folder: PluginFolder, manifest: Manifest) -> dict[str, Option]:
    options = {}
    if declared := manifest.primary("userConfig"):
        for key, raw in declared.value.items():
            if re.fullmatch(r"[A-Za-z_]\w*", key, re.ASCII) and isinstance(raw, dict):
                option = _OPTION.clean(raw, folder.mistyped(declared.file, f"in the option `{key}`, "))
                # When in doubt, a value is kept secret.
                options[key] = cast(Option, {"type": "string", "sensitive": "sensitive" in raw, **option})
            else:
                folder.report("field-type", declared.file, f"`{key}` is not a valid option; it is ignored", key)
    return options


def _dependencies(manifest: Manifest) -> list[Dependency]:
    written = [*manifest.entry.get("dependencies", ()), *manifest.own.get("dependencies", ())]
    parsed = [parse_dependency(value) for value in written]
    return [dependency for position, dependency in enumerate(parsed) if dependency not in parsed[:position]]
