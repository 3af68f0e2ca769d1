"""Runs before each shell command. Exit 0 allows it; exit 2 blocks it, and the model gets standard error."""

import json
import sys

event = json.load(sys.stdin)
if "--no-verify" in event["tool_input"]["command"]:
    print("Do not skip the checks with --no-verify; fix what they report.", file=sys.stderr)
    sys.exit(2)
