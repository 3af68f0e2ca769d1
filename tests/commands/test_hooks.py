"""`hooks`, `hooks log` and `hooks test`."""

import json
import subprocess
import sys

import pytest
from kit import Cli, Plugin, Tree
from kit.claude import ClaudeCode
from kit.hooks import RECORD, on, recorded, says, specific
from kit.pi import Pi, bash, eventually, install

from piplug.model.events import EVENTS
from piplug.pi.hooks.samples import sample
from piplug.store.hook_log import MAX_BYTES

SECRET = {"token": {"type": "string", "sensitive": True}}


def fire(cli: Cli, plugin: Plugin, event: str = "PreToolUse", *args: str, exit_code: int = 0) -> dict:
    folder = plugin.write(cli.root / plugin.name)
    return cli.json("hooks", "test", folder, event, *args, "--yes", exit_code=exit_code)


def test_the_list_has_the_hooks_of_every_origin_by_event(cli: Cli) -> None:
    ClaudeCode(cli).install(Plugin("theirs").hook("echo theirs", "Stop", matcher="ignored"))
    settings = json.loads((cli.claude / "settings.json").read_text())
    settings["hooks"] = {"SessionStart": [{"hooks": [{"type": "command", "command": "date", "async": True}]}]}
    Tree().json("settings.json", settings).write(cli.claude)
    cli.ok("setup", "--yes")
    install(cli, Plugin("lint").hook("echo lint", matcher="Bash", **{"if": "Bash(git *)"}), Plugin("off").hook())
    cli.ok("disable", "off:hooks", "--yes")

    result = cli.ok("hooks")
    assert result.stdout == (
        "SessionStart\n  ~/claude  *  date\n    async\n"
        "PreToolUse\n  lint  Bash if Bash(git *)  echo lint\n"
        "Stop\n  theirs  *  echo theirs\n"
    )
    assert result.stderr == "warning: off: its hooks are turned off\n"
    assert [hook["plugin"] for hook in cli.json("hooks", "lint")["hooks"]] == ["lint"]


def test_a_test_says_why_each_hook_matched_or_did_not(cli: Cli) -> None:
    plugin = Plugin("lint").hook("echo No. >&2; exit 2", matcher="Bash", **{"if": "Bash(git *)"})
    plugin.hook("echo a", matcher="Bsh").hook("echo b", **{"if": "Bash(rm *)"}).hook("echo c", shell="powershell")

    result = fire(cli, plugin, "PreToolUse", "--input", '{"command": "ls && git push"}')

    assert [(match["matched"], match["why"]) for match in result["matches"]] == [
        (True, "its matcher `Bash` fits the tool `Bash`, and its `if`, `Bash(git *)`, fits"),
        (False, "its matcher `Bsh` does not fit the tool `Bash`. Did you mean `Bash`?"),
        (False, "its `if`, `Bash(rm *)`, does not fit this input"),
        (False, "pi cannot use its PowerShell hook: hooks run in `sh` or `bash`"),
    ]
    assert [(run["outcome"], run["exit"], run["reason"]) for run in result["runs"]] == [("blocked", 2, "No.")]
    assert result["outcome"] == "blocked"
    assert not cli.agent.exists() and not list(cli.tmp.iterdir())


def test_a_folder_runs_only_after_a_yes_to_its_very_files(cli: Cli) -> None:
    folder = Plugin("lint").script("run.sh", "touch ran").hook('"$CLAUDE_PLUGIN_ROOT/run.sh"').write(cli.root / "lint")
    command = ("hooks", "test", folder, "PreToolUse")

    token = cli.asked(*command)["lint"]["token"]
    assert cli.json(*command, "--dry-run")["matches"][0]["matched"]
    Tree().script("run.sh", "touch ran; true").write(folder)
    token = cli.asked(*command, "--accept", token)["lint"]["token"]
    assert not (cli.cwd / "ran").exists()

    cli.ok(*command, "--accept", token)
    assert (cli.cwd / "ran").exists()


def test_a_plugin_that_was_never_accepted_is_refused(cli: Cli) -> None:
    cli.ok("add", Plugin("lint").hook("touch ran").write(cli.root / "lint"), "--disabled")

    assert cli.refused("hooks", "test", "lint", "PreToolUse", "--yes") == {
        "code": "not-installed",
        "message": "`lint` is not active in pi",
        "hint": "Run `piplug enable lint`",
    }


