"""The tool through which the model keeps a to-do list, by writing it whole each time."""

from piplug.pi.channel import Host
from piplug.pi.messages import ToolRequest
from piplug.pi.tools.protocol import Reply, ToolContext, calling_agent
from piplug.pi.tools.task_board import MAIN, STATUSES, Todo, open_board

DESCRIPTION = "Replace your to-do list, which the user sees. Use it for work of several steps, and keep it current."
_TODO = {
    "type": "object",
    "properties": {
        "content": {"type": "string", "description": "The step, such as `Run the tests`"},
        "status": {"type": "string", "enum": STATUSES},
        "activeForm": {"type": "string", "description": "Shown while it is in progress, such as `Running the tests`"},
    },
    "required": ["content", "status"],
}
PARAMETERS = {"type": "object", "properties": {"todos": {"type": "array", "items": _TODO}}, "required": ["todos"]}


def run(context: ToolContext, host: Host, call: ToolRequest) -> Reply:
    todos: list[Todo] = call["input"]["todos"]
    owner = calling_agent(context, call) or MAIN  # An agent's list must not replace the session's.
    with open_board(host) as board:
        before = board.todos.get(owner, [])
        board.save(host, {"todos": {owner: todos}})
    done = sum(todo["status"] == "completed" for todo in todos)
    summary = f"{done} of {len(todos)} done" if todos else "The list is empty"
    return Reply(summary, {"oldTodos": before, "newTodos": todos})
