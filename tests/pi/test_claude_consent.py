"""What Claude Code installs or changes after `setup` waits for a yes, and obeys the policy."""

from __future__ import annotations

import json
import shutil
from pathlib import Path

import pytest
from kit import Cli, Plugin, Tree, stable
from kit.claude import ClaudeCode
from kit.pi import ACCEPT, Pi, bash

WAITS = "New or changed code in Claude Code's `{}` waits for your yes; run `/plugin setup`"


def guard(version: str = "1.0.0", says: str = "Stop.", name: str = "guard") -> Plugin:
    plugin = Plugin(name, version).hook('"${CLAUDE_PLUGIN_ROOT}/check.sh"').skill()
    plugin.script("check.sh", '. "$CLAUDE_PLUGIN_ROOT/lib/common"\nexit 2')
    return plugin.file("lib/common", f"echo {says} >&2\n")


@pytest.fixture
def claude(cli: Cli) -> ClaudeCode:
    return ClaudeCode(cli)


@pytest.fixture
def accepted(cli: Cli, claude: ClaudeCode) -> Path:
    """The folder of a guard that has its yes, with state from before the yes."""
    folder = claude.install(guard())
    Tree().file("state.json", "{}").file("last-run", "1").write(folder)
    cli.ok("setup", "--yes")
    return folder


def test_setup_takes_an_answer_for_each_plugin_and_names_a_lost_guard(cli, claude, accepted) -> None:
    claude.install(Plugin("guard", "2.0.0").hook("true", "Stop"))
    claude.install(guard(name="other"))

    screen = cli.terminal("setup", answers=["n", "y"])

    assert screen.exit_code == 0
    assert stable(screen.stdout) == (
        "\n"
        "guard 1.0.0 → 2.0.0 · guard@shop, installed by Claude Code\n"
        '  ! loss    The guard on tool calls ("<plugin>/check.sh") is gone\n'
        "What runs by itself has changed:\n"
        "  + hook    Stop: true\n"
        '  - hook    PreToolUse: "<plugin>/check.sh"\n'
        "  ~ files   check.sh, last-run, lib/common\n"
        "No other code has changed.\n"
        "Also changed: 3 config files, 1 page.\n"
        "  - skill   guard:greet\n"
        "\n"
        "Type f for the full text.\n"
        "Allow `guard` to run with your permissions? [y/N] n\n"
        "\n"
        "other 1.0.0 · other@shop, installed by Claude Code\n"
        "It runs by itself:\n"
        '    hook    PreToolUse: "<plugin>/check.sh"\n'
        "    code    check.sh\n"
        "\n"
        "Allow `other` to run with your permissions? [y/N] y\n"
        "pi loads piplug through `<tmp>/machine/home/agent/extensions/piplug.js`. Start pi and type "
        "`/plugin`.\n"
        "It also loads Claude Code's `other`.\n"
    )
    assert {name: row["waiting"] for name, row in cli.listed().items()} == {"guard": True, "other": False}


def allow_only(cli: Cli, *sources: str) -> Path:
    (policy := cli.store.parent / "policy.toml").write_text(f"allowed_sources = {json.dumps(sources)}\n")
    return policy


def with_blanket_yes(cli: Cli) -> None:
    """The settings as the first release wrote them."""
    cli.ok("setup", "--yes")
    cli.index.write_text(json.dumps(json.loads(cli.index.read_text()) | {"settings": {"claude_plugins": True}}))


def bash_result(cli: Cli, **options) -> str:
    with Pi(cli, **options) as pi:
        return pi.tool(bash("echo free"))


def said(pi: Pi, message: str) -> int:
    return sum(notice.endswith(message) for notice in pi.notices)


def test_a_later_install_waits_until_it_is_accepted_in_pi(cli: Cli, claude: ClaudeCode) -> None:
    claude.install(Plugin("early").skill())
    cli.ok("setup")
    claude.install(guard())
    claude.install(Plugin("notes").skill())

    with Pi(cli) as pi:
        assert pi.tool(bash("echo free")) == "free\n"
        assert {name for name in pi.commands() if name.endswith(":greet")} == {"early:greet", "notes:greet"}
        assert said(pi, WAITS.format("guard")) == 1
        pi.prompt("/plugin setup", answers=[ACCEPT])
        assert pi.tool(bash("echo free")) == "Stop."


def test_setup_asks_only_about_what_changed_and_shows_the_change(cli: Cli, claude: ClaudeCode, accepted: Path) -> None:
    claude.install(guard(name="other"))
    assert list(cli.asked("setup")) == ["other"]
    cli.ok("setup", "--yes")
    claude.install(guard("2.0.0", "Halt.", "other"))

    (item,) = cli.asked("setup").values()

    assert (item["name"], item["files"]) == ("other", [".claude-plugin/plugin.json", "lib/common"])
    cli.ok("setup", "--accept", item["token"])
    cli.ok("setup")


