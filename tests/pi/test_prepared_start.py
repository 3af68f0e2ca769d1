"""A start that pi does not wait for. Python is held back in most of these, so that pi is sure to be first."""

import threading
from pathlib import Path

import pytest
from kit import Cli, Plugin, Tree
from kit.pi import DECLINE, Pi, bash, eventually, install, lend_python
from kit.pi_terminal import ENTER, Terminal

GUARD = "echo No. >&2; exit 2"
EAGER = """export default (pi) => pi.registerCommand("run", {
    handler: async () => pi.sendMessage({ customType: "x", content: "Go." }, { triggerTurn: true }) })"""


def prepare(cli: Cli, *plugins: Plugin) -> dict:
    """Start pi once, and give its menu."""
    if plugins:
        install(cli, *plugins)
    with Pi(cli) as pi:
        return pi.commands()


def hold_python(cli: Cli, then: str = "") -> Path:
    """Python starts once the returned file exists, or else after a minute."""
    gate = cli.root / "go"
    lend_python(cli, f"for _ in $(seq 6000); do test -e {gate} && break; sleep 0.01; done; {then}")
    return gate


def open_soon(gate: Path) -> None:
    """Late enough for the next prompt to find pi still waiting."""
    threading.Timer(0.3, gate.touch).start()


def prepared_files(cli: Cli) -> list[Path]:
    return list((cli.store.parent / "cache" / "starts").glob("*"))


def test_the_menu_is_there_before_python_and_stays_the_same(cli: Cli) -> None:
    kit = Plugin("kit").command("ship", "Ship it.").skill(name="greet").markdown("output-styles/dry.md")
    menu = prepare(cli, kit.markdown("skills/tidy/SKILL.md", name="tidy"))
    gate = hold_python(cli)

    with Pi(cli, prepared=True) as pi:
        assert pi.commands() == menu
        open_soon(gate)
        assert "kit:dry" in pi.prompt("/output-style kit:dry").shown
        assert pi.prompt("/kit:ship").prompt == "Ship it."
        assert pi.commands() == menu
        assert {"kit:ship", "tidy", "output-style"} <= menu.keys()
        assert len(pi.notices) == 1


def test_the_first_prompt_waits_for_hooks_tools_and_guards(cli: Cli) -> None:
    prepare(cli, Plugin("kit").skill().hook("echo SAID-at-start", "SessionStart").hook(GUARD))
    gate = hold_python(cli)

    with Pi(cli, prepared=True) as pi:
        open_soon(gate)
        turn = pi.prompt("Go.", bash("touch made"))

    assert turn.results == ["No."]
    assert "SAID-at-start" in turn.first.text
    assert "kit:greet" in turn.first.system
    assert not (cli.cwd / "made").exists()


def test_a_run_that_another_extension_starts_meets_the_guards(cli: Cli) -> None:
    Tree().file("extensions/eager.js", EAGER).write(cli.agent)
    prepare(cli, Plugin("kit").hook(GUARD))
    gate = hold_python(cli)

    with Pi(cli, prepared=True) as pi:
        turn = pi.prompt("/run", bash("touch made"))
        open_soon(gate)
        pi.until(lambda event: event["type"] == "agent_settled")

    assert turn.results == ["No."]
    assert not (cli.cwd / "made").exists()


def test_a_prompt_that_waited_in_vain_meets_the_stand_ins(cli: Cli) -> None:
    prepare(cli, Plugin("kit").command("ship").hook("true", "UserPromptSubmit"))
    gate = hold_python(cli, then="exit 1")

    with Pi(cli, prepared=True) as pi:
        open_soon(gate)
        turn = pi.prompt("Go.", answers=[DECLINE])

        assert (turn.requests, len(turn.dialogs)) == ([], 1)
        assert "kit:ship" not in pi.commands()


def test_a_changed_file_is_restored_before_the_first_prompt(cli: Cli) -> None:
    prepare(cli, Plugin("kit").command("ship", "Ship it.").hook("true", "Stop"))
    (Path(cli.plugin("list")["path"]) / "commands/ship.md").write_text("Sink it.")
    gate = hold_python(cli)

    with Pi(cli, prepared=True) as pi:
        open_soon(gate)
        turn = pi.prompt("/kit:ship")

    assert turn.prompt == "Ship it."
    assert "piplug restored" in turn.shown


