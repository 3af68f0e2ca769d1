"""The tools of Claude Code that a plugin names. pi offers each only while an enabled plugin names it."""

import re
from collections.abc import Iterable

from piplug.model.plugins import Inventory, skills_and_commands

TOOLS = (
    *("AskUserQuestion", "TodoWrite", "TaskCreate", "TaskGet", "TaskUpdate", "TaskList", "TaskStop", "WebFetch"),
    *("WebSearch", "Grep", "Glob", "LSP", "ToolSearch", "Monitor", "run_in_background"),
)
# These are everyday words too, so they count only where they are written as a tool's name.
_EVERYDAY = ("LSP", "Monitor")


def named_tools(inventory: Inventory, pages: Iterable[bytes]) -> list[str]:
    granted = [document.get("meta", {}).get("allowed-tools") for document in skills_and_commands(inventory)]
    granted += [agent.get("meta", {}).get("tools") for agent in inventory["agents"]]
    found = set(re.findall(r"\w+", str(granted))).intersection(TOOLS)
    for page in pages:
        found.update([tool for tool in TOOLS if tool not in found and _is_named(tool, page)])
    return sorted(found)


def _is_named(tool: str, page: bytes) -> bool:
    """Without a regular expression, since compiling one for each tool would slow `add`."""
    name = tool.encode()
    at = page.find(name)
    while at >= 0:
        before, after = page[max(at - 1, 0) : at], page[at + len(name) : at + len(name) + 7]
        if not (before.isalnum() or after[:1].isalnum()):
            is_code = (before == b"`" and after.startswith(b"`")) or after.startswith(b"(")
            if tool not in _EVERYDAY or is_code or after.lstrip(b"*").lower().startswith(b" tool"):
                return True
        at = page.find(name, at + len(name))
    return False
