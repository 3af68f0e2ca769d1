"""Putting values into shell text without making them code: the text gets a variable, the environment the value."""

import os
import re
from collections.abc import Callable, Sequence
from typing import NamedTuple

from piplug.util import shell

# Commands and syntax that read a value as code once more, however it is quoted.
_EVALUATES = (
    r"(?<![\w.-])(?:eval|let|trap|ssh|su|watch|xargs|parallel|declare|typeset|[gm]?awk|sed|sqlite3|psql|mysql)(?![\w./-])"
    r"|(?<![\w.-])(?:(?:ba|z|da|k|fi)?sh|python[\d.]*|node|deno|bun|perl|ruby|php|lua|pwsh|osascript)"
    r"(?:[ \t]+-[\w=-]*(?:[ \t]+\w+)?)*[ \t]*(?:(?<=\s)(?:-\w*[ceEpr]|--eval|--print)\b|$|[<;&|)])"
    r"|\(\(|\$\[|\$\{\w+(?:\[|:(?![-=+?]))|\w\[[^\]\n]*\$|\[\[[^\n]*[ \t]-(?:eq|ne|lt|le|gt|ge|v)[ \t]|printf[ \t]+-v"
)
# The word after one of these names the script or package that runs.
_LOADERS = (".", "source", "npx", "uvx")
_VALUE_MARK = "\ue000"  # a private-use character, which shows where a value stands among a command's words
# An apostrophe inside a word is no quote, and a quote that is never closed is only a character.
_QUOTED = r""""(?P<double>(?:\\.|[^"\\])*+)"|(?<!\w)'(?P<single>(?:[^']|(?<=\w)'(?=\w))*+)'|\\(?P<space> )"""


class Word(NamedTuple):
    text: str
    is_bare: bool = False  # typed with no quotes, so that it may be a pattern or start with `~`


class Value(NamedTuple):
    text: str
    words: Sequence[Word] | None = None  # what it is outside quotes, if not one quoted word


def is_plain(value: str) -> bool:
    return bool(re.fullmatch(r"[\w @+=:,./-]*", value))


def could_become_code(script: str, value: str) -> bool:
    return len(script) > shell.MAX_SCRIPT or (not is_plain(value) and _evaluates(script))


def could_choose_program(script: str, position: int, value: str) -> bool:
    """Whether a value at this position could decide what runs, even as plain words. In doubt it could."""
    if re.fullmatch(r"[\d ]*", value):
        return False
    if _evaluates(script) or not shell.is_understood(script):
        return True
    marked = script[:position] + _VALUE_MARK
    commands = list(shell.simple_commands(marked + script[position:]))
    if shell.quoting(script)[position] != "<":
        # Text in quotes may be handed to a shell, so what looks like the start of a command counts there too.
        commands.append(shell.without_quotes(re.split(r"[;&|(`\n]|\{ ", marked)[-1]).split())
    return any(map(_is_program_marked, commands))


def _is_program_marked(words: list[str]) -> bool:
    words = ["exec" if word in _LOADERS else word for word in words]
    program = max(shell.program_positions(words), default=None)
    if program is None or words[program] in shell.WRAPPERS:
        program = len(words)
    # After a wrapper such as `env`, an assignment is an ordinary word, and a value of several words spills out of it.
    first = next(shell.program_positions(words), len(words))
    return any(_VALUE_MARK in word for word in words[first : program + 1])


def _evaluates(script: str) -> bool:
    return bool(re.search(_EVALUATES, script, re.MULTILINE))


def bind(
    script: str, placeholder: re.Pattern[str], lookup: Callable[[re.Match[str]], Value | None]
) -> tuple[str, dict[str, str]]:
    """The script, and the variables that it needs. A placeholder with no value is left to the shell.

    The quotes only decide how a variable is spelled. No value enters the text, so a misread quote can give a wrong
    word but never a command.
    """
    variables: dict[str, str] = {}
    if not placeholder.search(script):
        return script, variables

    def variable(text: str) -> str:
        variables[name := f"PIPLUG_VALUE_{len(variables)}"] = text
        return f"${{{name}}}"

    pieces, quoting = list(script), list(shell.quoting(script))  # both have one item for each character
    for marker, body, delimiter in shell.heredocs(script):
        is_literal = script[marker] != delimiter
        quoting[body] = ["literal" if is_literal else "<"] * len(script[body])
        if is_literal and placeholder.search(script[body]):
            # A quoted marker lets no variable expand, so it loses its quotes and the body's own text is escaped.
            _replace(pieces, marker, delimiter)
            pieces[body] = [f"\\{character}" if character in "\\$`" else character for character in script[body]]
    for found in placeholder.finditer(script):
        inside = quoting[found.start()]
        is_escaped = inside not in ("'", "literal") and shell.is_escaped(script, found.start())
        if inside not in ("#", "?") and not is_escaped and (value := lookup(found)):
            _replace(pieces, slice(*found.span()), _reference(value, inside, variable))
    return "".join(pieces), variables


def _replace(pieces: list[str], place: slice, text: str) -> None:
    """Later pieces keep their positions."""
    pieces[place] = [text, *[""] * (place.stop - place.start - 1)]


def _reference(value: Value, inside: str, variable: Callable[[str], str]) -> str:
    if inside in ('"', "<", "literal"):
        return variable(value.text)
    if inside == "'":
        return f"'\"{variable(value.text)}\"'"
    # After an assignment, a second word would be the program.
    words = [Word(value.text)] if value.words is None or inside == "=" else value.words
    return " ".join(_word_reference(word, variable) for word in words)


def _word_reference(word: Word, variable: Callable[[str], str]) -> str:
    """A shell matches an unquoted variable against file names, but never reads it as code."""
    home, text = "", word.text
    if word.is_bare and text.partition("/")[0] == "~":
        home, text = f'"{variable(os.path.expanduser("~"))}"', text[1:]
    return home + (variable(text) if word.is_bare and re.search(r"[*?\[]", text) else f'"{variable(text)}"')


def split_words(typed: str) -> list[Word]:
    """What a person has typed, split at spaces outside quotes. Backslashes stay, as in a path or a pattern."""

    def unquote(found: re.Match[str]) -> str:
        return found["single"] or found["space"] or (found["double"] or "").replace('\\"', '"')

    written = (found[0] for found in re.finditer(rf"(?:{_QUOTED}|\S)+", typed, re.DOTALL))
    return [Word(text := re.sub(_QUOTED, unquote, word, flags=re.DOTALL), text == word) for word in written]
