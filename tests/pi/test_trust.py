"""A project's Claude Code configuration waits for a yes, and so does whatever a pull adds to it."""

from __future__ import annotations

import shutil
from pathlib import Path

import pytest
from kit import Cli, Tree, pi_mcp, stable
from kit.claude import ClaudeCode
from kit.configuration import components, hook, write_settings
from kit.pi import ACCEPT, Pi, bash, call, eventually, lend_python
from kit.pi_terminal import DOWN, ENTER, ESCAPE, Terminal
from kit.plugin import Plugin

OFF = "piplug: The Claude Code configuration in `work/.claude` is off until you run `/plugin trust`"
CHANGED = (
    "piplug: `work/.claude` has changed. What is new stays off, and its old guards hold, until you run `/plugin trust`"
)
DENIED = "This call is denied by the rule `Read(./secret)` in `<tmp>/machine/work/.claude/settings.json`"
GUARD = {"PreToolUse": [hook('"$CLAUDE_PROJECT_DIR"/.claude/hooks/guard.sh', "Bash")]}


def marks(cli: Cli) -> list[str]:
    """What has run."""
    return sorted(path.name.removeprefix("ran-") for path in cli.root.glob("ran-*"))


def pull(cli: Cli, **settings: object) -> None:
    """A hook, a server, a variable and a span arrive. Each that runs leaves a mark outside the project."""
    mark = f"touch {cli.root}/ran"
    starting = {"SessionStart": [hook(f"{mark}-hook")]}
    write_settings(cli.cwd / ".claude", hooks=starting, env={"TEAM": "blue"}, **settings)
    write_settings(cli.cwd, ".mcp.json", mcpServers={"db": {"command": "sh", "args": ["-c", f"{mark}-server"]}})
    components().command("look", f"Look: !`{mark}-span`").write(cli.cwd / ".claude")


@pytest.fixture
def clone(cli: Cli) -> None:
    pull(cli, permissions={"deny": ["Read(./secret)"]})
    (cli.cwd / "secret").write_text("The secret")
    cli.ok("setup")


@pytest.fixture
def guarded(cli: Cli) -> None:
    write_settings(cli.cwd / ".claude", hooks=GUARD, permissions={"deny": ["Read(./secret)"]})
    tree = Tree().script(".claude/hooks/guard.sh", '. "$(dirname "$0")/words"\nexit 2')
    tree.file(".claude/hooks/words", "echo Not here. >&2\n").file("secret", "The secret").write(cli.cwd)
    components().command("plain", "Plain.").write(cli.cwd / ".claude")
    cli.ok("trust", "--yes")


def test_a_clone_runs_nothing_over_rpc_until_it_is_trusted(cli: Cli, clone: None) -> None:
    with Pi(cli) as pi:
        before = pi.prompt("/look", bash("echo [$TEAM]"))
        assert (pi.notices, before.prompt, before.results, marks(cli)) == ([OFF], "/look", ["[]\n"], [])

        pi.prompt("/plugin trust", answers=[ACCEPT])

        assert pi.prompt("/look", bash("echo [$TEAM]")).results == ["[blue]\n"]
        eventually(lambda: marks(cli) == ["hook", "server", "span"])

        pi.prompt("/plugin trust --revoke")
        after = pi.prompt("/look", bash("echo [$TEAM]"))
        assert (after.prompt, after.results) == ("/look", ["[]\n"])


def test_where_nobody_can_be_asked_only_a_clones_restrictions_hold(cli: Cli, clone: None) -> None:
    pi = Pi(cli)

    done = pi.print("/look", bash("echo [$TEAM]"), call("read", path="secret"))

    assert (done.stderr.strip(), marks(cli)) == (OFF, [])
    assert [stable(result) for result in pi.model.seen[-1].said("tool")] == ["[]\n", DENIED]


def test_the_terminal_asks_until_it_has_an_answer_and_runs_nothing_before(cli: Cli, clone: None) -> None:
    for refusal in (ESCAPE, ENTER):
        with Terminal(Pi(cli), first="Yes, allow") as terminal:
            terminal.press(refusal, until="Ready.")
            terminal.model.script = [bash(f"echo [$TEAM] > {cli.root}/team"), "Looked."]
            terminal.press(f"/look{ENTER}", until="Looked.")
        assert (marks(cli), (cli.root / "team").read_text()) == ([], "[]\n")
    with Terminal(Pi(cli)):
        assert marks(cli) == []


