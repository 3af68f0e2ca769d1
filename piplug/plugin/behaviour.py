"""What a plugin runs, and how two versions of it differ."""

from __future__ import annotations

import shlex
from collections import Counter
from collections.abc import Iterator, Mapping
from typing import TypedDict

from piplug import text
from piplug.model import Behaviour, Document, Hook, Inventory, Json, Server


class Difference(TypedDict):
    added: list[Behaviour]
    removed: list[Behaviour]
    files: list[str]  # added, removed or changed
    scripts: list[str]  # those of `files` that are scripts in both versions


def _item(kind: str, name: str, detail: str = "") -> Behaviour:
    return {"kind": kind, "name": name, "detail": text.mask(detail)}


def _command_line(config: Json, environment: object) -> str:
    """Variables are shown too: `NODE_OPTIONS` or `LD_PRELOAD` runs code as surely as the command does."""
    variables = [f"{key}={value}" for key, value in environment.items()] if isinstance(environment, dict) else []
    arguments = [shlex.quote(word) if " " in word or not word else word for word in config.get("args", ())]
    return " ".join([*variables, config["command"], *arguments])


def hook_action(hook: Hook) -> str:
    handler = hook["handler"]
    if handler["type"] == "command":
        return _command_line(handler, handler.get("air", {}).get("env"))
    return str(handler.get({"http": "url", "mcp_tool": "tool"}.get(handler["type"], "prompt")))


def _hook(hook: Hook) -> Behaviour:
    handler = hook["handler"]
    matcher = hook["matcher"] or handler.get("air", {}).get("matcher", "")
    notes = [
        f"on {matcher}" if matcher not in ("", "*") else "",
        f"if {handler['if']}" if "if" in handler else "",
        f"with {hook['owner']}" if "owner" in hook else "",
        f"sends ${', $'.join(handler['allowedEnvVars'])}" if handler.get("allowedEnvVars") else "",
    ]
    action = hook_action(hook) if handler["type"] == "command" else f"{handler['type']}: {hook_action(hook)}"
    context = ", ".join(note for note in notes if note)
    return _item("hook", hook["event"], f"{action} ({context})" if context else action)


def _server(kind: str, server: Server) -> Iterator[Behaviour]:
    config = server["config"]
    if config["type"] == "stdio":
        yield _item(kind, server["name"], _command_line(config, config.get("env")))
    else:
        # A literal header may be a secret; one that names a variable says what leaves this machine.
        headers = [f"{key}: {value}" if "${" in value else key for key, value in config.get("headers", {}).items()]
        yield _item(kind, server["name"], config["url"] + (f" (sends {', '.join(headers)})" if headers else ""))
    if config.get("headersHelper"):
        yield _item("headers-helper", server["name"], config["headersHelper"])


def runs(inventory: Inventory) -> list[Behaviour]:
    """Everything that can execute. A plugin with any of these needs consent."""
    found = [_hook(hook) for hook in inventory["hooks"]]
    for kind, servers in (("mcp", "mcp_servers"), ("lsp", "lsp_servers"), ("monitor", "monitors")):
        found += [item for server in inventory[servers] for item in _server(kind, server)]  # type: ignore[literal-required]
    for document in (*inventory["skills"], *inventory["commands"]):
        found += [_item("shell", document["name"], span) for span in document.get("spans", ())]
    if agent := inventory["settings"].get("agent"):
        found.append(_item("main-agent", agent, "takes over the main session"))
    found += [_item("extension", path, "runs inside pi") for path in inventory["extensions"]]
    found += [_item("bin", name, "on the bash tool's PATH") for name in inventory["bin"]]
    listed = {*inventory["extensions"], *(f"bin/{name}" for name in inventory["bin"])}
    return found + [_item("script", path) for path in inventory["scripts"] if path not in listed]


def documents(inventory: Inventory) -> Iterator[tuple[str, Document]]:
    yield from (("skill", document) for document in inventory["skills"])
    yield from (("command", document) for document in inventory["commands"])
    yield from (("agent", document) for document in inventory["agents"])
    yield from (("output-style", document) for document in inventory["output_styles"])


def as_hosts(hosts: list[str]) -> list[Behaviour]:
    return [_item("host", host) for host in hosts]


def behaviours(inventory: Inventory | None) -> list[Behaviour]:
    """What it runs, the hosts that those name, and what it offers the model."""
    if not inventory:
        return []
    return [
        *runs(inventory),
        *as_hosts(inventory["hosts"]),
        *(_item("dependency", need["name"], need.get("range", "")) for need in inventory["dependencies"]),
        *(_item(kind, document["name"]) for kind, document in documents(inventory)),
    ]


def _without(items: list[Behaviour], others: list[Behaviour]) -> list[Behaviour]:
    left = Counter(tuple(item.values()) for item in items) - Counter(tuple(item.values()) for item in others)
    return [{"kind": str(kind), "name": str(name), "detail": str(detail)} for kind, name, detail in left.elements()]


def compare(
    old: Inventory | None, new: Inventory | None, old_files: Mapping[str, str], new_files: Mapping[str, str]
) -> Difference:
    before, after = behaviours(old), behaviours(new)
    files = sorted(path for path in {*old_files, *new_files} if old_files.get(path) != new_files.get(path))
    scripts = set(old["scripts"]) & set(new["scripts"]) if old and new else set()
    # A hook can run any file, whatever it is called.
    commands = " ".join(item["detail"] for item in after if item["kind"] in ("hook", "mcp", "shell", "headers-helper"))
    return {
        "added": _without(after, before),
        "removed": _without(before, after),
        "files": files,
        "scripts": [path for path in files if path in scripts or (path in old_files and f"/{path}" in commands)],
    }


def provides(inventory: Inventory) -> Json:
    # As Claude Code counts them: handlers that differ only in their `if` are one hook.
    hooks = {
        (hook["event"], hook["matcher"], hook_action(hook)): {
            "event": hook["event"],
            "type": hook["handler"]["type"],
            "command": text.mask(hook_action(hook)),
        }
        for hook in inventory["hooks"]
        if "owner" not in hook
    }
    return {
        "skills": [document["name"] for document in inventory["skills"]],
        "commands": [document["name"] for document in inventory["commands"]],
        "agents": [document["name"] for document in inventory["agents"]],
        "output_styles": [document["name"] for document in inventory["output_styles"]],
        "hooks": list(hooks.values()),
        "mcp_servers": [server["name"] for server in inventory["mcp_servers"]],
        "lsp_servers": [server["name"] for server in inventory["lsp_servers"]],
        "monitors": [server["name"] for server in inventory["monitors"]],
        "themes": [*inventory["themes"], *inventory["pi_themes"]],
        "workflows": inventory["workflows"],
        "bin": inventory["bin"],
        "extensions": inventory["extensions"],
        "options": list(inventory["options"]),
    }


def switchable(inventory: Inventory) -> list[str]:
    """What may follow `plugin:` in `disable`. These names are what a record's `off` holds."""
    names = [document["name"].partition(":")[2] for _, document in documents(inventory)]
    names += [server["name"] for server in inventory["mcp_servers"]]
    return list(dict.fromkeys([*names, *(["hooks"] if inventory["hooks"] else [])]))
