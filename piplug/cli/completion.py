"""`piplug completion`."""

from __future__ import annotations

import click

from piplug.cli.run import Invocation


@click.command()
@click.argument("shell", type=click.Choice(["bash", "zsh", "fish"]))
@click.pass_context
def completion(ctx: click.Context, /, shell: str) -> None:
    """Print a completion script for your shell.

    In `~/.bashrc`: eval "$(piplug completion bash)"
    """
    from click.shell_completion import get_completion_class

    run: Invocation = ctx.obj
    if writer := get_completion_class(shell):
        run.console.write(writer(ctx.find_root().command, {}, "piplug", "_PIPLUG_COMPLETE").source() + "\n")
