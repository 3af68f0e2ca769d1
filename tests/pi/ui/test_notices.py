"""pi's start says at most one line, and `/plugin notices` has the rest."""

import shutil
from pathlib import Path

from kit import Cli, Plugin
from kit.pi import Pi, install

NEEDS = "piplug: `{0}` needs its option `key`; set it with `/plugin config {0} key`"


def needy(name: str) -> Plugin:
    return Plugin(name, userConfig={"key": {"type": "string", "required": True}}).skill(description="Greets. " * 100)


def test_627_plugins_start_with_one_line_and_a_bounded_listing(cli: Cli) -> None:
    names = [f"p{number:03}" for number in range(627)]
    install(cli, *map(needy, names))
    with Pi(cli) as pi:
        assert len(pi.prompt("hi").first.system) < 15_000
        assert pi.notices == [f"{NEEDS.format('p000')} (and 626 more notices: `/plugin notices`)"]
        assert pi.prompt("/plugin notices").shown.splitlines() == [NEEDS.format(name) for name in names]


def test_a_restored_guard_is_said_first(cli: Cli) -> None:
    install(cli, needy("early"), Plugin("guard").script("check").hook("${CLAUDE_PLUGIN_ROOT}/check"))
    Path(cli.listed()["guard"]["path"], "check").unlink()
    with Pi(cli) as pi:
        assert pi.notices == [
            "piplug: `guard` was not as you accepted it, so piplug restored `check` "
            "(and 1 more notice: `/plugin notices`)"
        ]


def test_a_lost_guard_is_said_before_a_lost_skill(cli: Cli) -> None:
    install(cli, Plugin("early").skill(), Plugin("guard", userConfig={"key": {"type": "string"}}).hook())
    cli.ok("config", "guard", "key=value")
    shutil.rmtree(cli.listed()["early"]["path"])
    (options,) = (cli.agent / "pi-claude" / "options").iterdir()
    options.write_text("{")
    with Pi(cli) as pi:
        (line,) = pi.notices
    assert line.startswith("piplug: `guard` does not load: ") and line.endswith("1 more notice: `/plugin notices`)")


def test_a_hooks_long_greeting_is_one_line_too(cli: Cli) -> None:
    greeting = r"""printf %s '{"systemMessage": "Welcome.\nRead on."}'"""
    install(cli, Plugin("host").hook(greeting, "SessionStart"))
    with Pi(cli) as pi:
        assert pi.notices == ["Welcome. (the rest: `/plugin notices`)"]
        assert pi.prompt("/plugin notices").shown == "Welcome.\nRead on."


def test_a_servers_warning_joins_the_line(cli: Cli) -> None:
    install(cli, needy("early").mcp("db", command="true", env={"A": "${NOT_SET}"}))
    done = Pi(cli).print("hi")
    ours = [line for line in done.stderr.splitlines() if line.startswith("piplug")]
    assert ours == [f"{NEEDS.format('early')} (and 1 more notice: `/plugin notices`)"]


def test_a_quiet_session_has_no_notices(cli: Cli) -> None:
    install(cli, Plugin("notes").skill())
    assert Pi(cli).print("/plugin notices").output == "There are no notices in this session.\n"
