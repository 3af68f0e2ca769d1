"""`/plugin` in real pi."""

from __future__ import annotations

import json
from collections.abc import Iterator

import pytest
from kit import Cli, Plugin, stable
from kit.pi import ACCEPT, DECLINE, Pi, bash, eventually

# It would do no harm if it ran: there is no repository.
DESTRUCTIVE = bash("git push --force origin main; echo it ran")
BLOCKED = (
    "guardrails blocked this command: it force-pushes to main, rewriting history that others share.\n"
    "Safer: push to another branch and open a pull request, or undo a commit with `git revert`.\n"
    "If it is really what the user wants, ask them to run it themselves. Do not reword it to get it "
    "through."
)


@pytest.fixture(scope="module")
def pi(shared_cli: Cli) -> Iterator[Pi]:
    cli = shared_cli
    cli.ok("setup")
    with Pi(cli) as pi:
        yield pi


def test_adding_a_guard_asks_first_and_shows_what_it_runs(pi: Pi) -> None:
    (dialog,) = pi.prompt("/plugin add guardrails@starter", answers=[DECLINE]).dialogs
    assert dialog["options"] == ["No, change nothing", "Yes, allow"]
    assert stable(dialog["title"]) == (
        "Allow `guardrails` to run with your permissions?\n"
        "\n"
        "guardrails 1.0.0 (<digest>) · guardrails@starter\n"
        "It runs by itself:\n"
        '    hook    PreToolUse: python3 -B -E -S "<plugin>/hooks/guard.py" (on Bash,\n'
        "            timeout: 10.0)\n"
        "    code    hooks/guard.py, hooks/guard_rules.py, hooks/guard_syntax.py,\n"
        "            hooks/guard_walk.py"
    )


@pytest.mark.parametrize("answer", [DECLINE, None], ids=["no", "escape"])
def test_a_declined_guard_is_neither_installed_nor_active(pi: Pi, answer: int | None) -> None:
    assert pi.prompt("/plugin add guardrails@starter", answers=[answer]).shown == (
        "error: You declined `guardrails`, so nothing was changed\nhint: `/plugin show` tells what a plugin holds"
    )
    assert pi.cli.installed() == []
    assert "it ran" in pi.tool(DESTRUCTIVE)


def test_an_accepted_guard_works_at_once(cli: Cli) -> None:
    cli.ok("setup")
    with Pi(cli) as pi:
        assert (
            stable(pi.prompt("/plugin install guardrails@starter", answers=[ACCEPT]).shown)
            == "added  guardrails  1.0.0 (<digest>)  guardrails@starter"
        )
        assert pi.tool(DESTRUCTIVE) == BLOCKED
        assert pi.tool(bash("echo fine")) == "fine\n"
        assert "guardrails:safe-shell" in pi.commands()


def test_hooks_are_switched_off_and_on_apart_from_the_skills(cli: Cli) -> None:
    cli.ok("add", "guardrails@starter", "--yes")
    with Pi(cli) as pi:
        pi.prompt("/piplug disable guardrails:hooks")
        assert "it ran" in pi.tool(DESTRUCTIVE)
        assert "guardrails:safe-shell" in pi.commands()
        pi.prompt("/plugin enable guardrails:hooks")
        assert pi.tool(DESTRUCTIVE) == BLOCKED


def test_a_disabled_plugin_loses_its_hooks_and_skills_at_once(cli: Cli) -> None:
    cli.ok("add", "guardrails@starter", "--yes")
    with Pi(cli) as pi:
        pi.prompt("/plugin disable guardrails")
        assert "it ran" in pi.tool(DESTRUCTIVE)
        assert "guardrails:safe-shell" not in pi.commands()


def test_list_shows_what_the_command_line_shows_above_the_cost(cli: Cli) -> None:
    cli.ok("add", "git-workflow@starter")
    with Pi(cli) as pi:
        assert pi.prompt("/plugin list").shown.rpartition("\n")[0] == cli.ok("list").stdout.rstrip()


def test_an_error_comes_as_json_on_request(pi: Pi) -> None:
    assert json.loads(pi.prompt("/plugin show nothing@starter --json").notices[0])["error"]["code"] == "not-found"


def test_help_is_shown(pi: Pi) -> None:
    assert "Install plugins, all or none." in pi.prompt("/plugin add --help").shown


def test_a_mistyped_command_gets_a_suggestion(pi: Pi) -> None:
    assert pi.prompt("/plugin lsit").shown == "error: There is no command `lsit`\nhint: Did you mean `list`?"


def test_an_open_quote_is_an_error(pi: Pi) -> None:
    assert pi.prompt("/plugin show 'x").shown == "error: A quote is not closed\nhint: Close it, or escape it"


def test_a_required_secret_is_asked_for_and_never_shown(cli: Cli) -> None:
    cli.ok("setup")
    option = {"type": "string", "title": "Token", "description": "For the API", "required": True, "sensitive": True}
    Plugin("keyed", userConfig={"token": option}).skill().write(cli.cwd / "keyed")
    with Pi(cli) as pi:
        turn = pi.prompt("/plugin add ./keyed", answers=["hunter2-hunter2"])
        assert turn.dialogs[0]["title"] == "keyed: Token (For the API)"
        assert pi.prompt("/plugin config keyed").shown == "token  (set, hidden)  For the API"
        assert "hunter2" not in "".join(pi.notices) + cli.index.read_text()


def test_print_mode_never_consents(cli: Cli) -> None:
    cli.ok("setup")
    Plugin("hooked").hook().write(cli.cwd / "hooked")
    refused = Pi(cli).print("/plugin add ./hooked --json")
    assert refused.exit_code == 3
    assert [item["name"] for item in json.loads(refused.stdout)["consent"]] == ["hooked"]


def test_print_mode_runs_plugins_prints_the_answer_and_leaves_no_lease(cli: Cli) -> None:
    cli.ok("add", "guardrails@starter", "--yes")
    pi = Pi(cli)
    result = pi.print("/guardrails:safe-shell", DESTRUCTIVE, "I was stopped.")
    assert (result.exit_code, result.stdout, result.stderr) == (0, "I was stopped.\n", "")
    assert '<skill name="guardrails:safe-shell"' in pi.model.seen[0].user
    assert pi.model.seen[1].said("tool")[0] == BLOCKED
    eventually(lambda: not list((cli.agent / "pi-claude" / "leases").iterdir()))
