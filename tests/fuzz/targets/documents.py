"""Documents that other people write: a plugin's JSON, catalogs, and a project's two files."""

from __future__ import annotations

import json
from collections.abc import Iterator
from typing import Any

import tomli_w

from piplug.catalog.catalog import Catalog, entry_gap
from piplug.catalog.entries import effective_entry, read_entry
from piplug.catalog.marketplaces import new_marketplace
from piplug.model.names import is_name
from piplug.plugin import behaviour, listing, support
from piplug.plugin.inventory import inspect
from piplug.plugin.manifest import FIELDS, component_paths
from piplug.project.editing import Editor
from piplug.project.lock import dump_lock, parse_lock
from piplug.project.manifest import parse_wanted
from piplug.project.root import Project
from piplug.sources.identity import identity
from piplug.store.entries import entry_of, in_order
from piplug.store.tree import write_tree
from piplug.util.documents import parse_object
from targets.choices import Choices, assert_json, document, encoded, refusable, scratch
from targets.texts import SPEC

HANDLER = {"type": "command", "command": "sh ${CLAUDE_PLUGIN_ROOT}/run.sh", "args": ["x"], "timeout": 5}
EVENTS = {"PreToolUse": [{"matcher": "Bash", "hooks": [HANDLER, {"type": "http", "url": "https://git.test/"}]}]}
SERVERS = {
    "local": {"command": "x", "args": ["y"], "env": {"A": "b"}},
    "far": {"type": "http", "url": "https://a.test"},
}
DECLARED = {
    "skills": ["./skills"],
    "commands": {"go": {"content": "Go.", "description": "Go"}, "do": {"source": "./commands/do.md"}},
    "hooks": EVENTS,
    "mcpServers": SERVERS,
    "userConfig": {"size": {"type": "number", "default": 1, "min": 0, "options": [1], "sensitive": False}},
    "dependencies": ["lib@^1", {"name": "other", "version": "~2"}],
    "channels": [{"server": "local"}],
    "experimental": {"monitors": [{"name": "watch", "command": "x"}], "themes": "./skills"},
}
FILES = {
    ".claude-plugin/plugin.json": {"name": "notes", "version": "1.0.0", **DECLARED},
    "hooks/hooks.json": {"hooks": EVENTS},
    ".mcp.json": {"mcpServers": SERVERS},
    ".lsp.json": {"go": {"command": "x", "extensionToLanguage": {".go": "go"}}},
    "settings.json": {"agent": "review", "subagentStatusLine": {"command": "x"}},
    "package.json": {
        "name": "@acme/notes",
        "dependencies": {"x": "1"},
        "pi": {"extensions": ["./a.js", "*.js"], "skills": ["skills"]},
    },
}
FRONT = {"name": "greet", "description": "Hello", "hooks": EVENTS, "allowed-tools": ["Bash"], "model": "x"}
SOURCES = (
    "./plugins/notes",
    {"source": "github", "repo": "acme/notes", "ref": "v1", "sha": "a" * 40},
    {"source": "url", "url": "https://git.test/acme/notes", "path": "sub"},
    {"source": "git-subdir", "url": "acme/notes", "path": "sub", "ref": "main"},
    {"source": "npm", "package": "@acme/notes", "version": "^1", "registry": "https://npm.test/"},
    {"source": "archive", "url": "https://git.test/notes.zip", "sha256": "b" * 64},
    {"source": "command", "command": "make", "timeout": 5, "mode": "copy"},
)


def keys_of(value: Any) -> Iterator[str]:
    if isinstance(value, dict | list | tuple):
        yield from value if isinstance(value, dict) else ()
        for inner in value.values() if isinstance(value, dict) else value:
            yield from keys_of(inner)


KEYS = sorted({*FIELDS, *keys_of([list(FILES.values()), FRONT, SOURCES]), "air", "shell", "prompt", "headersHelper"})
WORDS = (
    *("./", "skills", "commands/do.md", ".mcp.json", "hooks/hooks.json", "..", "/", "*", "**", "!", "(", "[", "{9}"),
    *("command", "http", "prompt", "stdio", "${user_config.size}", "lib", "@", "^1", ".mcpb", "a.js", "."),
)


def inventory(choose: Choices) -> None:
    def altered(value: Any) -> Any:
        return choose.altered(value, KEYS, WORDS, 24)

    files = {name: document(altered(value)) for name, value in FILES.items() if choose.rarely(2)}
    for name in ("skills/greet/SKILL.md", "commands/do.md", "agents/review.md"):
        front = altered(FRONT) if choose.rarely(3) else {}
        files[name] = b"---\n%s\n---\nRun !`%s`\n" % (document(front), encoded(choose.text(WORDS)))
    files["a.js"] = b"import 'x'"
    raw = altered({**DECLARED, "strict": False, "shared": True}) if choose.rarely(4) else None
    entry = effective_entry(parse_object(document(raw), "entry", "bad-catalog")) if isinstance(raw, dict) else None
    with scratch() as folder, refusable():
        tree = write_tree(in_order(entry_of(*file) for file in files.items()), f"{folder}/tree", f"{folder}/tree.zst")
        assert not any(".." in path.split("/") for path in component_paths(files.get, entry))
        found = inspect(tree.root, tree.files, entry, "notes")
        stored = json.loads(json.dumps(found.inventory))
        assert stored == found.inventory
        runs, provides = behaviour.runs(stored), behaviour.provides(stored)
        assert_json([found, runs, provides, support.unsupported(stored), listing.prompt_tokens(stored)])
        assert all(isinstance(value, str) for run in behaviour.behaviours(stored) for value in run.values())
        assert all(held["path"] in files or "content" in held for _, held in behaviour.documents(stored))