def test_a_projects_hooks_run_only_once_it_is_trusted(cli: Cli) -> None:
    for file, command in (("settings.json", "echo shared"), ("settings.local.json", "echo local")):
        hooks = {"SessionStart": [{"hooks": [{"type": "command", "command": command}]}]}
        Tree().file(".git/HEAD").json(f".claude/{file}", {"hooks": hooks}).write(cli.cwd)
    command = ("hooks", "test", ".claude", "SessionStart", "--yes")

    assert cli.refused(*command)["hint"] == "Run `piplug trust` where it applies"
    cli.ok("trust", "--yes")
    assert [run["context"] for run in cli.json(*command)["runs"]] == ["local", "shared"]


def test_a_linked_folder_is_tested_as_it_is_now_with_no_question(cli: Cli) -> None:
    folder = Plugin("lint").hook("true").write(cli.root / "lint")
    cli.ok("link", folder, "--yes")
    Plugin("lint").hook("exit 2").write(folder)

    assert cli.json("hooks", "test", folder, "PreToolUse")["outcome"] == "blocked"
    (folder / "hooks/hooks.json").write_text("{")
    assert cli.refused("hooks", "test", "lint", "PreToolUse")["code"] == "bad-manifest"


def test_a_hook_ends_when_the_command_is_killed(cli: Cli) -> None:
    folder = Plugin("slow").hook("echo $$ > pid.new; mv pid.new pid; exec sleep 60", "Stop").write(cli.root / "slow")
    with cli.start("hooks", "test", folder, "Stop", "--yes") as command:
        eventually((cli.cwd / "pid").exists)
        command.kill()

    pid = (cli.cwd / "pid").read_text().strip()
    eventually(lambda: subprocess.run(["sh", "-c", f"kill -0 {pid}"], capture_output=True).returncode)
    eventually(lambda: not list(cli.tmp.iterdir()))


def test_an_installed_plugin_gets_its_secret_and_does_not_show_it(cli: Cli) -> None:
    install(cli, Plugin("lint", userConfig=SECRET).hook('echo "$CLAUDE_PLUGIN_OPTION_TOKEN"', "SessionStart"))
    cli.ok("config", "lint", "token=dummy-value")

    (run,) = cli.json("hooks", "test", "lint", "SessionStart")["runs"]
    assert (run["context"], run["stdout"]) == ("[sensitive option]", "[sensitive option]\n")


def test_a_guard_that_cannot_start_fails_and_blocks(cli: Cli) -> None:
    result = fire(cli, Plugin("lint").hook("exit 127"), exit_code=1)

    assert [(run["outcome"], run["failure"]) for run in result["runs"]] == [("failed", "exited with status 127")]
    assert result["notices"] == [
        "`lint`'s PreToolUse hook gave no verdict. pi then asks whether to go on, and blocks where nobody can answer"
    ]
    assert result["outcome"] == "blocked"


@pytest.mark.parametrize(("first", "fields"), [("true", {"async": True}), ("""echo '{"async": true}'""", {})])
def test_an_async_hook_is_waited_for_and_blocks_nothing(cli: Cli, first: str, fields: dict) -> None:
    result = fire(cli, Plugin("lint").hook(f"{first}; sleep 0.2; {says(decision='block')}", **fields))

    assert ([run["outcome"] for run in result["runs"]], result["outcome"]) == (["allowed"], "allowed")


def test_a_misspelt_refusal_from_a_hook_that_is_no_guard_is_named(cli: Cli) -> None:
    result = fire(cli, Plugin("lint").hook(says(decision="Block"), "Stop"), "Stop", exit_code=1)

    assert result["outcome"] == "allowed"
    assert result["notices"] == [
        '`lint`\'s Stop hook answered `Block`, which has no effect; to refuse, write `"decision": "block"`'
    ]


DENY = '{"hookEventName": "PreToolUse", "permissionDecision": "deny", "permissionDecisionReason": "..."}'
ONLY_IN_PI = "Claude Code would not take this answer of `lint`'s {} hook for a refusal; write `{}`"
FOR_A_TOOL = ONLY_IN_PI.format("PreToolUse", f'{{"hookSpecificOutput": {DENY}}}')
FOR_A_PROMPT = ONLY_IN_PI.format("UserPromptSubmit", '{"decision": "block", "reason": "..."}')


