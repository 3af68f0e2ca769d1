"""Which commands the pattern of a `Bash(…)` rule names."""

import os
import re
from fnmatch import fnmatchcase, translate
from functools import lru_cache

from piplug.pi.tools.scripts import read_script
from piplug.util import shell

_HARMLESS_REDIRECTION = r"(?<=\s)(?:[12&]?>>?\s*/dev/null|[12]?>&[12])(?=\s|$|[;&|])"


def command_globs(pattern: str) -> list[str]:
    """`*` is the only wildcard. A last `:*` or ` *` stands for any further arguments, or for none."""
    stem = re.sub(r"[: ]\*$", "", pattern)
    pieces = (re.sub(r"[?\[]", r"[\g<0>]", _plain(piece)) for piece in stem.strip().split("\\*"))
    glob = "[*]".join(pieces)
    return [glob] if stem == pattern else [glob, f"{glob} *"]


def _plain(text: str) -> str:
    return re.sub(r"\s+", " ", re.sub(r"\|+|&&", r" \g<0> ", shell.without_quotes(text)))


def runs(script: str, pattern: str) -> bool:
    """Whether any command of the script fits. Raises `TooIntricate`."""
    lines = _compounds(script) | _commands(script) if re.search(r"[|;&<>(]", pattern) else _commands(script)
    return any(any(map(re.compile(translate(glob)).match, lines)) for glob in command_globs(pattern))


@lru_cache(maxsize=4)
def _commands(script: str) -> set[str]:
    """Each also without the folder of its program."""
    commands = {*read_script(script).commands, *read_script(script).fed}
    lines = {" ".join((name, *rest)) for first, *rest in commands for name in (first, os.path.basename(first))}
    return {_plain(line).strip() for line in lines}


@lru_cache(maxsize=4)
def _compounds(script: str) -> set[str]:
    return {_plain(re.sub(_HARMLESS_REDIRECTION, "", line)).strip() for line in read_script(script).compounds}


def runs_only(script: str, patterns: list[str]) -> bool:
    """Whether every command of the script surely fits a pattern, and the script does nothing else."""
    if script.strip() in patterns:
        return True
    script = re.sub(_HARMLESS_REDIRECTION, "", script)
    plain = {"program", "list", "pipeline", "command", "command_name", "concatenation", "comment"}
    plain |= {"word", "number", "string", "string_content", "raw_string"}
    if "\\" in script or not shell.is_understood(script):
        return False
    if any(node.is_named and node.type not in plain for node in shell.syntax_nodes(script)):
        return False
    globs = [glob for pattern in patterns for glob in command_globs(pattern)]
    commands = [" ".join(words) for words in shell.simple_commands(script)]
    return bool(commands) and all(any(fnmatchcase(command, glob) for glob in globs) for command in commands)
