"""What passes between `piplug-claude` and the parts of piplug inside the pi that it has started.

They speak through pi's own RPC. A question is a `select` dialog whose title is JSON and whose one option is `MARK`,
and its answer is JSON too. A statement is a notice that starts with `MARK`.
"""

import os
from collections.abc import Mapping
from contextlib import suppress
from typing import NotRequired, TypedDict

from piplug.util import text

MARK = "\x1fpiplug-claude"  # Text from a hook or the model is shown without control characters.
VARIABLE = "PIPLUG_CALLER"  # holds `Limits` as JSON
PI_PROCESS = "PIPLUG_CALLER_PI"  # the id of that pi, since another that it starts inherits the variables
DEPTH = "PIPLUG_CLAUDE_DEPTH"  # how many runs of `piplug-claude` this process is inside
LAUNCHER_FOLDER = "claude-launcher"  # holds the `claude` that plugins find
NOTICES = "PIPLUG_CLAUDE_NOTICES"  # a file that the bash tool prints as its command ends


def has_caller() -> bool:
    """For the bridge's child: whether `piplug-claude` has started its pi."""
    return os.environ.get(PI_PROCESS) == str(os.getppid())


def leave_notice(message: str) -> None:
    """For the pi whose bash tool runs a script that discards the errors of `claude`."""
    if path := os.environ.get(NOTICES):
        with suppress(OSError), open(path, "a", encoding="utf-8", errors="replace") as file:
            file.write(f"`claude` reported: {text.visible(message)}\n")


class Limits(TypedDict):
    """What must hold from pi's start."""

    run: str  # tells this run's processes from all others
    user: bool  # the user's plugins load
    project: bool  # the project's do
    folders: list[str]  # these plugins load too
    servers: bool  # with their MCP servers
    needsClient: bool  # pi's MCP client is off, but the caller has servers
    denied: list[str]  # rules


class Introduction(TypedDict):
    """The bridge states this once it will ask about every call that its hooks let through."""

    plugins: list[dict[str, str]]
    skills: list[str]
    agents: list[str]
    servers: list[str]
    readable: list[str]  # folders that need no permission to read
    grants: dict[str, list[str]]  # the `allowed-tools` of skills and commands, by full name


class CallQuestion(TypedDict):
    """May this call run?"""

    id: str
    tool: str  # as pi names it, and `input` too
    input: Mapping[str, object]
    parent: NotRequired[str | None]  # the call that makes this one
    # Only the bridge knows the rest.
    folder: NotRequired[str]  # where the call works
    isOwn: NotRequired[bool]  # the tool is piplug's, and not another extension's of that name
    subject: NotRequired[list[str]]  # every name of the skill or agent that it calls for
    isAllowed: NotRequired[bool]  # by a rule in the user's settings
    refusal: NotRequired[str | None]  # of a hook or a rule; the call is then only to be recorded
    doubt: NotRequired[str]  # why a hook wants it confirmed


class CallAnswer(TypedDict, total=False):
    refusal: str
    input: Mapping[str, object]  # if the caller has changed it