@pytest.mark.parametrize(
    ("event", "command", "notices"),
    [
        ("PreToolUse", says(permissionDecision="deny"), [FOR_A_TOOL]),
        ("PreToolUse", says(decision="deny"), [FOR_A_TOOL]),
        ("PreToolUse", specific(permissionDecision="deny"), [FOR_A_TOOL]),
        ("UserPromptSubmit", specific(hookEventName="UserPromptSubmit", decision="block"), [FOR_A_PROMPT]),
        ("PreToolUse", specific(**json.loads(DENY)), []),
        ("PreToolUse", says(decision="block"), []),
        ("PreToolUse", f"{says(decision='deny')}; exit 2", []),
    ],
)
def test_a_refusal_that_only_pi_heeds_is_named(cli: Cli, event: str, command: str, notices: list[str]) -> None:
    result = fire(cli, Plugin("lint").hook(command, event), event)

    assert (result["outcome"], result["notices"]) == ("blocked", notices)


def test_a_guard_that_exits_with_1_is_told_how_to_block(cli: Cli) -> None:
    result = fire(cli, Plugin("lint").hook("exit 1"), exit_code=1)

    assert result["outcome"] == "allowed"
    assert result["notices"][0] == "`lint`'s PreToolUse hook blocks nothing with exit code 1; to block, exit with 2"


@pytest.mark.parametrize(
    ("event", "given", "slip"),
    [
        ("PreToolUse", {"file_path": "a"}, "The input for `Bash` has `file_path`, but no `command`"),
        ("PreToolUse", {"tool_input": {"cmd": "ls"}}, "The input for `Bash` has `cmd`, but no `command`"),
        ("UserPromptSubmit", {"text": "Hello"}, "The input has `text`, but no `prompt`"),
        ("PreToolUse", {"command": "ls", "timeout": 5}, None),
    ],
)
def test_a_wrong_field_in_the_input_is_named(cli: Cli, event: str, given: dict, slip: str | None) -> None:
    result = fire(cli, Plugin("lint").hook("true", event), event, "--input", json.dumps(given))

    assert result["notices"] == ([f"{slip}, so the hook gets a sample for that"] if slip else [])


def test_a_folder_is_told_what_a_link_would_be(cli: Cli) -> None:
    result = fire(cli, Plugin("lint").script("check.sh").hook("./check.sh", "Stop"), "Stop", "--dry-run")

    assert result["warnings"] == [
        "lint: hooks/hooks.json: its `Stop` hook runs `./check.sh` from the user's project, not from the plugin"
    ]


def test_a_path_that_is_no_plugin_is_refused(cli: Cli) -> None:
    folder = Plugin("lint").hook().write(cli.cwd / "lint")

    error = cli.refused("hooks", "test", "lint/hooks", "Stop")
    assert (error["message"], error["hint"]) == (f"`{folder}/hooks` holds no plugin", f"Did you mean `{folder}`?")
    assert cli.refused("hooks", "test", "./gone", "Stop")["message"] == f"There is no folder `{cli.cwd}/gone`"


def test_a_link_whose_folder_is_gone_is_refused(cli: Cli) -> None:
    cli.ok("link", folder := Plugin("lint").hook("true", "Stop").write(cli.root / "lint"), "--yes")
    folder.rename(cli.root / "moved")

    for target in ("lint", folder):
        assert cli.refused("hooks", "test", target, "Stop")["message"] == f"`lint`: There is no folder `{folder}`"


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["pretooluse"], "There is no event `pretooluse`"),
        (["Stop", "--tool", "Bash"], "`Stop` is not about a tool"),
        (["PreToolUse", "--input", '{"command": 5}'], "The input's `command` is not a string"),
        (["Stop", "--input", "[]"], "`--input` is not a JSON object"),
        (["Stop", "--input", "{"], "`--input` is not JSON: Expecting property name enclosed in double quotes"),
    ],
)
def test_wrong_usage(cli: Cli, arguments: list[str], message: str) -> None:
    Plugin("lint").write(cli.cwd)

    assert cli.refused("hooks", "test", ".", *arguments, exit_code=2)["message"].partition(": line")[0] == message


