"""Which commands the pattern of a `Bash(…)` rule names."""

import os
import re
from fnmatch import fnmatchcase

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
    """Whether any command of the script fits."""
    found, globs = read_script(script), command_globs(pattern)
    lines = [" ".join((name, *rest)) for first, *rest in found.commands for name in {first, os.path.basename(first)}]
    if re.search(r"[|;&<>(]", pattern):
        lines += found.compounds
    return any(fnmatchcase(line, glob) for line in map(str.strip, map(_plain, set(lines))) for glob in globs)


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
