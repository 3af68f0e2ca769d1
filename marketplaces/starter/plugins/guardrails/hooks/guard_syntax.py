"""Splits shell text into simple commands. Nothing is run, and malformed text is read as far as it goes.

Words come back without their quotes. What the shell would still expand is marked with control characters,
so that `'$HOME'` and `"*"` stay distinct from `$HOME` and `*`.
"""

from __future__ import annotations

import re

VARIABLE = "\x00"  # On both sides of a variable's name.
STAR = "\x01"  # An unquoted `*`.
UNKNOWN = "\x02"  # Text that only running the command would reveal.

_OPERATOR = re.compile(r"&&|\|\||\|&?|;|&|\n")
_REDIRECT = re.compile(r"\d*(<<<|<<-?|&>>?|>[>|&]?|<[>&]?)(?!\()")
_BLANK = re.compile(r"(?:[ \t\r]|\\\n)*(?:#[^\n]*)?")
_EMPTY_PARENS = re.compile(r"\(\s*\)")
_PARAMETER = re.compile(r"\$(?:(\w+)|\{(\w+)(?::?\?[^}]*)?\}|\{[^}]*\}|[@*#?$!-])")
_ARITHMETIC = re.compile(r"\$?\(\((?:[^()]|\([^()]*\))*\)\)")
_ARRAY = re.compile(r"\((?:[^()]|\([^()]*\))*\)")
_BACKTICKS = re.compile(r"`((?:[^`\\]|\\.)*)`?", re.DOTALL)
_SINGLE_QUOTED = re.compile(r"'([^']*)'?")
_ANSI_QUOTED = re.compile(r"\$'((?:[^'\\]|\\.)*)'?", re.DOTALL)
_HOME = re.compile(r"~(?=[/\s;&|)]|$)")
_PLAIN = re.compile(r"""[^\s;&|()<>'"\\$`*~]+""")
_KNOWN_OUTPUT = {"pwd": "PWD", "git rev-parse --show-toplevel": "CLAUDE_PROJECT_DIR"}


class Command:
    def __init__(self, piped_from: Command | None = None) -> None:
        self.words: list[str] = []
        self.writes: list[str] = []  # Targets of output redirections.
        self.stdin = ""  # A here-document or here-string.
        self.piped_from = piped_from
        self.subshells: list[list[Command]] = []  # Substitutions and parenthesised lists.
        self.defines_function = False


def parse(text: str) -> list[Command]:
    return _Reader(text).commands()


def _variable(name: str) -> str:
    return VARIABLE + name + VARIABLE


class _Reader:
    def __init__(self, text: str) -> None:
        self.text = text
        self.at = 0
        self.open_documents: list[tuple[Command, str, bool]] = []

    def peek(self) -> str:
        return self.text[self.at : self.at + 1]

    def take(self, pattern: re.Pattern[str]) -> re.Match[str] | None:
        match = pattern.match(self.text, self.at)
        if match:
            self.at = match.end()
        return match

    def skip(self, *prefixes: str) -> bool:
        for prefix in prefixes:
            if self.text.startswith(prefix, self.at):
                self.at += len(prefix)
                return True
        return False

    def commands(self, nested: bool = False) -> list[Command]:
        found = [Command()]
        while self.take(_BLANK) and self.peek():
            command = found[-1]
            if redirect := self.take(_REDIRECT):
                self.redirect(command, redirect[1])
            elif operator := self.take(_OPERATOR):
                if operator[0] == "\n":
                    self.here_documents()
                if command.words or not command.piped_from:  # A pipeline carries on over a line break.
                    found.append(Command(command if operator[0] in ("|", "|&") else None))
            elif self.take(_EMPTY_PARENS):
                command.defines_function = True
                found.append(Command())
            elif self.take(_ARITHMETIC):
                command.words.append(UNKNOWN)
            elif self.skip("("):
                command.subshells.append(self.commands(nested=True))
            elif self.skip(")"):
                if nested:
                    break
                found.append(Command())  # The end of a `case` pattern.
            else:
                command.words.append(self.word(command))
        return found

    def redirect(self, command: Command, operator: str) -> None:
        self.take(_BLANK)
        start = self.at
        target = self.word(command)
        if operator == "<<<":
            command.stdin = target
        elif operator.startswith("<<"):
            self.open_documents.append((command, target, self.text[start : self.at] == target))
        elif ">" in operator:
            command.writes.append(target)

    def here_documents(self) -> None:
        for command, delimiter, expands in self.open_documents:
            end = re.compile(rf"^\t*{re.escape(delimiter)}\r?$|\Z", re.MULTILINE).search(self.text, self.at)
            assert end
            body, self.at = self.text[self.at : end.start()], end.end()
            command.stdin = _Reader(body).expanding_text(command, closer="") if expands else body
        self.open_documents = []

    def word(self, command: Command) -> str:
        if self.skip("<(", ">("):
            return self.substitution(command, self.commands(nested=True))
        parts = [_variable("HOME")] if self.take(_HOME) else []
        while (char := self.peek()) and char not in " \t\r\n;&|()<>":
            if plain := self.take(_PLAIN):
                parts.append(plain[0])
                if plain[0].endswith("="):
                    if self.take(_HOME):
                        parts.append(_variable("HOME"))
                    elif self.take(_ARRAY):
                        parts.append(UNKNOWN)
            elif quoted := self.take(_SINGLE_QUOTED):
                parts.append(quoted[1])
            elif quoted := self.take(_ANSI_QUOTED):
                parts.append(quoted[1].replace("\\n", "\n"))
            elif self.skip('"'):
                parts.append(self.expanding_text(command, closer='"'))
            elif self.skip("*"):
                parts.append(STAR)
            elif self.skip("\\"):
                parts.append(self.next_char().strip("\n"))
            else:
                parts.append(self.expansion(command))
        return "".join(parts)

    def next_char(self) -> str:
        char = self.peek()
        self.at += len(char)
        return char

    def expanding_text(self, command: Command, closer: str) -> str:
        """Reads the inside of double quotes, or a here-document with an unquoted delimiter."""
        parts = []
        while self.peek() not in ("", closer):
            if self.skip("\\"):
                char = self.next_char()
                parts.append(char.strip("\n") if char in "$`\\\n" + closer else "\\" + char)
            else:
                parts.append(self.expansion(command))
        self.skip(closer)
        return "".join(parts)

    def expansion(self, command: Command) -> str:
        """Reads one `$...` or backtick form, or else one ordinary character."""
        if self.peek() not in "$`":
            return self.next_char()
        if self.take(_ARITHMETIC):
            return UNKNOWN
        if self.skip("$("):
            return self.substitution(command, self.commands(nested=True))
        if backticks := self.take(_BACKTICKS):
            return self.substitution(command, parse(backticks[1]))
        if parameter := self.take(_PARAMETER):
            name = parameter[1] or parameter[2]
            return _variable(name) if name else UNKNOWN
        return self.next_char()

    def substitution(self, command: Command, inner: list[Command]) -> str:
        command.subshells.append(inner)
        name = _KNOWN_OUTPUT.get(" ".join(inner[0].words)) if len(inner) == 1 else None
        return _variable(name) if name else UNKNOWN
