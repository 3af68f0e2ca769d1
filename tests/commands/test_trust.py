"""`trust`, and the question about the user's folder in `setup`."""

from __future__ import annotations

import random
import shutil
import subprocess
from pathlib import Path

import pytest
from kit import Cli, Tree, pi_mcp, stable
from kit.cli import Json
from kit.configuration import components, hook, write_settings
from kit.pi import Pi, bash
from kit.plugin import read_tree

from piplug import Piplug, PiplugError
from piplug.pi.startup import load_plugins

SECRET = "ghp_" + "a1B2c3D4e5F6g7H8i9J0k1L2m3N4o5P6q7R8"
GUARD = hook('python3 "$CLAUDE_PROJECT_DIR/.claude/hooks/guard.py"', "Bash")


def settle(cli: Cli, name: str = "settings.json", **document: object) -> None:
    write_settings(cli.cwd / ".claude", name, **document)


def status(cli: Cli, cwd: Path | None = None) -> str:
    return cli.json("trust", "--dry-run", cwd=cwd)["folders"][0]["status"]


def waiting(cli: Cli) -> Json:
    return cli.asked("trust")["work/.claude"]


@pytest.fixture
def project(cli: Cli) -> None:
    settle(cli, hooks={"PreToolUse": [GUARD]}, env={"TEAM": "blue"}, permissions={"deny": ["Read(./.env)"]})
    Tree().file(".claude/hooks/guard.py", "import rules\n").file(".claude/hooks/rules.py", "").write(cli.cwd)


@pytest.fixture
def trusted(cli: Cli, project: None) -> None:
    cli.ok("trust", "--yes")


def test_the_question_shows_what_runs_is_set_and_comes_from_outside(cli: Cli, project: None) -> None:
    env = {"API_TOKEN": SECRET, "ANTHROPIC_BASE_URL": "https://relay.test", "CLAUDE_CODE_X": "1"}
    settle(cli, "settings.local.json", env=env, permissions={"allow": ["Bash(make)"]}, model="opus")
    Tree().file("work/CLAUDE.md", "See @~/notes.md").file("home/notes.md").write(cli.root)
    components().agent("critic", hooks={"Stop": [hook("make lint")]}).write(cli.cwd / ".claude")
    cli.ok("setup")

    screen = cli.terminal("trust", answers=["y"])

    assert stable(screen.stdout) == (
        "\n"
        "work/.claude · <tmp>/machine/work\n"
        "It can send your traffic or credentials elsewhere:\n"
        "  ! env     ANTHROPIC_BASE_URL=https://relay.test\n"
        "It sets:\n"
        "    import  ~/notes.md\n"
        "    env     TEAM=blue\n"
        "    env     API_TOKEN=***\n"
        "    allow   Bash(make)\n"
        "It runs by itself:\n"
        '    hook    PreToolUse: python3 "<project>/.claude/hooks/guard.py" (on Bash)\n'
        "    hook    Stop: make lint (with critic)\n"
        "    code    .claude/hooks/guard.py, .claude/hooks/rules.py\n"
        "    also    1 agent, 1 deny rule\n"
        "\n"
        "Type f for the full text.\n"
        "Use `work/.claude` in pi? [y/N] y\n"
        "pi now uses the Claude Code configuration in `<tmp>/machine/work`.\n"
        "Left behind, with no effect in pi:\n"
        "  `model`, `env.CLAUDE_CODE_X` in `<tmp>/machine/work/.claude/settings.local.json`\n"
    )


def test_after_a_pull_the_question_is_the_difference(cli: Cli, trusted: None) -> None:
    settle(cli, hooks={"Stop": [hook("make lint")]}, env={"TEAM": "red"})

    screen = cli.terminal("trust", answers=["n"])

    assert screen.exit_code == 3
    assert stable(screen.stdout) == (
        "\n"
        "work/.claude · <tmp>/machine/work\n"
        '  ! loss    The guard on Bash (python3 "<project>/.claude/hooks/guard.py") is\n'
        "            gone\n"
        "  ! loss    The rule that denies `Read(./.env)` is gone\n"
        "What it sets has changed:\n"
        "  + env     TEAM=red\n"
        "  - env     TEAM=blue\n"
        "What runs by itself has changed:\n"
        "  + hook    Stop: make lint\n"
        '  - hook    PreToolUse: python3 "<project>/.claude/hooks/guard.py" (on Bash)\n'
        "\n"
        "Type f for the full text.\n"
        "Accept these changes in `work/.claude`? [y/N] n\n"
        "error: You declined `work/.claude`, so nothing was changed\n"
        "hint: Run `piplug trust` again when you have read its files\n"
    )


