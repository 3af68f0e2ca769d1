"""A group of commands."""

import click

from piplug.errors import PiplugError
from piplug.util import text

# What people type from habit, and the command that they mean.
_GUESSES = {
    "ls": "list",
    "rm": "remove",
    "unlink": "remove",
    "info": "show",
    "upgrade": "update",
    "bump": "marketplace bump",
    "help": "--help",
    "version": "--version",
}


class Group(click.Group):
    """Suggests a command when the one that was typed does not exist."""

    def resolve_command(
        self, ctx: click.Context, args: list[str]
    ) -> tuple[str | None, click.Command | None, list[str]]:
        if not ctx.resilient_parsing and not args[0].startswith("-") and not self.get_command(ctx, args[0]):
            hint = text.suggest(
                args[0], self.list_commands(ctx), f"Run `{ctx.command_path} --help` to see the commands"
            )
            hint = f"Did you mean `{_GUESSES[args[0]]}`?" if args[0] in _GUESSES else hint
            if args[0] in ("plugin", "plugins"):
                hint = f"Leave that word out, as in `{ctx.find_root().command_path} list`"
            raise PiplugError("usage", f"There is no command `{args[0]}`", hint)
        return super().resolve_command(ctx, args)
