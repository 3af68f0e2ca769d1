#!/usr/bin/env -S python3 -IS
"""A hook that saves all that it can see, as one file in `$RECORDS`."""

import json
import os
import sys
import time

given = json.load(sys.stdin)
transcript = []
path = given.get("agent_transcript_path") or given["transcript_path"]
if os.path.isfile(path):
    with open(path) as lines:
        transcript = [json.loads(line) for line in lines if line.endswith("\n")]

record = {"input": given, "args": sys.argv[1:], "env": dict(os.environ), "cwd": os.getcwd(), "transcript": transcript}
name = os.path.join(os.environ["RECORDS"], f"{time.monotonic_ns():020}-{os.getpid()}")
with open(name, "w") as file:
    json.dump(record, file)
os.rename(name, f"{name}.json")
