"""Shell commands to use as hooks."""

from __future__ import annotations

import json
import shlex
from typing import Any

from kit.cli import Cli

RECORD = 'printf "%s\\n" "$(cat)" >> "$CLAUDE_PROJECT_DIR/events"'


def says(**output: Any) -> str:
    return f"printf %s {shlex.quote(json.dumps(output))}"


def specific(**output: Any) -> str:
    return says(hookSpecificOutput=output)


def on(word: str, command: str) -> str:
    """A hook that acts only when its input holds `word`."""
    return f"grep -q {word} || exit 0; {command}"


def recorded(cli: Cli, event: str = "") -> list[dict[str, Any]]:
    """The inputs that `RECORD` has had, for one event or for all."""
    file = cli.cwd / "events"
    rows = [json.loads(line) for line in file.read_text().splitlines()] if file.exists() else []
    return [row for row in rows if event in ("", row["hook_event_name"])]


def context(event: str, text: str) -> str:
    return specific(hookEventName=event, additionalContext=text)
