"""Taking credentials out of a person's own hook and server settings. Each becomes a sensitive option."""

from __future__ import annotations

import re

from piplug.model import Json, Problem
from piplug.net.addresses import SECRET_NAME, has_secret

_VARIABLE = r"\$\{\w+\}|\$[A-Z_][A-Z0-9_]*"
_HEADER = r"(?i:authorization|apikey|[\w-]+-(?:key|token)):"
# Narrow on purpose: a hook that searches for secrets also mentions them.
_LITERAL = r"[\"']?[\w+/][\w.+/=-]{5,}"
_IN_COMMAND = (
    rf"\b[A-Z0-9_]*(?:TOKEN|SECRET|PASSWORD|API_?KEY)={_LITERAL}"
    rf"|{_HEADER} *(?:Bearer |Basic |token )?(?!Bearer|Basic){_LITERAL}"
    rf"|--(?:[\w-]*-)?(?:token|password|secret|api-?key)[= ]{_LITERAL}"
)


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
        """A value that only names variables holds no secret itself."""
        if not isinstance(value, str):
            return value
        rest = _literal(value)
        spelled_out = re.sub(rf"{_HEADER}|(?i:bearer|basic|token) |\W", "", rest)
        return self._option(owner, field) if (suspect and spelled_out) or has_secret(rest) else value

    def _arguments(self, owner: str, words: list[object]) -> list[object]:
        clean: list[object] = []
        for before, word in zip(["", *map(str, words)], words, strict=False):
            flag, equals, value = str(word).partition("=")
            if equals and "://" not in flag and (re.search(SECRET_NAME, flag) or re.match(_HEADER, value)):
                clean.append(f"{flag}={self._value(owner, flag.lstrip('-'), value, suspect=True)}")
            else:
                after_flag = before.startswith("-") and "=" not in before and bool(re.search(SECRET_NAME, before))
                header = bool(re.match(_HEADER, str(word)))
                suspect = header or (after_flag and not flag.startswith("-"))
                clean.append(
                    self._value(owner, before.lstrip("-") if after_flag else "argument", word, suspect=suspect)
                )
        return clean

    def config(self, owner: str, config: object) -> object:
        if not isinstance(config, dict):
            return config
        clean = dict(config)
        for table in ("env", "headers", "oauth"):
            if isinstance(config.get(table), dict):
                clean[table] = {
                    key: self._value(owner, key, value, suspect=_is_secret(table, key))
                    for key, value in config[table].items()
                }
        if isinstance(config.get("args"), list):
            clean["args"] = self._arguments(owner, config["args"])
        for field in sorted(config.keys() - {"command", "headersHelper", "prompt"}):
            clean[field] = self._value(owner, field, clean[field], suspect=bool(re.search(SECRET_NAME, field)))
        return clean

    def _keeps(self, owner: str, config: object) -> bool:
        """Shell text cannot be rewritten safely, so what has a credential inside it is left out."""
        fields = config if isinstance(config, dict) else {}
        shell = _literal(f"{fields.get('command', '')} {fields.get('headersHelper', '')}")
        if not (re.search(_IN_COMMAND, shell) or any(has_secret(word.strip("'\"")) for word in shell.split())):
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
            kept = [handler for handler in raw["hooks"] if self._keeps(f"a `{event}` hook", handler)]
            return {**raw, "hooks": [self.config(event, handler) for handler in kept]}

        return {event: [group(event, raw) for raw in groups] for event, groups in events.items()}


def _is_secret(table: str, key: str) -> bool:
    if table == "headers":
        return key.lower() not in ("accept", "content-type", "user-agent")
    return bool(re.search("(?i)secret" if table == "oauth" else SECRET_NAME, key))
