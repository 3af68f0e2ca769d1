"""Loose configuration as a plugin: one `hooks.json`, or the components of a Claude config folder or project."""

import json
import os
from collections.abc import Callable, Iterable, Iterator, Mapping
from functools import partial
from itertools import takewhile

from piplug.errors import PiplugError
from piplug.model.plugins import Problem
from piplug.model.sources import Pin
from piplug.net.addresses import check_scope
from piplug.plugin import locations
from piplug.sources.base import Fetcher, Reading
from piplug.sources.folder import FolderView
from piplug.sources.requests import SourceRequest
from piplug.sources.secrets import Scrubber
from piplug.sources.view import collect
from piplug.store.entries import Entry, entry_of, in_order
from piplug.store.files import children
from piplug.store.layout import ancestors, claude_folder, is_home_or_above, is_same_folder
from piplug.store.links import refuse_link
from piplug.store.snapshot import disk_entry
from piplug.util.documents import Json, parse_object, read_file
from piplug.util.paths import is_inside, join

_FOLDERS = ("skills", "commands", "agents", "output-styles")


def resolve(request: SourceRequest, fetcher: Fetcher) -> Pin:
    location = request.source["location"]
    check_scope(location, request.max_scope)
    if not (os.path.isfile if request.source["kind"] == "hooks" else os.path.isdir)(location):
        raise PiplugError("not-found", f"`{location}` does not exist", "Check the path")
    return {}


def read(request: SourceRequest, pin: Pin, fetcher: Fetcher, reading: Reading) -> Iterable[Entry]:
    resolve(request, fetcher)
    location = request.source["location"]
    if request.source["kind"] == "config":
        return in_order(_Config(location, request.source.get("select") == "shared", reading).entries())
    document = _document(location)
    if not isinstance(document.get("hooks"), dict):
        hint = 'A hooks file is `{"hooks": {"PreToolUse": […]}}`; for a plugin, name its folder'
        raise PiplugError("bad-manifest", f"`{location}` has no `hooks` object", hint)
    if "CLAUDE_PLUGIN_ROOT" in json.dumps(document["hooks"]):
        message = f"The hooks in `{location}` use a plugin's own files"
        raise PiplugError("invalid-spec", message, "Add the plugin's folder instead")
    return in_order(_declarations([document], {}, reading))


def _document(path: str) -> Json:
    return parse_object(read_file(path), path, "bad-manifest") if os.path.isfile(path) else {}


def _declarations(settings: list[Json], servers: Json, reading: Reading) -> Iterator[Entry]:
    """Only hooks and servers leave the settings, and their credentials become options."""
    hooks: dict[str, list[object]] = {}
    for document in settings:
        for event, groups in document["hooks"].items() if isinstance(document.get("hooks"), dict) else ():
            known = hooks.setdefault(event, [])
            known += [group for group in (groups if isinstance(groups, list) else [groups]) if group not in known]
    if hooks and [False, *(d["disableAllHooks"] for d in settings if "disableAllHooks" in d)][-1] is True:
        reading.problems.append(Problem("hooks-disabled", "", "`disableAllHooks` is set, so its hooks are left out"))
        hooks = {}
    scrubber = Scrubber(reading.problems)
    files: dict[str, object] = {}
    if hooks:
        files[locations.HOOKS] = {"hooks": scrubber.hooks(hooks)}
    if servers:
        files[locations.MCP] = {"mcpServers": scrubber.servers(servers)}
    options = {"userConfig": scrubber.options} if scrubber.options else {}
    files[locations.MANIFEST] = {"description": "Imported configuration", **options}
    yield from (entry_of(path, json.dumps(data, indent=2).encode() + b"\n") for path, data in files.items())


