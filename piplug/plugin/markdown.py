"""The components that are Markdown files: skills, commands, agents and output styles."""

import posixpath

from piplug.errors import PiplugError
from piplug.model.events import EVENTS
from piplug.model.plugins import Document, Hook, full_name
from piplug.plugin.commands import find_spans
from piplug.plugin.folder import PluginFolder
from piplug.plugin.frontmatter import Fields, Markdown, parse_markdown
from piplug.plugin.hooks import parse_events
from piplug.plugin.limits import UnreadableLimit, with_limits
from piplug.plugin.manifest import Declared, Manifest, items
from piplug.util import text
from piplug.util.paths import join

SKILL = "SKILL.md"
MAX_DESCRIPTION = 1536
_DEFAULT_FOLDERS = {"commands": "commands", "agents": "agents", "outputStyles": "output-styles"}

# The frontmatter that changes how a component behaves. The rest is not recorded.
_META = (
    *("name", "argument-hint", "arguments", "when_to_use", "disable-model-invocation", "user-invocable", "model"),
    *("allowed-tools", "disallowed-tools", "context", "agent", "tools", "disallowedTools", "skills", "maxTurns"),
    "omitClaudeMd",
    *("isolation", "keep-coding-instructions", "force-for-plugin", "shell", "paths", "effort", "memory", "background"),
)
_INLINE_META = {"argumentHint": "argument-hint", "allowedTools": "allowed-tools"}