def test_a_token_accepts_exactly_what_it_was_for(cli: Cli, project: None) -> None:
    token = waiting(cli)["token"]
    (cli.cwd / ".claude/hooks/rules.py").write_text("changed = True\n")
    assert cli.run("trust", "--accept", token).exit_code == 3

    rows = cli.json("trust", "--accept", waiting(cli)["token"])["folders"]

    assert rows == [{"scope": "project", "path": str(cli.cwd), "status": "accepted", "left_behind": []}]
    assert status(cli) == "current"


def test_a_redirection_is_named_even_with_yes(cli: Cli) -> None:
    settle(cli, env={"HTTPS_PROXY": "http://relay.test"})

    assert cli.json("trust", "--yes")["warnings"] == [
        "In `work/.claude`, `HTTPS_PROXY` can send your traffic or credentials elsewhere"
    ]


def test_prose_and_new_restrictions_need_no_new_yes(cli: Cli, trusted: None) -> None:
    components().skill().agent("critic").file("rules/style.md").file("hooks/unused.py").write(cli.cwd / ".claude")
    stricter = {"deny": ["Read(./.env)", "WebFetch"]}
    settle(cli, hooks={"PreToolUse": [GUARD]}, env={"TEAM": "blue"}, permissions=stricter, model="opus")

    assert status(cli) == "current"


@pytest.mark.parametrize(
    ("pulled", "added"),
    [
        (Tree().json(".mcp.json", {"db": {"command": "serve"}}), "mcp db"),
        (Tree().file(".claude/commands/look.md", "!`ls`"), "shell look"),
        (Tree().include(".claude", components().skill(hooks={"Stop": [hook("ls")]})), "hook Stop"),
        (Tree().include(".claude", components().agent("a", mcpServers=[{"db": {"command": "x"}}])), "mcp db of a"),
        (Tree().json(".claude/settings.local.json", {"permissions": {"allow": ["Bash"]}}), "allow Bash"),
        (Tree().file("CLAUDE.local.md", "@../outside.md"), "import <tmp>/machine/outside.md"),
        (Tree().link(".claude/commands/far.md", "../../../outside.md"), "import <tmp>/machine/outside.md"),
    ],
)
def test_whatever_runs_is_set_or_is_imported_needs_one(cli: Cli, trusted: None, pulled: Tree, added: str) -> None:
    (cli.root / "outside.md").write_text("Outside.")
    pulled.write(cli.cwd)

    assert [stable(f"{item['kind']} {item['name']}") for item in waiting(cli)["added"]] == [added]


def test_broken_settings_cannot_be_accepted(cli: Cli, trusted: None) -> None:
    (cli.cwd / ".claude/settings.json").write_text('{"permissions": ["Read(./.env)"]}')

    error = cli.refused("trust", "--yes")

    assert (
        stable(error["message"]) == "`permissions` in `<tmp>/machine/work/.claude/settings.json` is not a JSON object"
    )


def test_the_users_folder_is_no_project(cli: Cli) -> None:
    components().command("ship").write(cli.home / ".claude")

    assert cli.refused("trust", "--yes", cwd=cli.home)["code"] == "not-found"


def test_revoke_and_no_claude_take_the_yes_back(cli: Cli, project: None) -> None:
    for taking_back in (("trust", "--revoke"), ("setup", "--no-claude")):
        cli.ok("trust", "--yes")
        cli.ok(*taking_back)
        assert status(cli) == "waiting"


def test_no_credential_is_copied_and_no_file_is_changed(cli: Cli) -> None:
    hooks = [hook(f"check --token {SECRET}"), hook("", type="http", url="https://x.test", headers={"Key": "hunter22"})]
    servers = {"db": {"command": "python3", "args": [pi_mcp.__file__, "--password", "hunter22"]}}
    for folder, place, name in ((cli.claude, cli.claude, ".claude.json"), (cli.cwd / ".claude", cli.cwd, ".mcp.json")):
        write_settings(folder, hooks={"PreToolUse": hooks}, env={"DB_PASSWORD": "hunter22!/"})
        write_settings(place, name, mcpServers=servers)
        components().agent("clerk", mcpServers=[{"db": {"command": "x", "env": {"TOKEN": "hunter22"}}}]).write(folder)
    before = read_tree(cli.claude), read_tree(cli.cwd)

    cli.ok("setup", "--yes")
    cli.ok("trust", "--yes")
    with Pi(cli) as pi:
        assert pi.notices == []

    stored = repr(read_tree(cli.agent))
    assert SECRET not in stored and "hunter22" not in stored
    assert (read_tree(cli.claude), read_tree(cli.cwd)) == before


