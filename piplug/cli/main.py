"""The top-level command. Each family of commands is imported only when it is used."""

from __future__ import annotations

import importlib

import click

from piplug.cli.group import Group
from piplug.version import __version__

# Each section of the help, with its commands and the module that defines each.
SECTIONS = {
    "Plugins": dict.fromkeys(("add", "update", "remove", "enable", "disable", "config", "import"), "plugins"),
    "Looking": dict.fromkeys(("list", "show", "search", "outdated", "diff"), "query"),
    "Writing plugins": dict.fromkeys(("init", "link", "tag"), "authors"),
    "Marketplaces": {"marketplace": "marketplaces", "audit": "audit", "validate": "audit"},
    "Teams and upkeep": dict.fromkeys(("sync", "bundle", "rollback", "rebuild", "verify", "gc"), "projects"),
    "Troubleshooting": {"doctor": "doctor", "hooks": "hooks"},
    "Setting up": {"setup": "setup", "trust": "setup", "completion": "completion"},
}
MODULES = {name: module for commands in SECTIONS.values() for name, module in commands.items()}
ALIASES = {"install": "add", "uninstall": "remove"}


class _LazyGroup(Group):
    def list_commands(self, ctx: click.Context) -> list[str]:
        return [*MODULES, *ALIASES]

    def get_command(self, ctx: click.Context, cmd_name: str) -> click.Command | None:
        if (name := ALIASES.get(cmd_name, cmd_name)) not in MODULES:
            return None
        module = importlib.import_module(f"piplug.cli.{MODULES[name]}")
        return next(value for value in vars(module).values() if isinstance(value, click.Command) and value.name == name)

    def format_commands(self, ctx: click.Context, formatter: click.HelpFormatter) -> None:
        for title, names in SECTIONS.items():
            with formatter.section(title):
                commands = filter(None, (self.get_command(ctx, name) for name in names))
                formatter.write_dl([(str(command.name), command.get_short_help_str(70)) for command in commands])


@click.group("piplug", cls=_LazyGroup, context_settings={"help_option_names": ["-h", "--help"]})
@click.version_option(__version__, "-V", "--version", message="piplug %(version)s")
def piplug() -> None:
    """Install Claude Code plugins for the pi coding agent.

    Try `piplug add guardrails@starter`. Every command takes `--json` and `--help`.
    """
