"""The lists and rules that name tool calls, such as `Bash(git push *)`."""

from __future__ import annotations

import os
import re
from fnmatch import fnmatchcase

from piplug.pi.tools.mapping import Call, absolute_path, as_pi_spells, spellings

_LEADING = r"^(?:(?:\w+=\S*|[!{]|if|then|elif|else|do|while|until|time|command|exec|nohup) )*"
# After one of these, the program could be any later word.
_WRAPS = r"\w+=|(?:env|sudo|time|timeout|nice|stdbuf|xargs|command|exec) "


def is_named(pi_name: str, entry: str) -> bool:
    """Whether an entry of a tool list, such as `Bash(git *)` or `mcp__db`, names this tool."""
    name = entry.partition("(")[0]
    if name.startswith("mcp__"):
        name = "*".join(map(as_pi_spells, name.split("*")))
        # pi cuts a long name, and ends it with a hash.
        cut = len(pi_name) == 64 < len(name) and name.startswith(pi_name.rpartition("_")[0])
        return cut or fnmatchcase(pi_name, name) or pi_name.startswith(f"{name}__")
    return name == "*" or name in spellings(pi_name)


def fits_rule(call: Call, rule: str, cwd: str) -> bool:
    """Whether a rule such as `Bash(git push *)` or `Edit(*.ts)` may cover this call. In doubt it does."""
    name, _, pattern = rule.strip().partition("(")
    if not is_named(call.pi_name, name) and (name, call.name) not in (("Edit", "Write"), ("Read", "Grep")):
        return False
    if (pattern := pattern.removesuffix(")")) in ("", "*"):
        return True
    if call.pi_name == "bash":
        return _fits_command(str(call.input.get("command")), pattern)
    if isinstance(path := call.input.get("file_path") or call.input.get("path"), str):
        if pattern.startswith(("//", "~/")):
            pattern = absolute_path(pattern, cwd)
        elif "/" in pattern:
            path, pattern = os.path.relpath(path, cwd), os.path.normpath(pattern).lstrip("/")
        return any(fnmatchcase(path, g) for p in (pattern, pattern.replace("**/", "")) for g in (p, f"*/{p}"))
    subject = call.input.get("subagent_type") or call.input.get("skill")
    return not isinstance(subject, str) or fnmatchcase(subject, pattern)


def _fits_command(command: str, pattern: str) -> bool:
    stem = re.sub(r"[: ]\*$", "", pattern)
    wanted = ".*".join(map(re.escape, re.sub(r"['\"\\]", "", stem).split("*"))) + ("" if stem == pattern else "( .*)?")
    # As in Claude Code, what a substitution gives may be the very arguments that the rule names.
    if " " in stem and re.search(r"\$[\w({]|`", command):
        return True
    bare = re.sub(r"\\\n|['\"\\]", "", command)
    for piece in (bare, *re.split(r"[;&|\n()`]", bare)):
        words = " ".join(piece.split())
        rest = re.sub(_LEADING, "", words)
        lead = "(.* )?" if re.match(_WRAPS, rest) or re.search(_WRAPS, words.removesuffix(rest)) else ""
        if rest.startswith("$") or any(re.fullmatch(lead + wanted, candidate) for candidate in (words, rest)):
            return True
    return False
