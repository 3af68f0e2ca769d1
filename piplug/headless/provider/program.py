"""Finding the person's Claude Code, and asking it about itself."""

import json
import os
import re
from collections.abc import Iterator
from functools import cache
from typing import NamedTuple

from piplug.errors import PiplugError
from piplug.headless import wire
from piplug.pi.claude_launcher import installed_programs
from piplug.util import processes, text

VARIABLE = "PI_CLAUDE_BIN"
# An earlier one cuts the descriptions of pi's tools short. Before 2.1.248, it also reads the files that a prompt names
# after `@`, and no guard would see that.
_OLDEST = (2, 1, 280)
_SECONDS = 20


class Program(NamedTuple):
    path: str
    version: str

    def login(self) -> str:
        """In Claude Code's own words, which hold no credential."""
        try:
            status = json.loads(_output(self.path, "auth", "status"))
            if not status["loggedIn"]:
                return "none; run `claude auth login`"
            facts = (status.get(key) for key in ("authMethod", "subscriptionType", "apiKeySource"))
            return ", ".join(str(fact) for fact in facts if fact)
        except (ValueError, TypeError, KeyError):
            return "unknown; see `claude auth status`"


@cache
def find_program(cwd: str) -> Program:
    """A failure is not kept, so Claude Code can be installed while pi runs."""
    for path in _candidates(cwd):
        said = _output(path, "--version")
        if wire.OWN_NAME not in said:
            return _checked(path, said)
        if os.environ.get(VARIABLE):
            message = f"`{VARIABLE}` names piplug-claude, which would only start pi again"
            raise PiplugError("usage", message, "Set it to Claude Code's own program")
    hint = f"Install it, or name its program in `{VARIABLE}`"
    raise PiplugError("not-found", "The provider `claude` needs Claude Code, and finds none", hint)


def _candidates(cwd: str) -> Iterator[str]:
    if named := os.path.expanduser(os.environ.get(VARIABLE, "")):
        yield os.path.normpath(os.path.join(cwd, named)) if os.sep in named else named
    else:
        # A relative folder on the PATH would let a project supply the program.
        yield from filter(os.path.isabs, installed_programs())


def _checked(path: str, said: str) -> Program:
    if not (found := re.search(r"(\d+)\.(\d+)\.(\d+)\S* \(Claude Code\)", said)):
        message = f"`{path}` does not answer `--version` as Claude Code does"
        raise PiplugError("unsupported", message, f"Name Claude Code's program in `{VARIABLE}`")
    version = ".".join(found.groups())
    if tuple(map(int, found.groups())) < _OLDEST:
        raise PiplugError("unsupported", f"Claude Code {version} is too old to be a provider", "Run `claude update`")
    return Program(path, version)


def cannot_run(path: str, error: OSError) -> PiplugError:
    message = f"Cannot run `{text.visible(path)}`: {error.strerror}"
    return PiplugError("not-found", message, f"Install Claude Code, or name its program in `{VARIABLE}`")


def _output(path: str, *arguments: str) -> str:
    try:
        process = processes.start([path, *arguments], "/")  # where no project's settings apply
    except OSError as error:
        raise cannot_run(path, error) from error
    return processes.finish(process, seconds=_SECONDS, limit=1 << 16).stdout.decode(errors="replace")
