"""What arguments can and cannot become in a shell span, and what hooks see of them, in real pi."""

import json
import os
import random
import re
import subprocess
from collections.abc import Iterator

import pytest
from kit import Cli, Plugin, Tree
from kit.pi import Pi, call, install

from piplug.pi.shell import Value, bind, split_words, written_in

SPANS = {
    "bracket": "[ -f $ARGUMENTS ] && echo y || echo n",
    "test": "test $ARGUMENTS && echo y || echo n",
    "printf": "printf $ARGUMENTS",
    "unset": "a=(1); unset $ARGUMENTS",
    "export": "export $ARGUMENTS",
    "find": "find $ARGUMENTS -type f",
    "quoted": 'sort "$ARGUMENTS" a.txt',
    "dashes": "sort --$0 a.txt",
    "count": "head -$0 a.txt",
    "carried": 'F="$ARGUMENTS"; sort $F',
    "kept": 'F="$ARGUMENTS"; echo "$F"',
    "loop": "for f in $ARGUMENTS; do cat $f; done",
    "git": "git $ARGUMENTS",
    "cat": "cat $ARGUMENTS || true",
    "words": "printf '<%s>' $ARGUMENTS",
    "label": 'printf %s "Got: $ARGUMENTS"',
    "echo": "echo $ARGUMENTS",
    "below": "echo app/$0",
    "moved": "cd app && echo $0",
}
NOT_RUN = "[A shell command was not run: {}]"
CODE = NOT_RUN.format("it could read the punctuation in these arguments as code")
PROGRAM = NOT_RUN.format("it could run these arguments, and only those that the user types may be run")
OPTIONS = NOT_RUN.format("it could take these arguments for options, which only the user may give")
PATTERNS = NOT_RUN.format("it could take these arguments for file patterns, which only the user may give")
GUARDED = NOT_RUN.format("No secrets.")


@pytest.fixture(scope="module")
def running(shared_cli: Cli) -> Iterator[Pi]:
    guard = r"tee ~/seen.json | grep -q '\.env' && echo No secrets. >&2 && exit 2; exit 0"
    plugin = Plugin("kit").hook(guard, matcher="Bash")
    for name, span in SPANS.items():
        plugin.command(name, f"!`{span}`")
    install(shared_cli, plugin)
    files = Tree().file(".env", "TOKEN").file("a.txt", "one\ntwo\n").file("-o.log")
    files.file("app/[id]/p.tsx", "right").file("app/i/p.tsx", "wrong").write(shared_cli.cwd)
    with Pi(shared_cli) as pi:
        yield pi


@pytest.fixture
def pi(running: Pi) -> Iterator[Pi]:
    (running.cwd / "owned").unlink(missing_ok=True)
    yield running
    assert not (running.cwd / "owned").exists()


@pytest.mark.parametrize(
    ("name", "arguments", "expected"),
    [
        ("bracket", "x -o -v 'a[$(touch owned)]'", OPTIONS),
        ("unset", "'a[$(touch owned)]'", CODE),
        ("find", ". -maxdepth 0 -exec touch owned ;", OPTIONS),
        ("find", ". '-fprint' owned", OPTIONS),
        ("quoted", "--output=owned", OPTIONS),
        ("dashes", "output=owned", OPTIONS),
        ("carried", "a.txt -o owned", OPTIONS),
        ("carried", ".en?", PATTERNS),
        ("loop", ".en?", PATTERNS),
        ("git", "init owned", PROGRAM),
        ("export", "PATH=.", PROGRAM),
        ("cat", '".e"nv', GUARDED),
        ("words", ".en? *.txt", "<.en?><*.txt>"),
        ("bracket", "a.txt", "y"),
        ("count", "1", "one"),
        ("label", "--all of it", "Got: --all of it"),
        ("kept", "why --all?", "why --all?"),
        ("echo", "a --all", "a --all"),
        ("words", "a - b", "<a><-><b>"),
    ],
)
def test_the_models_arguments_are_only_data(pi: Pi, name: str, arguments: str, expected: str) -> None:
    assert pi.tool(call("Skill", skill=f"kit:{name}", args=arguments)) == expected


@pytest.mark.parametrize(
    "line",
    [
        "bracket x -o -v 'a[$(touch owned)]'",
        "test -v 'a[`touch owned`]'",
        'test -v b"[$(touch owned)]"',
        "printf -v 'a[$(touch owned)]' x",
        "export -a 'a=($(touch owned))'",
    ],
)
def test_a_typed_variable_name_runs_nothing(pi: Pi, line: str) -> None:
    assert pi.prompt(f"/kit:{line}").prompt == CODE


@pytest.mark.parametrize(
    ("line", "expected"),
    [
        ("find . -name a.txt", "./a.txt"),
        ("cat app/[id]/p.tsx", "right"),
        ("cat .en?", GUARDED),
        ('cat ".e"nv', GUARDED),
        ("words *.log", "<./-o.log>"),
        ("words rows[0]", "<rows[0]>"),
        ("below i/*.tsx", "app/i/p.tsx"),
        ("moved i/*.tsx", "i/p.tsx"),
    ],
)
def test_typed_arguments_may_be_options_and_patterns(pi: Pi, line: str, expected: str) -> None:
    assert pi.prompt(f"/kit:{line}").prompt == expected


def test_a_hook_sees_the_words_that_run(pi: Pi) -> None:
    pi.prompt('/kit:words *.txt "b c" ; #')
    seen = json.loads((pi.cli.home / "seen.json").read_text())
    assert seen["tool_input"] == {"command": "printf '<%s>' a.txt 'b c' ';' '#'"}


def test_the_command_for_hooks_does_what_the_bound_one_does(tmp_path) -> None:
    def output(script, variables):
        return subprocess.check_output(["bash", "-c", script], env=os.environ | variables, cwd=tmp_path)

    chance, placeholder = random.Random(1), re.compile(r"\$V")
    script = "A=$V; printf '<%s>' $V \"$V\" '$V' x$V \"$A\"; cat <<'E'\n$V\nE\ncat <<E\n$V\nE"
    for _ in range(60):
        typed = "".join(chance.choices("ab'\" \\*$`;#~\n", k=chance.randrange(10)))
        lookup = lambda _, typed=typed: Value(typed, split_words(typed))  # noqa: E731
        assert output(written_in(script, placeholder, lookup), {}) == output(*bind(script, placeholder, lookup))
