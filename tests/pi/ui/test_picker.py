"""The picker in real pi: over RPC, where it uses plain dialogs, and on a terminal."""

import os
import signal
from collections.abc import Iterator
from pathlib import Path

import pytest
from kit import Cli, GitHost, Marketplace, Plugin, stable
from kit.pi import ACCEPT, DECLINE, Pi
from kit.pi_terminal import CLEAR, DOWN, ENTER, ESCAPE, TAB, Terminal

OPTIONS = {
    "token": {"type": "string", "title": "Token", "description": "For the API", "sensitive": True},
    "loud": {"type": "boolean", "title": "Loud", "description": "Say more", "default": False},
    "size": {"type": "number", "title": "Size", "description": "How many"},
}


def shop() -> Marketplace:
    market = Marketplace("shop").plugin(Plugin("zebra").skill(), description="Stripes\n\x1b[31m斑马 " + "wide " * 90)
    market.plugin(Plugin("scout").skill(body="Use WebSearch.").hook(), description="Looks around")
    for name in ("alarm", "bell", "chime", "drum"):
        market.plugin(Plugin(name).hook(f"echo {name}"), description=f"Rings the {name}")
    return market.entry("lost", {"source": "github", "repo": "acme/lost"}, description="Gone")


@pytest.fixture(scope="module")
def pi(shared_cli: Cli) -> Iterator[Pi]:
    shared_cli.ok("setup")
    shared_cli.subscribe(shop())
    with Pi(shared_cli) as pi:
        yield pi


def add(pi: Pi, plugin: Plugin, *flags: str) -> None:
    pi.cli.ok("add", plugin.write(pi.cli.root / "sources" / plugin.name), "--yes", *flags)


def tick(name: str) -> list[str]:
    return [name, "Tick"]


def test_a_search_forgives_a_typo(pi: Pi) -> None:
    turn = pi.prompt("/plugin", answers=["Find plugins", "Search…", "zebar"])
    assert turn.dialogs[3]["title"] == "Find plugins\n\nMatches for: zebar"
    assert [option.split()[0] for option in turn.dialogs[3]["options"]] == ["Search…", "zebra", "Add", "Back"]


def test_details_come_before_anything_is_installed(pi: Pi) -> None:
    dialog = pi.prompt("/plugin", answers=["Find plugins", "scout"]).dialogs[2]
    assert stable(dialog["title"]).splitlines()[1:] == [
        "",
        "Looks around",
        "Provides: 1 skill; about 6 tokens in every prompt",
        "Runs: 1 hook",
        "Not in pi: web search (`scout:greet`): pi has no search tool",
        "From: github:acme/shop (plugins/scout)",
    ]
    assert dialog["options"] == [
        *("Install", "Install for this project", "Show everything", "Tick, to install with others", "Back")
    ]
    assert "scout" not in pi.cli.installed()


def test_a_plugin_that_cannot_be_read_leaves_the_picker_open(pi: Pi) -> None:
    titles = [dialog["title"] for dialog in pi.prompt("/plugin", answers=["Find plugins", "lost"]).dialogs]
    assert [title.splitlines()[0] for title in titles[2:]] == ["lost shop", "Find plugins", "Plugins"]
    assert titles[2].splitlines()[-1].startswith("Not read: `lost`: ")


def test_what_is_installed_works_once_the_picker_is_left(pi: Pi) -> None:
    pi.prompt("/plugin", answers=["Marketplaces", "starter", "git-workflow", "Install", "Back", "Back", "Done"])
    assert "git-workflow:commit" in pi.commands()


def test_several_plugins_get_one_question(pi: Pi) -> None:
    answers = ["Find plugins", *tick("alarm"), *tick("bell"), "the 2 ticked", "Install", "Show the full text", ACCEPT]
    turn = pi.prompt("/plugin", answers=answers)
    assert turn.dialogs[7]["title"] == (
        "Allow these 2 plugins to run with your permissions?\n\n"
        "alarm  1 hook\nbell   1 hook\nWhat each of them runs is printed above."
    )
    assert turn.dialogs[7]["options"] == ["No, change nothing", "Yes, allow", "Show the full text"]
    assert [("echo alarm" in notice, "echo bell" in notice) for notice in turn.notices[:2]] == [(True, True)] * 2
    assert {"alarm", "bell"} <= set(pi.cli.installed())


@pytest.mark.parametrize("answer", [DECLINE, None], ids=["no", "escape"])
def test_a_no_to_several_installs_none_and_keeps_the_ticks(pi: Pi, answer: int | None) -> None:
    turn = pi.prompt("/plugin", answers=["Find plugins", *tick("chime"), *tick("drum"), "ticked", "Install", answer])
    assert not {"chime", "drum"} & set(pi.cli.installed())
    assert turn.dialogs[8]["title"] == "Install 2 plugins"


