"""The lists and rules that name tool calls, such as `Bash(git push *)`."""

import os
import re
from collections.abc import Sequence
from fnmatch import fnmatchcase
from itertools import chain, dropwhile

from piplug.pi.plugins import as_pi_spells
from piplug.pi.tools.mapping import SUBJECT_FIELDS, Call, absolute_path, spellings
from piplug.util import shell
from piplug.util.globs import matches_glob

_KINDRED = (("Edit", "Write"), ("Read", "Grep"))
# Commands that never run their arguments.
_INERT = r"(?:cat|cd|echo|grep|ls|git (?:add|commit|log|status|tag))(?: |$)"


def is_named(pi_name: str, entry: str) -> bool:
    """Whether an entry of a tool list, such as `Bash(git *)` or `mcp__db`, names this tool."""
    name = entry.partition("(")[0]
    if name.startswith("mcp__"):
        name = "*".join(map(as_pi_spells, name.split("*")))
        # pi cuts a long name, and ends it with a hash.
        cut = len(pi_name) == 64 < len(name) and name.startswith(pi_name.rpartition("_")[0])
        return cut or fnmatchcase(pi_name, name) or pi_name.startswith(f"{name}__")
    return name == "*" or name in spellings(pi_name)


def fits_rule(call: Call, rule: str, cwd: str, *, kindred: bool = True) -> bool:
    """Whether a rule such as `Bash(git push *)` or `Edit(*.ts)` may cover this call. In doubt it does.

    With `kindred`, a rule for edits also covers writes, and one for reads covers searches.
    """
    name, _, pattern = rule.strip().partition("(")
    if not is_named(call.pi_name, name) and not (kindred and (name, call.name) in _KINDRED):
        return False
    if (pattern := pattern.removesuffix(")")) in ("", "*"):
        return True
    if field := SUBJECT_FIELDS.get(call.name):
        written = call.input.get(field)
        return not isinstance(written, str) or fits_names(call.subject or [written], _listed(pattern))
    if call.pi_name == "bash":
        return _fits_command(str(call.input.get("command")), pattern)
    if isinstance(path := call.input.get("file_path") or call.input.get("path"), str):
        return _fits_path(path, pattern, cwd)
    return True


def listed_agents(entry: str) -> list[str] | None:
    """The names in an entry such as `Agent(a, b)`. `None` for an entry that is about a whole tool."""
    tool, _, inside = entry.removesuffix(")").partition("(")
    return _listed(inside) if is_named("Agent", tool) and inside.strip() not in ("", "*") else None


def _listed(names: str) -> list[str]:
    return [name for item in names.split(",") if (name := item.strip(" \t\"'"))]


def fits_names(names: Sequence[str], patterns: Sequence[str]) -> bool:
    """Whether a pattern fits one of a component's names, in any case. Arguments after a skill's name always fit."""
    stems = [re.sub(r"^/|:\*$| .*", "", pattern) for pattern in patterns]
    return any(fnmatchcase(name.casefold(), glob.casefold()) for name in names for glob in (*patterns, *stems))


def _fits_path(path: str, pattern: str, cwd: str) -> bool:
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


def _fits_command(command: str, pattern: str) -> bool:
    stem = re.sub(r"[: ]\*$", "", pattern)
    # As in Claude Code, what a substitution gives may be the very arguments that the rule names.
    if " " in stem and re.search(r"\$[\w({]|`", command):
        return True
    glob = re.sub(r"[?\[]", r"[\g<0>]", shell.without_quotes(stem))  # `*` is the only wildcard
    globs = [glob] if stem == pattern else [glob, f"{glob} *"]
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
