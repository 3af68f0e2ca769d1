"""What a plugin runs, and how two versions of it differ."""

import json
import re
import shlex
from collections import Counter
from collections.abc import Collection, Iterator, Mapping, Sequence
from typing import TypedDict

from piplug.model.plugins import (
    ACTION_FIELDS,
    Action,
    Behaviour,
    Document,
    Hook,
    Inventory,
    Server,
    short_name,
    skills_and_commands,
)
from piplug.plugin.frontmatter import flag
from piplug.plugin.listing import is_listed
from piplug.plugin.reliance import CLAUDE_PROVIDER
from piplug.plugin.triggers import trigger_of
from piplug.secrets import is_harmless, is_secret, is_secret_name, mask, redact_quoted

# The kinds of behaviour that nobody has to start.
AUTOMATIC = (
    *("hook", "mcp", "headers-helper", "lsp", "monitor", "shell"),
    *("extension", "bin", "main-agent", "forced-style"),
)
HIDDEN_CHANGE = "a hidden value changed"
# Fields that only label something. Every other field is shown.
_HARMLESS_IN_HOOKS = ("statusMessage",)
_HARMLESS_IN_SERVERS = ("name", "description")
_HARMLESS_IN_FRONTMATTER = ("argument-hint", "when_to_use")
_OFF_UNLESS_SET = ("async", "asyncRewake", "once", "continueOnBlock")


class Difference(TypedDict):
    added: list[Behaviour]
    removed: list[Behaviour]
    files: list[str]  # added, removed or changed
    scripts: list[str]  # those of `files` that are scripts in both versions


class Detail(str):
    """A behaviour's text. It also holds its parts, for a summary, and the unmasked data, for comparing."""

    action: str
    when: str
    notes: list[str]  # `when`, and every other field
    data: str


def _behaviour(
    kind: str, name: str, action: str = "", when: Sequence[str] = (), how: Sequence[str] = (), data: object = None
) -> Behaviour:
    shown, notes = mask(action), [mask(note) for note in (*when, *how)]
    detail = Detail(f"{shown} ({', '.join(notes)})" if notes else shown)
    detail.action, detail.when, detail.notes = shown, ", ".join(notes[: len(when)]), notes
    detail.data = repr((action, list(when), data))
    return {"kind": kind, "name": name, "detail": detail}


def redacted(item: Behaviour) -> Behaviour:
    """Without anything that looks like a credential: for storing it, or for showing the person's own."""
    kind, name, detail = item["kind"], redact_quoted(item["name"]), item["detail"]
    if kind == "env" and is_secret(name, detail):
        return _behaviour(kind, name, "***")
    if isinstance(detail, Detail):
        return _behaviour(kind, name, redact_quoted(detail.action), how=[*map(redact_quoted, detail.notes)])
    return _behaviour(kind, name, redact_quoted(detail))


def identity(item: Behaviour) -> tuple[str, str, str]:
    """Equal for two behaviours only if they do the same, whatever their text hides."""
    detail = item["detail"]
    return item["kind"], item["name"], detail.data if isinstance(detail, Detail) else detail


def _flatten(fields: Mapping[str, object], without: Collection[str] = (), above: str = "") -> dict[str, object]:
    """Nested fields as `outer.inner`, sorted."""
    flat: dict[str, object] = {}
    for key in sorted(fields, key=str):
        if (path := f"{above}{key}") not in without:
            value = fields[key]
            flat |= _flatten(value, without, f"{path}.") if isinstance(value, dict) and value else {path: value}
    return flat


def _is_secret(key: str, value: object) -> bool:
    """Only one plain word is hidden, so that a secret's name cannot cover a command, a path or an address."""
    word = isinstance(value, str) and re.fullmatch(r"\w[\w+=~-]*|eyJ[\w.-]+", value) and not is_harmless("", value)
    return bool(word) and is_secret_name(key)


def _field_text(key: str, value: object) -> str:
    if _is_secret(key, value):
        return f"{key}: ***"
    if isinstance(value, list):
        return f"{key}: [{', '.join(map(str, value))}]"
    return key if value is True else f"{key}: {value if isinstance(value, str) else json.dumps(value, default=str)}"


