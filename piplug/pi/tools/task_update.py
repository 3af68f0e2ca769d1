"""The tool through which the model changes or deletes a task."""

from typing import cast

from piplug.pi.channel import Host
from piplug.pi.messages import ToolRequest
from piplug.pi.tools.protocol import Reply, ToolContext
from piplug.pi.tools.task_board import STATUSES, Board, Task, hook_objection, numbers, open_board
from piplug.util.documents import Json

DESCRIPTION = "Change a task. Mark it `in_progress` as you start it, and `completed` once it is really done."
_IDS = {"type": "array", "items": {"type": "string"}}
PARAMETERS = {
    "type": "object",
    "properties": {
        "taskId": {"type": "string"},
        "status": {"type": "string", "enum": [*STATUSES, "deleted"]},
        "subject": {"type": "string"},
        "description": {"type": "string"},
        "activeForm": {"type": "string"},
        "owner": {"type": "string"},
        "addBlocks": {**_IDS, "description": "The tasks that wait for this one"},
        "addBlockedBy": {**_IDS, "description": "The tasks that this one waits for"},
        "metadata": {"type": "object", "description": "Keys to set; null removes one"},
    },
    "required": ["taskId"],
}
_FIELDS = ("subject", "description", "activeForm", "owner", "metadata", "status")


def run(context: ToolContext, host: Host, call: ToolRequest) -> Reply:
    given = call["input"]
    key = given["taskId"].removeprefix("#")
    blocks = [other.removeprefix("#") for other in given.get("addBlocks", ())]
    blockers = [other.removeprefix("#") for other in given.get("addBlockedBy", ())]
    with open_board(host) as board:
        if missing := [other for other in (key, *blocks, *blockers) if not board.slots.get(other)]:
            return _failure(key, f"There is no task {numbers(missing)}")
        if key in (*blocks, *blockers):
            return _failure(key, "A task cannot wait for itself")
        old = cast(Task, board.slots[key])
        if given.get("status") == "deleted":
            board.save(host, {"tasks": {key: None}})
            return _success(f"Deleted task #{key}", old, ["deleted"], "deleted")
        new = _with_blockers(_edited(old, given), blockers)
        completes = new["status"] == "completed" and old["status"] != "completed"
        if completes and (objection := hook_objection(context, host, "TaskCompleted", new)):
            return _failure(key, objection)
        held_up = _held_up(board, key, blocks)
        board.save(host, {"tasks": {key: new, **held_up}})
    updated = [field for field in (*_FIELDS, "blockedBy") if new.get(field) != old.get(field)]
    return _success(board.line(new), old, [*updated, "blocks"] if held_up else updated, new["status"])


def _edited(task: Task, given: Json) -> Task:
    fields = {field: given[field] for field in _FIELDS if field in given}
    if "metadata" in fields:
        merged = {**task.get("metadata", {}), **fields["metadata"]}
        fields["metadata"] = {name: value for name, value in merged.items() if value is not None}
    return cast(Task, {**task, **fields})


def _with_blockers(task: Task, blockers: list[str]) -> Task:
    return {**task, "blockedBy": list(dict.fromkeys([*task["blockedBy"], *blockers]))}


def _held_up(board: Board, key: str, blocks: list[str]) -> dict[str, Task]:
    """The tasks that newly wait for the task `key`."""
    waiting = (task for task in board.tasks if task["id"] in blocks and key not in task["blockedBy"])
    return {task["id"]: _with_blockers(task, [key]) for task in waiting}


def _success(summary: str, old: Task, updated: list[str], status: str) -> Reply:
    change = {"statusChange": {"from": old["status"], "to": status}} if status != old["status"] else {}
    return Reply(summary, {"success": True, "taskId": old["id"], "updatedFields": updated, **change})


def _failure(key: str, error: str) -> Reply:
    """As in Claude Code, this is a result and not an error: it goes to PostToolUse hooks."""
    return Reply(
        f"Nothing was changed. {error}", {"success": False, "taskId": key, "updatedFields": [], "error": error}
    )
