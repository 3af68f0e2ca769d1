"""Settings that come from the environment."""

import os
import re

from piplug.errors import PiplugError


def seconds(variable: str, default: float) -> float:
    if not (value := os.environ.get(variable, "").strip()):
        return default
    if not re.fullmatch(r"[0-9]{1,6}(\.[0-9]+)?", value) or not float(value):
        raise PiplugError(
            "bad-config", f"`{variable}` is `{value}`", "Set it to a number of seconds above 0, such as 30"
        )
    return float(value)
