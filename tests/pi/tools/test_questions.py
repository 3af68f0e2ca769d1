"""`AskUserQuestion`, in real pi."""

from collections.abc import Iterator

import pytest
from kit import Cli, Plugin
from kit.hooks import RECORD, on, recorded, specific
from kit.pi import Pi, call, install


def question(text: str = "Which database?", several: bool = False) -> dict:
    options = [{"label": "SQLite", "description": "One file"}, {"label": "Postgres", "description": "A server"}]
    return {"question": text, "header": "Storage", "multiSelect": several, "options": options}


def ask(*questions: dict, **more: object):
    return call("AskUserQuestion", questions=list(questions), **more)


@pytest.fixture(scope="module")
def pi(shared_cli: Cli) -> Iterator[Pi]:
    answered = {"questions": [question("Automatic?")], "answers": {"Automatic?": "SQLite"}}
    plugin = (
        Plugin("kit")
        .agent("asker", tools="AskUserQuestion")
        .hook(RECORD, "PostToolUse", "AskUserQuestion")
        .hook(on("Automatic", specific(permissionDecision="allow", updatedInput=answered)), matcher="AskUserQuestion")
    )
    install(shared_cli, plugin)
    with Pi(shared_cli) as pi:
        yield pi


def test_several_questions_are_asked_in_turn(pi: Pi) -> None:
    turn = pi.prompt("Go.", ask(question(), question("And in tests?")), answers=["Postgres", "SQLite"])
    assert [dialog["title"] for dialog in turn.dialogs] == [
        "Storage (1/2): Which database?",
        "Storage (2/2): And in tests?",
    ]
    assert turn.dialogs[0]["options"] == ["1. SQLite: One file", "2. Postgres: A server", "Type an answer…"]
    assert turn.results == ["The user answered:\nWhich database? → Postgres\nAnd in tests? → SQLite"]


@pytest.mark.parametrize(
    ("several", "answers", "expected"),
    [
        (False, ["Type", " Redis "], "Redis"),
        (False, ["Type", None, "SQLite"], "SQLite"),
        (True, ["Postgres", "SQLite", "Type", "Redis", "Done"], "SQLite, Postgres, Redis"),
        (True, ["Postgres", "SQLite", "Postgres", "Done"], "SQLite"),
    ],
)
def test_ways_to_answer(pi: Pi, several: bool, answers: list, expected: str) -> None:
    assert pi.tool(ask(question(several=several)), answers) == f"The user answered:\nWhich database? → {expected}"


def test_cancelling_gives_no_answer(pi: Pi) -> None:
    assert pi.tool(ask(question(), question("And in tests?")), ["SQLite", None]) == (
        "The user closed the questions without answering. Do not assume an answer"
    )


def test_a_hook_gets_the_answers(pi: Pi) -> None:
    pi.tool(ask(question()), ["SQLite"])
    response = recorded(pi.cli, "PostToolUse")[-1]["tool_response"]
    assert response == {"questions": [question()], "answers": {"Which database?": "SQLite"}}


def test_a_hook_may_answer_for_the_person(pi: Pi) -> None:
    turn = pi.prompt("Go.", ask(question("Automatic?")))
    assert (turn.dialogs, turn.results) == ([], ["The user answered:\nAutomatic? → SQLite"])


def test_the_model_may_not_answer_for_the_person(pi: Pi) -> None:
    assert pi.tool(ask(question(), answers={"Which database?": "SQLite"})).startswith("Validation failed")


def test_two_questions_with_one_text_are_refused(pi: Pi) -> None:
    assert pi.tool(ask(question(), question())) == (
        "Two questions have the same text, so their answers could not be told apart"
    )


def test_control_characters_are_shown_as_escapes(pi: Pi) -> None:
    assert pi.prompt("Go.", ask(question("A\x1b[2J?"))).dialogs[0]["title"] == "Storage: A\\x1b[2J?"


def test_an_agent_can_ask(pi: Pi) -> None:
    task = call("Agent", subagent_type="kit:asker", prompt="Ask.")
    turn = pi.prompt("Go.", task, ask(question()), answers=["SQLite"])
    assert turn.requests[2].said("tool") == ["The user answered:\nWhich database? → SQLite"]


def test_with_nobody_to_ask_the_model_is_told_so(cli: Cli) -> None:
    install(cli, Plugin("kit").command("choose", "Use AskUserQuestion."))
    pi = Pi(cli)
    pi.print("Go.", ask(question()))
    assert pi.model.seen[-1].said("tool") == [
        "Nobody is there to answer. Go on if a choice is safe to assume, and say which; otherwise stop"
    ]
