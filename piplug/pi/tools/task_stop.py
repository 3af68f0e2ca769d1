"""The tool through which the model stops background work."""

from piplug.pi.channel import Host
from piplug.pi.messages import ToolRequest
from piplug.pi.tools.protocol import Reply, ToolContext

DESCRIPTION = "Stop a command, monitor or agent that is running in the background."
PARAMETERS = {
    "type": "object",
    "properties": {"task_id": {"type": "string", "description": "The id that you got when it started"}},
    "required": ["task_id"],
}


def run(context: ToolContext, host: Host, call: ToolRequest) -> Reply:
    return context.jobs.stop(host, call)
