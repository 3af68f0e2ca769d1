"""Putting values into shell text without making them code: the text gets a variable, the environment the value."""

from __future__ import annotations

import re
from collections.abc import Callable, Sequence
from typing import NamedTuple

_HEREDOC = re.compile(r"<<(?!<)-?[ \t]*(?P<word>(?:'[^'\n]+'|\"[^\"\n]+\"|\\?[\w.-])+)")
_OPEN_HEREDOC = r"(?<!<)<<-?[ \t]*['\"\\]?(\w+)['\"]?(?!\w)[^\n]*(?:\n(?!\t*\1\n)[^\n]*)+\Z"
# Commands and syntax that read a value as code once more, however it is quoted.
_EVALUATES = (
    r"(?<![\w.-])(?:eval|let|trap|ssh|su|watch|xargs|parallel|declare|typeset|[gm]?awk|sed|sqlite3|psql|mysql)(?![\w./-])"
    r"|(?<![\w.-])(?:(?:ba|z|da|k|fi)?sh|python[\d.]*|node|deno|bun|perl|ruby|php|lua|pwsh|osascript)"
    r"(?:[ \t]+-[\w=-]*(?:[ \t]+\w+)?)*[ \t]*(?:(?<=\s)(?:-\w*[ceEpr]|--eval|--print)\b|$|[<;&|)])"
    r"|\(\(|\$\[|\$\{\w+(?:\[|:(?![-=+?]))|\w\[[^\]\n]*\$|\[\[[^\n]*[ \t]-(?:eq|ne|lt|le|gt|ge|v)[ \t]|printf[ \t]+-v"
)
# What stands before the name of a program.
_BEFORE_PROGRAM = (
    r"(?:^|[;&|(`\n]|\{ |(?:\bin|;;)\s+[^\s()]+\))[ \t]*"
    r"(?:(?:\w+=\S*|[!.]|if|then|elif|else|do|while|until|source|builtin)[ \t]+"
    r"|(?:time|timeout|env|sudo|command|exec|nice|nohup|stdbuf|npx|uvx)[ \t]+(?:[-\d]\S*[ \t]+)*)*[\w./\"'-]*\Z"
)


class Value(NamedTuple):
    text: str
    words: Sequence[str] | None = None  # what it is outside quotes, if not one word


def is_plain(value: str) -> bool:
    return bool(re.fullmatch(r"[\w @+=:,./-]*", value))


def could_become_code(script: str, value: str) -> bool:
    return not is_plain(value) and _evaluates(script)


def could_choose_program(script: str, position: int, value: str) -> bool:
    """Whether a value at this position could decide what runs, even as plain words."""
    if re.fullmatch(r"[\d ]*", value):
        return False
    return _evaluates(script) or bool(re.search(_BEFORE_PROGRAM, re.sub(_OPEN_HEREDOC, "<< ", script[:position])))


def _evaluates(script: str) -> bool:
    return bool(re.search(_EVALUATES, script, re.MULTILINE))


def bind(
    script: str, placeholder: re.Pattern[str], lookup: Callable[[re.Match[str]], Value | None]
) -> tuple[str, dict[str, str]]:
    """The script, and the variables that it needs. A placeholder with no value is left to the shell.

    Following the quotes only decides how a variable is spelled. No value enters the text, so a misread quote can
    give a wrong word but never a command.
    """
    binder = _Binder(script, placeholder, lookup)
    return binder.scan(), binder.variables


class _Binder:
    def __init__(
        self, script: str, placeholder: re.Pattern[str], lookup: Callable[[re.Match[str]], Value | None]
    ) -> None:
        self.script = script
        self.placeholder = placeholder
        self.lookup = lookup
        self.variables: dict[str, str] = {}

    def _variable(self, value: str) -> str:
        self.variables[name := f"PIPLUG_VALUE_{len(self.variables)}"] = value
        return f"${{{name}}}"

    def _reference(self, value: Value, inside: str) -> str:
        if inside == '"':
            return self._variable(value.text)
        if inside == "'":
            return f"'\"{self._variable(value.text)}\"'"
        return " ".join(f'"{self._variable(word)}"' for word in ([value.text] if value.words is None else value.words))

    def scan(self) -> str:
        script, out, at = self.script, [], 0
        nesting = [""]  # the quotes and brackets that are open
        heredocs: list[str] = []
        while at < len(script):
            inside, char = nesting[-1], script[at]
            piece, end = char, at + 1
            quoted = inside in ("'", '"')
            if char == "$" and (found := self.placeholder.match(script, at)) and (value := self.lookup(found)):
                piece, end = self._reference(value, inside), found.end()
            elif inside == "'":
                nesting = nesting[:-1] if char == "'" else nesting
            elif char == "\\" or script.startswith(("$(", "$$"), at):
                piece, end = script[at : at + 2], at + 2
                nesting += ["("] if piece == "$(" else []
            elif char == (")" if inside == "(" else inside):
                nesting.pop()
            elif char == "`" or (not quoted and char in "'\"("):
                nesting.append(char)
            elif not quoted and char == "#" and (at == 0 or script[at - 1].isspace()):
                end = at + len(piece := script[at:].partition("\n")[0])
            elif not quoted and script[at - 1 : at] != "<" and (found := _HEREDOC.match(script, at)):
                heredocs.append(found["word"])
                piece, end = re.sub(r"['\"\\]", "", found[0]), found.end()
            elif not quoted and char == "\n":
                while heredocs:
                    body, end = self._heredoc(heredocs.pop(0), end)
                    piece += body
            out.append(piece)
            at = end
        return "".join(out)

    def _heredoc(self, word: str, start: int) -> tuple[str, int]:
        """A quoted one expands no variable, so it has become an unquoted one and its own text is escaped."""
        delimiter = re.sub(r"['\"\\]", "", word)
        closing = re.compile(rf"^\t*{re.escape(delimiter)}$\n?|\Z", re.MULTILINE).search(self.script, start)
        assert closing

        def own(content: str) -> str:
            return content if delimiter == word else re.sub(r"[\\$`]", r"\\\g<0>", content)

        out, at = [], start
        for found in self.placeholder.finditer(self.script, start, closing.start()):
            if value := self.lookup(found):
                out += [own(self.script[at : found.start()]), self._variable(value.text)]
                at = found.end()
        return "".join([*out, own(self.script[at : closing.start()]), closing[0]]), closing.end()
