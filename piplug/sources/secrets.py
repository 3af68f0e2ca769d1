"""Taking credentials out of a person's own hook and server settings. Each becomes a sensitive option."""

from __future__ import annotations

import re

from piplug.model import Json
from piplug.net.addresses import SECRET_NAME, has_secret


class Scrubber:
    def __init__(self) -> None:
        self.options: dict[str, Json] = {}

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
        """A value that names a variable holds no secret itself."""
        if (
            isinstance(value, str)
            and value
            and not re.search(r"\$\{|\$[A-Z_]", value)
            and (suspect or has_secret(value))
        ):
            return self._option(owner, field)
        return value

    def _arguments(self, owner: str, words: list[object]) -> list[object]:
        clean: list[object] = []
        for before, word in zip(["", *map(str, words)], words, strict=False):
            flag, equals, value = str(word).partition("=")
            if equals and re.search(SECRET_NAME, flag) and "://" not in flag:
                clean.append(f"{flag}={self._value(owner, flag.lstrip('-'), value, suspect=True)}")
            else:
                after_flag = before.startswith("-") and "=" not in before and bool(re.search(SECRET_NAME, before))
                header = bool(re.match(r"(?i)(authorization|[\w-]*(key|token)):", str(word)))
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
        if "url" in config:
            clean["url"] = self._value(owner, "url", config["url"], suspect=False)
        return clean

    def hooks(self, events: dict[str, list[object]]) -> Json:
        def group(event: str, raw: object) -> object:
            if not isinstance(raw, dict) or not isinstance(raw.get("hooks"), list):
                return raw
            return {**raw, "hooks": [self.config(event, handler) for handler in raw["hooks"]]}

        return {event: [group(event, raw) for raw in groups] for event, groups in events.items()}


def _is_secret(table: str, key: str) -> bool:
    if table == "headers":
        return key.lower() not in ("accept", "content-type", "user-agent")
    return bool(re.search("(?i)secret" if table == "oauth" else SECRET_NAME, key))
