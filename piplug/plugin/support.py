"""What pi cannot do for a plugin."""

from __future__ import annotations

from collections.abc import Sequence

from piplug.model import Inventory


def unsupported(inventory: Inventory) -> list[str]:
    gaps = [f"LSP server `{server['name']}`: pi has no language-server client" for server in inventory["lsp_servers"]]
    gaps += [f"monitor `{server['name']}`: pi has no background monitors" for server in inventory["monitors"]]
    return gaps + [
        f"MCP server `{server['name']}`: pi does not speak `{server['config']['type']}`"
        for server in inventory["mcp_servers"]
        if server["config"]["type"] not in ("stdio", "http")
    ]


def prompt_tokens(inventory: Inventory, off: Sequence[str] = ()) -> int:
    """Roughly what the plugin's listings add to every prompt, at four characters to a token."""
    listed = (*inventory["skills"], *inventory["commands"], *inventory["agents"])
    return sum(len(d["name"]) + len(d["description"]) for d in listed if d["name"].partition(":")[2] not in off) // 4
