"""Taking denied files out of what pi's `grep`, `find` and `ls` have found."""

import os
import re
from collections.abc import Callable
from functools import cache

from piplug.pi.tools.mapping import Call

_NOTHING = {"grep": "No matches found", "find": "No files found matching pattern", "ls": "(empty directory)"}
_NOTES = r"\n\n\[[^\n]*\]\Z"  # pi's own, about its limits
_AFTER_NAME = r"(?=:\d+: |-\d+- )"  # on a line that matches, and on one around it


def without_hidden(call: Call, found: str, cwd: str, is_hidden: Callable[[str], bool]) -> str:
    """The result as if those files were not there. It does not say how many there were, which would tell of them."""
    folder = str(call.input.get("path") or cwd)
    if found == _NOTHING[call.pi_name] or os.path.isfile(folder):  # One file was judged before it was searched.
        return found
    notes = ending[0] if (ending := re.search(_NOTES, found)) else ""

    @cache
    def verdict(name: str) -> bool | None:
        """Whether it is hidden, or `None` if there is no such file."""
        path = os.path.join(folder, name)
        return is_hidden(path) if os.path.lexists(path) else None

    def is_shown(line: str) -> bool:
        """A name may itself look like the end of a name, so each reading counts. A line of no known file is dropped."""
        names = [line[: end.start()] for end in re.finditer(_AFTER_NAME, line)] if call.pi_name == "grep" else [line]
        return set(map(verdict, names)) - {None} == {False}

    lines = list(filter(is_shown, found.removesuffix(notes).split("\n")))
    return ("\n".join(lines) or _NOTHING[call.pi_name]) + notes
