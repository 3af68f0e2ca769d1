"""The user's own Claude Code folder, read in place."""

from kit import Cli, Tree
from kit.pi import Pi


def test_a_command_goes_by_its_own_name(cli: Cli) -> None:
    Tree().file("commands/ship.md", "Ship $ARGUMENTS").write(cli.claude)
    cli.ok("setup", "--yes")

    with Pi(cli) as pi:
        assert pi.prompt("/ship it").first.user == "Ship it"
