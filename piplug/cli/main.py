"""The top-level command. Each family of commands is imported only when it is used."""

from __future__ import annotations

import importlib

import click

from piplug.cli.group import Group
from piplug.version import __version__

# The module that defines each command.
MODULES = {
    **dict.fromkeys(("add", "update", "remove", "enable", "disable", "config", "import"), "plugins"),
    **dict.fromkeys(("list", "show", "search", "outdated", "diff"), "query"),
    **dict.fromkeys(("init", "link", "tag"), "authors"),
    **dict.fromkeys(("audit", "validate"), "audit"),
    **dict.fromkeys(("sync", "bundle", "rollback", "rebuild", "verify", "gc"), "projects"),
    **dict.fromkeys(("setup", "trust"), "setup"),
    "marketplace": "marketplaces",
    "doctor": "doctor",
    "hooks": "hooks",
    "completion": "completion",
}
ALIASES = {"install": "add", "uninstall": "remove"}

# The help describes the everyday commands and only names the rest, so that it fits one screen.
EVERYDAY = ("add", "list", "update", "remove", "enable", "disable")
TOPICS = {
    "Finding plugins": ("search", "show", "marketplace"),
    "Versions and options": ("outdated", "diff", "rollback", "config"),
    "Coming from Claude Code": ("setup", "trust", "import"),
    "Teams": ("sync", "bundle"),
    "Writing and publishing": ("init", "link", "validate", "audit", "tag"),
    "Trouble and upkeep": ("doctor", "hooks", "verify", "rebuild", "gc", "completion"),
}


class _LazyGroup(Group):
    def list_commands(self, ctx: click.Context) -> list[str]:
        return [*MODULES, *ALIASES]

    def get_command(self, ctx: click.Context, cmd_name: str) -> click.Command | None:
        if (name := ALIASES.get(cmd_name, cmd_name)) not in MODULES:
            return None
        module = importlib.import_module(f"piplug.cli.{MODULES[name]}")
        return next(value for value in vars(module).values() if isinstance(value, click.Command) and value.name == name)

    def format_commands(self, ctx: click.Context, formatter: click.HelpFormatter) -> None:
        with formatter.section(f"Everyday commands (try `{ctx.command_path} add guardrails@starter`)"):
            commands = filter(None, (self.get_command(ctx, name) for name in EVERYDAY))
            formatter.write_dl([(str(command.name), command.get_short_help_str(70)) for command in commands])
        with formatter.section(f"More commands (`{ctx.command_path} help COMMAND` explains each)"):
            formatter.write_dl([(topic, ", ".join(names)) for topic, names in TOPICS.items()])


@click.group("piplug", cls=_LazyGroup, context_settings={"help_option_names": ["-h", "--help"]})
@click.version_option(__version__, "-V", "--version", message="piplug %(version)s")
def piplug() -> None:
    """Install Claude Code plugins for the pi coding agent."""
