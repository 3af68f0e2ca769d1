"""`doctor` names what is wrong with its next step, and does nothing else."""

import json
import sys
from pathlib import Path

import pytest
from kit import Cli, Plugin, Tree, read_tree, stable
from kit.claude import ClaudeCode
from kit.pi import install
from kit.pi_program import VERSION

from piplug.commands.doctor.machine import TESTED_PI


@pytest.fixture(autouse=True)
def with_pi(cli: Cli) -> None:
    cli.stub("pi", f"echo {VERSION}")


def findings(cli: Cli, exit_code: int = 0, notes: bool = False) -> list[tuple]:
    before = read_tree(cli.home)
    rows = cli.json("doctor", exit_code=exit_code)["findings"]
    assert read_tree(cli.home) == before
    return [
        (row["severity"], row["plugin"], stable(row["message"]), row["hint"])
        for row in rows
        if (row["severity"] == "note") == notes
    ]


def test_the_tested_pi_is_the_one_that_the_tests_run() -> None:
    assert TESTED_PI == VERSION


def test_it_is_quiet_when_all_is_well_and_runs_no_hook(cli: Cli) -> None:
    install(cli, Plugin("notes").skill().hook("touch ran", "SessionStart"))

    assert cli.ok("doctor").output == "No problems found.\n`--notes` shows 1 note.\n"
    assert not (cli.cwd / "ran").exists()


def test_hooks_that_cannot_fire_or_start_are_named_while_they_are_on(cli: Cli) -> None:
    install(cli, Plugin("lint").hook(matcher="Bsh").hook("no-such-linter .", "Stop"))

    assert cli.run("doctor").output == (
        "error: lint: Its `PreToolUse` guard never fires for `Bsh`: no tool has that name\n"
        "  Did you mean `Bash`?\n"
        "error: lint: Its `Stop` hook runs `no-such-linter`, which is not on your PATH\n"
        "  Install that program\n"
        "error: Found 2 errors\n"
        "hint: Take the step under each\n"
    )
    cli.ok("disable", "lint:hooks", "--yes")
    assert findings(cli) == []


def test_a_missing_option_and_a_shared_prefix(cli: Cli) -> None:
    plugin = Plugin("notes", userConfig={"token": {"type": "string", "required": True}}).skill()
    install(cli, plugin)
    cli.ok("add", Plugin("notes").skill().write(cli.cwd / "other"), "--name", "other")

    assert findings(cli, 1) == [
        ("error", "notes", "Its option `token` is not set", "Run `piplug config notes token`"),
        (
            "warning",
            "other",
            "It shares the prefix `notes` with `notes`, which wins where names clash",
            "Disable one of the two",
        ),
    ]


def test_damage_is_named_and_left_as_it_is(cli: Cli) -> None:
    install(cli, Plugin("lint").script("check.sh").hook('"${CLAUDE_PLUGIN_ROOT}/check.sh"'))
    script = Path(cli.listed()["lint"]["path"], "check.sh")
    script.chmod(0o755)
    script.write_text("#!/bin/sh\nexit 0\n")

    assert findings(cli, 1) == [
        ("error", "lint", "Its files are changed or missing: `check.sh`", "Run `piplug verify --repair`")
    ]


def test_a_damaged_index_is_one_finding_and_stops_no_other_check(cli: Cli) -> None:
    install(cli, Plugin("notes").skill())
    cli.index.write_text("{")
    cli.stub("pi", "echo 0.9.0")

    error, warning = findings(cli, 1)
    assert error[3] == cli.json("list", exit_code=1)["error"]["hint"]
    assert warning[2] == f"pi 0.9.0 is older than {VERSION}, which piplug is tested with"


def test_the_version_of_a_packaged_pi_is_read_without_starting_it(cli: Cli) -> None:
    package = Tree().json("package.json", {"name": "@earendil-works/pi-coding-agent", "version": "1.2.0"})
    (cli.bin / "pi").unlink()
    (cli.bin / "pi").symlink_to(package.script("dist/cli.js", "exit 1").write(cli.root / "pi") / "dist/cli.js")
    cli.ok("setup")

    assert [row[2] for row in findings(cli)] == [f"pi 1.2.0 is older than {VERSION}, which piplug is tested with"]


def test_a_stub_that_is_missing_or_has_lost_its_python(cli: Cli) -> None:
    install(cli, Plugin("notes").skill())
    stub = cli.agent / "extensions/piplug.js"
    stub.write_text(stub.read_text().replace(sys.executable, "/gone/python"))
    assert findings(cli, 1) == [
        ("error", None, "pi starts piplug with the Python `/gone/python`, which is gone", "Run `piplug setup`")
    ]

    stub.unlink()
    missing = "pi does not load piplug: `<tmp>/machine/home/agent/extensions/piplug.js` is missing"
    assert findings(cli, 1) == [("error", None, missing, "Run `piplug setup`")]


