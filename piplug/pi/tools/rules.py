"""The lists and rules that name tool calls, such as `Bash(git push *)`.

Reading commands and paths takes parsers, which are imported only when a rule needs them.
"""

from __future__ import annotations

import json
import os
import re
from collections.abc import Callable, Iterable, Sequence
from fnmatch import fnmatchcase
from functools import cache
from typing import NamedTuple

from piplug.pi.plugins import as_pi_spells
from piplug.pi.tools.budget import TooIntricate
from piplug.pi.tools.mapping import SUBJECT_FIELDS, TOOL_NAMES, Call, absolute_path, spellings

_KINDRED = (("Edit", "Write"), ("Read", "Grep"))
# The further tools that a rule without a pattern covers.
_WHOLE_KINDRED = {"Bash": ("BackgroundBash", "Monitor"), "Edit": ("Write",), "Read": ("Edit", "Write")}
_COMMAND_TOOLS = ("Bash", "PowerShell", "Monitor")
_READING_TOOLS = ("Read", "Grep", "Glob", "LS", "LSP")
_FILE_TOOLS = (*_READING_TOOLS, "Edit", "Write")
# A pattern is about these, so `Bash(command:*)` names a program and no parameter.
_MAIN_FIELDS = ("command", "file_path", "path", "url")
_PARAMETER = r"(?s)([\w-]+)\s*:\s*(.*)"
_RULE = r"(?s)(mcp__[\w*.:-]+|[A-Za-z*][\w*-]*)(?:\((.*)\))?"
_COMMENT = r"\s*(?:$|#|//(?![\w.*~])|/\* |---|===)"  # JSON has none, so people write them as entries
_SEVERAL = r"^[^(]*(?:\([^()]*\)\s*)?,\s*[A-Za-z]|^[^(]*\([^()]*\)\s+[A-Z]\w+\("


class Rule(NamedTuple):
    """One entry of `permissions.allow`, `ask` or `deny`."""

    text: str
    source: str  # names the place where it is written
    tool: str
    pattern: str  # empty for a whole tool
    roots: tuple[str, ...]  # where a `/path` starts
    exceptions: tuple[str, ...] = ()  # the paths that later `!` rules take out


class Fault(NamedTuple):
    """An entry that is no rule."""

    text: str
    source: str
    reason: str
    tool: str  # the one that it seems to be about, or `*`


class Match(NamedTuple):
    """A rule that covers a call."""

    rule: Rule
    cause: str = ""  # where the call's own text does not show it


def parse_rules(texts: Iterable[str], source: str, root: str) -> tuple[list[Rule], list[Fault]]:
    rules: list[Rule] = []
    faults: list[Fault] = []
    for text in texts:
        if re.match(_COMMENT, text):
            continue
        parts = re.fullmatch(_RULE, text.strip())
        if re.search(_SEVERAL, text):
            faults.append(Fault(text, source, "each rule needs an entry of its own", "*"))
        elif reason := _flaw(parts):
            word = re.split(r"[\s(]", text.strip())[0]
            faults.append(Fault(text, source, reason, word if word.startswith("mcp__") else _likely_tool(word) or "*"))
        elif parts:
            tool, pattern = parts[1], (parts[2] or "").strip()
            if _claude_name(tool) in _FILE_TOOLS and pattern.startswith("!"):
                rules = [_with_exception(rule, tool, pattern[1:]) for rule in rules]
            else:
                rules.append(Rule(text, source, tool, "" if pattern == "*" else pattern, (root,)))
    return rules, faults


def _flaw(parts: re.Match[str] | None) -> str:
    if not parts or parts[1] in ("null", "true", "false"):  # An entry that is no text comes as its JSON.
        return "a rule is `Tool` or `Tool(pattern)`"
    tool, pattern = _claude_name(parts[1]), parts[2]
    if tool not in TOOL_NAMES and (meant := _likely_tool(tool)):
        return f"there is no tool `{tool}`, but there is `{meant}`"
    if pattern is not None and not pattern.strip():
        return "its parentheses are empty"
    if pattern is None or pattern.strip() == "*" or tool in (*_COMMAND_TOOLS, *_FILE_TOOLS, *SUBJECT_FIELDS):
        return ""
    if tool == "WebFetch" and not re.fullmatch(r"domain:\s*[^\s/]+|prompt:.*", pattern.strip()):
        return "its pattern should be like `domain:example.com`"
    takes_only_parameters = tool in TOOL_NAMES or tool.startswith("mcp__")
    if takes_only_parameters and not re.fullmatch(_PARAMETER, pattern.strip()):
        return "this tool takes no pattern but `parameter:value`"
    return ""


@cache
def _claude_name(tool: str) -> str:
    return next((name for name in TOOL_NAMES if tool in spellings(name)), spellings(tool)[1])


