"""Running one command line."""

from __future__ import annotations

import click

from piplug.cli.console import Console
from piplug.cli.invocation import Invocation
from piplug.cli.main import piplug
from piplug.errors import PiplugError


def run(arguments: list[str], console: Console) -> int:
    """The exit code."""
    # `--json` may stand anywhere before `--`, and must be known even when the rest cannot be parsed.
    end = arguments.index("--") if "--" in arguments else len(arguments)
    invocation = Invocation(console, as_json="--json" in arguments[:end])
    try:
        return _dispatch([word for word in arguments[:end] if word != "--json"] + arguments[end:], invocation)
    except PiplugError as error:
        return invocation.fail(error)
    except (KeyboardInterrupt, click.Abort):
        return invocation.fail(
            PiplugError("interrupted", "Interrupted", "The store is whole; run the command again to finish")
        )


def _dispatch(arguments: list[str], invocation: Invocation) -> int:
    if arguments[:1] == ["help"]:
        arguments = [*arguments[1:], "--help"]
    try:
        code = piplug.main(arguments, invocation.console.program, obj=invocation, standalone_mode=False)
    except click.exceptions.NoArgsIsHelpError as error:
        invocation.console.err(error.format_message().splitlines())
        return 2
    except click.UsageError as error:
        if isinstance(error, click.NoSuchOption) and error.option_name == "--scope":  # Claude Code's option
            hint = "Leave it out for your own plugins, or write `--project` for the project's"
            raise PiplugError("usage", "There is no option `--scope`", hint) from error
        hint = f"Run `{error.ctx.command_path if error.ctx else 'piplug'} --help`"
        raise PiplugError("usage", error.format_message().removesuffix("."), hint) from error
    except SystemExit as done:  # how click ends a completion request
        code = done.code
    return int(code or 0)
