"""What pi can and cannot do for a plugin. `add`, `show`, the bridge and `docs/components.md` all follow these."""

import re
from collections.abc import Iterator

from piplug.model.events import EVENTS, event_named
from piplug.model.plugins import (
    Action,
    Hook,
    Inventory,
    Server,
    command_words,
    skills_and_commands,
)
from piplug.plugin.triggers import trigger_of
from piplug.util import text
from piplug.util.shell import script_position

# Each thing that does not work in pi, and why.
GAPS = {
    **{f"{name} hook": event.lacking for name, event in EVENTS.items() if event.lacking},
    "mcp_tool hook": "pi gives a hook no way to call an MCP tool",
    "PowerShell hook": "hooks run in `sh` or `bash`",
    "hook matcher": "it is not a regular expression that piplug can read",
    "option in a shell command": "a value could become code; hooks get `$CLAUDE_PLUGIN_OPTION_<KEY>`",
    "sensitive option in arguments or an address": "others could see it there; `env` and `headers` can carry it",
    "sse MCP server": "pi speaks only stdio and streamable HTTP",
    "ws MCP server": "pi speaks only stdio and streamable HTTP",
    "mcpb MCP server": "pi does not unpack MCP bundles",
    "LSP server": "pi has no language-server client",
    "monitor": "pi has no background monitors",
    "channel": "pi's MCP client takes no pushed messages",
    "workflow": "pi has no workflow runner",
    "Claude Code theme": "pi's themes have another format",
    "subagentStatusLine setting": "pi has no such line",
    "worktree isolation": "agents work in the project folder",
}

OPTION = re.compile(r"\$\{user_config\.(\w+)\}")


def is_name_list(matcher: str) -> bool:
    """Whether a matcher only lists names. Any other is a regular expression."""
    return bool(re.fullmatch(r"[\w\s,|-]+", matcher))


def compile_matcher(matcher: str, flags: int = 0) -> re.Pattern[str]:
    """Matchers are written for JavaScript, which spells a named group without the `P`."""
    return re.compile(re.sub(r"\(\?<(?=\w)", "(?P<", matcher), flags)


def _option_gap(inventory: Inventory, script: str, config: Action) -> str | None:
    words = command_words(config)
    if OPTION.search(script) or ((position := script_position(words)) and OPTION.search(words[position])):
        return "option in a shell command"
    exposed = " ".join([*words, config.get("url", "")])
    secret = any(inventory["options"].get(key, {}).get("sensitive") for key in OPTION.findall(exposed))
    return "sensitive option in arguments or an address" if secret else None


def hook_gap(inventory: Inventory, hook: Hook) -> str | None:
    """The key in `GAPS` that keeps this hook from running, if any."""
    handler = hook["handler"]
    if event_named(hook["event"]).lacking:
        return f"{hook['event']} hook"
    if handler["type"] == "mcp_tool":
        return "mcp_tool hook"
    if handler.get("shell") == "powershell":
        return "PowerShell hook"
    try:
        trigger = trigger_of(hook)
        matcher = trigger.air_pattern or trigger.matcher
        # Most are only names, and compiling those would slow pi's start.
        if matcher and not matcher.replace("|", "").isalnum() and hook["event"] != "FileChanged":
            compile_matcher(matcher)
    except (re.error, OverflowError, RecursionError):
        return "hook matcher"
    return _option_gap(inventory, "" if "args" in handler else handler.get("command", ""), handler)


def server_gap(inventory: Inventory, server: Server) -> str | None:
    config = server["config"]
    if config["type"] not in ("stdio", "http"):
        return f"{config['type']} MCP server"
    return _option_gap(inventory, config.get("headersHelper", ""), config)


def _gaps(inventory: Inventory) -> Iterator[tuple[str | None, str]]:
    """Each key in `GAPS` that applies, with the part of the plugin that it applies to."""
    for hook in inventory["hooks"]:
        yield hook_gap(inventory, hook), "" if event_named(hook["event"]).lacking else hook["event"]
    yield from ((server_gap(inventory, server), server["name"]) for server in inventory["mcp_servers"])
    yield from (("LSP server", server["name"]) for server in inventory["lsp_servers"])
    yield from (("monitor", monitor["name"]) for monitor in inventory["monitors"])
    yield from (("channel", server) for server in inventory["channels"])
    yield from (("workflow", path) for path in inventory["workflows"])
    yield from (("Claude Code theme", path) for path in inventory["themes"])
    if "subagentStatusLine" in inventory["settings"]:
        yield "subagentStatusLine setting", ""
    for document in skills_and_commands(inventory):
        if any(map(OPTION.search, document.get("spans", ()))):
            yield "option in a shell command", document["name"]
    isolated = (agent for agent in inventory["agents"] if agent.get("meta", {}).get("isolation"))
    yield from (("worktree isolation", agent["name"]) for agent in isolated)


def unsupported(inventory: Inventory) -> list[str]:
    """One line for each kind of gap, worded to follow "pi cannot use its"."""
    affected: dict[str, list[str]] = {}
    for gap, name in _gaps(inventory):
        if gap:
            affected.setdefault(gap, []).append(name)
    lines = []
    for gap, names in affected.items():
        listed = text.listing(dict.fromkeys(filter(None, names)))
        lines.append(f"{gap} ({listed}): {GAPS[gap]}" if any(names) else f"{gap}: {GAPS[gap]}")
    return lines
