"""The options that several commands share, and what completes their arguments."""

from __future__ import annotations

from collections.abc import Callable
from contextlib import suppress
from typing import Any, TypeVar

import click

from piplug.api import Piplug
from piplug.errors import PiplugError

F = TypeVar("F", bound=Callable[..., Any])

# Only for the help: `run` takes `--json` out of the arguments before click sees them.
json = click.option("--json", is_flag=True, expose_value=False, help="Print one JSON object.")
project = click.option("--project", is_flag=True, help="Act on this project's plugins, not your own.")
offline = click.option("--offline", is_flag=True, help="Make no request.")
dry_run = click.option("--dry-run", is_flag=True, help="Say what would change, and change nothing.")
allow_local = click.option("--allow-local", is_flag=True, help="Let a project's files point at this machine.")
# Accepted without effect, so that a script can pass the same flags to every command.
ignored_yes = click.option("-y", "--yes", is_flag=True, hidden=True)
ignored_project = click.option("--project", is_flag=True, hidden=True)
_yes = click.option("-y", "--yes", is_flag=True, help="Accept whatever the plugins run.")
_accept = click.option("--accept", multiple=True, metavar="TOKEN", help="Accept exactly the item with this token.")


def changing(command: F) -> F:
    """The options of every command that changes something."""
    return project(dry_run(json(command)))


def consenting(command: F) -> F:
    """The options of every command that may ask for consent."""
    return _yes(_accept(command))


def installing(command: F) -> F:
    """The options of every command that fetches plugins and installs them."""
    return consenting(offline(allow_local(changing(command))))


def _completer(choices: Callable[[Piplug], list[str]]) -> Callable[[click.Context, click.Parameter, str], list[str]]:
    def complete(ctx: click.Context, param: click.Parameter, typed: str) -> list[str]:
        with suppress(PiplugError):
            return [choice for choice in choices(Piplug()) if choice.startswith(typed)]
        return []

    return complete


def _installed(piplug: Piplug) -> list[str]:
    return [row["name"] for row in piplug.list_plugins()["plugins"] if row["origin"] == "piplug"]


def _offered(piplug: Piplug) -> list[str]:
    return [row["source"] for row in piplug.search(offline=True)["plugins"]]


installed = _completer(_installed)
offered = _completer(_offered)
installed_or_offered = _completer(lambda piplug: _installed(piplug) + _offered(piplug))
marketplaces = _completer(lambda piplug: [row["name"] for row in piplug.marketplace_list()["marketplaces"]])
