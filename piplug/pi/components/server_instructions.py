"""What the plugins' MCP servers say about how to use them. pi's client keeps this from the model."""

from collections.abc import Collection

from piplug.pi.channel import Host
from piplug.pi.plugins import Plugin, as_pi_spells, named_servers

MAX_INSTRUCTIONS = 2048


def server_instructions(host: Host, plugins: list[Plugin], tools: Collection[str] | None = None) -> str:
    """Of the servers that have one of these tools; by default, one of the session's."""
    servers = {f"mcp__{as_pi_spells(name)}": (name, plugin) for name, (plugin, _) in named_servers(plugins).items()}
    if not servers:
        return ""
    parts, names = [], host.ask("names")
    usable = set(names["active"] if tools is None else tools)
    for namespace in names.get("namespaces", ()):
        server = servers.get(as_pi_spells(namespace["name"]))
        if server and namespace.get("instructions") and usable.intersection(namespace["tools"]):
            name, plugin = server
            said = plugin.hide_secrets(namespace["instructions"]).strip()
            cut = f"\n[Cut at {MAX_INSTRUCTIONS:,} characters]" if len(said) > MAX_INSTRUCTIONS else ""
            parts.append(f"From the MCP server `{name}`:\n{said[:MAX_INSTRUCTIONS]}{cut}")
    return "\n\n".join(parts)
