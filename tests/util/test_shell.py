"""The one reader of shell text, as `audit`, `add` and the tool rules use it."""

import json
import random
import shlex

import pytest
from kit import Cli, Plugin

from piplug.pi.shell import could_become_code
from piplug.pi.tools.mapping import to_claude
from piplug.pi.tools.rules import fits_rule
from piplug.util import shell

GONE = '"${CLAUDE_PLUGIN_ROOT}/gone.sh"'
WRAPPED = ["timeout 5", "nice", "nice -n 2 nohup", "sudo -u builder", "env -u name", "exec", ">/dev/null"]


def fits(tool: str, rule: str, **given: str) -> bool:
    return fits_rule(to_claude(tool, given, "/project", ()), rule, "/project")


@pytest.mark.parametrize("wrapper", WRAPPED)
def test_the_audit_finds_a_missing_script_behind_a_wrapper(cli: Cli, wrapper: str) -> None:
    report = cli.json("audit", Plugin("kit").hook(f"{wrapper} {GONE}").write(cli.cwd / "kit"), exit_code=1)

    assert [row["rule"] for row in report["findings"]] == ["missing-script"]


@pytest.mark.parametrize("wrapper", [*WRAPPED, "A=1", "if", "sudo --user builder", "true &&"])
def test_a_rule_fits_a_command_behind_a_wrapper(wrapper: str) -> None:
    assert fits("bash", "Bash(git push *)", command=f"{wrapper} git push origin")
    assert not fits("bash", "Bash(git push *)", command=f"{wrapper} git pull origin")


@pytest.mark.parametrize(
    ("pattern", "path", "expected"),
    [
        ("*.ts", "/project/src/a.ts", True),
        ("src/*.ts", "/project/src/deep/a.ts", True),
        ("**/.env", "/elsewhere/.env", True),
        ("./**", "/project", True),
        ("//project/src/**", "/project/src/.hidden/a", True),
        ("//src/**", "/project/src/a", False),
        ("src/*.ts", "/project/lib/a.ts", False),
    ],
)
def test_which_paths_a_rule_fits(pattern: str, path: str, expected: bool) -> None:
    assert fits("read", f"Read({pattern})", path=path) is expected


def test_a_plain_hook_is_added_without_the_parser(cli: Cli) -> None:
    plugin = Plugin("kit").script("run.sh").hook('sh "${CLAUDE_PLUGIN_ROOT}/run.sh" --fast')
    cli.at_exit("""
        import json, pathlib, sys
        pathlib.Path("modules.json").write_text(json.dumps(list(sys.modules)))
    """)

    cli.ok("add", plugin.write(cli.cwd / "kit"), "--yes")

    assert set(json.loads((cli.cwd / "modules.json").read_text())) & {"tree_sitter", "pydantic", "wcmatch"} == set()


def test_quoted_words_are_read_back_with_and_without_the_parser() -> None:
    chance = random.Random(0)
    for _ in range(500):
        arguments = ("".join(chance.choices("ab '\"$\\;|(#é\n", k=chance.randrange(5))) for _ in range(3))
        words = ["run", *arguments]

        assert list(shell.simple_commands(shlex.join(words))) == [words]
        assert list(shell.simple_commands(f"{shlex.join(words)}; true")) == [words, ["true"]]


malformed = pytest.mark.parametrize(
    "piece",
    ["$(", '"$(', "${a:-", "cat <<a\n$(", f"cat <<{'a' * 1013}\n$(", "\0", "\ud800", "sh -c "],
    ids=lambda piece: ascii(piece[:9]),
)


@malformed
def test_a_huge_malformed_script_hides_no_command_and_gets_no_value(piece: str) -> None:
    script = piece * (100_000 // len(piece))

    assert fits("bash", "Bash(reboot)", command=f"{script}\nreboot")
    assert could_become_code(script, "plain words")


@malformed
def test_a_malformed_script_past_the_parsers_limit_fits_only_the_commands_in_it(piece: str) -> None:
    """A much longer one would be too intricate, and so fit every rule."""
    script = piece.replace("$", "%$ ")
    script *= shell.MAX_SCRIPT // len(script) + 1

    assert fits("bash", "Bash(reboot)", command=f"{script}\nreboot")
    assert not fits("bash", "Bash(reboot)", command=script)