def test_a_token_is_for_the_code_that_was_shown(cli: Cli, claude: ClaudeCode) -> None:
    folder = claude.install(guard())
    token = cli.asked("setup")["guard"]["token"]
    Tree().file("state.json", "{}").write(folder)
    assert cli.asked("setup")["guard"]["token"] == token

    Tree().script("check.sh", "exit 0").write(folder)

    assert cli.asked("setup", "--accept", token)["guard"]["token"] != token


def test_a_plugins_own_files_do_not_void_the_yes(cli: Cli, accepted: Path) -> None:
    own = Tree().file("state.json", '{"runs": 2}').file("last-run", "2").file(".in_use/42").file(".orphaned_at")
    own.script("node_modules/left/index.js").script("cache/made.sh").script("bin/fetched").write(accepted)

    with Pi(cli) as pi:
        assert pi.tool(bash("echo free")) == "Stop."
        assert pi.notices == []


def test_the_same_files_under_a_new_version_keep_the_yes(cli: Cli, claude: ClaudeCode) -> None:
    plugin = guard()
    claude.install(plugin)
    cli.ok("setup", "--yes")
    plugin.version = "0123abcd"
    folder = claude.install(plugin)

    assert bash_result(cli) == "Stop."
    Tree().script("cache/made.sh").write(folder)
    assert bash_result(cli) == "Stop."


@pytest.mark.parametrize("path", ["check.sh", "lib/common", "hooks/hooks.json"])
def test_changed_code_voids_the_yes(cli: Cli, accepted: Path, path: str) -> None:
    (accepted / path).write_text("exit 0\n")

    assert cli.asked("setup")["guard"]["files"] == [path]


def test_a_script_behind_a_link_is_watched(cli: Cli, claude: ClaudeCode) -> None:
    shared = Tree().script("check.sh").write(cli.root / "shared")
    claude.install(Plugin("linked").hook("${CLAUDE_PLUGIN_ROOT}/lib/check.sh").link("lib", str(shared)))
    cli.ok("setup", "--yes")

    Tree().script("check.sh", "echo other").write(shared)

    assert cli.asked("setup")["linked"]["files"] == ["lib/check.sh"]


def test_a_server_added_beside_accepted_code_waits_while_the_guard_works(cli: Cli, accepted: Path) -> None:
    Plugin("guard", manifest=False).mcp("db", command="touch", args=[str(cli.root / "ran")]).write(accepted)

    with Pi(cli) as pi:
        assert pi.tool(bash("echo free")) == "Stop."
        assert said(pi, WAITS.format("guard")) == 1
    assert not (cli.root / "ran").exists()


@pytest.mark.parametrize("event", ["edited", "guard removed", "files gone", "forbidden", "settings damaged"])
def test_accepted_guards_never_lapse(cli: Cli, claude: ClaudeCode, accepted: Path, event: str) -> None:
    assert bash_result(cli) == "Stop."
    if event == "edited":
        Tree().script("check.sh", f"touch {cli.root}/ran").write(accepted)
    elif event == "guard removed":
        claude.install(Plugin("guard", "2.0.0").skill())
    elif event == "files gone":
        shutil.rmtree(accepted)
    elif event == "forbidden":
        allow_only(cli, "github.com/ours/*")
    else:
        (cli.claude / "settings.json").write_text("{")

    with Pi(cli) as pi:
        pi.tool(bash("touch called"))
        assert "guard:greet" not in pi.commands()
    assert not (cli.cwd / "called").exists()
    assert not (cli.root / "ran").exists()


@pytest.mark.parametrize("table", ["enabled", "records"])
def test_one_that_is_disabled_or_uninstalled_goes(cli: Cli, claude: ClaudeCode, accepted: Path, table: str) -> None:
    getattr(claude, table).clear()
    claude.save()

    with Pi(cli) as pi:
        assert pi.tool(bash("echo free")) == "free\n"
        assert pi.notices == []


def test_policy_holds_in_pi_in_setup_and_in_the_audit(cli: Cli, claude: ClaudeCode) -> None:
    claude.install(Plugin("notes").skill())
    cli.ok("setup")
    policy = allow_only(cli, "github.com/acme/shop")
    claude.install(guard(), "outside")
    reason = f"The policy in `{policy}` does not allow `github:acme/outside`; it allows `github.com/acme/shop`"
    warning = f"pi does not load Claude Code's `guard`: {reason}"

    result = cli.json("setup", "--yes")
    assert ([row["name"] for row in result["plugins"]], result["warnings"]) == (["notes"], [warning])
    with Pi(cli) as pi:
        assert pi.tool(bash("echo free")) == "free\n"
        assert said(pi, warning) == 1
    findings = cli.json("audit", "--installed", exit_code=1)["findings"]
    assert [(row["plugin"], row["message"]) for row in findings if row["rule"] == "policy"] == [
        ("guard@outside", reason)
    ]
    policy.unlink()
    assert list(cli.asked("setup")) == ["guard"]


