"""Files that look like a component or a manifest, and that lie where neither piplug nor Claude Code looks."""

import posixpath
from collections.abc import Iterator

from piplug.model.plugins import Inventory, all_servers
from piplug.plugin import locations
from piplug.plugin.behaviour import documents
from piplug.plugin.folder import PluginFolder
from piplug.plugin.manifest import Manifest
from piplug.plugin.markdown import SKILL
from piplug.plugin.package import Package
from piplug.util import text

RULE = "not-loaded"
# What is kept in these is shown or copied, and is not meant to load.
_SAMPLES = frozenset(
    ("examples", "example", "templates", "template", "tests", "test", "fixtures", "docs", "node_modules", "archive")
)
_NOT_COMPONENTS = ("readme.md", "claude.md", "agents.md", "changelog.md", "license.md")
# Each kind of Markdown component but skills: its manifest field, its folder, and that folder's misspellings.
_MARKDOWN = (
    ("commands", "commands", ("command",)),
    ("agents", "agents", ("agent", "subagents")),
    ("outputStyles", "output-styles", ("output-style", "output_styles", "outputstyles")),
)
_MANIFEST_FOLDER = ".claude-plugin/"
_MISPLACED_MANIFESTS = (
    *(locations.MANIFEST, ".claude-plugin/manifest.json", "claude-plugin/plugin.json", ".claude_plugin/plugin.json"),
    *(".claude-plugins/plugin.json", ".claude/plugin.json"),
)


def report_strays(folder: PluginFolder, manifest: Manifest, inventory: Inventory) -> None:
    """One problem for each cause, however many files it has."""
    # An entry that shares its folder, and a pi package, choose among the files on purpose.
    is_selection = manifest.entry.get("shared") or (not manifest.present and Package(folder).pi)
    paths_by_cause: dict[str, list[str]] = {}
    for path, cause in () if is_selection else _strays(folder, manifest, inventory):
        paths_by_cause.setdefault(cause, []).append(path)
    for cause, (first, *others) in paths_by_cause.items():
        also = f". The same goes for {text.listing(others, 3)}" if others else ""
        folder.report(RULE, first, f"it does not load: {cause}{also}")
    is_explained = paths_by_cause or any(problem.broken for problem in folder.problems)
    if not (is_explained or has_parts(inventory)) and _should_have_parts(folder):
        folder.report(RULE, "", f"it has no skill, command, agent, hook or server{_nearest_parts(folder)}")


def _should_have_parts(folder: PluginFolder) -> bool:
    """A lone manifest has lost nothing, and a folder of marketplaces is no plugin."""
    holds_marketplaces = any(path.endswith(f"/{locations.CATALOG}") for path in folder.files)
    return not holds_marketplaces and any(path != locations.MANIFEST for path in folder.files)


def has_parts(inventory: Inventory) -> bool:
    parts = (
        *(inventory["hooks"], inventory["bin"], inventory["themes"], inventory["workflows"], inventory["settings"]),
        *(inventory["extensions"], inventory["pi_themes"], inventory["dependencies"], all_servers(inventory)),
    )
    return any(documents(inventory)) or any(parts)


def _nearest_parts(folder: PluginFolder) -> str:
    """Where the author of an empty plugin may have put its parts."""
    suffix = f"/{locations.MANIFEST}"
    if inner := [path.removesuffix(suffix) for path in folder.files if path.endswith(suffix)]:
        return f"; it holds other plugins, which `--path` can name: {text.listing(inner, 3)}"
    if skills := [path for path in folder.files if path.endswith(f"/{SKILL}")]:
        return f"; a skill loads only from `skills/NAME/{SKILL}`, not from {text.listing(skills, 3)}"
    if any(name.endswith(".md") for name in folder.names("hooks")):
        return f"; hooks load from `{locations.HOOKS}`, not from the Markdown in `hooks/`"
    return ""


def _strays(folder: PluginFolder, manifest: Manifest, inventory: Inventory) -> Iterator[tuple[str, str]]:
    """Each path, with why it does not load."""
    # A file that has a problem of its own was read.
    read = {document["path"] for _, document in documents(inventory)} | {problem.file for problem in folder.problems}
    unread = [path for path in folder.files if path not in read and path.lower().endswith((".md", ".json"))]
    yield from _skills(folder, inventory, unread)
    yield from _other_markdown(folder, manifest, inventory, unread)
    yield from _settings_files(folder, manifest, inventory, unread)