def _likely_tool(word: str) -> str | None:
    """The tool that a word names or misspells. Claude Code has others, such as `WebSearch`, that must not count."""
    if (name := _claude_name(word)) in TOOL_NAMES:
        return name
    if "_" in word or "*" in word:  # So are the tools of MCP servers and of pi's extensions spelt.
        return None
    from difflib import get_close_matches

    names = {name.casefold(): name for name in TOOL_NAMES}
    near = get_close_matches(word.casefold(), names, n=1, cutoff=0.85)
    return names[near[0]] if near else None


def _with_exception(rule: Rule, tool: str, path: str) -> Rule:
    """As in Claude Code, a path that starts at a root has no exceptions."""
    if rule.tool != tool or rule.pattern.startswith(("/", "~")):
        return rule
    return rule._replace(exceptions=(*rule.exceptions, path))


def is_named(pi_name: str, entry: str) -> bool:
    """Whether an entry of a tool list, such as `Bash(git *)` or `mcp__db`, names this tool."""
    name = entry.partition("(")[0]
    if name.startswith("mcp__"):
        name = "*".join(map(as_pi_spells, name.split("*")))
        # pi cuts a long name, and ends it with a hash.
        cut = len(pi_name) == 64 < len(name) and name.startswith(pi_name.rpartition("_")[0])
        return cut or fnmatchcase(pi_name, name) or pi_name.startswith(f"{name}__")
    return name == "*" or name in spellings(pi_name)


def names_tool(tool: str, pi_name: str) -> bool:
    """The same for the tool of a rule, which may have a `*` anywhere."""
    return is_named(pi_name, tool) or any(fnmatchcase(name, tool) for name in spellings(pi_name)[1:])


def covers_tool(rule: Rule, pi_name: str) -> bool:
    """Whether a `deny` or `ask` rule covers every call of this tool."""
    kindred = _WHOLE_KINDRED.get(_claude_name(rule.tool), ())
    return not rule.pattern and (names_tool(rule.tool, pi_name) or spellings(pi_name)[1] in kindred)


def covers(rule: Rule, call: Call, folders: Sequence[str]) -> bool:
    return first_covering([rule], call, folders) is not None


def first_covering(rules: Iterable[Rule], call: Call, folders: Sequence[str], *, denies: bool = True) -> Match | None:
    """The first `deny` or `ask` rule that covers any part of this call.

    The call works in the first of `folders`, and the rules' relative paths start at each. What is denied to be read
    may not be written either.
    """

    @cache
    def files(tool: str) -> list[str]:
        from piplug.pi.tools.path_rules import names_of_file

        return sorted({name for path in _paths(tool, call, folders[0], denies=denies) for name in names_of_file(path)})

    for rule in rules:
        try:
            if _covers_call(rule, call, denies=denies):
                return Match(rule)
            if rule.pattern and (tool := _claude_name(rule.tool)) in _FILE_TOOLS and files(tool):
                path = next(filter(_name_test(rule, folders, grants=False), files(tool)), None)
                if path is not None:
                    return Match(rule, _unseen_file(call, path))
        except TooIntricate:
            return Match(rule, "the command is too intricate to check; split it up")
    return None


def _unseen_file(call: Call, path: str) -> str:
    """A model that hears which file a glob took in can leave that one out."""
    command = str(call.input.get("command"))
    return f"the command reaches `{path}`" if call.name == "Bash" and os.path.basename(path) not in command else ""


def _covers_call(rule: Rule, call: Call, *, denies: bool) -> bool:
    """By anything but the files that it names."""
    tool, is_own = _claude_name(rule.tool), names_tool(rule.tool, call.pi_name)
    if not rule.pattern:
        return is_own or (covers_tool(rule, call.pi_name) and (denies or tool != "Read"))
    if is_own and _fits_parameter(call, rule.pattern):
        return True
    if not is_own:
        return False
    if call.name in _COMMAND_TOOLS:
        from piplug.pi.tools.command_rules import runs

        return runs(str(call.input.get("command")), rule.pattern)
    if call.name in SUBJECT_FIELDS:
        return _fits_subject(call, rule.pattern)
    return call.name == "WebFetch" and _fits_domain(call, rule.pattern)