def catalog(choose: Choices) -> None:
    """One entry cannot spoil another, and none can lead out of its marketplace."""
    keys, words = [*KEYS, "pluginRoot", "renames", "strict", "tags"], (*SPEC, *WORDS)
    entry = {"name": "notes", "source": choose.pick(SOURCES), "description": "Notes", "skills": ["./a"], "tags": ["a"]}
    top = choose.altered({"metadata": {"pluginRoot": "./plugins"}, "renames": {"old": "notes"}}, keys, words)
    rows = [{"name": "sound", "source": SOURCES[1]}, choose.altered(entry, keys, words, 8)]
    data = document({**(top if isinstance(top, dict) else {}), "plugins": rows})
    found = Catalog(new_marketplace("shop", {"kind": "git", "location": "github:acme/shop"}), data)
    assert read_entry(found, found.get("sound")).request.exact == "a" * 40
    assert_json([found.problems, found.renamed("old"), found.missing("old").to_json()])
    for raw in found.entries.values():
        assert_json(entry_gap(raw))
        with refusable():
            offer = read_entry(found, raw)
            assert_json([offer, identity(offer.request.source)])
            assert is_name(offer.request.name)
            assert not {"..", ""} & set(offer.request.source.get("path", "x").split("/"))


WANTED = {
    "plugins": {"notes": "acme/notes@v1", "far": {"source": "./far", "path": "a", "enabled": False, "off": ["x"]}},
    "marketplaces": {"shop": {"source": "acme/shop", "ref": "v1"}},
    "policy": {"require-pins": True},
}
GIT = {"kind": "git", "location": "github:acme/notes", "path": "a"}
LOCKED = {"version": "1", "digest": "sha256:" + "c" * 64, "source": GIT, "pin": {"commit": "a" * 40, "ref": "v1"}}
LISTED = {"marketplace": {"name": "shop", "plugin": "notes", "source": GIT}, "entry": '{"skills": ["./a"]}'}
FOLDER = {"digest": LOCKED["digest"], "source": {"kind": "folder", "location": "./far"}, "off": ["x"]}
LOCK = {"version": 1, "plugins": {"notes": LOCKED | LISTED, "far": FOLDER}}
TOML_KEYS = sorted({*keys_of([WANTED, LOCK]), "sha256", "held", "checksum", "registry", "select", "follows"})
TOML_WORDS = (*SPEC, "config:", "json:", "git", "folder", "npm", "zip", "air", "command", "hooks", "starter", "{}")
ROOT = "/nonexistent/project"


def toml(choose: Choices, valid: dict[str, Any]) -> bytes:
    def without_null(value: Any) -> Any:
        if isinstance(value, dict):
            return {key: without_null(inner) for key, inner in value.items()}
        return [without_null(item) for item in value] if isinstance(value, list) else "" if value is None else value

    def reworded(value: Any) -> Any:
        if isinstance(value, dict):
            return {key: reworded(inner) for key, inner in value.items()}
        return choose.text(TOML_WORDS, 3) if isinstance(value, str) and choose.rarely(6) else value

    value = without_null(choose.altered(valid, TOML_KEYS, TOML_WORDS) if choose.rarely(3) else reworded(valid))
    text = tomli_w.dumps(value) if isinstance(value, dict) else f"x = {value}"
    return choose.damaged(encoded(text)) if choose.rarely() else encoded(text)


def project() -> Project:
    return Project(ROOT)


def assert_in_project(source: dict[str, Any]) -> None:
    location = source["location"].removeprefix("file://")
    assert source["kind"] == "command" or not location.startswith("/") or f"{location}/".startswith(f"{ROOT}/")


def project_file(choose: Choices) -> None:
    """What is accepted stays in the project, and an edit changes only its own line."""
    root, data, wanted = project(), toml(choose, WANTED), None
    with refusable():
        wanted = parse_wanted(root, data)
    if not wanted:
        return
    assert_json(wanted)
    for wish in wanted.plugins.values():
        if hasattr(wish.target, "source"):
            assert_in_project(wish.target.source)
    editor = Editor(root, data)
    editor.put_marketplace(added := new_marketplace("added", {"kind": "git", "location": "github:acme/added"}))
    editor.drop("plugins", "notes")
    others = {name: wish for name, wish in wanted.plugins.items() if name.lower() != "notes"}
    assert parse_wanted(root, editor.to_bytes()) == (others, wanted.marketplaces | {"added": added})


def lock_file(choose: Choices) -> None:
    """What is accepted stays in the project, and is written back as it was read."""
    root, rows = project(), None
    with refusable():
        rows = parse_lock(root, toml(choose, LOCK))
    if rows:
        assert_json(rows)
        for row in rows.values():
            assert_in_project(row["source"])
        written = dump_lock(root, rows.values())
        assert dump_lock(root, parse_lock(root, written).values()) == written