def _has_frontmatter(folder: PluginFolder, path: str) -> bool:
    """Which tells a component from a page of notes."""
    name = posixpath.basename(path).lower()
    opens = folder.files[path].head.removeprefix(b"\xef\xbb\xbf").lstrip().startswith(b"---")
    return opens and name.endswith(".md") and name not in _NOT_COMPONENTS


def _is_set_aside(folders: list[str]) -> bool:
    return any(name.lower() in _SAMPLES or name.startswith((".", "_")) for name in folders)


def _skills(folder: PluginFolder, inventory: Inventory, unread: list[str]) -> Iterator[tuple[str, str]]:
    homes = tuple(skill["path"].removesuffix(SKILL) for skill in inventory["skills"])
    # A second file of a loaded name is a copy for another agent, or the target of a link.
    names = {document["name"].rpartition(":")[2] for _, document in documents(inventory)}
    for path in unread:
        *folders, name = path.removeprefix(_MANIFEST_FOLDER).split("/")
        in_skills = bool(folders) and folders[0].lower() in ("skills", "skill")
        if name.lower() == SKILL.lower():
            own_name = folders[-1] if folders else inventory["prefix"]
            of_another_plugin = len(folders) == 1 and folder.is_file(f"{folders[0]}/{locations.MANIFEST}")
            looks_like_one = (in_skills or len(folders) <= 1) and not of_another_plugin
        else:
            own_name = name.removesuffix(".md")
            looks_like_one = in_skills and len(folders) == 1 and _has_frontmatter(folder, path)
        if looks_like_one and own_name not in names and not (path.startswith(homes) or _is_set_aside(folders)):
            yield path, f"a skill must be at `skills/NAME/{SKILL}`, or in a folder that the manifest's `skills` names"


def _other_markdown(
    folder: PluginFolder, manifest: Manifest, inventory: Inventory, unread: list[str]
) -> Iterator[tuple[str, str]]:
    loaded = {posixpath.basename(document["path"]) for _, document in documents(inventory)}
    for path in unread:
        top, *below = path.removeprefix(_MANIFEST_FOLDER).split("/")
        for field, proper, misspellings in _MARKDOWN:
            if not below or top.lower() not in (proper, *misspellings):
                continue
            if below[-1] in loaded or _is_set_aside(below) or not _has_frontmatter(folder, path):
                continue
            if not path.startswith(f"{proper}/"):
                yield path, f"such files belong in `{proper}/`, at the top of the plugin"
            elif manifest.primary(field) and not any(p.rule == "component-path" for p in folder.problems):
                yield path, f"the manifest's `{field}` takes the place of `{proper}/`, and does not name it"


def _settings_files(
    folder: PluginFolder, manifest: Manifest, inventory: Inventory, unread: list[str]
) -> Iterator[tuple[str, str]]:
    """Beside one that loads, such a file is another agent's."""
    kinds = (
        ("hooks", locations.HOOKS, inventory["hooks"], ("hooks.json", "hook/hooks.json", "hooks/hook.json")),
        ("MCP servers", locations.MCP, inventory["mcp_servers"], ("mcp.json",)),
        ("language servers", locations.LSP, inventory["lsp_servers"], ("lsp.json",)),
        ("monitors", locations.MONITORS, inventory["monitors"], ("monitors.json",)),
    )
    for path in unread:
        spelling = path.lower().removeprefix(_MANIFEST_FOLDER)
        for kind, proper, loaded, misspellings in kinds:
            if spelling in (proper, *misspellings) and not (loaded or folder.is_file(proper)):
                yield path, f"{kind} belong in `{proper}`, or in a file that the manifest names"
        if not manifest.present and (path.lower() in _MISPLACED_MANIFESTS or _is_root_manifest(folder, path)):
            yield path, f"the manifest belongs in `{locations.MANIFEST}`"


def _is_root_manifest(folder: PluginFolder, path: str) -> bool:
    """A `plugin.json` at the top gives a version, so only one that declares more has lost anything."""
    fields = (*locations.COMPONENT_FIELDS, *locations.SERVER_FIELDS, "userConfig", "dependencies")
    return path == "plugin.json" and not Package(folder, path).data.keys().isdisjoint(fields)
