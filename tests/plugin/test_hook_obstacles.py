"""`add` names the hooks that it can tell will not start, and no others."""

import pytest
from kit import Cli, Plugin

ROOT = '"${CLAUDE_PLUGIN_ROOT}"'
GONE = "`gone.sh`, which the plugin does not have"
ABSENT = "`absent-tool`, which is not on your PATH"
NAMED = {
    f"{ROOT}/gone.sh": GONE,
    f"timeout -s KILL 5 nice -n 2 sh {ROOT}/gone.sh": GONE,
    f"{ROOT}/plain.sh": "`plain.sh` directly, but it is not executable",
    f"{ROOT}/crlf.sh": "`crlf.sh`, whose lines end in CRLF",
    f"{ROOT}/foreign.sh": f"`foreign.sh` with {ABSENT}",
    "./good.sh": "`./good.sh` from the user's project, not from the plugin",
    "cat | MODE=1 absent-tool check || exit 0": ABSENT,
    "/absent/tool": "`/absent/tool`, which is not on this machine",
}
SOUND = [
    f"{ROOT}/good.sh > {ROOT}/log 2>&1",
    f"sh {ROOT}/plain.sh",
    f"[ -f {ROOT}/gone.sh ] && {ROOT}/gone.sh",
    "command -v absent-tool >/dev/null && absent-tool",
    "absent-tool || cat",
    'PATH="$HOME/tools:$PATH" absent-tool',
    'if [ "$(uname)" = Plan9 ]; then absent-tool; fi',
    'case "$1" in one|two) exit 2;; esac',
    "check() { exit 0; }; check",
    "cat <<END\nsome words\nEND",
    'echo "$(echo "a; b c")" # then; more',
    'cd "$CLAUDE_PROJECT_DIR" && export A=1; for f in a b; do echo "$f"; done',
    "python3 -c 'pass'",
]


def scripts() -> Plugin:
    plugin = Plugin("kit").script("good.sh").file("plain.sh", "#!/bin/sh\n")
    plugin.file("foreign.sh", "#!/usr/bin/env absent-tool\n", executable=True)
    return plugin.file("crlf.sh", "#!/bin/sh\r\nexit 2\r\n", executable=True)


def warnings(cli: Cli, plugin: Plugin) -> list[str]:
    return cli.json("add", plugin.write(cli.cwd / "kit"), "--yes")["warnings"]


@pytest.mark.parametrize("command", NAMED)
def test_add_names_a_guard_that_cannot_start(cli: Cli, command: str) -> None:
    expected = f"kit: hooks/hooks.json: its `PreToolUse` guard runs {NAMED[command]}"

    assert warnings(cli, scripts().hook(command)) == [expected]


def test_hooks_that_can_start_or_allow_for_it_get_no_warning(cli: Cli) -> None:
    plugin = scripts()
    for command in SOUND:
        plugin.hook(command)

    assert warnings(cli, plugin) == []


def test_one_cause_is_named_once(cli: Cli) -> None:
    plugin = Plugin("kit").hook("absent-tool a").hook("absent-tool b").hook("absent-tool c", "Stop")

    assert warnings(cli, plugin) == [f"kit: hooks/hooks.json: its `PreToolUse` guard and `Stop` hook run {ABSENT}"]


def test_the_audit_finds_each_fault_of_the_plugin_once_and_judges_no_machine(cli: Cli) -> None:
    plugin = scripts().hook(f"timeout 5 {ROOT}/gone.sh").hook("absent-tool").hook(f"{ROOT}/foreign.sh")

    report = cli.json("audit", plugin.write(cli.cwd / "kit"), "--offline", exit_code=1)

    assert [(row["rule"], row["message"]) for row in report["findings"]] == [
        ("missing-script", f"A `PreToolUse` hook runs {GONE}")
    ]
