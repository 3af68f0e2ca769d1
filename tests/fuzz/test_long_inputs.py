"""Long or deep inputs, on which a careless pattern would run for hours."""

from __future__ import annotations

import json
from types import SimpleNamespace

import pytest
from targets.arguments import PLUGIN
from targets.permissions import CWD, DENIED, bash

from piplug.claude.environment import redirects
from piplug.claude.instruction_text import covers, patterns_in
from piplug.pi.hooks.answers import AnswerReader
from piplug.pi.inbox.channels import prompt_for
from piplug.pi.runner import Finished
from piplug.pi.tools.rules import first_covering, parse_rules

MANY = 1_000_000


def test_a_rule_full_of_spaces_is_a_fault() -> None:
    rules, faults = parse_rules([f"Bash{' ' * MANY}x"], "settings", CWD)

    assert (rules, [fault.tool for fault in faults]) == ([], ["Bash"])


def test_a_glob_full_of_brackets_is_too_intricate() -> None:
    match = first_covering(DENIED, bash(f"cat {'[' * 15_000}"), [CWD])

    assert match.cause == "the command is too intricate to check; split it up"


def test_a_glob_with_many_stars_is_matched() -> None:
    assert not covers(("*a" * 30 + "b",), "a" * 200)


def test_braces_do_not_multiply_a_long_pattern() -> None:
    assert len(patterns_in("{a,b}" * 10 + "x" * 890)) == 111


def test_a_variable_with_an_endless_name_is_judged() -> None:
    assert redirects("URL_" * MANY + "\n")


@pytest.mark.parametrize("piece", ["QUJD/", ": line 1: "])
def test_a_long_complaint_of_a_hook_is_shortened(piece: str) -> None:
    done = Finished(1, "", piece * (MANY // 2), overflowed=False)

    answer = AnswerReader("Stop", "The hook", str).from_process(done, 5, is_air=False)

    assert answer.failure.startswith("exited with status 1: ") and len(answer.failure) < 400


def test_context_with_many_blank_lines_may_quote_a_refusal() -> None:
    context = "Notes" + "\n" * MANY + 'Write "decision": "block"'

    assert AnswerReader("UserPromptSubmit", "The hook", str).from_output(context).context == context


def test_a_channel_message_that_is_nested_too_deeply_is_left_out() -> None:
    warnings = []
    session = SimpleNamespace(recall=lambda topic: [PLUGIN.name], warn=lambda host, message: warnings.append(message))
    line = json.dumps({"params": {"content": "Hello", "meta": "DEEP"}}).replace('"DEEP"', "[" * 100_000 + "]" * 100_000)

    assert prompt_for(session, None, {"chat": (PLUGIN, {"name": "chat"})}, {"server": "chat", "line": line}) is None
    assert warnings == ["`notes` has sent a message with no text in `content`"]
