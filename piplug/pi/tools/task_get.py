"""The tool through which the model reads one task."""

import json

from piplug.pi.channel import Host
from piplug.pi.messages import ToolRequest
from piplug.pi.tools.protocol import Reply, ToolContext
from piplug.pi.tools.task_board import numbers, open_board

DESCRIPTION = "Read one task in full."
PARAMETERS = {"type": "object", "properties": {"taskId": {"type": "string"}}, "required": ["taskId"]}


def run(context: ToolContext, host: Host, call: ToolRequest) -> Reply:
    key = call["input"]["taskId"].removeprefix("#")
    with open_board(host) as board:
        task = board.slots.get(key)
    if not task:
        return Reply(f"There is no task #{key}", {"task": None})
    lines = [board.line(task), task["description"]]
    if waiting := board.waiting_for(task):
        lines.append(f"Blocks {numbers(waiting)}")
    if task.get("metadata"):
        lines.append(f"Metadata: {json.dumps(task['metadata'], ensure_ascii=False)}")
    details = {
        "id": key,
        "subject": task["subject"],
        "description": task["description"],
        "status": task["status"],
        "blocks": waiting,
        "blockedBy": [other for other in task["blockedBy"] if board.slots.get(other)],
    }
    return Reply("\n".join(lines), {"task": details})
