"""Reading shell commands."""

from __future__ import annotations

import re
from collections.abc import Sequence


def script_position(words: Sequence[str]) -> int | None:
    """Which word of a command line is a shell's script, as in `env sh -c SCRIPT`."""
    if len(words) < 3:
        return None
    shell = next((at for at, word in enumerate(words) if re.fullmatch(r"(.*/)?(ba|da|k|z)?sh", word)), len(words))
    start = next((at + 1 for at in range(shell, len(words)) if re.fullmatch(r"-[a-z]*c[a-z]*", words[at])), len(words))
    for at in range(start, len(words)):
        # More options may follow `-c`, and `-o` takes a name.
        if not re.fullmatch(r"[-+][\w-]*", words[at]) and not re.fullmatch(r"[-+][a-z]*[oO]", words[at - 1]):
            return at
    return None
