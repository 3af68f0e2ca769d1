"""What the model is told after a change and by the `LSP` tool, with a toy server."""

import json

import pytest
from kit import Plugin
from kit.lsp import HEADING, diagnostics, edit, lsp, toy_plugin, write
from kit.pi import Pi, bash, call, eventually, install

REDACTION = json.dumps({"hookSpecificOutput": {"hookEventName": "PostToolUse", "updatedToolOutput": "[redacted]"}})


@pytest.fixture(scope="module")
def pi(shared_cli):
    hooks = (
        Plugin("hooks")
        .hook("! grep -q guarded.toy || { echo private >&2; exit 2; }", matcher="Read")
        .hook(f"! grep -q redacted.toy || echo '{REDACTION}'", "PostToolUse", "Read")
        .hook("! grep -q forbidden.toy || { echo no >&2; exit 2; }", matcher="LSP")
        .hook("cat > hook-input", "PostToolUse", "LSP")
        .hook("! grep -q formatted.toy || sed -i '1i # header' formatted.toy", "PostToolUse", "Write")
        .agent("coder", tools="Read, Write, LSP")
    )
    pulled = toy_plugin("pull", name="pulled", extensionToLanguage={".pull": "toy"})
    install(shared_cli, toy_plugin(), pulled, hooks)
    with Pi(shared_cli) as pi:
        pi.prompt("Warm up.", write("warm.toy", "\n"), lsp("hover", "warm.toy", 1, 1))
        yield pi


def test_errors_come_before_warnings_and_hints_are_left_out(pi):
    assert pi.tool(write("kinds.toy", "odd\nmeh\n😀 bad\n")).partition(HEADING)[2] == (
        "kinds.toy:3:3: error: `😀 bad` is bad\nkinds.toy:1:1: warning: `odd` is odd"
    )


def test_a_clean_file_adds_nothing(pi):
    assert pi.tool(write("clean.toy", "fine\n")) == pi.tool(write("clean.txt", "fine\n")).replace(".txt", ".toy")


def test_a_diagnostic_that_has_only_moved_is_not_repeated(pi):
    pi.tool(write("moved.toy", "top\nbad one\n"))

    assert diagnostics(pi.tool(edit("moved.toy", "top", "top\nbad two"))) == ["moved.toy:2:1: error: `bad two` is bad"]


def test_a_diagnostic_that_comes_back_is_new_again(pi):
    steps = write("back.toy", "bad\n"), edit("back.toy", "bad", "good"), edit("back.toy", "good", "bad")

    assert diagnostics(*pi.prompt("Go.", *steps).results) == ["back.toy:1:1: error: `bad` is bad"] * 2


def test_a_flood_is_cut_short(pi):
    lines = diagnostics(pi.tool(write("flood.toy", "".join(f"bad {n} {'x' * 1000}\n" for n in range(50)))))

    assert lines[10:] == ["flood.toy: and 40 more"]
    assert max(map(len, lines)) < 450


def test_a_server_that_must_be_asked_is_asked(pi):
    found = diagnostics(pi.tool(write("asked.pull", "bad\n")))
    eventually(lambda: found or found.extend(diagnostics(pi.tool(bash("true")))))

    assert found == ["asked.pull:1:1: error: `bad` is bad"]


def test_the_server_sees_the_file_as_a_formatting_hook_left_it(pi):
    assert diagnostics(pi.tool(write("formatted.toy", "bad\n"))) == ["formatted.toy:2:1: error: `bad` is bad"]


def test_a_command_that_breaks_an_open_file_is_reported_later(pi):
    pi.tool(write("shell.toy", "fine\n"))
    found = diagnostics(pi.tool(bash("echo bad >> shell.toy")))
    eventually(lambda: found or found.extend(diagnostics(pi.tool(bash("true")))))

    assert found == ["shell.toy:2:1: error: `bad` is bad"]


def test_an_agent_gets_its_own_diagnostics_and_the_tool(pi):
    start = call("Agent", subagent_type="hooks:coder", prompt="Write.", description="d", run_in_background=False)

    turn = pi.prompt("Go.", start, write("agent.toy", "bad\n"), lsp("hover", "agent.toy", 1, 1), "Written.")

    written, hover = turn.requests[3].said("tool")
    assert diagnostics(written) == ["agent.toy:1:1: error: `bad` is bad"]
    assert "toy()" in hover
    assert diagnostics(*turn.results) == []


def test_diagnostics_do_not_quote_a_file_that_may_not_be_read(pi):
    (pi.cwd / "guarded.toy").write_text("top\nbad secret\n")

    assert "secret" not in pi.tool(edit("guarded.toy", "top", "first"))


def test_a_file_whose_reading_a_hook_rewrites_is_refused(pi):
    (pi.cwd / "redacted.toy").write_text("secret\n")

    assert (
        pi.tool(lsp("hover", "redacted.toy", 1, 1)) == "Cannot read `redacted.toy`: a hook changes what is read of it"
    )


def test_a_guard_knows_the_tool_by_claude_codes_name(pi):
    assert pi.tool(lsp("hover", "forbidden.toy", 1, 1)) == "no"


def test_a_hook_gets_the_result_in_claude_codes_shape(pi):
    result = pi.tool(lsp("hover", "warm.toy", 1, 1))

    assert result == "A \\x1b[31mtoy.\n\ntoy()"
    assert json.loads((pi.cwd / "hook-input").read_text())["tool_response"] == {
        "operation": "hover",
        "filePath": "warm.toy",
        "result": result,
        "resultCount": 1,
        "fileCount": 1,
    }


@pytest.mark.parametrize(
    ("question", "error"),
    [
        (("hover", "notes.txt", 1, 1), "No language server takes `notes.txt`"),
        (("hover", "absent.toy", 1, 1), "Cannot read `absent.toy`: it is no file"),
        (("hover", "warm.toy"), "`hover` needs `line` and `character`, which both count from 1"),
        (("hover", "warm.toy", 0, 1), "`hover` needs `line` and `character`, which both count from 1"),
        (("hover", "warm.toy", 2, 1), "There is no line 2: the file has 1 line"),
        (("hover", "warm.toy", 1, 9), "There is no character 9: line 1 has 0"),
        (
            ("goToImplementation", "warm.toy", 1, 1),
            "`toy`'s language server `toy` gave no result: Toys have no implementations",
        ),
        (
            ("goToDefinition", "warm.toy", 1, 1),
            "`toy`'s language server `toy` gave no result: "
            "its answer to `textDocument/definition` does not follow the protocol",
        ),
    ],
)
def test_a_question_that_cannot_be_answered_says_why(pi, question, error):
    assert pi.tool(lsp(*question)) == error
