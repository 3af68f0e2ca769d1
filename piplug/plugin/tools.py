"""The tools of Claude Code that a plugin names. pi offers each only while an enabled plugin names it."""

import re
from collections.abc import Collection

from piplug.model.plugins import Inventory, skills_and_commands
from piplug.util.words import words_in

TOOLS = (
    *("AskUserQuestion", "TodoWrite", "TaskCreate", "TaskGet", "TaskUpdate", "TaskList", "TaskStop", "WebFetch"),
    *("WebSearch", "Grep", "Glob", "LSP", "ToolSearch", "Monitor", "run_in_background"),
)
_WORDS = tuple(map(str.encode, TOOLS))
# These are everyday words too, so they count only where they are written as a tool's name.
_EVERYDAY = ("LSP", "Monitor")


def granted_tools(inventory: Inventory) -> set[str]:
    """Those in an agent's `tools`, or in a skill's or command's `allowed-tools`."""
    granted = [document.get("meta", {}).get("allowed-tools") for document in skills_and_commands(inventory)]
    granted += [agent.get("meta", {}).get("tools") for agent in inventory["agents"]]
    return set(re.findall(r"\w+", str(granted))).intersection(TOOLS)


def named_tools(page: bytes, known: Collection[str]) -> set[str]:
    """Those that are `known` are not looked for again."""
    present = map(bytes.decode, words_in(page, _WORDS))
    return {tool for tool in present if tool not in known and _is_named(tool, page)}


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
