"""What a plugin's text and scripts rely on that only Claude Code has. A mere mention is no reliance."""

import re
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from piplug.util.words import words_in

CHANNEL = "channel"  # no gap: it marks a plugin whose servers are listened to
CLAUDE_PROVIDER = "Claude Code as a provider"  # no gap: it marks an extension that has piplug start Claude Code
CLAUDE_COMMAND = "call of the claude command"  # no gap: it marks a plugin for which the bash tool gets `claude`
# Keys of `support.GAPS`.
NODE_PACKAGES = "Node packages"
_BUNDLED_CLAUDE = "call of the Agent SDK"
_HISTORY = "reading of Claude Code's history"

_CONTEXT = 200  # how much of its line, on each side of a word, is looked at
_MAX_LINES = 200  # that are judged for one word in one file


class Sign(NamedTuple):
    gap: str
    words: tuple[bytes, ...]  # looked for first, which is many times as fast as a pattern
    pattern: str  # what the line must match; `WORD` stands for the word


# The model is told to use the tool, or is shown the call.
_TOLD = (
    r"(?i:\b(use|using|call|run|invoke|via|through|perform|conduct|requires?)\b|使用)"
    r"(?i:\W+(the|a|your|targeted|inline))*\W+WORD|\bWORD\("
)
_TOLD_TO_READ = r"(?i:\b(read|scan|mine|parse|search|find|ls|cat|grep|rg|jq|tail|from)s?\b).*WORD"
_IN_PAGES = (
    Sign("web search", (b"WebSearch", b"web search", b"Web search", b"WEB SEARCH"), _TOLD),
    Sign("agent team", (b"TeamCreate",), _TOLD),
    Sign("workflow", (b"Workflow(", b"Workflow tool"), r"^\s*Workflow\(\{|(?i:\b(use|call)) the \W*Workflow tool"),
    Sign("plan mode", (b"EnterPlanMode", b"ExitPlanMode"), _TOLD),
    Sign("notebook editing", (b"NotebookEdit",), _TOLD),
    Sign("scheduled prompt", (b"CronCreate", b"ScheduleWakeup"), _TOLD),
    Sign("move into a worktree", (b"EnterWorktree",), _TOLD),
    Sign("artifact publishing", (b"Artifact tool",), r"(?i:\b(use|call|with|via)) the (built-in )?WORD"),
    Sign(_HISTORY, (b".claude/projects", b".claude/history.jsonl"), _TOLD_TO_READ + r"(?!\S*/memory)"),
    Sign("server setup", (b"claude mcp add",), r"^\s*WORD"),
    Sign(CLAUDE_COMMAND, (b"claude -p", b"claude --print"), r"(\$\(|(?i:\b(run|call|invoke)) `)WORD"),
)
_COMMAND_START = (
    r"(^|[|;&(]|\b(exec|if|then|else|do|nohup|timeout \S+) |\b(exec\w*|system|run|check_output)\(f?[\"'`])"
    r"\s*(env( -u \w+| -i)* )?(\w+=(\"\"|[^\s\"']*) )*"
)
_RUNS_CLAUDE = _COMMAND_START + r"claude (?=-)([^|;&]* )?(-p|--print)\b"
_QUOTED_CLAUDE = (b'"claude"', b"'claude'")
_WORD_TO_A_LINE = rb"claude[\"'],\r?\n[\s\[]*[\"'](-p|--print)[\"']"  # a command as a formatter lays it out
_SDK = (b"claude_agent_sdk", b"claude-agent-sdk")
_SDK_PROGRAM = (b"cli_path", b"pathToClaudeCodeExecutable")  # the option that names the program, in each language
_SDK_CALL = Sign(_BUNDLED_CLAUDE, (b"query(", b"ClaudeSDKClient("), r"(?<![\w.])((?i:\w*sdk)\.)?WORD")
_IN_SCRIPTS = (
    Sign(CHANNEL, (b"claude/channel",), r"[\"'`](notifications/)?WORD"),
    Sign(CLAUDE_PROVIDER, (b"piplug.provideClaude",), r"WORD\("),
    Sign("relay of permission questions", (b"claude/channel/permission",), r"[\"'`](notifications/)?WORD"),
    Sign("status line", (b"statusLine",), r"(?i:settings)\W{1,3}WORD\W{0,2} *=[^=]|[\"' ]\.WORD *=[^=]"),
    Sign(_HISTORY, (b".claude",), r"WORD[\"'\s,/]+(projects|history\.jsonl)\b(?!\S*/memory)"),
    Sign(CLAUDE_COMMAND, (b"claude -",), _RUNS_CLAUDE),
    Sign(CLAUDE_COMMAND, _QUOTED_CLAUDE, r"WORD,\s*\[?[\"'](-p|--print)|\b(spawn|execFile)\w*\(WORD"),
    Sign(CLAUDE_COMMAND, _SDK, r"\b(from|import|require)\W+(anthropic-ai/)?WORD"),
    Sign(CLAUDE_COMMAND, (b"pathToClaudeCodeExecutable",), r"WORD:"),  # A bundler leaves no import.
)
# The line forbids the tool, or lets the model do without it.
_OPTIONAL = (
    r"(?i)\b(not|never|no|don't|avoid|without|instead of|unavailable|optional(ly)?|fall(ing)? ?back)\b"
    r"|\b(if|when)\b[^.]*\b(available|supports?|enabled)\b|WORD`? or \b|\bor `?WORD"
)
_COMMENT = r"\s*(#|//|/?\*)"


def page_reliances(content: bytes) -> Iterator[str]:
    return _reliances(content, _IN_PAGES, unless=_OPTIONAL)


def script_reliances(content: bytes) -> Iterator[str]:
    found = list(_reliances(content, _IN_SCRIPTS, unless=f"^{_COMMENT}"))
    if any(word in content for word in _QUOTED_CLAUDE) and re.search(_WORD_TO_A_LINE, content):
        found.append(CLAUDE_COMMAND)
    yield from found
    uses_sdk = CLAUDE_COMMAND in found and any(word in content for word in _SDK)
    if uses_sdk and not any(word in content for word in _SDK_PROGRAM):
        yield from _reliances(content, [_SDK_CALL], unless=f"^{_COMMENT}")


def runs_claude(command: str) -> bool:
    """For a shell command that a plugin declares."""
    return CLAUDE_COMMAND in script_reliances(command.encode(errors="replace"))


def _reliances(content: bytes, signs: Sequence[Sign], unless: str) -> Iterator[str]:
    present = words_in(content, tuple(word for sign in signs for word in sign.words))
    for sign in signs:
        for word in sign.words:
            if word in present:
                pattern, excuse = (rule.replace("WORD", re.escape(word.decode())) for rule in (sign.pattern, unless))
                if any(re.search(pattern, line) and not re.search(excuse, line) for line in _lines(content, word)):
                    yield sign.gap


def _lines(content: bytes, word: bytes) -> Iterator[str]:
    """Those that hold `word`, cut to its surroundings, since a minified script is one line."""
    at = -1
    for _ in range(_MAX_LINES):
        if (at := content.find(word, at + 1)) < 0:
            return
        before = content[max(at - _CONTEXT, 0) : at].rpartition(b"\n")[2]
        after = content[at : at + _CONTEXT].partition(b"\n")[0]
        # What the next sentence forbids is something else.
        yield (before + after.replace(b".**", b".").partition(b". ")[0]).decode(errors="replace")