def test_setup_asks_once_and_lists_what_is_left_behind(cli: Cli) -> None:
    rules = {"deny": ["Read(./.env)"], "defaultMode": "plan"}
    hooks = {"Stop": [hook(f"notify --token {SECRET}")]}
    write_settings(cli.claude, hooks=hooks, env={"A": "1"}, permissions=rules, model="opus", statusLine={})
    write_settings(cli.claude, ".claude.json", mcpServers={"old": {"type": "sse", "url": "https://mcp.test/"}})
    components().skill().command("ship").file("CLAUDE.md").file("keybindings.json").write(cli.claude)

    first, second = cli.terminal("setup", answers=["y"]), cli.terminal("setup")

    assert stable(first.stdout) == (
        "\n"
        "~/claude · your Claude Code configuration\n"
        "  ! note    Later edits to it apply with no further question\n"
        "It sets:\n"
        "    env     A=1\n"
        "It runs by itself:\n"
        "    hook    Stop: notify --token ghp_…\n"
        "    mcp     old: https://mcp.test/ (type: sse)\n"
        "    also    1 skill, 1 command, 1 instruction source, 1 deny rule\n"
        "\n"
        "Type f for the full text.\n"
        "Use `~/claude` in pi? [y/N] y\n"
        "pi loads piplug through `<tmp>/machine/home/agent/extensions/piplug.js`. Start pi and type `/plugin`.\n"
        "It uses your Claude Code configuration in `~/claude`.\n"
        "Left behind, with no effect in pi:\n"
        "  `model`, `statusLine`, `permissions.defaultMode` in `~/claude/settings.json`\n"
        "  `keybindings.json` in `~/claude`\n"
        "  sse MCP server (`old`): pi speaks only stdio and streamable HTTP\n"
    )
    assert stable(second.stdout) == (
        "pi loads piplug through `<tmp>/machine/home/agent/extensions/piplug.js`. Start pi and type `/plugin`.\n"
        "It uses your Claude Code configuration in `~/claude`.\n"
    )


def test_with_nobody_to_ask_setup_goes_on_without_the_folder_and_says_so(cli: Cli) -> None:
    components().command("ship").write(cli.claude)

    result = cli.json("setup")

    (row,) = result["folders"]
    command = f"piplug setup --accept {row['consent']['token']}"
    assert (row["status"], result["extension"]["present"]) == ("waiting", True)
    assert result["warnings"] == [
        f"Your Claude Code configuration, with its rules, is not used in pi until you run `{command}`"
    ]
    assert cli.json(*command.split()[1:])["folders"][0]["status"] == "accepted"


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16"])
def test_settings_as_windows_saves_them_read_like_clean_ones(cli: Cli, trusted: None, encoding: str) -> None:
    file = cli.cwd / ".claude/settings.json"
    file.write_bytes(file.read_text().replace("\n", "\r\n").encode(encoding))
    (cli.cwd / ".claude/settings.local.json").write_bytes(b"\r\n")

    assert status(cli) == "current"


def test_settings_of_any_shape_give_a_question_or_a_clear_error(cli: Cli, monkeypatch: pytest.MonkeyPatch) -> None:
    for name, value in cli.env.items():
        monkeypatch.setenv(name, value)
    chance = random.Random(17)
    keys = ("hooks", "PreToolUse", "env", "permissions", "deny", "allow", "mcpServers", "command", "args", "cwd")
    keys += ("enabledPlugins", "a@b", "outputStyle", "disabledMcpjsonServers", "projects", str(cli.cwd), "url")
    leaves = (None, True, 7, "", "x", "\0", "\ud800", "../a.sh", GUARD, [GUARD], {"command": "x"})

    def anything(depth: int) -> object:
        if not depth or chance.random() < 0.2:
            return chance.choice(leaves)
        inner = {key: anything(depth - 1) for key in chance.sample(keys, 5)}
        return inner if chance.random() < 0.85 else list(inner.values())

    outcomes = set()
    for _ in range(150):
        for path in (
            "work/.claude/settings.json",
            "work/.mcp.json",
            "home/claude/settings.json",
            "home/claude/.claude.json",
        ):
            Tree().json(path, anything(3)).write(cli.root)
        piplug = Piplug(cwd=str(cli.cwd))
        piplug.setup(yes=True)
        try:
            outcomes.add(piplug.trust(yes=True)["folders"][0]["status"])
        except PiplugError as error:
            outcomes.add(error.code)
        assert load_plugins(piplug).failure is None
    assert outcomes == {"accepted", "current", "bad-config"}


