"""`/plugin` in real pi."""

from __future__ import annotations

import json

from kit import Cli, Plugin
from kit.pi import ACCEPT, DECLINE, Pi, bash, eventually

# It would do no harm if it ran: there is no repository.
DESTRUCTIVE = bash("git push --force origin main; echo it ran")


def test_a_guard_works_from_consent_until_it_is_disabled(cli: Cli) -> None:
    cli.ok("setup")
    with Pi(cli) as pi:
        declined = pi.prompt("/plugin add guardrails@starter", answers=[DECLINE])
        (dialog,) = declined.dialogs
        assert dialog["options"] == ["No, change nothing", "Yes, allow"]
        assert "Allow `guardrails` to run" in dialog["title"] and "guard.py" in dialog["title"]
        assert "You declined `guardrails`" in declined.shown
        assert "You declined" in pi.prompt("/plugin add guardrails@starter").shown  # Escape
        assert cli.installed() == []
        assert "it ran" in pi.tool(DESTRUCTIVE)

        assert "added" in pi.prompt("/plugin install guardrails@starter", answers=[ACCEPT]).shown
        assert pi.tool(DESTRUCTIVE).startswith("guardrails blocked this command")
        assert pi.tool(bash("echo fine")) == "fine\n"
        assert "guardrails:safe-shell" in pi.commands()

        pi.prompt("/piplug disable guardrails:hooks")
        assert "it ran" in pi.tool(DESTRUCTIVE)
        assert "guardrails:safe-shell" in pi.commands()
        pi.prompt("/plugin enable guardrails:hooks")
        assert "blocked" in pi.tool(DESTRUCTIVE)

        pi.prompt("/plugin disable guardrails")
        assert "it ran" in pi.tool(DESTRUCTIVE)
        assert "guardrails:safe-shell" not in pi.commands()

        assert pi.prompt("/plugin list").shown == cli.ok("list").stdout.rstrip()
        assert json.loads(pi.prompt("/plugin show nothing@starter --json").notices[0])["error"]["code"] == "not-found"
        assert "Install plugins, all or none." in pi.prompt("/plugin add --help").shown
        assert "Did you mean `list`?" in pi.prompt("/plugin lsit").shown
        assert "A quote is not closed" in pi.prompt("/plugin show 'x").shown


def test_the_picker_installs_and_switches_and_required_options_are_asked_for(cli: Cli) -> None:
    cli.ok("setup")
    option = {"type": "string", "title": "Token", "description": "For the API", "required": True, "sensitive": True}
    Plugin("keyed", userConfig={"token": option}).skill().write(cli.cwd / "keyed")
    with Pi(cli) as pi:
        pi.prompt("/plugin", answers=["Browse", "starter", "git-workflow", "Install", "Done"])
        assert "git-workflow:commit" in pi.commands()

        turn = pi.prompt("/plugin", answers=["git-workflow", "Disable", "Search", "second", "Back"])
        assert turn.dialogs[2]["options"][0].startswith("○ git-workflow")
        assert turn.dialogs[4]["options"][0].startswith("second-look@starter")
        assert "git-workflow:commit" not in pi.commands()

        turn = pi.prompt("/plugin add ./keyed", answers=["hunter2-hunter2"])
        assert turn.dialogs[0]["title"] == "keyed: Token (For the API)"
        assert "(set, hidden)" in pi.prompt("/plugin config keyed").shown
        assert "hunter2" not in "".join(pi.notices) + cli.index.read_text()


def test_arguments_complete_as_in_a_shell(cli: Cli) -> None:
    cli.ok("add", "git-workflow@starter")
    # RPC has no request for completions, so an extension that wraps the bridge offers them as a command.
    stub = cli.agent / "extensions" / "piplug.js"
    wrapper = """
        export default (pi) => original({ ...pi, registerCommand(name, command) {
          const handler = async (text, ctx) =>
            ctx.ui.notify(JSON.stringify(await command.getArgumentCompletions(text) ?? []));
          pi.registerCommand(name, { handler });
        } });
    """
    stub.write_text(stub.read_text().replace("export default async function", "async function original") + wrapper)
    with Pi(cli) as pi:

        def offered(typed: str) -> list[str]:
            return [item["value"] for item in json.loads(pi.prompt(f"/plugin {typed}").shown)]

        assert offered("mark") == ["marketplace"]
        assert offered("disable g") == ["disable git-workflow"]
        assert offered("add --yes gu") == ["add --yes guardrails@starter"]
        assert offered("update --dry") == ["update --dry-run"]
        assert offered("list") == []


def test_print_mode_prints_exits_and_never_consents(cli: Cli) -> None:
    cli.ok("add", "guardrails@starter", "--yes")

    Plugin("hooked").hook().write(cli.cwd / "hooked")
    refused = Pi(cli).print("/plugin add ./hooked --json")
    assert refused.exit_code == 3
    assert [item["name"] for item in json.loads(refused.stdout)["consent"]] == ["hooked"]

    pi = Pi(cli)
    result = pi.print("/guardrails:safe-shell", DESTRUCTIVE, "I was stopped.")
    assert (result.exit_code, result.stdout, result.stderr) == (0, "I was stopped.\n", "")
    assert '<skill name="guardrails:safe-shell"' in pi.model.seen[0].user
    assert "guardrails blocked" in pi.model.seen[1].said("tool")[0]
    eventually(lambda: not list((cli.agent / "pi-claude" / "leases").iterdir()))
