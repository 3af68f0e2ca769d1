"""Asking the engine that pi uses. It answers from a process of its own, as it does for pi: `pi/inquiries.py`.

That keeps its threads, signals and plugins' processes out of the caller, which may be a running pi's bridge.
"""

from __future__ import annotations

import json
import sys
from contextlib import suppress
from subprocess import PIPE, STDOUT, Popen
from typing import Literal, TypedDict, cast

from piplug.errors import PiplugError
from piplug.install.context import Context
from piplug.model.hook_runs import HookRow, Match, Outcome, TestedRun
from piplug.model.plugins import Inventory


class ActivePlugin(TypedDict):
    name: str
    root: str
    inventory: Inventory
    off: list[str]
    withheld: str
    linked: bool
    is_configuration: bool  # a folder of Claude Code's
    project: str | None  # the root of the project whose configuration it is


class Survey(TypedDict):
    """What pi would load in the working folder."""

    plugins: list[ActivePlugin]
    hooks: list[HookRow]
    warnings: list[str]  # those of loading them
    news: list[str]  # of Claude Code's configuration that waits for a yes
    rule_faults: list[str]
    variable_faults: list[str]
    settings_path: str | None  # the `PATH` that Claude Code's settings give to hooks


class Trial(TypedDict):
    """One event, for one plugin."""

    names: list[str]  # several where a project's shared and local settings lie in one folder
    root: str
    inventory: Inventory | None  # for a folder that pi does not load
    event: str
    tool: str | None
    input: dict[str, object]
    run: bool  # else the hooks are only matched


class TrialReport(TypedDict):
    matches: list[Match]
    runs: list[TestedRun]
    outcome: Outcome | None  # of all the answers together
    notices: list[str]  # what pi would show the person


class Inquiry(TypedDict):
    agent: str
    cwd: str
    trial: Trial | None


Reply = dict[Literal["result", "error"], object]


def as_piplug(advice: str) -> str:
    """The engine's advice names commands as they are typed in pi, which each console then spells its own way."""
    return advice.replace("`/plugin ", "`piplug ")


def survey(context: Context) -> Survey:
    """It runs nothing and changes nothing."""
    return cast(Survey, _ask(context, None))


def try_hooks(context: Context, trial: Trial) -> TrialReport:
    return cast(TrialReport, _ask(context, trial))


def _ask(context: Context, trial: Trial | None) -> object:
    inquiry: Inquiry = {"agent": context.layout.agent, "cwd": context.cwd, "trial": trial}
    command = [sys.executable, "-P", "-E", "-m", "piplug.pi.inquiries"]  # with the flags that pi gives its child
    with Popen(command, stdin=PIPE, stdout=PIPE, stderr=STDOUT, bufsize=0) as child:
        assert child.stdin and child.stdout
        # Its input stays open. When that ends, however this process has ended, the child stops its hooks.
        with suppress(BrokenPipeError):
            child.stdin.write(f"{json.dumps(inquiry)}\n".encode())
        last_line = child.stdout.read().decode(errors="replace").strip().rpartition("\n")[2]
        if status := child.wait():
            cause = last_line or f"status {status}"
            raise PiplugError("command-failed", f"piplug's hook engine failed: {cause}", "Install piplug again")
    reply: Reply = json.loads(last_line)
    if isinstance(error := reply.get("error"), dict):
        raise PiplugError(**error)
    return reply["result"]
