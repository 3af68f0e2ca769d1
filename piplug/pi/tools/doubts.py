"""What a pattern may be meant for, beyond what it names. A hook that runs once too often does no harm."""

import os
import re
from fnmatch import fnmatchcase
from itertools import chain, dropwhile

from piplug.pi.tools.budget import TooIntricate
from piplug.pi.tools.command_rules import command_globs, runs
from piplug.pi.tools.mapping import absolute_path
from piplug.util import shell
from piplug.util.globs import matches_glob

# Commands that never run their arguments.
_INERT = r"(?:cat|cd|echo|grep|ls|git (?:add|commit|log|status|tag))(?: |$)"


def may_name(path: str, pattern: str, cwd: str) -> bool:
    if pattern.startswith(("//", "~/")):
        pattern = absolute_path(pattern, cwd)
    else:
        if "/" in pattern:
            path = os.path.relpath(path, cwd)
        # Such a pattern fits at any depth, and outside the project too.
        path, pattern = (re.sub(r"^(\.{0,2}(/|$))+", "", os.path.normpath(text)) for text in (path, pattern))
        if not pattern.strip("*"):
            return True
        pattern = f"**/{pattern}"
    # In doubt a rule fits, so a `*` at either end of a name reaches into the folders below.
    pattern = re.sub(r"/\*+(?!\*|/)|/\*(?=/)", "/**/*", pattern)
    pattern = re.sub(r"(?<!\*)\*/(?!\*\*)", "*/**/", pattern)
    return matches_glob(path, pattern) or (pattern.endswith("*") and matches_glob(path, f"{pattern}/**"))


def may_run(command: str, pattern: str) -> bool:
    # As in Claude Code, what a substitution gives may be the very arguments that the rule names.
    if " " in re.sub(r"[: ]\*$", "", pattern) and re.search(r"\$[\w({]|`", command):
        return True
    try:
        if runs(command, pattern):
            return True
    except TooIntricate:
        return True
    globs = command_globs(pattern)
    look_alikes = (shell.without_quotes(piece).split() for piece in (command, *_pieces(command)))
    return any(_fits_words(words, globs) for words in chain(look_alikes, shell.simple_commands(command)))


def _pieces(command: str) -> list[str]:
    """Whatever looks like a command. That includes text in quotes, unless nothing there could hand it to a shell."""
    separator = r"[;&|\n()`]"
    if not re.search("['\"]", command) or not _is_inert(command):
        return re.split(separator, shell.without_quotes(command))
    marks = shell.quoting(command)
    return re.sub(separator, lambda found: found[0] if marks[found.start()] in "'\"" else "\0", command).split("\0")


def _is_inert(command: str) -> bool:
    # A variable, or a file that is written, can carry text to a program that runs it.
    if re.search(r"[$`>\\\0]|\(\(|\[\[", command) or not shell.is_understood(command) or "=" in shell.quoting(command):
        return False
    commands = [" ".join(words) for words in shell.simple_commands(command)]
    return bool(commands) and all(re.match(_INERT, words) for words in commands)


def _fits_words(words: list[str], globs: list[str]) -> bool:
    command = list(dropwhile(lambda word: word in shell.KEYWORDS, words))
    if any(words[position].startswith("$") for position in shell.program_positions(words)):
        return True
    if command and (os.path.basename(command[0]) in shell.WRAPPERS or shell.is_assignment(command[0])):
        # An option that is not known here may take a value, so the program could be any later word.
        globs = [*globs, *(f"* {glob}" for glob in globs)]
    return any(fnmatchcase(" ".join(candidate), glob) for candidate in (words, command) for glob in globs)
