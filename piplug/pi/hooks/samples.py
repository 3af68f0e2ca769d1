"""An event as pi would fire it, made up around what a person gave to `hooks test`."""

from collections.abc import Mapping

from piplug.errors import PiplugError
from piplug.model.events import EVENTS
from piplug.pi.hooks.results import FileBefore, Result
from piplug.pi.messages import ToolResult
from piplug.pi.plugins import as_pi_spells
from piplug.pi.tools.mapping import TOOL_NAMES, Call, absolute_path, spellings
from piplug.pi.tools.registry import BY_NAME
from piplug.util import text

_OWN_TOOLS: dict[str, dict[str, object]] = {
    "bash": {"command": "true"},
    "powershell": {"command": "exit"},
    "read": {"file_path": "example.txt"},
    "write": {"file_path": "example.txt", "content": ""},
    "edit": {"file_path": "example.txt", "old_string": "", "new_string": "", "replace_all": False},
    "grep": {"pattern": "example"},
    "find": {"pattern": "*"},
    "ls": {},
}
_AGENT = {"agent_id": "test-agent", "agent_type": "general-purpose"}
_STOP = {"stop_hook_active": False, "last_assistant_message": "Done."}
_TASK = {"task_id": "1", "task_subject": "Example", "task_description": ""}
_COMMAND = {"command_name": "example", "command_source": "plugin"}
_FIELDS: dict[str, Mapping[str, object]] = {
    "SessionStart": {"source": "startup"},
    "SessionEnd": {"reason": "prompt_input_exit"},
    "Setup": {"trigger": "init"},
    "InstructionsLoaded": {"file_path": "AGENTS.md", "memory_type": "Project", "load_reason": "session_start"},
    "UserPromptSubmit": {"prompt": "Hello"},
    "UserPromptExpansion": {**_COMMAND, "expansion_type": "slash_command", "prompt": "/example", "command_args": ""},
    "PreSkillShellCommand": {**_COMMAND, "invoked_by": "user"},
    "PostToolBatch": {"tool_calls": []},
    "SubagentStart": _AGENT,
    "SubagentStop": {**_AGENT, **_STOP},
    "WorktreeCreate": {"name": "example"},
    "WorktreeRemove": {"worktree_path": "example"},
    "TaskCreated": _TASK,
    "TaskCompleted": _TASK,
    "Stop": _STOP,
    "StopFailure": {"error": "unknown", "error_details": "", "last_assistant_message": "API Error"},
    "Notification": {"message": "pi is waiting for your input", "notification_type": "idle_prompt"},
    "PreCompact": {"trigger": "manual", "custom_instructions": None},
    "PostCompact": {"trigger": "manual", "compact_summary": ""},
    "PostModelSwitch": {"from_model": None, "to_model": "example", "source": "set"},
    "FileChanged": {"file_path": "example.txt", "event": "change"},
}


def is_known_tool(call: Call) -> bool:
    return call.is_mcp or call.name in TOOL_NAMES


def sample(
    event: str, tool: str | None, given: Mapping[str, object], cwd: str
) -> tuple[dict[str, object], Call | None]:
    """The event's fields, and its call if it is about a tool. There `given` is the tool's input, unless it has one."""
    fields = dict(_FIELDS.get(event, {}))
    if EVENTS[event].matches != "tool_name":
        return _filled(fields, given, cwd), None
    tool_input = given.get("tool_input")
    rest, tool_input = (dict(given), tool_input) if isinstance(tool_input, dict) else ({}, given)
    call = _call(tool or str(rest.get("tool_name", "Bash")), tool_input, cwd)
    if event != "PermissionRequest":
        fields["tool_use_id"] = "test-call"
    if event in ("PostToolUse", "PostToolUseFailure"):
        fields |= _result(call, failed=event == "PostToolUseFailure")
    return fields | {key: value for key, value in rest.items() if key not in ("tool_name", "tool_input")}, call


def input_slip(event: str, call: Call | None, given: Mapping[str, object]) -> str | None:
    """With a misspelt field, or one of another tool, a hook sees the sample and may seem to allow what was meant."""
    example = _OWN_TOOLS.get(call.pi_name, {}) if call else _FIELDS.get(event, {})
    written = inner if call and isinstance(inner := given.get("tool_input"), dict) else given
    strange = [key for key in written if key not in example and key not in _AGENT]
    sampled = [key for key, value in example.items() if isinstance(value, str) and key not in written]
    if not (strange and sampled):
        return None
    subject = f"The input for `{call.name}`" if call else "The input"
    return f"{subject} has {text.listing(strange)}, but no {text.listing(sampled)}, so the hook gets a sample for that"


def _filled(example: Mapping[str, object], given: Mapping[str, object], cwd: str) -> dict[str, object]:
    """As in pi, a file's path is whole, and a text is a text."""
    fields = {**example, **given}
    for key, value in example.items():
        if isinstance(value, str) and not isinstance(fields[key], str):
            raise PiplugError("usage", f"The input's `{key}` is not a string", "Put its value in double quotes")
    path = fields.get("file_path")
    return {**fields, "file_path": absolute_path(path, cwd)} if isinstance(path, str) else fields


def _call(tool: str, given: Mapping[str, object], cwd: str) -> Call:
    if tool.startswith("mcp__"):
        return Call(as_pi_spells(tool), tool, dict(given))
    pi_name = next((name for name in (*_OWN_TOOLS, *BY_NAME) if tool in spellings(name)), tool)
    return Call(pi_name, spellings(pi_name)[1], _filled(_OWN_TOOLS.get(pi_name, {}), given, cwd))


def _result(call: Call, *, failed: bool) -> dict[str, object]:
    event: ToolResult = {
        "toolName": call.pi_name,
        "toolCallId": "test-call",
        "input": call.input,
        "content": [{"type": "text", "text": "It failed" if failed else ""}],
        "isError": failed,
    }
    # Only the shape matters, so no value that the person gave needs to make sense.
    return Result(call._replace(input={**call.input, "offset": None}), event, 0, FileBefore()).fields()
