"""The PreToolUse hook: reads one tool call on stdin, and exits 2 with a reason if it is plainly destructive.

Standard library only, Python 3.9 or later. hooks.json starts it with -B, so it leaves nothing in the plugin's folder.
"""

from __future__ import annotations

import json
import os
import sys

from guard_rules import Blocked, Place
from guard_walk import check_script

ALLOW, NOT_CHECKED, BLOCK = 0, 1, 2


def main() -> int:
    try:
        call = json.loads(sys.stdin.buffer.read())
        if call["tool_name"] != "Bash":
            return ALLOW
        cwd = call.get("cwd") or os.getcwd()
        project = os.environ.get("CLAUDE_PROJECT_DIR") or cwd
        check_script(call["tool_input"]["command"], Place(cwd, project, os.path.expanduser("~")))
    except Blocked as blocked:
        print(
            f"guardrails blocked this command: {blocked.reason}.\n"
            f"Safer: {blocked.safer}.\n"
            "If it is really what the user wants, ask them to run it themselves. Do not reword it to get it through.",
            file=sys.stderr,
        )
        return BLOCK
    except (ValueError, KeyError, TypeError, RecursionError) as error:
        print(f"guardrails could not check this call: {error!r}", file=sys.stderr)
        return NOT_CHECKED
    return ALLOW


if __name__ == "__main__":
    sys.exit(main())
