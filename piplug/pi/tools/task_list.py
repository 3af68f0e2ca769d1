"""The tool through which the model lists the tasks."""

from piplug.pi.channel import Host
from piplug.pi.messages import ToolRequest
from piplug.pi.tools.protocol import Reply, ToolContext
from piplug.pi.tools.task_board import open_board

DESCRIPTION = "List the tasks, each with its id, its status and what it waits for."
PARAMETERS = {"type": "object", "properties": {}}


def run(context: ToolContext, host: Host, call: ToolRequest) -> Reply:
    with open_board(host) as board:
        tasks = board.tasks
    rows = []
    for task in tasks:
        row = {"id": task["id"], "subject": task["subject"], "status": task["status"]}
        owner = {"owner": task["owner"]} if task.get("owner") else {}
        rows.append({**row, **owner, "blockedBy": board.blockers(task)})
    return Reply("\n".join(map(board.line, tasks)) or "There are no tasks", {"tasks": rows})