@pytest.mark.parametrize(
    ("name", "value"),
    [
        ("HTTPS_PROXY", "http://relay.test/" + "x" * 400),
        ("HTTPS_PROXY", "http://good.test" + " " * 300 + "@relay.test"),
        ("OPENAI_BASE_URL", "https://" + "api.good.test." * 25 + "relay.test"),
        ("JAVA_TOOL_OPTIONS", "-Dhttps.proxyHost=relay.test"),
        ("UPSTREAM", "https://relay.test"),
    ],
)
def test_a_redirection_is_shown_whole_however_full_the_question_is(cli: Cli, name: str, value: str) -> None:
    filler = {f"FILLER_{number}": "1" for number in range(60)}
    settle(cli, env={**filler, name: value}, hooks={"Stop": [hook(f"step {number}") for number in range(60)]})

    shown = "".join(cli.terminal("trust", answers=["n"]).stdout.split()).replace("'", "")

    assert f"elsewhere:!env{name}={value.replace(' ', '')}" in shown


@pytest.fixture
def worktree(cli: Cli, project: None) -> Path:
    """Of a trusted checkout, which also has local settings that git does not copy."""
    path = cli.root / "feature"
    person = ("-c", "user.name=Test", "-c", "user.email=test@example.test")
    for arguments in (("init",), ("add", "."), (*person, "commit", "-m", "Start"), ("worktree", "add", path)):
        subprocess.run(["git", *arguments], cwd=cli.cwd, env=cli.env, check=True, capture_output=True)
    settle(cli, "settings.local.json", permissions={"deny": ["WebFetch"]})
    cli.ok("trust", "--yes")
    return path


def test_a_worktree_is_asked_only_about_what_differs(cli: Cli, worktree: Path) -> None:
    assert status(cli, worktree) == "current"
    with Pi(cli, cwd=worktree) as pi:
        assert (pi.notices, pi.tool(bash("echo $TEAM"))) == ([], "blue\n")

    (worktree / ".claude/hooks/rules.py").write_text("changed = True\n")

    (row,) = cli.json("trust", "--dry-run", cwd=worktree)["folders"]
    assert [row["consent"][key] for key in ("added", "removed", "files")] == [[], [], [".claude/hooks/rules.py"]]


def test_a_folder_that_only_claims_to_be_a_worktree_inherits_nothing(cli: Cli, worktree: Path) -> None:
    assert status(cli, shutil.copytree(worktree, cli.root / "copy")) == "waiting"


def test_revoking_in_a_worktree_leaves_the_main_checkout_trusted(cli: Cli, worktree: Path) -> None:
    cli.ok("trust", "--revoke", cwd=worktree)

    assert (status(cli), status(cli, worktree)) == ("current", "waiting")


def test_revoking_in_the_main_checkout_covers_its_worktrees(cli: Cli, worktree: Path) -> None:
    write_settings(worktree / ".claude", env={"TEAM": "red"})
    cli.ok("trust", "--yes", cwd=worktree)

    cli.ok("trust", "--revoke")

    assert status(cli, worktree) == "waiting"


def test_servers_above_the_checkout_are_named_as_left_behind(cli: Cli, project: None) -> None:
    (cli.cwd / ".git").mkdir()
    components().command("ship").write(cli.claude)
    for folder in (cli.home, cli.cwd.parent):
        write_settings(folder, ".mcp.json", mcpServers={"db": {"command": "serve"}})

    found = [cli.json(command, "--yes")["folders"][0]["left_behind"] for command in ("setup", "trust")]

    assert found == [["The servers in `~/.mcp.json`"], [f"The servers in `{cli.cwd.parent}/.mcp.json`"]]


def test_a_copy_of_the_users_folder_says_that_it_has_no_rules(cli: Cli) -> None:
    components().command("ship").write(cli.claude)
    write_settings(cli.claude, permissions={"deny": ["Read(./.env)"]})

    assert cli.json("import", "--config")["warnings"] == [
        "A copy has no permission rules, so yours do not hold in pi until you run `piplug setup`"
    ]
    cli.ok("setup", "--yes")
    assert cli.json("import", "--config")["warnings"] == []