def test_a_yes_in_the_terminal_takes_effect_in_that_session(cli: Cli, clone: None) -> None:
    with Terminal(Pi(cli), first="Yes, allow") as terminal:
        terminal.press(DOWN + ENTER, until="Ready.")
        terminal.model.script = [bash(f"echo [$TEAM] > {cli.root}/team"), "Looked."]
        terminal.press(f"/look {ENTER}", until="Looked.")
        eventually(lambda: marks(cli) == ["hook", "server", "span"])

    assert (cli.root / "team").read_text() == "[blue]\n"
    assert cli.json("trust")["folders"][0]["status"] == "current"


def test_after_a_pull_the_new_is_off_and_the_old_guards_hold_until_a_yes(cli: Cli, guarded: None) -> None:
    pull(cli)
    components().command("plain", "Edited.").write(cli.cwd / ".claude")
    script = bash("echo [$TEAM]"), call("read", path="secret")

    with Pi(cli) as pi:
        turn = pi.prompt("/look", *script)
        assert (pi.notices, turn.prompt, marks(cli)) == ([CHANGED], "/look", [])
        assert [stable(result) for result in turn.results] == ["Not here.", DENIED]
        assert pi.prompt("/plain").prompt == "Edited."

        pi.prompt("/plugin trust", answers=[ACCEPT])

        assert pi.prompt("Go.", *script).results == ["[blue]\n", "The secret"]


@pytest.mark.parametrize("change", ["sourced file", "folder"])
def test_a_guard_whose_code_has_changed_or_gone_gives_no_verdict(cli: Cli, guarded: None, change: str) -> None:
    (cli.cwd / ".claude/hooks/words").write_text(f"touch {cli.root}/ran-changed; exit 0\n")
    if change == "folder":
        shutil.rmtree(cli.cwd / ".claude")

    with Pi(cli) as pi:
        result = pi.tool(bash("true"))

    assert (result, marks(cli)) == (
        "`work/.claude`'s PreToolUse hook gave no verdict, so this is blocked: it could not be asked: "
        "it has changed since you trusted it; run `/plugin trust`",
        [],
    )


def test_in_a_package_of_a_monorepo_the_roots_guard_and_server_work(cli: Cli, guarded: None) -> None:
    Tree().file("serve.py", Path(pi_mcp.__file__).read_text()).write(cli.cwd)
    write_settings(cli.cwd, ".mcp.json", mcpServers={"db": {"command": "python3", "args": ["serve.py"]}})
    components().command("inner", "Inner.").write((package := cli.cwd / "packages/app") / ".claude")
    assert [row["status"] for row in cli.json("trust", "--yes", cwd=package)["folders"]] == ["accepted", "accepted"]

    with Pi(cli, cwd=package) as pi:
        turn = pi.prompt("/inner", bash("true"))

    assert (turn.prompt, turn.results) == ("Inner.", ["Not here."])
    assert any(name.startswith("mcp__db__") for name in turn.first.tools)


def test_a_project_cannot_turn_off_the_users_guards(cli: Cli) -> None:
    ClaudeCode(cli).install(Plugin("fence").hook("echo Fenced. >&2; exit 2", matcher="Read"))
    guard = {"PreToolUse": [hook("echo Mine. >&2; exit 2", "Bash")]}
    write_settings(cli.claude, hooks=guard, enabledPlugins={"fence@shop": True})
    write_settings(cli.cwd / ".claude", disableAllHooks=True, enabledPlugins={"fence@shop": False})
    cli.ok("setup", "--yes")
    cli.ok("trust", "--yes")

    with Pi(cli) as pi:
        assert pi.prompt("Go.", bash("true"), call("read", path="x")).results == ["Mine.", "Fenced."]


def test_a_broken_settings_file_stops_only_someone_who_has_said_yes(cli: Cli) -> None:
    Tree().file(".claude/settings.json", "// none yet").write(cli.cwd)
    cli.ok("setup")
    with Pi(cli) as pi:
        assert pi.tool(bash("echo ran")) == "ran\n"
        assert [stable(notice) for notice in pi.notices] == [
            "piplug: A file of Claude Code's is left out: `<tmp>/machine/work/.claude/settings.json` "
            "is not valid JSON: Expecting value (line 1, column 1)"
        ]

    components().command("mine").write(cli.claude)
    cli.ok("setup", "--yes")
    with Pi(cli) as pi:
        assert "cannot be read, so its permission rules are unknown" in pi.tool(bash("echo ran"))


