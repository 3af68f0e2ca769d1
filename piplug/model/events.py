"""Claude Code's hook events, and what each one is in pi. `docs/hooks.md` shows the same table."""

from typing import NamedTuple


class Event(NamedTuple):
    fires: str = ""  # when pi fires it
    matches: str | None = ""  # the field of a hook's input that its matcher is tested against; `None` ignores matchers
    carriers: tuple[str, ...] = ()  # pi's events that bring it; none if piplug raises it by itself
    guard: bool = False  # a tool call or a prompt waits for the verdict, and is blocked without one
    heeded: bool = False  # a refusal has an effect; otherwise the person is only told of it
    plain_context: bool = False  # output that is not JSON goes to the model
    stopping: bool = False  # a model is about to stop: context keeps it going, and a judge sees its conversation
    seconds: int = 600  # the default timeout
    lacking: str = ""  # why pi does not have it


# fmt: off
EVENTS = {
    "SessionStart": Event(
        "A session starts, resumes or is compacted, or the plugin is turned on in it",
        "source", ("session_start", "session_compact"), plain_context=True,
    ),
    "SessionEnd": Event("pi quits or leaves the session", "reason", ("session_shutdown",), seconds=10),
    "Setup": Event(
        "pi starts with `--plugin-setup init` or `--plugin-setup maintenance`", "trigger", ("session_start",)
    ),
    "InstructionsLoaded": Event(
        "An instruction file goes to the model", "load_reason", ("before_agent_start",)
    ),
    "UserPromptSubmit": Event(
        "A prompt is submitted", None, ("input",), guard=True, heeded=True, plain_context=True, seconds=30
    ),
    "UserPromptExpansion": Event(
        "A typed skill or command is about to be expanded",
        "command_name", ("input",), guard=True, heeded=True, plain_context=True,
    ),
    "PreSkillShellCommand": Event(
        "A shell span of a skill or command is about to run", "tool_name", guard=True, heeded=True
    ),
    "PreToolUse": Event("A tool is about to run", "tool_name", ("tool_call",), guard=True, heeded=True),
    "PermissionRequest": Event(
        "An `ask` rule or a hook wants a tool call confirmed", "tool_name", ("tool_call",), heeded=True
    ),
    "PostToolUse": Event("A tool has succeeded", "tool_name", ("tool_result",), heeded=True),
    "PostToolUseFailure": Event("A tool has failed", "tool_name", ("tool_result",), heeded=True),
    "PostToolBatch": Event("All the tool calls of one answer have finished", None, ("turn_end",), heeded=True),
    "SubagentStart": Event("An agent is about to get its task", "agent_type"),
    "SubagentStop": Event("An agent has answered", "agent_type", heeded=True, stopping=True),
    "WorktreeCreate": Event("An agent needs a worktree", None, heeded=True, plain_context=True),
    "WorktreeRemove": Event("An agent has left its worktree unchanged", None),
    "TaskCreated": Event("`TaskCreate` is about to add a task", None, heeded=True),
    "TaskCompleted": Event("`TaskUpdate` is about to mark a task completed", None, heeded=True),
    "Stop": Event("The model has finished answering", None, ("agent_before_settle",), heeded=True, stopping=True),
    "StopFailure": Event("A run has ended with an error", "error", ("agent_before_settle",)),
    "Notification": Event(
        "pi waits for you: after a run, at a question, or when a rule or a hook asks about a tool call",
        "notification_type", ("agent_settled",),
    ),
    "PreCompact": Event(
        "The conversation is about to be compacted", "trigger", ("session_before_compact",), heeded=True
    ),
    "PostCompact": Event("The conversation has been compacted", "trigger", ("session_compact",)),
    "PostModelSwitch": Event("The model has changed", "to_model", ("model_select",)),
    "FileChanged": Event("A file that the matcher names appears, changes or disappears", "file_path"),
    "PermissionDenied": Event(lacking="pi has no auto mode, whose refusals it reports"),
    "MessageDisplay": Event(lacking="pi lets nothing answer as a message is drawn"),
    "TeammateIdle": Event(lacking="pi has no agent teams"),
    "ConfigChange": Event(lacking="pi does not watch its settings"),
    "CwdChanged": Event(lacking="a pi session keeps its one folder"),
    "DirectoryAdded": Event(lacking="a pi session keeps its one folder"),
    "PreModelSwitch": Event(lacking="pi announces a model only after the switch"),
    "Elicitation": Event(lacking="pi's MCP client takes no questions"),
    "ElicitationResult": Event(lacking="pi's MCP client takes no questions"),
}
# fmt: on


def event_named(name: str) -> Event:
    """A record that a later piplug wrote may name an event that this one does not know."""
    return EVENTS.get(name) or Event(lacking="this version of piplug does not know it")