def test_a_plugin_and_its_parts_are_switched(pi: Pi) -> None:
    add(pi, Plugin("parted").skill("one").command("two").hook().mcp("db", command="true"))
    turn = pi.prompt("/plugin", answers=["parted", "Parts", "two", "hooks", "db", "db", "Back", "Disable"])
    assert turn.dialogs[6]["options"] == [
        *("Search…", "hooks  off  all of its hooks", "one    on   skill", "two    off  command"),
        *("db     on   MCP server", "Back"),
    ]
    row = pi.cli.listed()["parted"]
    assert (row["enabled"], row["disabled_components"]) == (False, ["hooks", "two"])


def test_options_are_set_checked_and_unset_and_a_secret_is_never_shown(pi: Pi) -> None:
    add(pi, Plugin("tuned", userConfig=OPTIONS).skill())
    answers = ["tuned", "Options", "token", "hunter2-hunter2", "loud", "size", "many", "size", "3", "size", "Unset"]
    turn = pi.prompt("/plugin", answers=answers)
    options = {row["key"]: (row["set"], row["value"]) for row in pi.cli.json("config", "tuned")["options"]}
    assert options == {"token": (True, None), "loud": (True, True), "size": (False, None)}
    assert turn.shown == pi.cli.run("config", "tuned", "size=many").stderr.strip().replace("`piplug ", "`/plugin ")
    assert "hunter2" not in str(turn.dialogs)


def test_an_update_is_found_applied_and_rolled_back(pi: Pi) -> None:
    repo = pi.cli.host.publish(Plugin("moving").skill())
    pi.cli.ok("add", "acme/moving")
    repo.commit(Plugin("moving", "2.0.0").skill(body="New."), tag="v2.0.0")

    turn = pi.prompt("/plugin", answers=["Check for updates", "moving  1.0.0 → 2.0.0", "Update"])
    assert turn.dialogs[3]["title"] == "Updates\n\nEverything is up to date."
    assert pi.cli.listed()["moving"]["version"] == "2.0.0"

    pi.prompt("/plugin", answers=["moving", "Roll back  to 1.0.0"])
    assert pi.cli.listed()["moving"]["version"] == "1.0.0"
    pi.cli.ok("remove", "moving")


def test_removing_asks_first(pi: Pi) -> None:
    add(pi, Plugin("passing").skill())
    pi.prompt("/plugin", answers=["passing", "Remove", "No"])
    assert "passing" in pi.cli.installed()
    pi.prompt("/plugin", answers=["passing", "Remove", "Yes"])
    assert "passing" not in pi.cli.installed()


def test_a_projects_plugin_is_changed_in_the_project(cli: Cli) -> None:
    cli.ok("add", "git-workflow@starter")
    cli.ok("add", "git-workflow@starter", "--project", "--yes")
    with Pi(cli) as pi:
        pi.prompt("/plugin", answers=["project · ", "Disable"])
    assert {row["scope"]: row["enabled"] for row in cli.json("list")["plugins"]} == {"project": False, "user": True}


def test_the_well_known_marketplaces_wait_for_a_yes(cli: Cli, host: GitHost) -> None:
    host.repo("obra/superpowers-marketplace").commit(Marketplace("superpowers-marketplace", Plugin("superpowers")))
    cli.ok("setup")
    with Pi(cli) as pi:
        pi.prompt("/plugin", answers=["Find plugins", "well-known", "No"])
        assert host.log == []
        turn = pi.prompt("/plugin", answers=["Find plugins", "well-known", "Yes"])
    assert "superpowers" in turn.dialogs[3]["options"]


@pytest.mark.parametrize("size", [(80, 24), (120, 40)])
def test_on_a_terminal_typing_filters_and_tab_ticks(cli: Cli, size: tuple[int, int]) -> None:
    cli.ok("setup")
    cli.subscribe(shop())
    with Terminal(Pi(cli), *size) as terminal:
        terminal.press(f"/plugin {ENTER}", until="Add from a source")
        terminal.press(f"{ENTER}zebar", until="Stripes \\x1b[31m斑马 wide")
        # All at once, so that each key arrives before the rows that it must act on.
        terminal.press(f"{CLEAR}chime{TAB}{CLEAR}drum{TAB}{ENTER}{ENTER}", until="Allow these 2 plugins")
        terminal.press(f"{DOWN}{ENTER}", until="installed")
    assert cli.installed() == ["chime", "drum"]


def test_escape_closes_the_dialog_of_a_child_that_has_died(cli: Cli) -> None:
    cli.ok("setup")
    with Terminal(Pi(cli)) as terminal:
        terminal.press(f"/plugin {ENTER}", until="Add from a source")
        pid = terminal.process.pid
        (child,) = Path(f"/proc/{pid}/task/{pid}/children").read_text().split()
        os.kill(int(child), signal.SIGKILL)
        terminal.press("", until="piplug cannot run")
        terminal.press(ESCAPE, until="─" * 80)
        terminal.model.script = ["Still here."]
        terminal.press(f"Go.{ENTER}", until="Still here.")
