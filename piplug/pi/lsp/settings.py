"""An entry of `lspServers`, with its variables filled in and its defaults applied."""

import os
from collections.abc import Callable
from typing import NamedTuple

from piplug.model.plugins import Server, command_words
from piplug.pi.channel import Refused
from piplug.pi.plugins import Plugin
from piplug.pi.session import PiSession
from piplug.pi.variables import fill, fill_command
from piplug.plugin.support import OPTION
from piplug.util import validation as v

_MILLISECONDS = v.either(v.number(1, 86_400_000), expected="a number of milliseconds, up to a day")
_ENTRY = v.Shape(
    **dict.fromkeys(("startupTimeout", "requestTimeout", "shutdownTimeout"), _MILLISECONDS),
    **dict.fromkeys(("restartOnCrash", "diagnostics"), v.FLAG),
    maxRestarts=v.either(v.number(0, 1e9), expected="a number, 0 or more"),
    workspaceFolder=v.TEXT,
)


class Settings(NamedTuple):
    command: list[str]
    env: dict[str, str]
    folder: str
    initialization_options: object
    configuration: object  # the entry's `settings`
    startup_seconds: float
    request_seconds: float
    shutdown_seconds: float
    max_restarts: int
    diagnostics: bool


def read_settings(session: PiSession, plugin: Plugin, server: Server, mistyped: Callable[[str], None]) -> Settings:
    """`mistyped` is told of each field that is left out for its type. Raises `Refused` if the server cannot start."""
    for key in OPTION.findall(str(server["config"])):
        if key not in plugin.options and plugin.inventory["options"].get(key, {}).get("required"):
            raise Refused(f"its option `{key}` is not set. Set it with `/plugin config {plugin.name} {key}`")
    own = session.folders(plugin)
    variables = {**os.environ, **session.settings_env, **own}
    entry = _ENTRY.clean(fill(server["config"], plugin, variables), lambda _, message: mistyped(message))
    command, values = fill_command(list(map(str, command_words(server["config"]))), plugin, variables)
    return Settings(
        command=command,
        env=variables | session.environment | entry.get("env", {}) | values,
        folder=os.path.realpath(os.path.join(session.cwd, entry.get("workspaceFolder", ""))),
        initialization_options=entry.get("initializationOptions"),
        configuration=entry.get("settings"),
        startup_seconds=entry.get("startupTimeout", 60_000) / 1000,
        request_seconds=entry.get("requestTimeout", 60_000) / 1000,
        shutdown_seconds=entry.get("shutdownTimeout", 1000) / 1000,
        max_restarts=int(entry.get("maxRestarts", 3)) if entry.get("restartOnCrash", True) else 0,
        diagnostics=entry.get("diagnostics", True),
    )
