"""Marketplace entries whose source is a command that prints a folder."""

import os
import select
from pathlib import Path

from kit import Cli, Marketplace, Plugin, read_tree, stable


def offer(cli: Cli, *, shop: Marketplace | None = None, **commands: str | dict) -> Marketplace:
    """Add a folder marketplace with one command entry for each keyword."""
    shop = shop or Marketplace("shop")
    for name, command in commands.items():
        shop.entry(name, {"source": "command", **({"command": command} if isinstance(command, str) else command)})
    cli.ok("marketplace", "add", shop.write(cli.cwd / "shop"))
    return shop


def producer(cli: Cli, plugin: Plugin) -> Path:
    """Put `produce` on PATH, which prints the returned folder."""
    folder = plugin.write(cli.home / "produced")
    cli.stub("produce", f'echo; echo "  {folder}"')
    return folder


def test_consent_is_asked_about_the_text_and_then_about_what_it_made(cli: Cli) -> None:
    plugin = Plugin("made").hook("echo hook")
    folder = producer(cli, plugin)
    offer(cli, made="produce --fast")

    first = cli.asked("add", "made")["made"]
    assert ([run["detail"] for run in first["runs"]], cli.calls("produce")) == (["produce --fast"], [])

    second = cli.asked("add", "made", "--accept", first["token"])["made"]
    assert [run["detail"] for run in second["runs"]] == ["echo hook"]

    row = cli.plugin("add", "made", "--accept", first["token"], "--accept", second["token"])
    (folder / "later.txt").write_text("The install is a copy.")
    assert (row["digest"], read_tree(row["path"])) == (f"sha256:{row['sha']}", plugin.entries)


def test_a_terminal_shows_the_text_before_anything_runs(cli: Cli) -> None:
    producer(cli, Plugin("made").hook("echo hook"))
    offer(cli, made="produce --one\n\tproduce --two >/dev/null")

    assert cli.terminal("add", "made", answers=["n"]).exit_code == 3
    assert cli.calls("produce") == []

    text, product, _ = cli.terminal("add", "made", answers=["y", "y"]).stdout.split("[y/N]")
    assert text == (
        "\n"
        "made (made@shop) comes from this command, which would run now, as you:\n"
        "  | produce --one\n"
        "  |     produce --two >/dev/null\n"
        "\n"
        "Run this command? "
    )
    assert stable(product) == (
        " y\n"
        "\n"
        "made 1.0.0 (<digest>) · made@shop, from command:produce --one\\n\\tproduce --two >/dev/null\n"
        "It runs by itself:\n"
        "    hook    PreToolUse: echo hook\n"
        "\n"
        "Allow `made` to run with your permissions? "
    )
    assert cli.installed() == ["made"]


def test_update_reruns_an_agreed_command_and_asks_about_a_changed_one(cli: Cli) -> None:
    folder = producer(cli, Plugin("made").skill())
    shop = offer(cli, made="produce")
    cli.ok("add", "made", "--yes")

    Plugin("made", "2.0.0").write(folder)
    assert cli.statuses("update") == {"made": "updated"}

    shop.entry("made", {"source": "command", "command": "produce --changed"}).write(cli.cwd / "shop")
    assert list(cli.asked("update")) == ["made"]
    assert cli.calls("produce") == ["", ""]


def test_looking_or_depending_never_runs_a_command(cli: Cli) -> None:
    producer(cli, Plugin("made").skill())
    offer(cli, shop=Marketplace("shop", Plugin("app", dependencies=["made"])), made="produce")

    cli.run("show", "made@shop")
    cli.ok("add", "made", "--dry-run", "--yes")
    message = cli.refused("add", "app", "--yes")["message"]
    assert message == "app → made: It comes from a command, which never runs for a dependency"
    assert cli.calls("produce") == []

    cli.ok("add", "made", "--yes")
    cli.ok("outdated")
    cli.run("diff", "made")
    cli.ok("update", "--dry-run")
    assert len(cli.calls("produce")) == 1


def test_text_that_could_hide_something_and_link_mode_are_refused(cli: Cli) -> None:
    producer(cli, Plugin("made").skill())
    commands = {"cr": "produce #\rls", "bidi": "produce #\u202e", "link": {"command": "produce", "mode": "link"}}
    offer(cli, **commands)

    unprintable = (
        "Its marketplace entry has an invalid source: `command` should be up to 4,000 characters of "
        "printable ASCII, tabs and line feeds"
    )
    linked = 'Its command has `"mode": "link"`, and a linked folder could change without an update'

    for name, reason in {"cr": unprintable, "bidi": unprintable, "link": linked}.items():
        message = cli.refused("add", f"{name}@shop", "--yes")["message"]
        assert message == f"`{name}`: {reason}"

    assert cli.calls("produce") == []


def test_a_command_must_succeed_and_print_one_plugin_folder(cli: Cli) -> None:
    producer(cli, Plugin("made").skill())
    Plugin("x", manifest=False).file("notes.txt").write(cli.home / "plain")
    Plugin("x").skill().write(cli.home)
    commands = {
        "fails": "produce; echo out of paper >&2; exit 7",
        "twice": "produce; produce",
        "relative": "echo produced",
        "no-plugin": 'echo "$HOME/plain"',
        "home": "pwd",
        "endless": "yes",
    }
    offer(cli, **commands)

    codes = {name: cli.refused("add", name, "--yes")["code"] for name in commands}

    assert codes == dict.fromkeys(commands, "command-failed")
    assert cli.run("add", "fails", "--yes").stderr == (
        "error: `fails`: The entry's command exited with status 7: out of paper\n"
        "hint: The command must exit 0 and print one absolute path; tell the marketplace's owner\n"
    )


def test_the_timeout_ends_the_whole_process_group(cli: Cli) -> None:
    # The pipe reports its end only when the last process that holds it has gone.
    os.mkfifo(cli.home / "alive")
    alive = os.open(cli.home / "alive", os.O_RDONLY | os.O_NONBLOCK)
    offer(cli, slow={"command": "(trap '' TERM; exec sleep 40) >alive 2>&1 & wait", "timeout": 1})

    error = cli.refused("add", "slow", "--yes")

    assert error["code"] == "command-failed"
    assert select.select([alive], [], [], 10)[0] == [alive]
    os.close(alive)
