"""Claude Code's `Bash` with `run_in_background`, for which pi's bash tool has no parameter."""

import math

from piplug.pi.channel import Host
from piplug.pi.messages import ToolRequest
from piplug.pi.tools.protocol import Reply, ToolContext

DESCRIPTION = (
    "Start a shell command and go on while it runs, such as a server or a long build. Its output goes to a file that "
    "you can read. Use this wherever instructions ask for Bash with `run_in_background`."
)
PARAMETERS = {
    "type": "object",
    "properties": {
        "command": {"type": "string", "description": "With no `&` at its end"},
        "description": {"type": "string", "description": "What it does, in a few words for the user"},
        "timeout": {"type": "number", "minimum": 1, "description": "Seconds until it is stopped; by default never"},
    },
    "required": ["command"],
}


def run(context: ToolContext, host: Host, call: ToolRequest) -> Reply:
    job = context.jobs.start_command(host, call, seconds=call["input"].get("timeout") or math.inf)
    details = {"stdout": "", "stderr": "", "backgroundTaskId": job.id, "backgroundOutputPath": job.output}
    return Reply(f"Started {job.id}. {job.outlook}\nOutput: {job.output}", details)
