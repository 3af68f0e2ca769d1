"""Putting values into shell text without making them code: the text gets a variable, the environment the value."""

import re
import shlex
from collections.abc import Callable, Collection, Sequence
from typing import NamedTuple

from piplug.util import shell

# Commands and syntax that read a value as code once more, however it is quoted.
_EVALUATES = (
    r"(?<![\w.-])(?:eval|let|trap|ssh|su|watch|xargs|parallel|declare|typeset|[gm]?awk|sed|sqlite3|psql|mysql)(?![\w./-])"
    r"|(?<![\w.-])(?:(?:ba|z|da|k|fi)?sh|python[\d.]*|node|deno|bun|perl|ruby|php|lua|pwsh|osascript)"
    r"(?:[ \t]+-[\w=-]*(?:[ \t]+\w+)?)*[ \t]*(?:(?<=\s)(?:-\w*[ceEpr]|--eval|--print)\b|$|[<;&|)])"
    r"|\(\(|\$\[|\$\{\w+(?:\[|:(?![-=+?]))|\w\[[^\]\n]*\$|\[\[[^\n]*[ \t]-(?:eq|ne|lt|le|gt|ge|v)[ \t]|printf[ \t]+-v"
    r"""|(?<![\w.-])(?:export|local|readonly|mapfile|readarray|compgen)(?:[ \t]+-\w+)*[ \t]+["']?\$"""
)
# These can take a word for a variable's name, as after `-v`, and bash then evaluates the subscript in `name[…]`.
_TAKES_NAMES = r"(?<![\w.-])(?:test|printf|read|unset|wait|getopts)(?![\w./-])|\[[ \t]|\$\{!"
_ACTIVE_SUBSCRIPT = r"""(?s)\w\[[^\]]*(?:[$`]|[\[\\'"].*[$`]|\Z)"""
# The word after one of these names the script, package or subcommand that runs.
_LOADERS = (
    *(".", "source", "npx", "uvx", *shell.SHELLS, "python", "python3", "node", "deno", "bun", "perl", "ruby", "php"),
    *("git", "gh", "npm", "pnpm", "yarn", "pip", "uv", "cargo", "go", "make", "docker", "kubectl", "tar"),
)
_VALUE_MARK = "\ue000"  # a private-use character, which shows where a value stands among a command's words
# An apostrophe inside a word is no quote, and a quote that is never closed is only a character.
_QUOTED = r""""(?P<double>(?:\\.|[^"\\])*+)"|(?<!\w)'(?P<single>(?:[^']|(?<=\w)'(?=\w))*+)'|\\(?P<space> )"""


class Word(NamedTuple):
    text: str
    is_bare: bool = False  # typed with no quotes
    is_pattern: bool = False  # the shell is to match it against file names


class Value(NamedTuple):
    text: str
    words: Sequence[Word] | None = None  # what it is outside quotes, if not one quoted word


Lookup = Callable[[re.Match[str]], Value | None]


def is_plain(value: str) -> bool:
    return bool(re.fullmatch(r"[\w @+=:,./-]*", value))


def could_become_code(script: str, value: str) -> bool:
    if len(script) > shell.MAX_SCRIPT or (not is_plain(value) and _evaluates(script)):
        return True
    return bool(re.search(_TAKES_NAMES, script) and re.search(_ACTIVE_SUBSCRIPT, value))


def has_wildcard(text: str) -> bool:
    return bool(re.search(r"[*?\[]", text))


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


def could_become_option(script: str, filled: Collection[int], position: int, value: Value) -> bool:
    """Whether a program could take a word of the value at this position for an option. In doubt it could.

    `filled` has the position of every placeholder that gets a value.
    """
    inside = shell.quoting(script)[position]
    words = [word.text for word in _words(value, inside)]
    marked = script[:position] + _VALUE_MARK + script[position:]
    command = next((one for one in shell.simple_commands(marked) if _VALUE_MARK in "".join(one)), [_VALUE_MARK])
    lead = next(word for word in command if _VALUE_MARK in word).partition(_VALUE_MARK)[0]
    if expansions := _own_expansions(script, filled):
        # A variable or a substitution can carry the value to any other place.
        if " " in expansions:
            words = " ".join(words).split()
    elif inside == "<" or command[0] == "echo":
        return False
    elif re.match(r"[^-+$]|-[\w-]*=", lead):
        words = words[1:]  # The first one only continues the author's word.
    if re.fullmatch(r"-[\w-]*", lead) and not re.fullmatch(r"\d*", value.text):
        return True
    return any(re.match(r"[-+]\S", word) for word in words)


