"""Hooks and their runs, as `hooks` reports them."""

from typing import Literal, TypedDict

Outcome = Literal["allowed", "blocked", "asked", "failed"]


class HookRow(TypedDict):
    plugin: str
    event: str
    matcher: str
    condition: str  # its `if`
    type: str
    command: str  # or its address or prompt
    guard: bool
    notes: list[str]  # what else decides whether and how it runs
    obstacle: str  # why it cannot run. Such a guard is active all the same, and gives no verdict


class Run(TypedDict):
    plugin: str
    event: str
    command: str
    outcome: Outcome
    exit: int | None  # `None` if there was no process, or it was stopped
    ms: int
    failure: str  # worded to follow "it"


class LoggedRun(Run):
    time: int  # in seconds since 1970
    session: str
    tool: str | None


class TestedRun(Run):
    reason: str  # for blocking or asking
    context: str  # for the model
    updated_input: dict[str, object] | None
    stdout: str
    stderr: str


class Match(HookRow):
    matched: bool
    why: str