def _other_fields(config: Action, without: Collection[str]) -> list[str]:
    """Every field but those `without`, so that a field that piplug learns later is shown with no change here."""
    # A literal header may be a secret; one that names a variable says what leaves this machine.
    headers = [f"{key}: {value}" if "${" in value else key for key, value in config.get("headers", {}).items()]
    sent = [*headers, *(f"${name}" for name in config.get("allowedEnvVars", ()))]
    others = _flatten(config, {"headers", "allowedEnvVars", *without})
    return [*([f"sends {', '.join(sent)}"] if sent else []), *(_field_text(*field) for field in others.items())]


def _quoted(word: object) -> str:
    spelling = str(word)
    return shlex.quote(spelling) if " " in spelling or not spelling else spelling


def _command_line(config: Action, environment: object) -> str:
    """Variables are shown too: `NODE_OPTIONS` or `LD_PRELOAD` runs code as surely as the command does."""
    variables = environment.items() if isinstance(environment, dict) else ()
    settings = [f"{key}=***" if _is_secret(key, value) else f"{key}={_quoted(value)}" for key, value in variables]
    return " ".join([*settings, config["command"], *map(_quoted, config.get("args", ()))])


def hook_action(hook: Hook) -> str:
    handler = hook["handler"]
    if handler["type"] == "command":
        return _command_line(handler, handler.get("air", {}).get("env"))
    return str(handler.get(ACTION_FIELDS[handler["type"]]))


def describe_hook(hook: Hook) -> Behaviour:
    handler = hook["handler"]
    unset = [key for key in _OFF_UNLESS_SET if handler.get(key) is False]
    trigger = trigger_of(hook)
    when = [f"and {event}" for event in trigger.events if event != hook["event"]]
    limits = {"on": trigger.matcher, "on text matching": trigger.air_pattern, "if": trigger.condition}
    when += [f"{word} {limit}" for word, limit in (limits | {"with": trigger.owner}).items() if limit]
    shown_elsewhere = {*_HARMLESS_IN_HOOKS, *unset, "type", ACTION_FIELDS[handler["type"]], "if", "air.matcher"}
    action, how = hook_action(hook), []
    if handler["type"] == "command":
        shown_elsewhere |= {"args", "air.env"}
        if "args" in handler:
            how.append("no shell")
    else:
        action = f"{handler['type']}: {action}"
    if "air" in handler:
        how.append("AIR")
    data = _flatten(handler, {*_HARMLESS_IN_HOOKS, *unset})
    return _behaviour("hook", hook["event"], action, when, [*how, *_other_fields(handler, shown_elsewhere)], data)


def describe_server(kind: str, server: Server) -> Iterator[Behaviour]:
    config = server["config"]
    left_out = {*_HARMLESS_IN_SERVERS, "headersHelper"}
    if config["type"] == "stdio":
        action, in_action = _command_line(config, config.get("env")), {"type", "command", "args", "env"}
    else:
        action, in_action = config["url"], {"type", "url"} if config["type"] == "http" else {"url"}
    how = _other_fields(config, left_out | in_action)
    yield _behaviour(kind, server["name"], action, how=how, data=_flatten(config, left_out))
    if config.get("headersHelper"):
        yield _behaviour("headers-helper", server["name"], config["headersHelper"])


def describe_span(document: Document, span: str) -> Behaviour:
    return _behaviour("shell", document["name"], span, [] if is_listed(document) else ["only when typed"])


def describe_variable(name: str, value: str) -> Behaviour:
    """One that a settings file sets."""
    return _behaviour("env", name, "***" if _is_secret(name, value) else _quoted(value), data=value)


def runs(inventory: Inventory) -> list[Behaviour]:
    """Everything that can execute, or that takes over the session. A plugin with any of these needs consent."""
    found = [describe_hook(hook) for hook in inventory["hooks"]]
    servers = {"mcp": inventory["mcp_servers"], "lsp": inventory["lsp_servers"], "monitor": inventory["monitors"]}
    found += [item for kind in servers for server in servers[kind] for item in describe_server(kind, server)]
    for document in skills_and_commands(inventory):
        found += [describe_span(document, span) for span in document.get("spans", ())]
    if agent := inventory["settings"].get("agent"):
        found.append(_behaviour("main-agent", agent, "takes over the main session"))
    for style in inventory["output_styles"]:
        if flag((meta := style.get("meta", {})).get("force-for-plugin")):
            effect = "adds to" if flag(meta.get("keep-coding-instructions")) else "replaces"
            found.append(_behaviour("forced-style", style["name"], f"{effect} pi's instructions"))
    for path in inventory["extensions"]:
        effect = "runs inside pi"
        if path in inventory["relies_on"].get(CLAUDE_PROVIDER, ()):
            effect += ", and starts your Claude Code (`claude -p`, or `PI_CLAUDE_BIN`) for the models `claude/*`"
        found.append(_behaviour("extension", path, effect))
    found += [_behaviour("bin", name, "on the bash tool's PATH") for name in inventory["bin"]]
    listed = {*inventory["extensions"], *(f"bin/{name}" for name in inventory["bin"])}
    return found + [_behaviour("script", path) for path in inventory["scripts"] if path not in listed]


