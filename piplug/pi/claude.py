"""Which of Claude Code's own enabled plugins pi loads."""

from __future__ import annotations

from typing import NamedTuple

from piplug.claude.config import ClaudeInstall
from piplug.claude.review import has_guards
from piplug.install.claude import review_and_warn
from piplug.install.context import Context
from piplug.model.plugins import Inventory

_WITHHELD = {
    "changed": "it has changed since you accepted it; run `/plugin setup`",
    "forbidden": "a policy forbids it; disable it in Claude Code, or ask the policy's owner",
    "unreadable": "Claude Code's files for it cannot be read; repair or disable it in Claude Code",
}


class ClaudePlugin(NamedTuple):
    install: ClaudeInstall
    inventory: Inventory
    code: dict[str, str]  # the accepted hash of each file that runs
    withheld: str = ""  # why nothing of it may run now; `inventory` then has the guards that were accepted earlier


def claude_plugins(context: Context, read_only: bool) -> list[ClaudePlugin]:
    plugins = []
    for standing in review_and_warn(context, "/plugin setup", remember=not read_only):
        if inventory := standing.inventory:
            accepted = standing.accepted
            code = {path: accepted["files"][path] for path in accepted["code"]} if accepted else {}
            plugins.append(ClaudePlugin(standing.install, inventory, code))
        elif standing.accepted and has_guards(standing.accepted):
            plugins.append(
                ClaudePlugin(standing.install, standing.accepted["inventory"], {}, _WITHHELD[standing.state])
            )
    return plugins