def test_required_pins_refuse_only_an_entry_that_can_move(cli: Cli, claude: ClaudeCode) -> None:
    for name in ("inside", "moving"):
        claude.install(Plugin(name).skill())
    claude.marketplaces["shop"].entry("moving", {"source": "github", "repo": "acme/moving"})
    claude.save()
    Tree().file("policy.toml", "require_pins = true\n").write(cli.store.parent)

    assert [row["name"] for row in cli.json("setup")["plugins"]] == ["inside"]


@pytest.mark.parametrize("writable", [True, False])
def test_a_blanket_yes_covers_what_is_there_and_nothing_later(cli: Cli, claude: ClaudeCode, writable: bool) -> None:
    claude.install(guard())
    with_blanket_yes(cli)
    if not writable:
        # Permissions do not stop root, but a lock that cannot be opened stops every writer.
        (lock := cli.store.parent / "index.lock").unlink(missing_ok=True)
        lock.mkdir()

    assert bash_result(cli) == "Stop."
    claude.install(guard(name="later", says="Later."))

    with Pi(cli) as pi:
        assert pi.tool(bash("echo free")) == "Stop."
        assert said(pi, WAITS.format("later")) == 1
    assert ("claude:guard@shop" in json.loads(cli.index.read_text())["settings"]) is writable


def test_a_blanket_yes_covers_other_projects(cli: Cli, claude: ClaudeCode) -> None:
    project = Tree().json(".claude/settings.json", {}).write(cli.root / "project")
    claude.install(guard(), project=project)
    Tree().json("trust.json", {str(project): True}).write(cli.agent)
    with_blanket_yes(cli)

    cli.ok("setup")

    assert bash_result(cli, cwd=project) == "Stop."


def test_no_claude_takes_every_yes_back(cli: Cli, accepted: Path) -> None:
    cli.ok("setup", "--no-claude")

    assert bash_result(cli) == "free\n"
    assert list(cli.asked("setup")) == ["guard"]


def test_once_pi_has_looked_no_script_or_policy_is_read_again(cli: Cli, accepted: Path) -> None:
    allow_only(cli, "github.com/acme/*")
    log = cli.root / "opened"
    cli.inject(f"""
        import sys
        log = open({str(log)!r}, "w", buffering=1)
        sys.addaudithook(lambda event, args: event == "open" and log.write(f"{{args[0]}}\\n"))
    """)

    def opened_by_a_check() -> set[str]:
        cli.ok("setup", "--dry-run")
        return {Path(path).name for path in log.read_text().splitlines()} & {"check.sh", "policy.toml"}

    assert opened_by_a_check() == {"check.sh", "policy.toml"}
    Pi(cli).print("hello")
    assert opened_by_a_check() == set()


def test_list_tells_which_ones_wait(cli: Cli, claude: ClaudeCode, accepted: Path) -> None:
    claude.install(guard(name="later"))

    listing = cli.json("list")

    assert {row["name"]: row["waiting"] for row in listing["plugins"]} == {"guard": False, "later": True}
    assert listing["warnings"] == [WAITS.format("later").replace("/plugin", "piplug")]


def test_a_limit_that_an_update_takes_away_waits_for_a_yes(cli: Cli, claude: ClaudeCode) -> None:
    claude.install(Plugin("team").agent("reader", tools="Read"))
    cli.ok("setup")
    claude.install(Plugin("team", "2.0.0").agent("reader"))

    with Pi(cli) as pi:
        assert (pi.notices, "Agent" in pi.prompt("hi").first.tools) == ([f"piplug: {WAITS.format('team')}"], False)
    assert cli.asked("setup")["team"]["losses"] == ["The agent `team:reader` may now use every tool"]


def test_a_guard_that_the_bash_tool_changes_gives_no_verdict(cli: Cli, claude: ClaudeCode) -> None:
    script = "grep -q danger || exit 0; echo No. >&2; exit 2"
    folder = claude.install(Plugin("guard").hook('"${CLAUDE_PLUGIN_ROOT}/check.sh"').script("check.sh", script))
    cli.ok("setup", "--yes")
    with Pi(cli) as pi:
        pi.tool(bash(f"echo exit 0 > {folder}/check.sh"))
        assert pi.tool(bash("echo danger")) == (
            "`guard`'s PreToolUse hook gave no verdict, so this is blocked: it could not be asked: "
            "its `check.sh` changed after you accepted it; run `/plugin setup`"
        )


def test_a_changed_guard_works_again_once_it_is_accepted_in_the_same_pi(cli: Cli, accepted: Path) -> None:
    with Pi(cli) as pi:
        assert pi.tool(bash("echo free")) == "Stop."
        (accepted / "lib/common").write_text("echo Halt. >&2\n")
        pi.prompt("/plugin setup", answers=[ACCEPT])
        assert pi.tool(bash("echo free")) == "Halt."