def documents(inventory: Inventory) -> Iterator[tuple[str, Document]]:
    """Each Markdown component, with its kind."""
    yield from (("skill", document) for document in inventory["skills"])
    yield from (("command", document) for document in inventory["commands"])
    yield from (("agent", document) for document in inventory["agents"])
    yield from (("output-style", document) for document in inventory["output_styles"])


def frontmatter(inventory: Inventory) -> list[Behaviour]:
    """Each field that changes how a skill, command, agent or style behaves."""
    found = []
    for _, document in documents(inventory):
        for key, value in _flatten(document.get("meta", {}), _HARMLESS_IN_FRONTMATTER).items():
            if (key, value) != ("name", document["name"].rpartition(":")[2]):
                found.append(_behaviour("setting", document["name"], _field_text(key, value)))
    return found


def as_hosts(hosts: list[str]) -> list[Behaviour]:
    return [_behaviour("host", host) for host in hosts]


def behaviours(inventory: Inventory | None) -> list[Behaviour]:
    """What it runs, the hosts that those name, and what it offers the model."""
    if not inventory:
        return []
    return [
        *runs(inventory),
        *as_hosts(inventory["hosts"]),
        *(_behaviour("dependency", other["name"], other.get("range", "")) for other in inventory["dependencies"]),
        *(_behaviour(kind, document["name"]) for kind, document in documents(inventory)),
    ]


def _without(items: list[Behaviour], others: list[Behaviour]) -> list[Behaviour]:
    """Each of `others` cancels one equal item."""
    unmatched = Counter(map(identity, others))
    left = []
    for item in items:
        unmatched[key := identity(item)] -= 1
        if unmatched[key] < 0:
            left.append(item)
    return left


def with_hidden_change(item: Behaviour, removed: list[Behaviour]) -> Behaviour:
    """`item`, with a note if it reads the same as a removed one, which happens when only a masked value differs."""
    if item not in removed or not isinstance(detail := item["detail"], Detail):
        return item
    return _behaviour(item["kind"], item["name"], detail.action, how=[*detail.notes, HIDDEN_CHANGE])


def compare(
    old: Inventory | None, new: Inventory | None, old_files: Mapping[str, str], new_files: Mapping[str, str]
) -> Difference:
    before, after = behaviours(old), behaviours(new)
    if old and new:
        kept = {one["name"] for _, one in documents(old)} & {one["name"] for _, one in documents(new)}
        before += [item for item in frontmatter(old) if item["name"] in kept]
        after += [item for item in frontmatter(new) if item["name"] in kept]
    removed = _without(before, after)
    files = sorted(path for path in {*old_files, *new_files} if old_files.get(path) != new_files.get(path))
    scripts = set(old["scripts"]) & set(new["scripts"]) if old and new else set()
    # A hook can run any file, whatever it is called.
    commands = " ".join(item["detail"] for item in after if item["kind"] in ("hook", "mcp", "shell", "headers-helper"))
    return {
        "added": [with_hidden_change(item, removed) for item in _without(after, before)],
        "removed": removed,
        "files": files,
        "scripts": [path for path in files if path in scripts or (path in old_files and f"/{path}" in commands)],
    }


def provides(inventory: Inventory) -> dict[str, Sequence[object]]:
    """Its components by kind, as `show --json` gives them."""
    # As Claude Code counts them: handlers that differ only in their `if` are one hook.
    hooks = {
        (hook["event"], hook["matcher"], hook_action(hook)): {
            "event": hook["event"],
            "type": hook["handler"]["type"],
            "command": mask(hook_action(hook)),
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
    names = [short_name(document["name"]) for _, document in documents(inventory)]
    names += [server["name"] for server in (*inventory["mcp_servers"], *inventory["lsp_servers"])]
    return list(dict.fromkeys([*names, *(["hooks"] if inventory["hooks"] else [])]))
