"""The session's to-do list and tasks, and the panel that shows them.

Each change is an entry in pi's session, so the list follows a reload, a resume, a compaction and a branch by itself.
"""

from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from typing import Literal, NamedTuple, NotRequired, TypedDict

from piplug.pi.channel import Host
from piplug.pi.tools.protocol import ToolContext
from piplug.pi.tools.turns import Turns
from piplug.util import text

Status = Literal["pending", "in_progress", "completed"]
STATUSES = ["pending", "in_progress", "completed"]
PANEL_ROWS = 6
MAIN = ""  # owns the to-do list that is no agent's
_ENTRY = "piplug-tasks"
_MARKS = {"pending": "○", "in_progress": "●", "completed": "✓"}

_turns = Turns()


class Todo(TypedDict):
    content: str
    status: Status
    activeForm: NotRequired[str]


class Task(TypedDict):
    id: str
    subject: str
    description: str
    status: Status
    blockedBy: list[str]
    activeForm: NotRequired[str]
    owner: NotRequired[str]
    metadata: NotRequired[dict[str, object]]


class Change(TypedDict, total=False):
    """One entry in the session."""

    todos: Mapping[str, list[Todo]]  # whole lists, by the id of the agent that keeps each
    tasks: Mapping[str, Task | None]  # by id; `None` for one that is deleted


class PanelRow(TypedDict):
    status: Status
    mark: str
    text: str


class Board(NamedTuple):
    todos: dict[str, list[Todo]]
    slots: dict[str, Task | None]  # A deleted task keeps its slot, so that its id is not used again.

    @property
    def tasks(self) -> list[Task]:
        return [task for task in self.slots.values() if task]

    def blockers(self, task: Task) -> list[str]:
        """The tasks that it still waits for."""
        return [key for key in task["blockedBy"] if (other := self.slots.get(key)) and other["status"] != "completed"]

    def waiting_for(self, task: Task) -> list[str]:
        """The tasks that wait for it."""
        return [other["id"] for other in self.tasks if task["id"] in other["blockedBy"]]

    def line(self, task: Task) -> str:
        return f"#{task['id']} [{task['status']}] {task['subject']}{self._notes(task)}"

    def _notes(self, task: Task) -> str:
        notes = [task["owner"]] if task.get("owner") else []
        if task["status"] != "completed" and (blockers := self.blockers(task)):
            notes.append(f"waits for {numbers(blockers)}")
        return f" ({'; '.join(notes)})" if notes else ""

    def rows(self) -> list[PanelRow]:
        rows = [_row(todo, todo["content"]) for todo in self.todos.get(MAIN, ())]
        return rows + [_row(task, task["subject"], self._notes(task)) for task in self.tasks]

    def reminder(self) -> list[str]:
        """The list for the model, unless everything is done."""
        if all(row["status"] == "completed" for row in self.rows()):
            return []
        todos = [f"[{todo['status']}] {todo['content']}" for todo in self.todos.get(MAIN, ())]
        return ["\n".join(["Your task list:", *todos, *map(self.line, self.tasks)])]

    def apply(self, change: Change) -> None:
        self.todos.update(change.get("todos", {}))
        self.slots.update(change.get("tasks", {}))

    def save(self, host: Host, change: Change) -> None:
        self.apply(change)
        # Shown first, so that what cannot be shown is not stored: pi does not check an input that a hook has replaced.
        self.show(host)
        host.ask("appendEntry", type=_ENTRY, data=change)

    def show(self, host: Host) -> None:
        """The panel holds the part of the list where the work is, and goes once everything is done."""
        rows = self.rows()
        unfinished = [position for position, row in enumerate(rows) if row["status"] != "completed"]
        if not unfinished:
            host.ask("showTasks", title=None, rows=[])
            return
        current = next((at for at in unfinished if rows[at]["status"] == "in_progress"), unfinished[0])
        start = max(min(current - 1, len(rows) - PANEL_ROWS), 0)
        title = f"{len(rows) - len(unfinished)} of {len(rows)} done"
        if len(rows) > PANEL_ROWS:
            title += f", showing {start + 1}-{start + PANEL_ROWS}"
        host.ask("showTasks", title=title, rows=rows[start : start + PANEL_ROWS])


def _row(item: Todo | Task, name: str, notes: str = "") -> PanelRow:
    if item["status"] == "in_progress":
        name = item.get("activeForm") or name
    return {"status": item["status"], "mark": _MARKS[item["status"]], "text": text.visible(name + notes)}


def numbers(ids: list[str]) -> str:
    return ", ".join(f"#{key}" for key in ids)


def read_board(host: Host) -> Board:
    """As the current branch of the conversation has it."""
    board = Board({}, {})
    for change in host.ask("entries", type=_ENTRY):
        board.apply(change)
    return board


@contextmanager
def open_board(host: Host) -> Iterator[Board]:
    """For one call at a time."""
    with _turns.take(host):
        yield read_board(host)


def hook_objection(context: ToolContext, host: Host, event: str, task: Task) -> str:
    """Fire TaskCreated or TaskCompleted. The result is empty unless a hook refuses."""
    fields = {"task_id": task["id"], "task_subject": task["subject"], "task_description": task["description"]}
    verdict = context.hooks.fire(host, event, fields)
    if host.cancelled:  # A check that was cut short has not passed.
        return "The run was interrupted"
    if reason := verdict.reason("stop"):
        context.session.say(host, reason, "warning")
        host.tell("abort")
    reason = verdict.reason("block", "stop")
    return f"A {event} hook refused this: {reason}" if reason else ""