class MarkdownReader:
    def __init__(self, folder: PluginFolder, manifest: Manifest, prefix: str) -> None:
        self.folder = folder
        self.manifest = manifest
        self.prefix = prefix
        self.hooks: list[Hook] = []  # declared in the frontmatter of skills and commands

    def skills(self, from_package: list[str]) -> list[Document]:
        """`from_package` are the files that a pi package names."""
        declared = self.manifest.declared("skills")
        if self.manifest.only_listed_skills:
            declared = list(items(self.manifest.appended("skills") or self.manifest.primary("skills")))
        paths: list[str] = []
        if not (self.manifest.only_declared or self.manifest.only_listed_skills):
            paths = self._skills_in("skills")
            if not declared and not self.folder.is_folder("skills") and SKILL in self.folder.names(""):
                paths = [SKILL]
        for value, file in declared:
            if (path := self.folder.declared(str(value), "skills", file)) is None:
                continue
            if self.folder.is_file(path):
                self.folder.report("claude-rejects", file, f"the `skills` path `{value}` should be a folder", value)
                paths += [path] if posixpath.basename(path) == SKILL else []
            else:
                paths += [join(path, SKILL)] if SKILL in self.folder.names(path) else self._skills_in(path)
        return self._load_all("skills", [(_skill_name(path), path) for path in (*paths, *from_package)])

    def _skills_in(self, folder: str) -> list[str]:
        inner = (join(folder, name) for name in self.folder.names(folder))
        return [f"{path}/{SKILL}" for path in inner if SKILL in self.folder.names(path)]

    def documents(self, field: str, from_package: list[str]) -> list[Document]:
        """`field` is `commands`, `agents` or `outputStyles`."""
        primary = self.manifest.primary(field)
        # An entry adds to the default folder; only a plugin's own manifest replaces it.
        replaced = self.manifest.only_declared or (primary is not None and not self.manifest.entry_replaces)
        named = [] if replaced else self._files_in(_DEFAULT_FOLDERS[field])
        inline: list[Document] = []
        for declared in self.manifest.declared(field):
            if isinstance(declared.value, dict) and field == "commands":
                inline += self._inline_commands(declared)
            elif (path := self.folder.declared(str(declared.value), field, declared.file)) is None:
                continue
            elif self.folder.is_folder(path):
                if field == "agents":
                    message = f"Claude Code wants files in `agents`, not the folder `{declared.value}`"
                    self.folder.report("claude-rejects", declared.file, message, declared.value)
                named += self._files_in(path)
            else:
                named.append((_stem(posixpath.basename(path)), path))
        named += [(_stem(posixpath.basename(path)), path) for path in from_package]
        found = self._load_all(field, named)
        for document in found:
            if document["path"] in from_package:  # a pi prompt template, whose arguments count from 1
                document["meta"] = {**document.get("meta", {}), "pi": True}
        return found + inline

    def _files_in(self, folder: str) -> list[tuple[str, str]]:
        paths = self.folder.walk(folder, ".md")
        return [(_stem(path[len(folder) :].lstrip("/")).replace("/", ":"), path) for path in paths]

    def _inline_commands(self, declared: Declared) -> list[Document]:
        commands = []
        for name, value in declared.value.items():
            value = value if isinstance(value, dict) else {}
            fields = {str(_INLINE_META.get(key, key)): setting for key, setting in value.items()}
            if isinstance(content := value.get("content"), str):
                parsed = parse_markdown(content.encode(errors="replace"))
                if command := self._document("commands", name, declared.file, parsed, fields):
                    commands.append(command | {"content": parsed.body})
            elif not isinstance(value.get("source"), str):
                message = f"the command `{name}` has neither `source` nor `content`"
                self.folder.report("component-path", declared.file, message, name, broken=True)
            elif (
                (path := self.folder.declared(value["source"], "commands", declared.file))
                and (from_file := self._parse(path))
                and (command := self._document("commands", name, path, from_file, fields))
            ):
                commands.append(command)
        return commands

    def _parse(self, path: str) -> Markdown | None:
        try:
            data = self.folder.read(path)
        except PiplugError as error:
            self.folder.report("frontmatter", path, f"{error.message}, and does not load", broken=True)
            return None
        return None if data is None else parse_markdown(data)

    def _load_all(self, field: str, named: list[tuple[str, str]]) -> list[Document]:
        found: dict[str, Document] = {}
        seen: set[str] = set()
        for name, path in named:
            if path in seen or not (parsed := self._parse(path)):
                continue
            seen.add(path)
            own = parsed.fields.get("name")
            if isinstance(own, str) and own.strip() and (not name or field in ("agents", "outputStyles")):
                name = ":".join([*name.split(":")[:-1], own.strip()])
            if (name := name or self.prefix) in found:
                message = f"`{name}` is also the name of `{found[name]['path']}`, so this file does not load"
                self.folder.report("duplicate-component", path, message)
            elif document := self._document(field, name, path, parsed, {}):
                found[name] = document
        return list(found.values())

    def own_hooks(self, declared: object, path: str) -> list[Hook]:
        """Raises `UnreadableLimit` if one that does not load could be a guard."""
        known = len(self.folder.problems)
        hooks = parse_events(declared, path, self.folder) if declared else []
        lost = any(problem.broken or problem.rule == "unknown-event" for problem in self.folder.problems[known:])
        if lost and any(event.guard and name.lower() in str(declared).lower() for name, event in EVENTS.items()):
            raise UnreadableLimit("a guard in its `hooks` may be lost")
        return hooks

    def agent_extras(self, agent: Document, fields: Fields) -> None:
        """Deal with its `hooks` and `mcpServers`. Raises `UnreadableLimit` if it must not load."""
        if ignored := [key for key in ("hooks", "mcpServers") if fields.get(key)]:
            message = f"a plugin's agent cannot have {text.listing(ignored)}"
            self.folder.report("claude-ignores", agent["path"], message, ignored[0])

    def _document(self, field: str, name: str, path: str, parsed: Markdown, overrides: Fields) -> Document | None:
        """`None`, and a report, if it would load without one of its limits."""

        def warn(key: str, message: str) -> None:
            self.folder.report("frontmatter", path, message, key)

        try:
            fields = with_limits(field, parsed._replace(fields=parsed.fields | overrides), warn)
            hooks = self.own_hooks(fields.get("hooks"), path) if field in ("skills", "commands") else []
            document = _describe(full_name(self.prefix, name), path, fields, parsed.body)
            if field == "agents":
                self.agent_extras(document, fields)
        except UnreadableLimit as reason:
            self.folder.report("frontmatter", path, f"it does not load: {reason}", broken=True)
            return None
        if parsed.fault:
            warn("", parsed.fault)
        if not isinstance(fields.get("description"), str | None):
            warn("description", "`description` should be text")
        if field in ("skills", "commands"):
            if spans := find_spans(parsed.body):
                document["spans"] = spans
            self.hooks += [{**hook, "owner": document["name"]} for hook in hooks]
        return document


def _describe(name: str, path: str, fields: Fields, body: str) -> Document:
    if not isinstance(description := fields.get("description"), str):
        description = text.shorten(body.strip()[:1000].partition("\n")[0].lstrip("# "), 100)
    document: Document = {"name": name, "path": path, "description": description.strip()[:MAX_DESCRIPTION]}
    if meta := {key: fields[key] for key in _META if fields.get(key) is not None}:
        if isinstance(hint := meta.get("argument-hint"), list):
            meta["argument-hint"] = f"[{', '.join(map(str, hint))}]"  # YAML reads `[file]` as a list
        document["meta"] = meta
    return document


def _stem(path: str) -> str:
    return path[:-3] if path.lower().endswith(".md") else path


def _skill_name(path: str) -> str:
    folder, name = posixpath.split(path)
    return posixpath.basename(folder) if name == SKILL else _stem(name)
