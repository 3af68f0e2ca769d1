"""An AIR plugin as an ordinary plugin: its skills, references and hooks, and a manifest that names the rest."""

import json
import posixpath
from collections.abc import Iterator

from piplug.errors import PiplugError
from piplug.model.names import to_name
from piplug.model.plugins import Problem
from piplug.plugin.locations import MANIFEST
from piplug.sources.air.catalog import AirCatalog, Artifact, Place, bad, ids
from piplug.sources.base import Reading
from piplug.sources.view import collect, locate, read_document
from piplug.store.entries import Entry, entry_of, in_order
from piplug.util.documents import Json, parse_object
from piplug.util.paths import join

MAX_DEPTH = 50
_MEMBERS = {"skills": ("skills", "skill"), "mcp_servers": ("mcp", "MCP server"), "hooks": ("hooks", "hook")}
_SERVER_FIELDS = ("type", "command", "args", "env", "url", "headers", "oauth")
_EVENTS = {
    "session_start": "SessionStart",
    "session_end": "SessionEnd",
    "pre_tool_call": "PreToolUse",
    "post_tool_call": "PostToolUse",
    "user_prompt_submit": "UserPromptSubmit",
    "stop": "Stop",
}


def assemble(catalog: AirCatalog, plugin: Artifact, reading: Reading) -> list[Entry]:
    reading.problems.extend(catalog.problems)
    return in_order(_Assembly(catalog, reading).entries(plugin))


def _merged(base: object, over: object) -> object:
    if isinstance(base, dict) and isinstance(over, dict):
        return base | {key: _merged(base.get(key), value) for key, value in over.items()}
    return over


def _server(artifact: Artifact) -> dict[str, object]:
    fields = {field: value for field, value in artifact.entry.items() if field in _SERVER_FIELDS}
    return {"type": "stdio" if "command" in fields else "http", **fields}


