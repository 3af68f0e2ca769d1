"""Plugins find a Python where the machine has none."""

from __future__ import annotations

import shutil
from collections.abc import Iterator
from pathlib import Path

import pytest
from kit import Cli, Plugin, pi_mcp
from kit.pi import Pi, bash, call, install


@pytest.fixture(scope="module")
def pi(shared_cli: Cli) -> Iterator[Pi]:
    cli = shared_cli
    plugin = (
        Plugin("snake")
        .command("span", "!`python3 -c 'print(6 * 7)'`")
        .file("bin/tool", "#!/usr/bin/env python3\nprint('a tool')\n", executable=True)
        .file("server.py", Path(pi_mcp.__file__).read_text())
        .mcp("db", command="python3", args=["${CLAUDE_PLUGIN_ROOT}/server.py"])
    )
    install(cli, plugin)
    cli.ok("add", "guardrails@starter", "--yes")
    (cli.bin / "bash").symlink_to(shutil.which("bash"))
    with Pi(cli, env={"PATH": str(cli.bin)}) as pi:
        yield pi


def test_a_hook_finds_it(pi: Pi) -> None:
    assert pi.tool(bash("git push --force origin main")) == (
        "guardrails blocked this command: it force-pushes to main, rewriting history that others share.\n"
        "Safer: push to another branch and open a pull request, or undo a commit with `git revert`.\n"
        "If it is really what the user wants, ask them to run it themselves. Do not reword it to get it "
        "through."
    )  # there is no git


def test_a_shell_span_finds_it(pi: Pi) -> None:
    assert pi.prompt("/snake:span").prompt == "42"


def test_a_plugins_program_finds_it_but_the_models_shell_does_not(pi: Pi) -> None:
    assert pi.tool(bash("tool; command -v python3 || echo none")) == "a tool\nnone\n"


def test_a_server_finds_it(pi: Pi) -> None:
    assert "claude_plugin_root" in pi.tool(call("mcp__plugin_snake_db__who_am_i"))


def test_lending_it_causes_no_notice(pi: Pi) -> None:
    pi.prompt("/snake:span", bash("tool"))
    assert pi.notices == []


def test_a_python_of_the_machines_own_comes_first(pi: Pi) -> None:
    own = pi.cli.stub("python3", "echo their own")
    try:
        assert pi.prompt("/snake:span").prompt == "their own"
    finally:
        own.unlink()
