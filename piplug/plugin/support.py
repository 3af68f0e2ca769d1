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
    tools_ruled,
)
from piplug.plugin.language_servers import languages
from piplug.plugin.reliance import CLAUDE_COMMAND, runs_claude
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
    "LSP server": "it names no file ending in `extensionToLanguage`, or no `command`",
    "remote channel": "pushed messages are taken only from a server that piplug starts",
    "relay of permission questions": "its messages arrive, but a guard's question is asked only in pi",
    "workflow": "pi has no workflow runner",
    "web search": "pi has no search tool",
    "agent team": "pi's agents do not talk to each other",
    "plan mode": "pi has no such mode",
    "notebook editing": "pi edits a notebook only as text",
    "scheduled prompt": "pi has no scheduler",
    "move into a worktree": "a pi session keeps its one folder",
    "artifact publishing": "it is a service of claude.ai",
    "status line": "only Claude Code draws it",
    "reading of Claude Code's history": "pi's sessions are not in that history",
    "server setup": "it uses `claude mcp add`; add that server with `pi mcp add`",
    "call of the Agent SDK": "it names no program, so the SDK runs its own Claude Code, which needs a login",
    "Node packages": "they are not installed; `piplug update NAME --packages` installs them",
    "MCP server setting": "pi's client has no such setting",
    "Claude Code theme": "pi's themes have another format",
    "subagentStatusLine setting": "pi has no such line",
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


def monitor_gap(inventory: Inventory, monitor: Server) -> str | None:
    return _option_gap(inventory, monitor["config"].get("command", ""), monitor["config"])


def _lost_settings(server: Server) -> Iterator[str]:
    """What Claude Code reads of a server's entry, and pi's client cannot be told."""
    if server["config"]["type"] == "http":
        if server["config"].get("oauth", {}).get("xaa"):
            yield f"{server['name']}.oauth.xaa"
        yield from (f"{server['name']}.{tool}: ask" for tool in tools_ruled(server, ("ask", "always_ask")))


def language_server_gap(inventory: Inventory, server: Server) -> str | None:
    if server["config"]["type"] != "stdio" or not languages(server):
        return "LSP server"
    return _option_gap(inventory, "", server["config"])


def _gaps(inventory: Inventory) -> Iterator[tuple[str | None, str]]:
    """Each key in `GAPS` that applies, with the part of the plugin that it applies to."""
    for hook in inventory["hooks"]:
        yield hook_gap(inventory, hook), "" if event_named(hook["event"]).lacking else hook["event"]
    yield from ((server_gap(inventory, server), server["name"]) for server in inventory["mcp_servers"])
    yield from ((language_server_gap(inventory, server), server["name"]) for server in inventory["lsp_servers"])
    yield from ((monitor_gap(inventory, monitor), monitor["name"]) for monitor in inventory["monitors"])
    remote = [server["name"] for server in inventory["mcp_servers"] if server["config"]["type"] != "stdio"]
    yield from (("remote channel", server) for server in inventory["channels"] if server in remote)
    yield from (("workflow", path) for path in inventory["workflows"])
    yield from (("Claude Code theme", path) for path in inventory["themes"])
    yield from ((gap, place) for gap, places in inventory["relies_on"].items() if gap in GAPS for place in places)
    yield from (("MCP server setting", name) for server in inventory["mcp_servers"] for name in _lost_settings(server))
    if "subagentStatusLine" in inventory["settings"]:
        yield "subagentStatusLine setting", ""
    for document in skills_and_commands(inventory):
        if any(map(OPTION.search, document.get("spans", ()))):
            yield "option in a shell command", document["name"]


def gaps(inventory: Inventory) -> dict[str, list[str]]:
    """Each key in `GAPS` that applies, with the parts that have a name. With none, the plugin works whole."""
    affected: dict[str, dict[str, None]] = {}
    for gap, name in _gaps(inventory):
        if gap:
            affected.setdefault(gap, {})[name] = None
    return {gap: [name for name in names if name] for gap, names in affected.items()}


def describe_gap(gap: str, names: list[str]) -> str:
    """Worded to follow "pi cannot use its"."""
    return f"{gap} ({text.listing(names)}): {GAPS[gap]}" if names else f"{gap}: {GAPS[gap]}"


def unsupported(inventory: Inventory) -> list[str]:
    return [describe_gap(gap, names) for gap, names in gaps(inventory).items()]


def spending_notes(inventory: Inventory) -> list[str]:
    """For the consent question, if the plugin asks a model by itself."""
    actions: list[tuple[str, Action]] = [(f"{hook['event']} hook", hook["handler"]) for hook in inventory["hooks"]]
    actions += [(monitor["name"], monitor["config"]) for monitor in inventory["monitors"]]
    commands = [(name, " ".join(map(str, command_words(action)))) for name, action in actions]
    commands += [(one["name"], span) for one in skills_and_commands(inventory) for span in one.get("spans", ())]
    places = [name for name, command in commands if runs_claude(command)]
    places += inventory["relies_on"].get(CLAUDE_COMMAND, ())
    if not places:
        return []
    where = text.listing(dict.fromkeys(places), 2)
    return [f"It calls `claude` ({where}), which spends your tokens: Claude Code's or, without it, those of pi's model"]
