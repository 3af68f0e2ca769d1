"""The tool through which the model hears each line that a command prints."""

import math

from piplug.pi.channel import Host
from piplug.pi.messages import ToolRequest
from piplug.pi.tools.protocol import Reply, ToolContext

_DEFAULT_MS = 300_000

DESCRIPTION = (
    "Run a shell command in the background, and be told each line of its standard output as it comes. Have it print "
    "only what you would act on, failures included, and unbuffered (`grep --line-buffered`)."
)
PARAMETERS = {
    "type": "object",
    "properties": {
        "command": {"type": "string"},
        "description": {"type": "string", "description": "What is watched, in a few words for the user"},
        "timeout_ms": {"type": "number", "minimum": 1000, "maximum": 3_600_000, "description": "By default 5 minutes"},
        "persistent": {"type": "boolean", "description": "Watch until the session ends, with no timeout"},
    },
    "required": ["command", "description"],
}


def run(context: ToolContext, host: Host, call: ToolRequest) -> Reply:
    persistent = bool(call["input"].get("persistent"))
    timeout = 0 if persistent else call["input"].get("timeout_ms") or _DEFAULT_MS
    job = context.jobs.start_command(host, call, reports_lines=True, seconds=timeout / 1000 or math.inf)
    return Reply(f"Started {job.id}. {job.outlook}", {"taskId": job.id, "timeoutMs": timeout, "persistent": persistent})