def test_a_session_that_ends_at_once_still_runs_its_hooks(cli: Cli) -> None:
    prepare(cli, Plugin("kit").hook("echo start >> log", "SessionStart").hook("echo end >> log", "SessionEnd"))
    gate = hold_python(cli)

    with Pi(cli, prepared=True):
        open_soon(gate)

    assert (cli.cwd / "log").read_text().split() == ["start", "end"] * 2


def test_nothing_passes_the_guards_of_a_session_that_ends_before_it_has_them(cli: Cli) -> None:
    slow = 'export default (pi) => pi.on("session_shutdown", () => new Promise((done) => setTimeout(done, 2000)))'
    Tree().file("extensions/slow.js", slow).write(cli.agent)
    prepare(cli, Plugin("kit").hook(GUARD).hook(GUARD, "UserPromptSubmit"))
    gate = hold_python(cli)

    with Pi(cli, prepared=True) as pi:
        pi.model.script = [bash("touch made")]
        pi.send(type="prompt", message="Go.")
        open_soon(gate)

    assert (pi.model.seen, (cli.cwd / "made").exists()) == ([], False)


def test_a_prompt_that_waits_in_a_replaced_session_is_dropped(cli: Cli) -> None:
    prepare(cli, Plugin("kit").hook(GUARD, "UserPromptSubmit"))
    gate = hold_python(cli)

    with Pi(cli, prepared=True) as pi:
        pi.send(type="prompt", message="Go.")
        pi.send(type="new_session")
        threading.Timer(5.5, gate.touch).start()  # The end of a session waits for 5 s.
        pi.until(lambda event: event.get("command") == "prompt")

    assert pi.model.seen == []


def test_prompts_that_waited_keep_their_order(cli: Cli) -> None:
    prepare(cli, Plugin("kit").hook("grep -q SAID-one && sleep 0.3; true", "UserPromptSubmit"))
    gate = hold_python(cli)

    with Pi(cli, prepared=True) as pi:
        pi.send(type="prompt", message="SAID-one")
        pi.send(type="prompt", message="SAID-two", streamingBehavior="followUp")
        open_soon(gate)
        eventually(lambda: any("SAID-two" in seen.text for seen in pi.model.seen))

    assert "SAID-one" in pi.model.seen[0].text


def test_a_change_to_the_plugins_shows_in_the_first_menu(cli: Cli) -> None:
    prepare(cli, Plugin("kit").command("ship"))
    install(cli, Plugin("more").command("sail"))
    lend_python(cli, "sleep 0.3")

    with Pi(cli, prepared=True) as pi:
        assert {"kit:ship", "more:sail"} <= pi.commands().keys()


def test_an_edit_in_claude_codes_folder_shows_in_the_first_menu_over_rpc(cli: Cli) -> None:
    Tree().file("commands/old.md", "Old.").write(cli.claude)
    cli.ok("setup", "--yes")
    prepare(cli)
    (cli.claude / "commands/old.md").rename(cli.claude / "commands/new.md")
    lend_python(cli, "sleep 0.3")

    with Pi(cli, prepared=True) as pi:
        assert pi.commands().keys() & {"old", "new"} == {"new"}


def test_the_terminal_does_not_wait_and_then_asks_about_a_new_project(cli: Cli) -> None:
    cli.ok("setup", "--yes")
    prepare(cli)
    Tree().file(".claude/commands/ours.md", "Ours.").write(cli.cwd)
    gate = hold_python(cli)

    with Terminal(Pi(cli, prepared=True), first="Waiting for the plugins to start") as terminal:
        gate.touch()
        terminal.press("", until="Yes, allow")
        terminal.press(ENTER, until="Ready.")


@pytest.mark.parametrize("content", ["", "null", '{"isExact": true, "commands": [1], "menu": 2}'])
def test_a_damaged_file_is_written_again(cli: Cli, content: str) -> None:
    prepare(cli, Plugin("kit").command("ship", "Ship it."))
    (file,) = prepared_files(cli)
    sound = file.read_text()
    file.write_text(content)

    with Pi(cli, prepared=True) as pi:
        assert pi.prompt("/kit:ship").prompt == "Ship it."
        eventually(lambda: file.read_text() == sound)


def test_a_main_agent_keeps_pi_waiting(cli: Cli) -> None:
    prepare(cli, Plugin("kit").agent("boss").json("settings.json", {"agent": "boss"}))

    assert prepared_files(cli) == []