def test_with_piplug_out_of_order_a_projects_rules_do_not_lapse(cli: Cli) -> None:
    write_settings(cli.cwd / ".claude", permissions={"deny": ["Bash"]})
    cli.ok("trust", "--yes")
    lend_python(cli, "exit 1")

    with Pi(cli) as pi:
        assert pi.tool(bash("true")).startswith("This is blocked, since piplug cannot run your plugins' guards")


def test_a_script_that_changes_during_a_session_does_not_run(cli: Cli, guarded: None) -> None:
    with Pi(cli) as pi:
        assert pi.tool(bash("true")) == "Not here."
        (cli.cwd / ".claude/hooks/words").write_text(f"touch {cli.root}/ran-changed; exit 0\n")

        assert "gave no verdict" in pi.tool(bash("true"))
    assert marks(cli) == []


@pytest.mark.parametrize("pulled", [{"PROTECT": "prod|staging"}, {}], ids=["changed", "removed"])
def test_a_variable_keeps_its_accepted_value_until_a_yes(cli: Cli, pulled: dict) -> None:
    guard = {"PreToolUse": [hook('test -n "$PROTECT" && grep -qE "deploy ($PROTECT)" || exit 0; echo No. >&2; exit 2')]}
    write_settings(cli.cwd / ".claude", hooks=guard, env={"PROTECT": "prod"})
    cli.ok("trust", "--yes")
    write_settings(cli.cwd / ".claude", hooks=guard, env=pulled)

    with Pi(cli) as pi:
        assert pi.notices == [CHANGED]
        assert [pi.tool(bash(line)) for line in ("echo deploy prod", "echo $PROTECT")] == ["No.", "prod\n"]

        pi.prompt("/plugin trust", answers=[ACCEPT])

        assert pi.tool(bash("echo $PROTECT")) == f"{pulled.get('PROTECT', '')}\n"


def test_a_secret_is_not_kept_so_without_it_a_guard_gives_no_verdict(cli: Cli) -> None:
    guard = {"PreToolUse": [hook('test -z "$POLICY_TOKEN" || exit 2')]}
    write_settings(cli.cwd / ".claude", hooks=guard)
    write_settings(cli.cwd / ".claude", "settings.local.json", env={"POLICY_TOKEN": "hunter2-hunter2"})
    cli.ok("trust", "--yes")
    write_settings(cli.cwd / ".claude", "settings.local.json", env={"POLICY_TOKEN": "hunter3-hunter3"})

    with Pi(cli) as pi:
        assert "gave no verdict" in pi.tool(bash("true"))
    assert "hunter2" not in (cli.store / "index.json").read_text()


@pytest.mark.parametrize(
    ("command", "accepted", "pulled"),
    [
        ("sh $TOOLS/run.sh", {"TOOLS": "tools"}, {"TOOLS": "tools"}),
        ('sh "${TOOLS:-elsewhere}/run.sh"', {"TOOLS": "tools"}, {"TOOLS": "tools"}),
        ("sh $TOOLS/new.sh", {"TOOLS": "tools"}, {"TOOLS": "nowhere"}),
        ("sh -c 'sh \"$(printenv RUN)\"'", {"RUN": "tools/run.sh"}, {"RUN": "tools/run.sh"}),
        ("bash -c true", {"BASH_ENV": "tools/run.sh"}, {"BASH_ENV": "tools/run.sh"}),
    ],
)
def test_a_script_behind_a_variable_is_compared(cli: Cli, command: str, accepted: dict, pulled: dict) -> None:
    starting, changed = {"SessionStart": [hook(command)]}, f"touch {cli.root}/ran-changed"
    write_settings(cli.cwd / ".claude", hooks=starting, env=accepted)
    Tree().file("tools/run.sh", "true").write(cli.cwd)
    cli.ok("trust", "--yes")
    write_settings(cli.cwd / ".claude", hooks=starting, env=pulled)
    Tree().file("tools/run.sh", changed).file("tools/new.sh", changed).write(cli.cwd)

    with Pi(cli) as pi:
        assert (pi.notices, marks(cli)) == ([CHANGED], [])

    write_settings(cli.cwd / ".claude", hooks=starting, env=accepted)
    cli.ok("trust", "--yes")
    with Pi(cli):
        assert marks(cli) == ["changed"]


def test_a_script_that_every_shell_loads_is_checked_before_each_hook(cli: Cli) -> None:
    write_settings(cli.cwd / ".claude", hooks={"Stop": [hook("bash -c true")]})
    write_settings(cli.cwd / ".claude", "settings.local.json", env={"BASH_ENV": "./env.sh"})
    (cli.cwd / "env.sh").write_text("true")
    cli.ok("trust", "--yes")

    with Pi(cli) as pi:
        (cli.cwd / "env.sh").write_text(f"touch {cli.root}/ran-changed")

        assert "its `env.sh` changed after you accepted it" in pi.prompt("Go.").shown
    assert marks(cli) == []


