"""Arguments as people type them, attachments and failing spans, in real pi."""

import random
from collections.abc import Iterator

import pytest
from kit import Cli, Plugin, Tree
from kit.pi import Pi, call, install

from piplug.pi.shell import split_words

BODIES = {
    "prices": "Grant $1,500 at $0.05 to $0, then $1.",
    "version": "!`echo v$0.0 $0,5`",
    "words": "$0|$1|$2",
    "glued": "$ARGUMENTS_notes.md",
    "escaped": r"\$0 \\$0 \\\$0 \$ARGUMENTS",
    "defaults": "In ${CLAUDE_PLUGIN_ROOT:-.} ${CLAUDE_PLUGIN_ROOT:-${PWD}} ${CLAUDE_OTHER:-$0}",
    "root": 'In !`echo "${CLAUDE_PLUGIN_ROOT:-.}"`',
    "effort": "${CLAUDE_EFFORT}",
    "echo": "!`printf '<%s>' $ARGUMENTS`",
    "fails": "Before. !`echo no; exit 3` !`touch after`",
    "finds": "!`cat a.txt | grep 'x|y'`",
    "code": "Write `if !`, and then `fi`.",
    "see": "See $ARGUMENTS",
}


@pytest.fixture(scope="module")
def pi(shared_cli: Cli) -> Iterator[Pi]:
    cli = shared_cli
    plugin = Plugin("kit").hook("grep -q private && echo Private. >&2 && exit 2; exit 0", matcher="Read")
    for name, body in BODIES.items():
        plugin.command(name, body)
    install(cli, plugin)
    files = Tree().file("a.txt", "one\ntwo\nthree\n").file("b.txt").file("src/x.py").file("src/lib/y.py")
    files.file("private/key", "Key.").write(cli.cwd)
    (cli.home / "diary.txt").write_text("Dear diary.")
    (cli.cwd / "src/lib/away").symlink_to(cli.home)
    with Pi(cli) as pi:
        yield pi


@pytest.mark.parametrize(
    ("line", "expected"),
    [
        ("prices Ada Bob", "Grant $1,500 at $0.05 to Ada, then Bob."),
        ("version 7", "v7.0 7,5"),
        ("words it's Bob's turn", "it's|Bob's|turn"),
        ("words 'it's mine' \"a b\" --to='c d'", "it's mine|a b|--to=c d"),
        (r"words C:\dir\x \d+ my\ file", r"C:\dir\x|\d+|my file"),
        ('words "a b" "c', 'a b|"c|$2'),
        ("glued may", "may_notes.md"),
        ("escaped a", r"$0 \\a \\\$0 $ARGUMENTS"),
        ("effort", "low"),
        ("echo *.txt '*.txt' *.none", "<a.txt><b.txt><*.txt><*.none>"),
        ("finds", "(no output)"),
        ("code", "Write `if !`, and then `fi`."),
    ],
)
def test_a_line_expands(pi: Pi, line: str, expected: str) -> None:
    assert pi.prompt(f"/kit:{line}").prompt == expected


def test_a_folder_with_a_default_is_the_folder(pi: Pi) -> None:
    root = pi.cli.listed()["kit"]["path"]
    assert pi.prompt("/kit:defaults a").prompt == f"In {root} {root} ${{CLAUDE_OTHER:-a}}"
    assert pi.prompt("/kit:root").prompt == f"In {root}"


def test_a_tilde_in_a_spans_argument_is_the_home_folder(pi: Pi) -> None:
    assert pi.prompt("/kit:echo ~/*.txt '~/x'").prompt == f"<{pi.cli.home}/diary.txt><~/x>"


def test_a_pattern_is_never_code(pi: Pi) -> None:
    assert pi.prompt("/kit:echo *$(>owned) ?;>owned [`>owned`]").prompt == "<*$(>owned)><?;>owned><[`>owned`]>"
    assert not (pi.cwd / "owned").exists()


FAILURE = (
    "`kit:fails` was not used, since its command `echo no; exit 3` failed:\nno\n[The command exited with status 3]"
)


def test_a_span_that_fails_stops_a_typed_command(pi: Pi) -> None:
    turn = pi.prompt("/kit:fails")
    assert (turn.requests, turn.notices, (pi.cwd / "after").exists()) == ([], [FAILURE], False)


def test_a_span_that_fails_is_an_error_for_the_model(pi: Pi) -> None:
    assert pi.tool(call("Skill", skill="kit:fails")) == FAILURE.replace("\n", "\\n")


@pytest.mark.parametrize(
    ("mention", "attached"),
    [
        ("@src/", '<folder name="src/">\nlib/\nx.py\n</folder>'),
        ("@a.txt#L2", '<file name="a.txt#L2">\ntwo\n</file>'),
        ("@a.txt#L2-3", '<file name="a.txt#L2-3">\ntwo\nthree\n</file>'),
        ("@a.txt#L1-L2", '<file name="a.txt#L1-L2">\none\ntwo\n</file>'),
        ("@private", "[`private` is not attached: Private.]"),
        ("@private/key#L1", "[`private/key#L1` is not attached: Private.]"),
        ("@~/diary.txt#L1", "[`~/diary.txt#L1` is outside the project, and is not attached]"),
    ],
)
def test_a_mention_attaches_what_hooks_allow(pi: Pi, mention: str, attached: str) -> None:
    assert pi.prompt(f"/kit:see {mention}").prompt == f"See {mention}\n\n{attached}"


@pytest.mark.parametrize("name", ["~/", "..", "../home", "src/../..", "src/lib/away"])
def test_a_folder_outside_gets_a_note(pi: Pi, name: str) -> None:
    assert (
        pi.prompt(f"/kit:see @{name}").prompt
        == f"See @{name}\n\n[`{name}` is outside the project, and is not attached]"
    )


@pytest.mark.parametrize("mention", ["@.", "@.,", "(@.)."])
def test_a_dot_is_the_project(pi: Pi, mention: str) -> None:
    listing = '<folder name=".">\na.txt\nb.txt\nprivate/\nsrc/\n</folder>'
    assert pi.prompt(f"/kit:see {mention}").prompt == f"See {mention}\n\n{listing}"


def test_punctuation_attaches_nothing(pi: Pi) -> None:
    assert pi.prompt("/kit:see @, @... @?").prompt == "See @, @... @?"


def test_splitting_loses_only_quotes_and_spaces() -> None:
    chance, syntax = random.Random(1), str.maketrans("", "", "'\" \\\n")
    for _ in range(2000):
        typed = "".join(chance.choices("ab'\" \\*$\n", k=chance.randrange(12)))
        assert "".join(word.text for word in split_words(typed)).translate(syntax) == typed.translate(syntax)