class _Config:
    def __init__(self, location: str, shared_only: bool, reading: Reading) -> None:
        self.top = os.path.realpath(location)
        self.is_own = self.top == os.path.realpath(claude_folder())
        marks = set(children(self.top))
        self.is_project = not self.is_own and (
            ".claude" in marks or (locations.MCP in marks and "settings.json" not in marks)
        )
        self.folder = f"{self.top}/.claude" if self.is_project else self.top
        self.shared_only = shared_only
        self.reading = reading

    def real(self, path: str) -> str:
        """People link their own config to a dotfiles repository. A project's links stay in the project."""
        real = os.path.realpath(path)
        if not self.is_own and (real == self.top or not is_inside(real, self.top)):
            raise refuse_link(os.path.relpath(path, self.top), "leaves its source")
        return real

    def linked_file(self, link: str) -> str | None:
        """What a link in a component's folder leads to, if that is a page or lies beside the real `SKILL.md`."""
        real = os.path.realpath(link)
        if not os.path.isfile(real) or not (self.is_own or is_inside(real, self.top)):
            return None
        if link.lower().endswith(".md") and real.lower().endswith(".md"):
            return real
        # GNU Stow and its like link every file of a skill, each at its own place in a second folder.
        for folder in takewhile(lambda above: above != self.top, ancestors(os.path.dirname(link))):
            if os.path.islink(skill := f"{folder}/SKILL.md"):
                twin = os.path.dirname(os.path.realpath(skill))
                at_its_place = real == os.path.join(twin, os.path.relpath(link, folder))
                return real if self.is_own and at_its_place and not is_home_or_above(twin) else None
        return None

    def document(self, path: str) -> Json:
        return _document(self.real(path)) if os.path.exists(path) else {}

    def entries(self) -> Iterator[Entry]:
        found = [entry for folder in _FOLDERS for entry in self.components(folder)]
        names = ["settings.json", *(["settings.local.json"] if self.is_project and not self.shared_only else [])]
        settings = [self.document(f"{self.folder}/{name}") for name in names]
        declared = list(_declarations(settings, self.servers(), self.reading))
        if not found and len(declared) == 1 and not self.reading.problems:
            message = f"`{self.top}` has no skills, commands, agents, output styles, hooks or MCP servers"
            raise PiplugError("not-found", message, "Name a Claude config folder, or a project that has `.claude/`")
        yield from (*found, *declared)

    def servers(self) -> Json:
        if self.is_project:
            document = self.document(f"{self.top}/{locations.MCP}")
            servers = document.get("mcpServers", document)
        else:
            # The default config folder has its `.claude.json` beside it; any other has it inside.
            files = [f"{self.top}/.claude.json", f"{self.top}/{locations.MCP}"]
            if is_same_folder(self.top, os.path.expanduser("~/.claude")):
                files.insert(0, os.path.expanduser("~/.claude.json"))
            servers = next((found for file in files if (found := self.document(file).get("mcpServers"))), {})
        return servers if isinstance(servers, dict) else {}

    def components(self, folder: str) -> Iterator[Entry]:
        """Each is read as a source of its own, so that a link in it reaches pages, not credentials or history."""
        for name in children(f"{self.folder}/{folder}"):
            path, place = f"{self.folder}/{folder}/{name}", f"{folder}/{name}"
            if name.startswith(".") or not os.path.exists(path):
                continue
            real = self.real(path)
            if os.path.isfile(real):
                if real.lower().endswith(".md") and folder != "skills":
                    yield disk_entry(real, place)
            elif os.path.isdir(real) and (folder != "skills" or os.path.isfile(f"{real}/SKILL.md")):
                for entry in collect(_ComponentView(real, folder, self.linked_file), "", self.reading):
                    yield entry._replace(path=f"{place}/{entry.path}")


class _ComponentView(FolderView):
    """A skill's folder, or a folder of other components. The links that `linked_file` follows are files in it."""

    def __init__(self, top: str, component_folder: str, linked_file: Callable[[str], str | None]) -> None:
        super().__init__(top, partial(_is_unwanted, component_folder))
        self._linked_file = linked_file

    def _target(self, path: str) -> str | None:
        """`None` for a link that stays in the folder, and so stays a link."""
        link = f"{self.top}/{path}"
        return None if is_inside(os.path.realpath(link), self.top) else self._linked_file(link)

    def list(self, folder: str) -> Mapping[str, str]:
        kinds = super().list(folder)
        followed = [name for name, kind in kinds.items() if kind == "link" and self._target(join(folder, name))]
        return {**kinds, **dict.fromkeys(followed, "file")}

    def entry(self, path: str) -> Entry:
        return disk_entry(self._target(path) or f"{self.top}/{path}", path)


def _is_unwanted(component_folder: str, path: str, is_folder: bool) -> bool:
    """Private and generated files are left out everywhere. Outside skills, only Markdown is taken."""
    name = path.rpartition("/")[2]
    if name in (".env", "node_modules", "__pycache__") or name.startswith(".env."):
        return True
    return component_folder != "skills" and (name.startswith(".") or not (is_folder or name.lower().endswith(".md")))