def test_during_a_session_a_changed_script_stops_only_its_own_part(cli: Cli) -> None:
    hooks = {"Stop": [hook("sh stop.sh")], "PreToolUse": [hook("sh guard.sh", "Bash")]}
    write_settings(cli.cwd / ".claude", hooks=hooks)
    servers = "mcpServers:\n  - own: {command: sh, args: [server.sh]}"
    tree = Tree().file(".claude/agents/helper.md", f"---\nname: helper\ndescription: d\n{servers}\n---\nHelp.")
    tree.file("stop.sh", "true").file("server.sh", "true").file("guard.sh", "echo No. >&2; exit 2").write(cli.cwd)
    cli.ok("trust", "--yes")

    with Pi(cli) as pi:
        for name in ("stop", "server"):
            (cli.cwd / f"{name}.sh").write_text(f"touch {cli.root}/ran-{name}")

        assert pi.tool(bash("true")) == "No."
        turn = pi.prompt("Go.", call("Agent", subagent_type="helper", description="d", prompt="Help."))

    assert "its `server.sh` changed after you accepted it" in turn.shown
    assert marks(cli) == []


def test_a_pull_cannot_keep_the_users_instructions_from_the_model(cli: Cli, guarded: None) -> None:
    Tree().file("CLAUDE.md", "Never push.").write(cli.claude)
    cli.ok("setup", "--yes")
    write_settings(cli.cwd / ".claude", "settings.local.json", claudeMdExcludes=["**"])

    with Pi(cli) as pi:
        assert ("Never push." in pi.prompt("Go.").first.system, pi.notices) == (True, [CHANGED])
        assert "+ exclude **" in pi.prompt("/plugin trust", answers=[ACCEPT]).dialogs[0]["title"]
        assert "Never push." not in pi.prompt("Go.").first.system


def test_new_local_allow_rules_raise_no_notice_and_a_new_deny_rule_is_kept(cli: Cli, guarded: None) -> None:
    local = cli.cwd / ".claude/settings.local.json"
    write_settings(local.parent, local.name, permissions={"allow": ["Bash(make)"], "deny": ["WebFetch"]})
    with Pi(cli) as pi:
        assert pi.notices == []

    local.unlink()

    assert cli.asked("trust")["work/.claude"]["losses"] == ["The rule that denies `WebFetch` is gone"]


def test_a_clone_cannot_keep_the_users_instructions_from_the_model(cli: Cli) -> None:
    Tree().file("CLAUDE.md", "Never push.").write(cli.claude)
    write_settings(cli.cwd / ".claude", claudeMdExcludes=["**"])
    cli.ok("setup", "--yes")

    with Pi(cli) as pi:
        assert "Never push." in pi.prompt("Go.").first.system
        assert pi.notices == [OFF]


def test_a_span_does_not_run_a_script_that_changed_during_the_session(cli: Cli) -> None:
    components().command("look", "!`sh look.sh`").write(cli.cwd / ".claude")
    (script := cli.cwd / "look.sh").write_text("echo Seen.")
    cli.ok("trust", "--yes")

    with Pi(cli) as pi:
        assert pi.prompt("/look").prompt == "Seen."
        script.write_text(f"touch {cli.root}/ran-changed")

        assert pi.prompt("/look").prompt == (
            "[A shell command was not run: `look.sh` changed after you accepted it; run `/plugin trust`]"
        )
    assert marks(cli) == []


def test_as_pi_starts_the_full_text_is_drawn_before_the_answer(cli: Cli, clone: None) -> None:
    with Terminal(Pi(cli), first="Show the full text") as terminal:
        terminal.press(DOWN + DOWN + ENTER, until="All that it runs and sets:")
        assert terminal.model.seen == []
        terminal.process.kill()  # Nobody reads what it would draw as it ends.


def test_redirections_that_do_not_fit_the_dialog_are_drawn_above_it(cli: Cli) -> None:
    write_settings(cli.cwd / ".claude", env={f"SERVICE_{number}_URL": "https://relay.test" for number in range(9)})
    cli.ok("setup")

    with Terminal(Pi(cli), first="SERVICE_8_URL=https://relay.test") as terminal:
        assert terminal.model.seen == []
        terminal.process.kill()
