"""Values reach a real shell as data, however the script quotes them."""

from __future__ import annotations

import os
import re
import subprocess
from pathlib import Path

import pytest

from piplug.pi.shell import Value, bind, could_become_code, could_choose_program
from piplug.util.shell import script_position

HOSTILE = """a  b'"; touch owned; $(touch owned) `touch owned` \\ * $HOME\nEOF\ntouch owned\n#"""


@pytest.mark.parametrize(
    ("script", "expected"),
    [
        ("printf %s $V", "{}"),
        ('printf %s "<$V>"', "<{}>"),
        ("printf %s '<$V>'", "<{}>"),
        ('printf %s "it\'s $V"', "it's {}"),
        ('printf %s "$(printf %s "<$V>" \'$V\' $V)"', "<{0}>{0}{0}"),
        ('printf %s "`printf %s $V`"', "{}"),
        ("# don't\nprintf %s $V", "{}"),
        ("printf %s \\$V", "$V"),
        ("cat <<EOF\n'$V' $((1 + 1))\nEOF\nprintf %s $V", "'{0}' 2\n{0}"),
        ("cat <<-'EOF'\n\t$V $HOME `x` \\\n\tEOF\nprintf %s '$V'", "{0} $HOME `x` \\\n{0}"),
    ],
)
@pytest.mark.parametrize("shell", ["sh", "bash"])
def test_a_value_arrives_whole_and_runs_nothing(tmp_path: Path, shell: str, script: str, expected: str) -> None:
    bound, variables = bind(script, re.compile(r"\$V"), lambda _: Value(HOSTILE))

    done = subprocess.run(
        [shell, "-c", bound], env=os.environ | variables, cwd=tmp_path, capture_output=True, text=True
    )

    assert done.stdout == expected.format(HOSTILE)
    assert list(tmp_path.iterdir()) == []


@pytest.mark.parametrize(
    "script",
    [
        "eval echo $0",
        "bash -lc 'echo $0'",
        "bash -o pipefail -c 'echo $0'",
        "/usr/bin/python3 -c \"print('$0')\"",
        "python3 - <<'EOF'\nprint('$0')\nEOF",
        "node -e 'console.log($0)'",
        "echo echo $0 | sh",
        "echo $(( $0 + 1 ))",
        "[[ $0 -gt 1 ]]",
        "ssh build cat $0",
    ],
)
def test_a_script_that_evaluates_its_values_gets_only_plain_ones(script: str) -> None:
    assert could_become_code(script, "a[$(touch owned)]")
    assert not could_become_code(script, "src/main.py 12")


@pytest.mark.parametrize(
    "script", ['"${CLAUDE_PLUGIN_ROOT}/setup.sh" $ARGUMENTS', "bash run.sh $0", "python3 tool.py -c $0", "git log $0"]
)
def test_a_script_that_only_passes_values_on_gets_any(script: str) -> None:
    assert not could_become_code(script, HOSTILE)


@pytest.mark.parametrize(
    ("script", "chooses"),
    [
        ("$V", True),
        ('cd x && "$V" --help', True),
        ("A=1 timeout 5 $V", True),
        ("echo $(./bin/$V)", True),
        ("if true; then . $V; fi", True),
        ("sh -c 'echo $V'", True),
        ("cat <<EOF\ntext\nEOF\n$V", True),
        ("cat <<'EOF'\ntext\n$V\nEOF", False),
        ('"${CLAUDE_PLUGIN_ROOT}/run.sh" $V', False),
        ("timeout 5 git log $V | head", False),
        ('ls "${CLAUDE_PROJECT_DIR}/$V"', False),
        ("ls $(pwd) $V", False),
    ],
)
def test_plain_words_can_still_choose_the_program(script: str, chooses: bool) -> None:
    assert could_choose_program(script, script.index("$V"), "touch owned") is chooses


@pytest.mark.parametrize("shell", ["sh -c", "env A=1 /bin/bash -lc", "sh -c --", "bash -c -e -o pipefail"])
def test_a_shells_script_is_found_behind_its_options(shell: str) -> None:
    assert script_position([*shell.split(), "echo hi", "name"]) == len(shell.split())
