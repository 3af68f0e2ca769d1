"""Which names a plugin or marketplace may have."""

import re

from piplug.errors import PiplugError

NAME = r"[A-Za-z0-9][A-Za-z0-9._-]{0,99}"
STARTER = "starter"


def is_name(name: str) -> bool:
    return bool(re.fullmatch(NAME, name)) and not re.match(r"(?i)index\.(json|lock)", name) and name[-1] != "."


def check_name(name: str, what: str = "plugin") -> str:
    if not is_name(name):
        raise PiplugError(
            "invalid-name",
            f"`{name}` cannot be the name of a {what}",
            "Choose one with `--name`: up to 100 letters, digits, `.`, `_` and `-`, starting with a letter or digit",
        )
    return name


def to_name(words: str) -> str:
    """`words` with a hyphen in place of the characters that a name may not hold."""
    return re.sub(r"[^A-Za-z0-9_.-]+", "-", words).strip("-_.")