def could_become_pattern(script: str, filled: Collection[int], value: Value) -> bool:
    """A value is bound in quotes, but loses them in a script such as `F=$1; cat $F`."""
    return has_wildcard(value.text) and " " in _own_expansions(script, filled)


def _own_expansions(script: str, filled: Collection[int]) -> set[str]:
    """How the variables and substitutions that the shell itself expands are quoted."""
    starts = {found.start() for found in re.finditer(r"\$[\w{(@*]|`", script)}.difference(filled)
    # A substitution starts a new level of quoting, so a letter before it shows what it stands in.
    return {shell.quoting(f"{script[:at]}x{script[at:]}")[at] for at in starts} - {"'", "#"}


def _evaluates(script: str) -> bool:
    return bool(re.search(_EVALUATES, script, re.MULTILINE))


def bind(script: str, placeholder: re.Pattern[str], lookup: Lookup) -> tuple[str, dict[str, str]]:
    """The script, and the variables that it needs. A placeholder with no value is left to the shell.

    The quotes only decide how a variable is spelled. No value enters the text, so a misread quote can give a wrong
    word but never a command.
    """
    variables: dict[str, str] = {}

    def reference(word: Word, inside: str) -> str:
        variables[name := f"PIPLUG_VALUE_{len(variables)}"] = word.text
        if inside == "'":
            return f"'\"${{{name}}}\"'"
        # A shell matches an unquoted variable against file names, but never reads it as code.
        return f"${{{name}}}" if inside in ('"', "<", "literal") or word.is_pattern else f'"${{{name}}}"'

    return _substitute(script, placeholder, lookup, reference), variables


def written_in(script: str, placeholder: re.Pattern[str], lookup: Lookup) -> str:
    """The command that has the same words as the one from `bind`, for hooks to judge."""

    def literal(word: Word, inside: str) -> str:
        if inside == "'":
            return word.text.replace("'", "'\\''")
        if inside in ('"', "<", "literal"):
            return re.sub(r'[\\$`"]' if inside == '"' else r"[\\$`]", r"\\\g<0>", word.text)
        return re.sub(r"[^\w@%+=:,./*?\[\]!^-]", r"\\\g<0>", word.text) if word.is_pattern else shlex.quote(word.text)

    return _substitute(script, placeholder, lookup, literal)


def _substitute(script: str, placeholder: re.Pattern[str], lookup: Lookup, spell: Callable[[Word, str], str]) -> str:
    """`spell` writes one word, for the kind of quotes that it stands in."""
    if not placeholder.search(script):
        return script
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
            _replace(pieces, slice(*found.span()), " ".join(spell(word, inside) for word in _words(value, inside)))
    return "".join(pieces)


def _replace(pieces: list[str], place: slice, text: str) -> None:
    """Later pieces keep their positions."""
    pieces[place] = [text, *[""] * (place.stop - place.start - 1)]


def _words(value: Value, inside: str) -> Sequence[Word]:
    """It is one word in quotes, and in an assignment, where a second would be the program."""
    return value.words if value.words is not None and inside == " " else [Word(value.text)]


def split_words(typed: str) -> list[Word]:
    """What a person has typed, split at spaces outside quotes. Backslashes stay, as in a path or a pattern."""

    def unquote(found: re.Match[str]) -> str:
        return found["single"] or found["space"] or (found["double"] or "").replace('\\"', '"')

    written = (found[0] for found in re.finditer(rf"(?:{_QUOTED}|\S)+", typed, re.DOTALL))
    return [Word(text := re.sub(_QUOTED, unquote, word, flags=re.DOTALL), text == word) for word in written]
