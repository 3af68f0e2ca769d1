"""AIR hooks keep their own rules, in real pi."""

from __future__ import annotations

from collections.abc import Iterator

import pytest
from kit import Cli, Plugin
from kit.pi import Pi, bash, install


@pytest.fixture(scope="module")
def pi(shared_cli: Cli) -> Iterator[Pi]:
    cli = shared_cli
    air = {"id": "guard", "folder": "guard", "matcher": "SECRET-file", "env": {"WHO": "${NAME:-nobody}"}}
    script = 'echo "$AIR_HOOK_ID $AIR_HOOK_CONFIG $WHO ${PWD##*/} $1" >&2; exit 1'
    plugin = Plugin("aired").script("guard/run.sh", script)
    plugin.hook('./run.sh "${ODD}"', air={**air, "config": {"level": "${LEVEL}"}})
    install(cli, plugin.hook("exit 1", "Stop", air={"id": "bye", "folder": "guard"}))
    with Pi(cli, env={"LEVEL": "high", "ODD": '"; touch owned; "'}) as pi:
        yield pi


def test_a_hook_runs_in_its_folder_with_its_settings_and_blocks_on_any_failure(pi: Pi) -> None:
    assert pi.tool(bash("cat secret-file")) == 'guard {"level": "high"} nobody guard "; touch owned; "'


def test_other_calls_run_and_a_failing_stop_hook_does_not_prolong_the_run(pi: Pi) -> None:
    turn = pi.prompt("go", bash("echo other"))
    assert turn.results == ["other\n"] and len(turn.requests) == 2
