"""`piplug completion`."""

from __future__ import annotations

import click

from piplug.cli import flags
from piplug.cli.invocation import Invocation


@click.command()
@click.argument("shell", type=click.Choice(["bash", "zsh", "fish"]))
@flags.json
@click.pass_context
def completion(ctx: click.Context, /, shell: str) -> int:
    """Print a completion script for your shell.

    In `~/.bashrc`: eval "$(piplug completion bash)"
    """
    from click.shell_completion import get_completion_class

    run: Invocation = ctx.obj
    writer = get_completion_class(shell)
    assert writer
    script = writer(ctx.find_root().command, {}, "piplug", "_PIPLUG_COMPLETE").source()
    return run.finish({"ok": True, "warnings": [], "plugins": [], "script": script}, lambda *_: script.splitlines())