class _Assembly:
    def __init__(self, catalog: AirCatalog, reading: Reading) -> None:
        self.catalog = catalog
        self.reading = reading
        self.members: dict[str, dict[str, Artifact]] = {kind: {} for kind, _ in _MEMBERS.values()}
        self.expanded: set[str] = set()
        self.hooks: dict[str, list[object]] = {}

    def warn(self, owner: Artifact, message: str, marker_text: str, rule: str = "air-unresolved") -> None:
        self.reading.problems.append(Problem(rule, owner.file.path, message, marker_text))

    def named(self, kind: str, noun: str, spellings: list[str], owner: Artifact) -> Iterator[Artifact]:
        for spelling in spellings:
            if found := self.catalog.find(kind, spelling, owner.file.scope):
                yield found
            else:
                message = f"`{owner.short}` names the {noun} `{spelling}`, which is not in the catalog"
                self.warn(owner, message, spelling)

    def file(self, kind: str, artifact: Artifact, inner: str = "") -> Place | None:
        """The artifact's `path`, if the file `inner` is there."""
        place = self.catalog.paths.get((kind, artifact.full))
        if isinstance(place, PiplugError):
            raise place
        if place and locate(place.view, join(place.path, inner)).kind in ("file", "exec"):
            return place
        wanted = join(str(artifact.entry.get("path", "")), inner) or "path"
        self.warn(artifact, f"`{artifact.short}` is left out, since `{wanted}` cannot be found", artifact.short)
        return None

    def document(self, owner: Artifact, place: Place, inner: str) -> Json | None:
        path = join(place.path, inner)
        data = read_document(place.view, path) or b""
        try:
            return parse_object(data, path, "bad-manifest")
        except PiplugError as error:
            self.warn(owner, f"`{owner.short}` is left out: {error.message}", owner.short)
            return None

    def expand(self, plugin: Artifact, above: list[Artifact]) -> Json:
        """Children first, then the plugin's own ids. Returns its body, in which the entry's fields win."""
        if plugin in above or len(above) > MAX_DEPTH:
            chain = " → ".join(link.short for link in (*above, plugin))
            raise bad(f"AIR plugins include each other {'in a circle' if plugin in above else 'too deeply'}: {chain}")
        body = plugin.entry
        if plugin.full in self.expanded:
            return body
        if "path" in body and (place := self.file("plugins", plugin, ".plugin/plugin.json")):
            body = (self.document(plugin, place, ".plugin/plugin.json") or {}) | body
        for child in self.named("plugins", "plugin", ids(body, "plugins"), plugin):
            self.expand(child, [*above, plugin])
        for field, (kind, noun) in _MEMBERS.items():
            for member in self.named(kind, noun, ids(body, field), plugin):
                self.members[kind].setdefault(member.full, member)
        self.expanded.add(plugin.full)
        return body

    def labelled(self, kind: str) -> Iterator[tuple[str, Artifact]]:
        """By short id, unless two scopes supply the same one."""
        members = self.members[kind].values()
        for member in members:
            alone = sum(other.short.lower() == member.short.lower() for other in members) == 1
            yield to_name(member.short if alone else member.full) or "unnamed", member

    def entries(self, plugin: Artifact) -> Iterator[Entry]:
        body = self.expand(plugin, [])
        for label, skill in self.labelled("skills"):
            if place := self.file("skills", skill, "SKILL.md"):
                yield from self.copy(skill, place, f"skills/{label}")
        for label, hook in self.labelled("hooks"):
            if (place := self.file("hooks", hook, "HOOK.json")) and self.declare(hook, place, f"hooks/{label}"):
                yield from self.copy(hook, place, f"hooks/{label}")
        servers = {label: _server(server) for label, server in self.labelled("mcp")}
        manifest = {
            "name": to_name(plugin.short),
            **{field: value for field, value in sorted(body.items()) if field in ("version", "description")},
            **({"hooks": self.hooks} if self.hooks else {}),
            **({"mcpServers": servers} if servers else {}),
        }
        yield entry_of(MANIFEST, json.dumps(manifest, indent=2).encode() + b"\n")

    def copy(self, artifact: Artifact, place: Place, target: str) -> Iterator[Entry]:
        own = {entry.path: entry for entry in collect(place.view, place.path, self.reading)}
        for reference in self.named("references", "reference", ids(artifact.entry, "references"), artifact):
            if found := self.file("references", reference):
                entry = found.view.entry(locate(found.view, found.path).path)
                name = f"references/{posixpath.basename(found.path)}"
                own.setdefault(name if name not in own else f"references/{reference.short}-{name[11:]}", entry)
        yield from (entry._replace(path=f"{target}/{path}") for path, entry in own.items())

    def declare(self, artifact: Artifact, place: Place, folder: str) -> bool:
        if (hook := self.document(artifact, place, "HOOK.json")) is None:
            return False
        if not isinstance(hook.get("command"), str):
            self.warn(artifact, f"the hook `{artifact.short}` is left out, since it has no `command`", artifact.short)
            return False
        spelling = str(hook.get("event"))
        event = _EVENTS.get(spelling, spelling)
        if event not in _EVENTS.values():
            message = f"the hook `{artifact.short}` never fires, since pi has no `{spelling}` event"
            self.warn(artifact, message, artifact.short, "pi-unsupported")
            return False
        config = hook.get("x-config")
        if "x-config" in artifact.entry:
            config = _merged(config, artifact.entry["x-config"])
        air = {
            "id": artifact.short,
            "folder": folder,
            "matcher": hook.get("matcher"),
            "env": hook.get("env"),
            "config": config,
        }
        handler = {
            "type": "command",
            "command": hook.get("command"),
            "args": hook.get("args") or None,
            "timeout": hook.get("timeout_seconds"),
            "air": {key: value for key, value in air.items() if value is not None},
        }
        self.hooks.setdefault(event, []).append({"hooks": [{k: v for k, v in handler.items() if v is not None}]})
        return True
