"""Asking the `git` program about the user's settings and logins."""

import os
from collections.abc import Sequence
from typing import NamedTuple

from piplug.util import processes

# These would point git at a repository, whose own config could name a helper, or at one file alone.
_UNSET = ("GIT_DIR", "GIT_WORK_TREE", "GIT_COMMON_DIR", "GIT_CONFIG")


def environment() -> dict[str, str]:
    return {name: value for name, value in os.environ.items() if name not in _UNSET} | {"GIT_TERMINAL_PROMPT": "0"}


class Git(NamedTuple):
    options: Sequence[str] = ()  # they come before the subcommand

    def run(self, *arguments: str, stdin: bytes = b"") -> bytes | None:
        """Its output, or `None` if it fails. Raises `OSError` if there is no git."""
        env = environment()
        outside_any_repository = os.path.abspath(os.sep)
        # A helper may ask for a passphrase at the terminal.
        git = processes.start(["git", *self.options, *arguments], outside_any_repository, env, keep_terminal=True)
        answer = processes.finish(git, seconds=120, limit=1 << 20, stdin=stdin)
        return answer.stdout if answer.code == 0 else None