def allows(rules: Sequence[Rule], call: Call, cwd: str) -> bool:
    """Whether `allow` rules surely cover the whole of this call."""
    family = {"Write": "Edit", **dict.fromkeys(_READING_TOOLS, "Read")}.get(call.name)
    own = [rule for rule in rules if is_named(call.pi_name, rule.tool) or (rule.pattern and rule.tool == family)]
    if not own or not all(rule.pattern for rule in own):
        return bool(own)
    if call.name in _COMMAND_TOOLS:
        from piplug.pi.tools.command_rules import runs_only

        return runs_only(str(call.input.get("command")), [rule.pattern for rule in own])
    if call.name in _FILE_TOOLS:
        return path_test(own, [cwd], grants=True)(_own_path(call, cwd))
    if call.name in SUBJECT_FIELDS:
        return any(_fits_subject(call._replace(subject=call.subject[:1]), rule.pattern) for rule in own)
    return call.name == "WebFetch" and any(_fits_domain(call, rule.pattern) for rule in own)


def hides_from(rule: Rule, pi_name: str) -> bool:
    """Whether a `deny` rule takes paths out of this search tool's results."""
    return bool(rule.pattern) and _claude_name(rule.tool) in ("Read", spellings(pi_name)[1])


def path_test(rules: Iterable[Rule], folders: Sequence[str], *, grants: bool = False) -> Callable[[str], bool]:
    """Tells whether a rule covers an absolute path: by any of its names, or where it ends if the rule `grants`."""
    from piplug.pi.tools.path_rules import names_of_file

    tests = [_name_test(rule, folders, grants=grants) for rule in rules]

    def test(path: str) -> bool:
        names = names_of_file(path)
        return any(fits(name) for fits in tests for name in (names[-1:] if grants else names))

    return test


def _name_test(rule: Rule, folders: Sequence[str], *, grants: bool) -> Callable[[str], bool]:
    from piplug.pi.tools.path_rules import PathPattern

    patterns = (rule.pattern, *rule.exceptions)
    pattern, *exceptions = (PathPattern(one, rule.roots, folders, grants=grants) for one in patterns)
    return lambda name: pattern.covers_despite(name, exceptions)


def _own_path(call: Call, cwd: str) -> str:
    written = (call.input.get(field) for field in ("file_path", "path", "filePath"))
    return absolute_path(str(next(filter(None, written), ".")), cwd)


def _paths(tool: str, call: Call, cwd: str, *, denies: bool) -> list[str]:
    """Those of the call that a rule about `tool` is tested against."""
    if call.name == "Bash" and tool in ("Read", "Edit"):
        from piplug.pi.tools.script_files import files_of

        files = files_of(str(call.input.get("command")), cwd)
        return files.read if tool == "Read" else files.written
    family = {"Read": _FILE_TOOLS if denies else _READING_TOOLS, "Edit": ("Edit", "Write")}.get(tool, (tool,))
    return [_own_path(call, cwd)] if call.name in family else []


def _fits_parameter(call: Call, pattern: str) -> bool:
    parts = re.fullmatch(_PARAMETER, pattern)
    if not parts or parts[1] in _MAIN_FIELDS or (value := call.input.get(parts[1])) is None:
        return False
    glob = re.sub(r"[?\[]", r"[\g<0>]", parts[2])
    return fnmatchcase(value if isinstance(value, str) else json.dumps(value), glob)


def _fits_subject(call: Call, pattern: str) -> bool:
    written = call.input.get(SUBJECT_FIELDS[call.name])
    return not isinstance(written, str) or fits_names(call.subject or [written], _listed(pattern))


def _fits_domain(call: Call, pattern: str) -> bool:
    from httpx import URL, InvalidURL  # The host as the fetch itself will read it.

    key, _, domain = pattern.partition(":")
    address = str(call.input.get("url")).strip()
    try:
        url = URL(address if "://" in address else f"https://{address}")
        hosts = {url.host, url.raw_host.decode()}
    except (InvalidURL, ValueError):
        return False
    glob = domain.strip().strip("[]").rstrip(".").lower()
    return key == "domain" and any(fnmatchcase(host.rstrip("."), glob) for host in hosts)


def fits_rule(call: Call, rule: str, cwd: str, *, kindred: bool = True) -> bool:
    """Whether a hook's `if` or a skill's rule, such as `Edit(*.ts)`, may cover this call. In doubt it does.

    With `kindred`, a rule for edits also covers writes, and one for reads covers searches.
    """
    name, _, pattern = rule.strip().partition("(")
    if not is_named(call.pi_name, name) and not (kindred and (name, call.name) in _KINDRED):
        return False
    if (pattern := pattern.removesuffix(")")) in ("", "*"):
        return True
    if call.name in SUBJECT_FIELDS:
        return _fits_subject(call, pattern)
    from piplug.pi.tools.doubts import may_name, may_run

    if call.pi_name == "bash":
        return may_run(str(call.input.get("command")), pattern)
    if isinstance(path := call.input.get("file_path") or call.input.get("path"), str):
        return may_name(path, pattern, cwd) or path_test([Rule(rule, "", name, pattern, (cwd,))], [cwd])(path)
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
