"""The tool through which the model puts questions with choices to the person."""

from typing import NotRequired, TypedDict

from piplug.pi.channel import Host, Refused
from piplug.pi.messages import ToolRequest
from piplug.pi.session import visible_lines
from piplug.pi.tools.protocol import Reply, ToolContext
from piplug.pi.tools.turns import Turns
from piplug.util import text

DESCRIPTION = (
    "Ask the user up to four questions, each with choices, when the decision is theirs. "
    "They can always type an answer of their own, so add no choice for that."
)
_OPTION = {
    "type": "object",
    "properties": {
        "label": {"type": "string", "description": "The choice in a few words"},
        "description": {"type": "string", "description": "What follows from it"},
        "preview": {"type": "string", "description": "A short sample to show with it, such as code"},
    },
    "required": ["label", "description"],
}
_QUESTION = {
    "type": "object",
    "properties": {
        "question": {"type": "string"},
        "header": {"type": "string", "description": "Its topic in a word or two"},
        "multiSelect": {"type": "boolean", "description": "Whether several choices may be picked"},
        "options": {"type": "array", "items": _OPTION, "minItems": 2, "maxItems": 4},
    },
    "required": ["question", "header", "options"],
}
PARAMETERS = {
    "type": "object",
    "properties": {"questions": {"type": "array", "items": _QUESTION, "minItems": 1, "maxItems": 4}},
    "required": ["questions"],
    "additionalProperties": False,  # A hook may add `answers`, and the model may not.
}

_OWN_ANSWER, _DONE = "Type an answer…", "Done"
_one_dialog = Turns()


class Option(TypedDict):
    label: str
    description: str
    preview: NotRequired[str]


class Question(TypedDict):
    question: str
    header: str
    multiSelect: NotRequired[bool]
    options: list[Option]


class Choice(TypedDict):
    """The person's answer to one question."""

    picked: list[int]  # positions among its options
    typed: str


def run(context: ToolContext, host: Host, call: ToolRequest) -> Reply:
    questions: list[Question] = call["input"]["questions"]
    if len({question["question"] for question in questions}) < len(questions):
        raise Refused("Two questions have the same text, so their answers could not be told apart")
    from_hook = call["input"].get("answers")
    answers = dict(from_hook) if isinstance(from_hook, dict) else {}
    if unanswered := [question for question in questions if question["question"] not in answers]:
        for question, choice in zip(unanswered, _ask(context, host, unanswered), strict=True):
            labels = [question["options"][position]["label"] for position in sorted(choice["picked"])]
            answers[question["question"]] = ", ".join(filter(None, [*labels, choice["typed"]]))
    lines = [f"{question['question']} → {answers[question['question']]}" for question in questions]
    return Reply("\n".join(["The user answered:", *lines]), {"questions": questions, "answers": answers})


def _ask(context: ToolContext, host: Host, questions: list[Question]) -> list[Choice]:
    if not context.session.has_ui:
        raise Refused("Nobody is there to answer. Go on if a choice is safe to assume, and say which; otherwise stop")
    shown = [_as_shown(question) for question in questions]
    with _one_dialog.take(host):
        context.hooks.notify(host, "permission_prompt", "pi has a question for you")
        choices: list[Choice] | None
        if context.session.mode == "tui":
            choices = host.ask("askQuestions", questions=shown)
        else:
            choices = _ask_in_plain_dialogs(host, shown)
    if not choices:
        raise Refused("The user closed the questions without answering. Do not assume an answer")
    return choices


def _as_shown(question: Question) -> Question:
    options: list[Option] = [
        {
            "label": text.visible(option["label"]),
            "description": visible_lines(option.get("description", "")),
            "preview": visible_lines(option.get("preview", "")),
        }
        for option in question["options"]
    ]
    return {
        "question": visible_lines(question["question"]),
        "header": text.visible(question.get("header", "")),
        "multiSelect": bool(question.get("multiSelect")),
        "options": options,
    }


def _ask_in_plain_dialogs(host: Host, questions: list[Question]) -> list[Choice] | None:
    """An RPC client has only lists and text fields."""
    choices = []
    for number, question in enumerate(questions, 1):
        place = f" ({number}/{len(questions)})" if len(questions) > 1 else ""
        previews = [f"{one['label']}:\n{one['preview']}" for one in question["options"] if one["preview"]]
        title = "\n\n".join([f"{question['header']}{place}: {question['question']}", *previews])
        if not (choice := _choose(host, title, question)):
            return None
        choices.append(choice)
    return choices


def _choose(host: Host, title: str, question: Question) -> Choice | None:
    """`None` if the person cancels. With several choices, the list comes back until they pick `Done`."""
    picked: set[int] = set()
    typed, several = "", question["multiSelect"]
    while not host.cancelled:
        rows = []
        for position, option in enumerate(question["options"]):
            tick = "[x]" if position in picked else "[ ]"
            about = ": ".join(filter(None, [option["label"], option["description"]]))
            rows.append(f"{position + 1}. {tick} {about}" if several else f"{position + 1}. {about}")
        own = f"[x] {text.visible(typed)}" if typed else _OWN_ANSWER
        answer = host.ask("select", title=title, options=[*rows, own, *([_DONE] if picked or typed else [])])
        if answer in rows:
            picked ^= {rows.index(answer)}
        elif answer == own:
            typed = (host.ask("input", title=question["question"]) or "").strip()
        elif answer != _DONE:
            return None
        if (picked or typed) and (answer == _DONE or not several):
            return {"picked": list(picked), "typed": typed}
    return None