def test_every_event_has_a_sample_of_what_its_matcher_reads() -> None:
    for name, event in EVENTS.items():
        fields, call = sample(name, None, {}, "/")
        assert event.lacking or event.matches is None or call or event.matches in fields


def test_a_hook_gets_the_same_fields_as_in_pi(cli: Cli) -> None:
    events = ("SessionStart", "UserPromptSubmit", "PreToolUse", "PostToolUse", "Stop")
    plugin = Plugin("spy")
    for event in events:
        plugin.hook(RECORD, event)
    install(cli, plugin)
    with Pi(cli) as pi:
        pi.tool(bash("true"))

    for event in events:
        cli.ok("hooks", "test", "spy", event)
        in_pi, in_test = recorded(cli, event)
        assert in_pi.keys() - {"model", "effort", "context_window", "prompt_id"} == in_test.keys() - {"prompt_id"}


def test_pi_logs_each_run_privately_and_without_content(cli: Cli) -> None:
    leak = 'echo "$CLAUDE_PLUGIN_OPTION_TOKEN $(cat)" >&2; exit 1'
    plugin = Plugin("lint", userConfig=SECRET).hook(on("forbidden", specific(permissionDecision="Deny")))
    install(cli, plugin.hook(leak, "PostToolUse"))
    cli.ok("config", "lint", "token=dummy-value")
    with Pi(cli) as pi:
        pi.tool(bash("echo private-words"))
        pi.tool(bash("echo forbidden"))
        tested = pi.prompt("/plugin hooks test lint PreToolUse").shown
    assert tested.endswith("Outcome: allowed")
    assert "piplug: `lint`'s PreToolUse hook answered `Deny`; the protocol spells it `deny`" in pi.notices

    runs = cli.json("hooks", "log")["runs"]
    assert [(run["event"], run["tool"], run["outcome"], run["exit"]) for run in runs] == [
        ("PreToolUse", "Bash", "allowed", 0),
        ("PostToolUse", "Bash", "failed", 1),
        ("PreToolUse", "Bash", "blocked", 0),
    ]
    assert cli.json("hooks", "log", "lnt")["warnings"] == ["The log has no run of `lnt`. Did you mean `lint`?"]
    log = cli.store.parent / "hooks.log"
    assert log.stat().st_mode & 0o777 == 0o600
    assert "private-words" not in log.read_text() and "dummy-value" not in log.read_text()
    assert [row["message"] for row in cli.json("doctor")["findings"] if row["plugin"]] == [
        "The last time that pi ran its `PostToolUse` hook, it exited with status 1"
    ]


def test_a_guard_works_where_the_log_cannot_be_written(cli: Cli) -> None:
    install(cli, Plugin("lint").hook(on("forbidden", "echo No. >&2; exit 2")))
    (cli.store.parent / "hooks.log").mkdir()
    with Pi(cli) as pi:
        assert (pi.tool(bash("echo fine")).strip(), pi.tool(bash("echo forbidden"))) == ("fine", "No.")
    assert cli.json("hooks", "log")["runs"] == []


def test_several_writers_keep_the_log_whole_and_bounded(cli: Cli) -> None:
    cli.store.mkdir(parents=True)
    writer = f"""
from piplug.store.hook_log import append_run
from piplug.store.layout import Layout
for number in range(2000):
    run = dict(plugin="p", event="Stop", command="c", outcome="allowed", exit=0, ms=number, failure="")
    append_run(Layout({str(cli.agent)!r}), dict(run, time=0, session="s", tool=None))
"""
    assert [process.wait() for process in [subprocess.Popen([sys.executable, "-c", writer]) for _ in range(4)]] == [
        0
    ] * 4

    files = list(cli.store.parent.glob("hooks*.log"))
    lines = [json.loads(line) for file in files for line in file.read_text().splitlines() if line]
    assert MAX_BYTES < sum(file.stat().st_size for file in files) < 2.5 * MAX_BYTES
    with (cli.store.parent / "hooks.log").open("a") as log:
        log.write('\n{"plugin": "cut sho')
    assert len(cli.json("hooks", "log", "-n", "100000")["runs"]) == len(lines)
