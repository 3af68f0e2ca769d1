"""`TodoWrite`, the four Task tools and their panel, in real pi."""

from collections.abc import Iterator

import pytest
from kit import Cli, Plugin
from kit.hooks import RECORD, on, recorded
from kit.pi import Pi, call, eventually, install
from kit.pi_model import write_models

LIST = call("TaskList")


class PanelPi(Pi):
    """Keeps its sessions, and the lines that the panel last had."""

    panel = None

    def __init__(self, cli: Cli, *args: str) -> None:
        super().__init__(cli, *args)
        self.args.remove("--no-session")

    def _on_ui(self, event: dict) -> None:
        if event["method"] == "setWidget":
            self.panel = event.get("widgetLines")
        super()._on_ui(event)


def todos(**statuses: str):
    rows = [{"content": name, "status": status, "activeForm": f"{name}ing"} for name, status in statuses.items()]
    return call("TodoWrite", todos=rows)


def create(subject: str):
    return call("TaskCreate", subject=subject, description=f"About {subject}")


def update(key: str, **fields: object):
    return call("TaskUpdate", taskId=key, **fields)


def response(pi: Pi, one) -> dict:
    pi.tool(one)
    return recorded(pi.cli, "PostToolUse")[-1]["tool_response"]


@pytest.fixture(scope="module")
def running(shared_cli: Cli) -> Iterator[PanelPi]:
    plugin = (
        Plugin("kit")
        .agent("worker", tools="TodoWrite, TaskCreate")
        .hook(RECORD, "PostToolUse")
        .hook(RECORD, "TaskCreated", "ignored")
        .hook(RECORD, "TaskCompleted")
        .hook(on("Vague", "echo Say more >&2; exit 2"), "TaskCreated")
        .hook(on("Failing", "echo Tests fail >&2; exit 2"), "TaskCompleted")
        .hook(on("Slow", "touch checking; sleep 30"), "TaskCompleted")
    )
    install(shared_cli, plugin)
    (shared_cli.agent / "extensions" / "moves.js").write_text("""export default (pi) => {
        pi.registerCommand("again", { handler: (_, ctx) => ctx.reload() });
        pi.registerCommand("back", { handler: (id, ctx) => ctx.navigateTree(id) });
    }""")
    with PanelPi(shared_cli) as pi:
        yield pi


@pytest.fixture
def pi(running: PanelPi) -> PanelPi:
    running.rpc("new_session")
    return running


def test_the_panel_shows_the_list(pi: PanelPi) -> None:
    assert pi.tool(todos(Plan="completed", Build="in_progress", Test="pending")) == "1 of 3 done"
    assert pi.panel == ["Tasks: 1 of 3 done", "✓ Plan", "● Building", "○ Test"]


def test_the_panel_goes_when_all_is_done(pi: PanelPi) -> None:
    pi.prompt("Go.", todos(Plan="pending"), todos(Plan="completed"))
    assert pi.panel is None


def test_a_long_list_shows_where_the_work_is(pi: PanelPi) -> None:
    pi.tool(todos(**dict.fromkeys("ABC", "completed"), **dict.fromkeys("DEFGHI", "pending")))
    assert pi.panel == ["Tasks: 3 of 9 done, showing 3-8", "✓ C", "○ D", "○ E", "○ F", "○ G", "○ H"]


def test_the_panel_shows_control_characters_as_escapes(pi: PanelPi) -> None:
    pi.tool(create("a\x1b[2J\nb"))
    assert pi.panel[1] == "○ a\\x1b[2J\\nb"


def test_a_hook_gets_the_old_list_and_the_new(pi: PanelPi) -> None:
    pi.tool(old := todos(Plan="pending"))
    new = todos(Plan="completed")
    assert response(pi, new) == {"oldTodos": old.arguments["todos"], "newTodos": new.arguments["todos"]}


def test_an_agent_shares_the_tasks_and_keeps_its_own_todos(pi: PanelPi) -> None:
    task = call("Agent", subagent_type="kit:worker", prompt="Work.")
    pi.prompt("Go.", todos(Plan="pending"), task, todos(Other="pending"), create("Shared"))
    assert pi.panel == ["Tasks: 0 of 2 done", "○ Plan", "○ Shared"]


def test_the_calls_of_one_answer_keep_their_order(pi: PanelPi) -> None:
    pi.prompt("Go.", [*map(create, "ABC"), update("1", addBlocks=["3"]), update("3", addBlockedBy=["2"], owner="me")])
    assert pi.tool(LIST) == "#1 [pending] A\n#2 [pending] B\n#3 [pending] C (me; waits for #1, #2)"


