"""The commands that change plugins."""

from __future__ import annotations

from typing import Any

import click

from piplug.cli import flags, render
from piplug.cli.invocation import Invocation

_packages = click.option(
    "--packages/--no-packages", default=None, help="Resolve its Node packages afresh, or leave them out from now on."
)


@click.command()
@click.argument("specs", nargs=-1, required=True, metavar="SPEC...", shell_complete=flags.offered)
@click.option("--name", help="Install it under this name.")
@click.option("--path", metavar="DIR", help="The plugin's folder inside the source.")
@click.option("--pin", is_flag=True, help="Pin the current commit of the named or default branch.")
@click.option("--sha256", metavar="HEX", help="The checksum that a zip must have.")
@click.option("--root", help="With `air:` and no id: the root whose default plugins to add.")
@click.option("--disabled", is_flag=True, help="Install without activating; `enable` asks for consent.")
@_packages
@flags.installing
@click.pass_obj
def add(run: Invocation, /, **arguments: Any) -> int:
    """Install plugins, all or none.

    \b
    A SPEC is one of:
      name@marketplace              a marketplace entry
      owner/repo[@tag or commit]    a GitHub repository; any git address works too
      ./folder, ./checkout[@ref]    a folder, or a checkout's committed files
      folder:./checkout             a checkout's working files
      npm:package[@version]         an npm package
      https://host/x.zip, ./x.zip   a zip archive
      air:SOURCE#id                 an AIR plugin
      ./hooks.json                  loose hooks
    """
    return run.finish(run.piplug.add(**arguments), render.changes)


@click.command()
@click.argument("names", nargs=-1, metavar="[NAME[@REF]]...", shell_complete=flags.installed)
@click.option("--pin", is_flag=True, help="Move to the current commit of the branch.")
@_packages
@flags.installing
@click.pass_obj
def update(run: Invocation, /, **arguments: Any) -> int:
    """Move plugins to newer versions.

    With no NAME, versions that you chose yourself stay where they are.
    """
    return run.finish(run.piplug.update(**arguments), render.changes)


@click.command()
@click.argument("names", nargs=-1, required=True, metavar="NAME...", shell_complete=flags.installed)
@click.option("--purge", is_flag=True, help="Delete the plugin's data and options too.")
@flags.ignored_yes
@flags.changing
@click.pass_obj
def remove(run: Invocation, /, **arguments: Any) -> int:
    """Uninstall plugins, keeping their data."""
    return run.finish(run.piplug.remove(**arguments), render.changes)


@click.command()
@click.argument("names", nargs=-1, required=True, metavar="NAME[:COMPONENT]...", shell_complete=flags.installed)
@flags.consenting
@flags.changing
@click.pass_obj
def enable(run: Invocation, /, **arguments: Any) -> int:
    """Turn on plugins, with those that they need."""
    return run.finish(run.piplug.enable(**arguments), render.changes)


@click.command()
@click.argument("names", nargs=-1, required=True, metavar="NAME[:COMPONENT]...", shell_complete=flags.installed)
@flags.ignored_yes
@flags.changing
@click.pass_obj
def disable(run: Invocation, /, **arguments: Any) -> int:
    """Turn off plugins, or parts of them.

    A COMPONENT is one skill, command, agent, output style or server, or `hooks`.
    """
    return run.finish(run.piplug.disable(**arguments), render.changes)


@click.command()
@click.argument("name", shell_complete=flags.installed)
@click.argument("settings", nargs=-1, metavar="[KEY[=VALUE]]...")
@click.option("--unset", multiple=True, metavar="KEY", help="Forget this option's value.")
@flags.changing
@click.pass_obj
def config(run: Invocation, /, settings: tuple[str, ...], **arguments: Any) -> int:
    """Show or set a plugin's options.

    A KEY with no value is asked for, or read from standard input, which keeps a secret off the command line.
    """
    values = {key: value if equals else None for key, equals, value in (pair.partition("=") for pair in settings)}
    return run.finish(run.piplug.config(values=values, **arguments), render.options)


@click.command("import")
@click.argument("names", nargs=-1, metavar="[NAME|FOLDER]...")
@click.option("--config", is_flag=True, help="Import loose skills, commands, agents, styles, hooks and servers.")
@click.option("--name", help="With `--config`: the name of the plugin that they become.")
@flags.consenting
@flags.allow_local
@flags.changing
@click.pass_obj
def import_(run: Invocation, /, names: tuple[str, ...], config: bool, name: str | None, **arguments: Any) -> int:
    """Copy Claude Code's plugins, or its loose configuration.

    With `--config`, each FOLDER is a Claude config folder or a project; the default is your config folder.
    """
    if config:
        return run.finish(run.piplug.import_config(names, name=name, **arguments), render.changes)
    if name:
        raise click.UsageError("`--name` goes with `--config`")
    result = run.piplug.import_installs(names, **arguments)
    # With no plugin to copy there may still be marketplaces, so "Nothing to do" would be untrue.
    return run.finish(result, render.changes if result["plugins"] else lambda *_: render.dry_run_note(result))
