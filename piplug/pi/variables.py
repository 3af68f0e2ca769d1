"""`${NAME}`, `${NAME:-default}` and `${user_config.KEY}` in a plugin's commands and settings."""

import re
from collections.abc import Mapping
from typing import Any

from piplug.pi.plugins import Plugin
from piplug.pi.shell import Value, bind, could_become_code
from piplug.util.shell import script_position

VARIABLE = re.compile(r"\$\{(?:user_config\.(?P<option>\w+)|(?P<name>[A-Za-z_]\w*)(?::-(?P<default>[^{}]*))?)\}")


def fill(value: Any, plugin: Plugin, variables: Mapping[str, str]) -> Any:
    """Every text in `value`, in one pass, so that no value is expanded in turn. An unknown name stays as written."""

    def replace(found: re.Match[str]) -> str:
        if found["option"]:
            return plugin.option(found["option"])
        return variables.get(found["name"], found[0] if found["default"] is None else found["default"])

    if isinstance(value, dict):
        return {key: fill(inner, plugin, variables) for key, inner in value.items()}
    if isinstance(value, list):
        return [fill(inner, plugin, variables) for inner in value]
    return VARIABLE.sub(replace, value) if isinstance(value, str) else value


def shell_value(script: str, variables: Mapping[str, str], name: str | None) -> Value | None:
    """`None` where the script would evaluate the value. It is in the environment too, where a shell finds it."""
    value = variables.get(name or "")
    return None if value is None or could_become_code(script, value) else Value(value)


def fill_command(words: list[str], plugin: Plugin, variables: Mapping[str, str]) -> tuple[list[str], dict[str, str]]:
    """A program with its arguments, and what to add to its environment."""
    command, values = fill(words, plugin, variables), dict[str, str]()
    if (position := script_position(words)) is not None:
        script = words[position]
        command[position], values = bind(script, VARIABLE, lambda found: shell_value(script, variables, found["name"]))
    return command, values