def test_hooks_get_claude_codes_results(pi: PanelPi) -> None:
    assert response(pi, create("A")) == {"task": {"id": "1", "subject": "A", "description": "About A"}}
    pi.tool(create("B"))
    assert response(pi, update("2", addBlockedBy=["1"], status="in_progress")) == {
        "success": True,
        "taskId": "2",
        "updatedFields": ["status", "blockedBy"],
        "statusChange": {"from": "pending", "to": "in_progress"},
    }
    task = {"id": "1", "subject": "A", "status": "pending", "blockedBy": []}
    assert response(pi, call("TaskGet", taskId="1")) == {"task": {**task, "description": "About A", "blocks": ["2"]}}
    other = {"id": "2", "subject": "B", "status": "in_progress", "blockedBy": ["1"]}
    assert response(pi, LIST) == {"tasks": [task, other]}
    assert response(pi, call("TaskGet", taskId="9")) == {"task": None}


def test_metadata_is_merged(pi: PanelPi) -> None:
    pi.prompt("Go.", create("A"), update("1", metadata={"a": 1, "b": 2}), update("1", metadata={"a": None, "c": 3}))
    assert pi.tool(call("TaskGet", taskId="1")) == '#1 [pending] A\nAbout A\nMetadata: {"b": 2, "c": 3}'


def test_a_deleted_task_blocks_nothing_and_its_id_is_not_reused(pi: PanelPi) -> None:
    pi.prompt("Go.", create("A"), create("B"), update("2", addBlocks=["1"]), update("2", status="deleted"), create("C"))
    assert pi.tool(LIST) == "#1 [pending] A\n#3 [pending] C"


def test_a_wrong_id_changes_nothing(pi: PanelPi) -> None:
    turn = pi.prompt("Go.", create("A"), update("1", subject="B", addBlocks=["7"]), update("1", addBlocks=["1"]), LIST)
    assert turn.results[1:] == [
        "Nothing was changed. There is no task #7",
        "Nothing was changed. A task cannot wait for itself",
        "#1 [pending] A",
    ]


def test_the_task_events_come_before_post_tool_use(pi: PanelPi) -> None:
    pi.prompt("Go.", create("A"), update("1", status="completed"))
    created, _, completed, _ = rows = recorded(pi.cli)[-4:]
    assert [row["hook_event_name"] for row in rows] == ["TaskCreated", "PostToolUse", "TaskCompleted", "PostToolUse"]
    for row in (created, completed):
        assert (row["task_id"], row["task_subject"], row["task_description"]) == ("1", "A", "About A")


def test_a_hook_can_refuse_a_task(pi: PanelPi) -> None:
    turn = pi.prompt("Go.", create("Vague"), LIST)
    assert turn.results == ["A TaskCreated hook refused this: Say more", "There are no tasks"]


def test_a_hook_can_keep_a_task_open(pi: PanelPi) -> None:
    turn = pi.prompt("Go.", create("Failing"), update("1", status="completed"), LIST)
    assert turn.results[1:] == [
        "Nothing was changed. A TaskCompleted hook refused this: Tests fail",
        "#1 [pending] Failing",
    ]


def test_an_interrupted_hook_leaves_the_task_open(pi: PanelPi) -> None:
    pi.tool(create("Slow"))
    pi.model.script = [update("1", status="completed")]
    pi.rpc("prompt", message="Go.")
    eventually((pi.cwd / "checking").exists)
    pi.rpc("abort")
    assert pi.tool(LIST) == "#1 [pending] Slow"


def test_the_list_outlasts_a_reload(pi: PanelPi) -> None:
    pi.tool(create("A"))
    pi.panel = None
    pi.prompt("/again")
    assert (pi.panel, pi.tool(LIST)) == (["Tasks: 0 of 1 done", "○ A"], "#1 [pending] A")


def test_the_list_comes_back_in_another_pi(pi: PanelPi) -> None:
    pi.tool(todos(Plan="pending"))
    resumed = PanelPi(pi.cli, "--session", pi.rpc("get_state")["data"]["sessionFile"])
    write_models(pi.cli.agent, pi.model.url)  # The second pi has put its own model there.
    with resumed:
        assert resumed.panel == ["Tasks: 0 of 1 done", "○ Plan"]


def test_the_model_is_told_the_list_after_a_compaction(pi: PanelPi) -> None:
    pi.prompt("Go.", todos(Plan="pending"), create("A"))
    pi.prompt("More.")
    assert pi.rpc("compact")["success"]
    turn = pi.prompt("Go on.", LIST)
    assert "Your task list:\n[pending] Plan\n#1 [pending] A" in turn.first.user
    assert turn.results == ["#1 [pending] A"]


def test_each_branch_has_its_own_list(pi: PanelPi) -> None:
    pi.tool(create("A"))
    pi.tool(create("B"))
    pi.prompt(f"/back {pi.rpc('get_fork_messages')['data']['messages'][-1]['entryId']}")
    assert (pi.panel, pi.tool(LIST)) == (["Tasks: 0 of 1 done", "○ A"], "#1 [pending] A")
