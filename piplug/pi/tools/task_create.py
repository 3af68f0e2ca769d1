"""The tool through which the model adds a task."""

from piplug.pi.channel import Host, Refused
from piplug.pi.messages import ToolRequest
from piplug.pi.tools.protocol import Reply, ToolContext
from piplug.pi.tools.task_board import Task, hook_objection, open_board

DESCRIPTION = "Add a task to the list that the user sees and agents share. Use it for work of several steps."
PARAMETERS = {
    "type": "object",
    "properties": {
        "subject": {"type": "string", "description": "A short title, such as `Run the tests`"},
        "description": {"type": "string", "description": "What is to be done"},
        "activeForm": {"type": "string", "description": "Shown while it is in progress, such as `Running the tests`"},
        "metadata": {"type": "object"},
    },
    "required": ["subject", "description"],
}


def run(context: ToolContext, host: Host, call: ToolRequest) -> Reply:
    given = call["input"]
    with open_board(host) as board:
        key = str(len(board.slots) + 1)
        task = Task(id=key, subject=given["subject"], description=given["description"], status="pending", blockedBy=[])
        if given.get("activeForm"):
            task["activeForm"] = given["activeForm"]
        if given.get("metadata"):
            task["metadata"] = given["metadata"]
        objection = hook_objection(context, host, "TaskCreated", task)
        # Hooks have seen the id, so it is used up even if they refuse.
        board.save(host, {"tasks": {key: None if objection else task}})
    if objection:
        raise Refused(objection)
    created = {"id": key, "subject": task["subject"], "description": task["description"]}
    return Reply(f"Added task #{key}", {"task": created})