def test_new_code_in_an_install_of_claude_codes_waits(cli: Cli) -> None:
    claude = ClaudeCode(cli)
    claude.install(Plugin("notes").skill())
    cli.ok("setup", "--yes")
    claude.install(Plugin("lint").hook())

    assert findings(cli) == [("warning", "lint", "Its new or changed code waits for your yes", "Run `piplug setup`")]


def test_claude_codes_folders(cli: Cli) -> None:
    settings = {"permissions": {"deny": ["Read(.env)"]}, "statusLine": {"type": "command", "command": "date"}}
    Tree().json("settings.json", settings).write(cli.claude)
    cli.ok("setup", "--yes")
    settings["permissions"]["deny"].append("Bash(rm")
    (cli.claude / "settings.json").write_text(json.dumps(settings))
    Tree().file(".git/HEAD").json(".mcp.json", {"mcpServers": {"db": {"command": "true"}}}).write(cli.cwd)

    rule = "The rule `Bash(rm` in `<tmp>/machine/home/claude/settings.json` cannot be understood"
    project = "The Claude Code configuration in `<tmp>/machine/work` is not trusted, so it is off"
    assert findings(cli, 1) == [
        ("error", None, f"{rule}: a rule is `Tool` or `Tool(pattern)`", "Correct the rule"),
        ("warning", None, project, "Run `piplug trust`"),
    ]
    assert [row[2] for row in findings(cli, 1, notes=True)] == [
        "Left behind, with no effect in pi: `statusLine` in `~/claude/settings.json`"
    ]


def test_a_listing_that_is_cut_short_is_a_warning(cli: Cli) -> None:
    plugin = Plugin("big")
    for number in range(15):
        plugin.skill(f"skill{number}", description="word " * 180)
    install(cli, plugin)

    assert [row[2] for row in findings(cli)] == [
        "Skills, commands and agents add about 2,850 tokens to every prompt, and the model sees their list cut short"
    ]


def test_a_guard_that_pi_cannot_run_is_an_error(cli: Cli) -> None:
    install(cli, Plugin("lint").hook(matcher="Bash["))

    assert [row[2] for row in findings(cli, 1)] == [
        "Its `PreToolUse` guard cannot run, and blocks what it would check: "
        "pi cannot use its hook matcher: it is not a regular expression that piplug can read"
    ]


def test_the_scripts_of_a_projects_hooks(cli: Cli) -> None:
    commands = ('"$CLAUDE_PROJECT_DIR"/gone.sh', "$CLAUDE_PROJECT_DIR/plain.sh", "sh plain.sh")
    hooks = {"Stop": [{"hooks": [{"type": "command", "command": command} for command in commands]}]}
    Tree().file(".git/HEAD").file("plain.sh").json(".claude/settings.json", {"hooks": hooks}).write(cli.cwd)
    cli.ok("setup")
    cli.ok("trust", "--yes")

    assert [row[2] for row in findings(cli, 1)] == [
        "A hook runs `gone.sh`, which is missing",
        "A hook runs `plain.sh` directly, but it is not executable",
    ]


def test_a_linked_folder_is_checked_as_it_is_now(cli: Cli) -> None:
    folder = Plugin("lint").hook(matcher="Bash").write(cli.root / "lint")
    cli.ok("link", folder, "--yes")
    Plugin("lint").hook(matcher="BASH").write(folder)

    assert [row[2] for row in findings(cli, 1)] == [
        "Its `PreToolUse` guard never fires for `BASH`: no tool has that name"
    ]


def test_a_link_that_does_not_load_is_one_finding(cli: Cli) -> None:
    cli.ok("link", folder := Plugin("lint").hook().write(cli.root / "lint"), "--yes")
    folder.rename(cli.root / "moved")

    message = "It does not load, and its guards block what they would check: There is no folder `<tmp>/machine/lint`"
    assert findings(cli, 1) == [("error", "lint", message, "Mend that, or run `piplug remove lint`")]


def test_it_is_never_quiet_while_pi_warns_at_its_start(cli: Cli) -> None:
    cli.ok("link", folder := Plugin("lint").skill().hook("true").write(cli.root / "lint"), "--yes")
    (folder / "hooks/hooks.json").unlink()

    message = "The linked `lint` has changed. The guard on tool calls (true) is gone"
    assert findings(cli) == [("warning", None, message, "pi says this when it starts")]
