"""Taking credentials out of a person's own hook and server settings. Each becomes a sensitive option."""

from __future__ import annotations

import re

from piplug import secrets
from piplug.model.plugins import Problem
from piplug.util.documents import Json

_VARIABLE = r"\$\{\w+(?::-)?\}|\$[A-Z_][A-Z0-9_]*"
_HEADER = r"([\w-]+):(?!//)"
_PLAIN_HEADERS = ("accept", "content-type", "user-agent")
# Shell text is judged whole, and a prompt is prose.
_NOT_VALUES = ("command", "headersHelper", "prompt")


def _literal(value: str) -> str:
    return re.sub(_VARIABLE, "", value)


class Scrubber:
    def __init__(self, problems: list[Problem]) -> None:
        self.options: dict[str, Json] = {}
        self._problems = problems

    def _option(self, owner: str, field: str) -> str:
        key = re.sub(r"\W+", "_", f"{owner}_{field}", flags=re.ASCII).strip("_").lower()
        key = f"_{key}" if not key[:1].isalpha() else key
        while key in self.options:
            key += "_"
        about = f"`{field}` of `{owner}`, which was not copied"
        self.options[key] = {
            "type": "string",
            "title": field,
            "description": about,
            "required": True,
            "sensitive": True,
        }
        return f"${{user_config.{key}}}"

    def _value(self, owner: str, field: str, value: object, *, suspect: bool) -> object:
        """`suspect` is whether its place marks it as a secret. A value that only names variables holds none itself."""
        if isinstance(value, dict):
            return {
                key: self._value(owner, key, inner, suspect=_is_suspect(field, key, inner))
                for key, inner in value.items()
            }
        if isinstance(value, list):
            return [self._value(owner, field, inner, suspect=suspect) for inner in value]
        rest = _literal(str(value))
        spelled_out = re.sub(r"^[\w-]+: |(?i:bearer|basic|token) |^[\w-]+[:=]\s*$|\W", "", rest)
        if (suspect and spelled_out and not secrets.is_harmless(field, rest)) or secrets.in_value(rest):
            return self._option(owner, field)
        return value

    def _arguments(self, owner: str, words: list[object]) -> list[object]:
        clean: list[object] = []
        for before, word in zip(["", *map(str, words)], words, strict=False):
            flag, equals, value = str(word).partition("=")
            if equals and re.fullmatch(r"[\w.-]+", flag) and (secrets.is_secret_name(flag) or _is_secret_header(value)):
                clean.append(f"{flag}={self._value(owner, flag.lstrip('-'), value, suspect=True)}")
            else:
                after_flag = before.startswith("-") and "=" not in before and secrets.is_secret_name(before)
                suspect = _is_secret_header(str(word)) or (after_flag and not flag.startswith("-"))
                clean.append(
                    self._value(owner, before.lstrip("-") if after_flag else "argument", word, suspect=suspect)
                )
        return clean

    def config(self, owner: str, config: object) -> object:
        if not isinstance(config, dict):
            return config
        clean = dict(config)
        # In a fixed order, since the options' names and order are part of the plugin's digest.
        for field in dict.fromkeys(("env", "headers", "oauth", "args", *sorted(config))):
            if field == "args" and isinstance(config.get(field), list):
                clean[field] = self._arguments(owner, config[field])
            elif field in config and field not in _NOT_VALUES:
                clean[field] = self._value(owner, field, config[field], suspect=secrets.is_secret_name(field))
        return clean

    def _keeps(self, owner: str, config: object) -> bool:
        """Shell text cannot be rewritten safely, so what has a credential inside it is left out."""
        fields = config if isinstance(config, dict) else {}
        shell = _literal(f"{fields.get('command', '')} {fields.get('headersHelper', '')}")
        if not secrets.in_command(shell):
            return True
        message = f"{owner} is left out, since its command holds a credential; move that to a variable, then update"
        self._problems.append(Problem("credential-left-out", "", message))
        return False

    def servers(self, servers: Json) -> Json:
        return {
            name: self.config(name, raw) for name, raw in servers.items() if self._keeps(f"the server `{name}`", raw)
        }

    def hooks(self, events: dict[str, list[object]]) -> Json:
        def group(event: str, raw: object) -> object:
            if not isinstance(raw, dict) or not isinstance(raw.get("hooks"), list):
                return raw
            matcher = f" on `{raw['matcher']}`" if raw.get("matcher") else ""
            kept = [handler for handler in raw["hooks"] if self._keeps(f"a `{event}` hook{matcher}", handler)]
            return {**raw, "hooks": [self.config(event, handler) for handler in kept]}

        return {event: [group(event, raw) for raw in groups] for event, groups in events.items()}


def _is_secret_header(word: str) -> bool:
    header = re.match(_HEADER, word)
    return bool(header and secrets.is_secret_name(header[1]))


def _is_suspect(table: str, key: str, value: object) -> bool:
    """A server may call the header that carries its key anything."""
    if table == "headers" and key.lower() not in _PLAIN_HEADERS and secrets.can_hide(value):
        return True
    return secrets.is_secret_name(key)
