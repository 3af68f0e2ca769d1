"""pi's tool calls in Claude Code's terms."""

import os
import re
from collections.abc import Iterable
from contextlib import suppress
from typing import NamedTuple

from piplug.pi.messages import Block
from piplug.pi.plugins import as_pi_spells
from piplug.pi.tools.registry import BY_NAME, TOOLS
from piplug.util.documents import Json

_NAMES = {
    **{name: name.title() for name in ("bash", "read", "write", "edit", "grep")},
    "find": "Glob",
    "ls": "LS",
    "powershell": "PowerShell",
    **{spelling: tool.name for spelling, tool in BY_NAME.items()},
}
SEARCH_TOOLS = ("grep", "find", "ls")
TOOL_NAMES = tuple(dict.fromkeys(_NAMES.values()))
_ALIASES = {
    "Edit": ("MultiEdit",),
    "read_mcp_resource": ("ReadMcpResourceTool",),
    "list_mcp_resources": ("ListMcpResourcesTool",),
    **{tool.name: tool.aliases for tool in TOOLS},
}
# The tools that call for a component, each with the input field that names it.
SUBJECT_FIELDS = {"Skill": "skill", "Agent": "subagent_type"}
# pi's own tools, each with the input fields that Claude Code calls something else.
_FIELDS = {
    **{name: {"path": "file_path"} for name in ("read", "write", "edit")},
    "grep": {"ignoreCase": "-i", "context": "-C", "limit": "head_limit"},
    **{name: {} for name in ("bash", "find", "ls")},
}


class Call(NamedTuple):
    """One tool call, as a hook sees it."""

    pi_name: str
    name: str
    input: Json
    subject: tuple[str, ...] = ()  # every name of the skill or agent that it calls for, where that is known

    @property
    def is_mcp(self) -> bool:
        return self.pi_name.startswith("mcp__")

    @property
    def names(self) -> tuple[str, ...]:
        return (self.name, *spellings(self.pi_name))


class McpTool(NamedTuple):
    """An MCP tool as its server spells it."""

    server: str
    tool: str

    @property
    def name(self) -> str:
        return re.sub(r"[^\w-]", "_", f"mcp__{self.server}__{self.tool}", flags=re.ASCII)


def spellings(pi_name: str) -> tuple[str, ...]:
    """A tool's name in pi, its name in Claude Code, and its aliases there."""
    name = _NAMES.get(pi_name, pi_name)
    return (pi_name, name, *_ALIASES.get(name, ()))


def absolute_path(path: str, cwd: str) -> str:
    """As pi's own tools resolve it, so that a guard judges the file that will be touched."""
    if path.startswith("file://"):
        from urllib.parse import unquote, urlsplit

        with suppress(ValueError):  # pi cannot open an address that is malformed.
            path = unquote(urlsplit(path).path)
    path = os.path.expanduser(path) if path.partition("/")[0] == "~" else path
    return os.path.normpath(re.sub("^/+", "/", os.path.join(cwd, path)))


def to_claude(pi_name: str, given: Json, cwd: str, servers: Iterable[str]) -> Call:
    """`servers` are the MCP servers' names, with the hyphens that pi drops from its tools' names."""
    name = _NAMES.get(pi_name, pi_name)
    for server in servers:
        if pi_name.startswith(prefix := f"mcp__{as_pi_spells(server)}__"):
            name = f"mcp__{server}__{pi_name.removeprefix(prefix)}"
    if pi_name not in _FIELDS:
        return Call(pi_name, name, given)
    given = {**given, "path": absolute_path(given["path"], cwd)} if isinstance(given.get("path"), str) else given
    fields = {_FIELDS[pi_name].get(key, key): value for key, value in given.items()}
    if pi_name == "bash" and isinstance(fields.get("timeout"), int | float):
        fields["timeout"] = round(fields["timeout"] * 1000)
    if pi_name == "edit":
        edits = [{"old_string": edit["oldText"], "new_string": edit["newText"]} for edit in fields.pop("edits")]
        fields |= {key: "\n".join(edit[key] for edit in edits) for key in ("old_string", "new_string")}
        fields |= {"replace_all": False, "edits": edits}
    return Call(pi_name, name, fields)


def as_written(block: Block, cwd: str, servers: Iterable[str] = ()) -> Call:
    """A call in one of the model's messages, whose input pi may have rejected."""
    try:
        return to_claude(block["name"], block["arguments"], cwd, servers)
    except (KeyError, TypeError, ValueError, AttributeError):
        return Call(block["name"], spellings(block["name"])[1], block["arguments"])


def one_by_one(call: Call) -> list[Call]:
    """Claude Code's `Edit` is one replacement, so a guard is asked about each of pi's."""
    if call.pi_name != "edit":
        return [call]
    shared = {key: value for key, value in call.input.items() if key != "edits"}
    return [call._replace(input=shared | edit) for edit in call.input["edits"]] or [call]


def to_pi(calls: list[Call], updates: list[Json | None]) -> Json:
    """The input of the tool call that `one_by_one` gave as `calls`, with what hooks have changed in each."""
    pi_name = calls[0].pi_name
    if pi_name not in _FIELDS:
        return updates[0] or {}
    inputs = [call.input | (update or {}) for call, update in zip(calls, updates, strict=True)]
    names = {theirs: ours for ours, theirs in _FIELDS[pi_name].items()}
    fields = {names.get(key, key): value for key, value in inputs[0].items()}
    if pi_name == "bash" and isinstance(fields.get("timeout"), int | float):
        fields["timeout"] /= 1000
    if pi_name == "edit":
        edits = [{"oldText": edit["old_string"], "newText": edit["new_string"]} for edit in inputs]
        return {"path": fields["path"], "edits": edits}
    return fields


def shell_output(result: str) -> str:
    """What a command printed, without the bash tool's own remarks and the blank lines around it."""
    output = re.sub(r"(?:\A|\n\n)Command exited with code \d+\Z", "", result)
    return "" if output == "(no output)" else output.lstrip("\n").rstrip()
