"""Where the tool calls of an agent, or of background work, take effect, and what they may not touch."""

import json
import os
import re
import shlex
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from functools import cache
from typing import NamedTuple

from piplug.pi.channel import Host, Refused
from piplug.pi.hooks.calls import Calls, TimedResult
from piplug.pi.hooks.protection import WRITING_TOOLS
from piplug.pi.messages import CallChanges, ToolCall
from piplug.pi.session import PiSession
from piplug.pi.tools.mapping import absolute_path
from piplug.pi.tools.rules import fits_rule
from piplug.util import shell
from piplug.util.paths import is_inside

_PATH_FIELDS = {**dict.fromkeys(("read", "write", "edit", "grep", "find", "ls"), "path"), "LSP": "filePath"}
_OTHER_REPOSITORY = r"--git-dir|--work-tree|(?i:core\.worktree)="


class Bounds(NamedTuple):
    agent_id: str | None = None  # under which hooks see the calls
    folder: str = ""  # where they work, if not in the session's folder
    worktree: str = ""
    checkout: str = ""  # what the worktree was made from
    memory: str = ""
    memory_only_tools: tuple[str, ...] = ()  # the agent has these for its memory alone
    barred: tuple[str, ...] = ()  # what skills had barred when the work began, which may outlast their run
    in_background: bool = False  # interrupting the session's run does not interrupt it
    prelude: str = ""  # shell code to go before a command

    def is_in_checkout(self, path: str) -> bool:
        if not self.worktree or not is_inside(path, self.checkout):
            return False
        return not any(is_inside(path, os.path.realpath(own)) for own in (self.worktree, self.memory) if own)


class Bounded:
    """The bounds that are in force, by the id of the call that started each piece of work."""

    def __init__(self) -> None:
        self._bounds: dict[str, Bounds] = {}
        self._endings: dict[str, list[Callable[[], None]]] = {}
        self._plain_inputs: dict[str, Mapping[str, object]] = {}  # of bash calls, without their preludes

    def around(self, call_id: str | None) -> Bounds | None:
        """pi gives a call that another makes the id of that one, and a number."""
        while call_id and call_id not in self._bounds:
            call_id = call_id.rpartition("/")[0]
        return self._bounds.get(call_id or "")

    @contextmanager
    def holding(self, host: Host, call_id: str, bounds: Bounds) -> Iterator[None]:
        restricts = bounds != Bounds(bounds.agent_id, memory=bounds.memory)
        if restricts:
            try:
                host.ask("guardCalls", under=call_id)
            except Refused as error:
                raise Refused("piplug was upgraded while pi was running. Start pi again to use this") from error
        self._bounds[call_id] = bounds
        try:
            yield
        finally:
            for end in self._endings.pop(call_id, ()):
                end()
            if restricts:
                host.tell("releaseCalls", under=call_id)
            self._bounds.pop(call_id, None)

    def at_end(self, call_id: str, end: Callable[[], None]) -> None:
        self._endings.setdefault(call_id, []).append(end)

    def before(self, calls: Calls, host: Host, event: ToolCall) -> CallChanges | None:
        """pi's answer to `tool_call`. Hooks judge the path that will be touched, and the command as it was written."""
        if not (bounds := self.around(event.get("parentToolCallId"))):
            if event.get("isBounded"):
                return {"block": True, "reason": "piplug has restarted, so this work has ended", "terminate": True}
            return calls.before(host, event)
        name, call_id, plain_inputs = event["toolName"], event["toolCallId"], calls.hooks.state.plain_inputs
        given = _relocated(bounds, name, event["input"])
        changes = calls.before(host, {**event, "input": dict(given), "parentToolCallId": bounds.agent_id}) or {}
        if changes.get("block"):
            return changes
        given = _relocated(bounds, name, changes.get("input", given))
        plain = plain_inputs.get(call_id, given)
        if refusal := _refusal(calls, bounds, name, plain):
            return {"block": True, "reason": refusal}
        if name == "bash":
            if calls.hooks.has("PostToolUse", "PostToolUseFailure"):
                self._plain_inputs[call_id] = plain
            move = f"cd {shlex.quote(bounds.folder)} || exit; " if bounds.folder else ""
            given = {**given, "command": f"{bounds.prelude}{move}{given['command']}"}
        return {"input": given}

    def as_written(self, event: TimedResult) -> TimedResult:
        """A result as hooks should see it."""
        if not (bounds := self.around(event.get("parentToolCallId"))):
            return event
        given = self._plain_inputs.pop(event["toolCallId"], event["input"])
        return {**event, "input": dict(given), "parentToolCallId": bounds.agent_id}


@cache
def bounded(session: PiSession) -> Bounded:
    """One for the session, since work goes on while its plugins are replaced."""
    return Bounded()


def _relocated(bounds: Bounds, tool: str, given: Mapping[str, object]) -> Mapping[str, object]:
    if not bounds.folder or not (field := _PATH_FIELDS.get(tool)):
        return given
    return {**given, field: absolute_path(str(given.get(field) or "."), bounds.folder)}


def _refusal(calls: Calls, bounds: Bounds, tool: str, given: Mapping[str, object]) -> str | None:
    cwd = bounds.folder or calls.session.cwd
    for owner, rule in map(json.loads, bounds.barred):
        if fits_rule(calls.as_call(tool, given), rule, cwd):
            return f"`{owner}` does not allow `{rule}`"
    if tool in WRITING_TOOLS:
        path = absolute_path(str(given["path"]), cwd)
        if tool in bounds.memory_only_tools and not is_inside(path, os.path.realpath(bounds.memory)):
            return f"This agent has `{tool}` only for its memory, in {bounds.memory}"
        if bounds.is_in_checkout(path):
            return f"`{path}` is in the main checkout. Change the copy in your worktree, {bounds.worktree}"
    if tool == "bash" and bounds.worktree and _points_git_elsewhere(bounds, str(given["command"])):
        return f"This points git away from your worktree. Run it in {bounds.worktree}"
    return None


def _points_git_elsewhere(bounds: Bounds, command: str) -> bool:
    """Only the command's text is read, which catches a slip but is no sandbox."""
    here = bounds.folder
    for words in shell.simple_commands(command):
        if (position := max(shell.program_positions(words), default=None)) is None:
            continue
        program, arguments = os.path.basename(words[position]), words[position + 1 :]
        if program in ("cd", "pushd") and arguments:
            here = absolute_path(arguments[-1], here)
        elif program == "git":
            options = [*words[:position], *_git_options(arguments)]
            if re.search(r"\bGIT_(?:DIR|WORK_TREE)=", command) or any(re.match(_OTHER_REPOSITORY, o) for o in options):
                return True
            if bounds.is_in_checkout(_folder_after(options, here)):
                return True
    return False


def _git_options(arguments: list[str]) -> list[str]:
    """Those before its subcommand."""
    end = 0
    while end < len(arguments) and arguments[end].startswith("-"):
        end += 2 if arguments[end] in ("-C", "-c") else 1
    return arguments[:end]


def _folder_after(options: list[str], folder: str) -> str:
    """Where git's `-C`, and `env`'s `-C` and `--chdir`, lead."""
    for previous, word in zip(["", *options], options, strict=False):
        if previous == "-C" or word.startswith("--chdir="):
            folder = absolute_path(word.removeprefix("--chdir="), folder)
    return folder
