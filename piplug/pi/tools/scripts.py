"""What a shell script would run and redirect, as far as its text tells. It is no sandbox."""

from __future__ import annotations

import os
import re
from collections.abc import Iterator
from functools import lru_cache
from itertools import islice, product
from typing import TYPE_CHECKING, NamedTuple

from piplug.pi.tools.budget import Budget
from piplug.util import shell

if TYPE_CHECKING:
    from tree_sitter import Node

Words = tuple[str, ...]

_WRAPPERS = {
    *shell.WRAPPERS,
    *("chrt", "doas", "flock", "ionice", "ltrace", "nocorrect", "noglob", "nsenter", "pkexec"),
    *("coproc", "script", "strace", "taskset", "unshare", "watch"),
}
# A number, mask, name or file precedes the program.
_OPERAND_FIRST = ("chrt", "coproc", "flock", "script", "taskset", "timeout")
# Options that are known to take no value.
_SWITCHES = {
    "command": "-p",
    "env": "-[iv]+|--ignore-environment",
    "setsid": "-[cfw]+",
    "sudo": "-[AbEHiknSs]+",
    "time": "-[pv]",
    "xargs": "-[oprtx]+|--null|--no-run-if-empty|--verbose",
}
_SCRIPT_OPTION = r"-[a-z]*c[a-z]*|--command|-S|--split-string"
_COMMANDS = ("command", "declaration_command", "unset_command", "test_command")
_JOINED = ("list", "pipeline", "redirected_statement")
_VARIABLE = re.compile(r"\$\{(\w+)\}|\$(\w+)")
_SUBSTITUTION = r"(?s)(?<!\\)(?:`|\$\().*"
# Marks that change no word: a backslash that starts a line, which the parser may then join to the one before,
# and the `$` of `$'a'` and `$"a"`.
_MISREAD = r"""(?<=\n)\\(?=\w)|\$(?=['"]\w)"""
_ASSIGNMENT = r"\w+(?:\[[^\]]*\])?\+?="
_MAX_NESTING = 4
_MAX_READINGS = 64  # of one command whose variables have several values
_MAX_HEREDOCS = 50  # that are taken out of a script


class Script(NamedTuple):
    commands: list[Words]  # each with and without its wrappers, and with the values of its variables
    compounds: list[str]  # the whole text, and each list, pipeline and redirected command in it
    fed: list[Words]  # the commands that have a `<<<`, with its text
    sources: list[str]  # of `<`
    targets: list[str]  # of `>`


class _Word(NamedTuple):
    text: str
    splits: bool  # It has a variable outside quotes, whose value falls into words.


@lru_cache(maxsize=4)
def read_script(text: str) -> Script:
    """Raises `TooIntricate`."""
    reader = _Reader()
    reader.read(text, 0)
    return reader.script


class _Reader:
    def __init__(self) -> None:
        self.script = Script([], [], [], [], [])
        self._budget = Budget()
        # Every value that a variable is given counts, since the text does not tell which branch is taken.
        self._values: dict[str, list[str]] = {"HOME": [os.path.expanduser("~")], "PWD": ["."]}

    def read(self, text: str, depth: int) -> None:
        self._add_compound(text)
        if depth >= _MAX_NESTING:
            self._guess(text)
            return
        if "\\\n" in text:  # The parser takes a continued word for two.
            self.read(text.replace("\\\n", ""), depth + 1)
        if re.search(_MISREAD, text):
            self.read(re.sub(_MISREAD, "", text), depth + 1)
        if not shell.is_understood(text):
            if parts := _heredocs_apart(text):
                for part in parts:
                    self.read(part, depth + 1)
                return
            self._guess(text)
        for node in shell.syntax_nodes(text):
            self._visit(text, node, depth)
        for heredoc in shell.heredocs(text):  # The parser misses some of their substitutions.
            if text[heredoc.marker] == heredoc.delimiter:
                for inner in re.findall(r"(?<!\\)(?:\$\(([^()]*)\)|`([^`]*)`)", text[heredoc.body]):
                    self.read("".join(inner), depth + 1)

    def _add_compound(self, text: str) -> None:
        self.script.compounds.extend(map(" ".join, self._commands_in(tuple(text.split()))))

    def _commands_in(self, words: Words) -> Iterator[Words]:
        for command in _unwrapped(words):
            self._budget.spend(*command)
            yield command

    def _guess(self, text: str) -> None:
        """Where the parser fails, whatever looks like a command or a redirection counts as one."""
        plain, redirection = shell.without_quotes(text), r"\d?([<>])[>|]?\s*([^\s;&|()<>`]+)"
        plain = re.sub(r"\d?[<>]&[\d-]", " ", plain)
        for operator, path in re.findall(redirection, plain):
            (self.script.sources if operator == "<" else self.script.targets).append(path)
        for piece in re.split(r"[;&|\n()`]", re.sub(redirection, " ", plain)):
            self.script.commands.extend(self._commands_in(tuple(piece.split())))

    def _visit(self, text: str, node: Node, depth: int) -> None:
        if node.type == "list":
            if node.parent and node.parent.type not in _JOINED:  # A list holds a shorter one for each of its links.
                self._add_compound(text[node.start_byte : node.end_byte])
        elif node.type in _JOINED:
            self._add_compound(text[_first_command(node).start_byte : node.end_byte])
        elif node.type in ("variable_assignment", "for_statement"):
            self._assign(text, node)
        elif node.type == "file_redirect":
            self._redirect(text, node)
        elif node.type in _COMMANDS:
            self._command(text, node, depth)
        elif node.type == "expansion" and (rest := re.search(_SUBSTITUTION, text[node.start_byte : node.end_byte])):
            # Within `${…}` the parser takes some substitutions for text.
            self.read(f": {rest[0]}", depth + 1)

    def _command(self, text: str, node: Node, depth: int) -> None:
        if any(child.type == "herestring_redirect" for child in node.children):
            self.script.fed.extend(self._commands_in(tuple(text[node.start_byte : node.end_byte].split())))
        for words in self._readings(_words(text, node)):
            for command in self._commands_in(words):
                self.script.commands.append(command)
                for inner in _inner_scripts(command):
                    self.read(inner, depth + 1)

    def _assign(self, text: str, node: Node) -> None:
        if name := node.child_by_field_name("name") or node.child_by_field_name("variable"):
            written = [shell.word_text(text, value) for value in node.children_by_field_name("value")]
            values = [value for word in written for value in self._expansions(word)]
            self._values.setdefault(shell.word_text(text, name), []).extend(values)

    def _redirect(self, text: str, node: Node) -> None:
        operator = next((child.type for child in node.children if not child.is_named), "")
        for destination in node.children_by_field_name("destination")[:1]:
            path = shell.word_text(text, destination)
            if not (operator.endswith("&") and path.isdecimal()):
                (self.script.targets if ">" in operator else self.script.sources).extend(self._expansions(path))

    def _expansions(self, word: str) -> list[str]:
        """The word with the known values of its variables."""
        names = list({"".join(found) for found in _VARIABLE.findall(word)} & self._values.keys())
        choices = islice(product(*(self._values[name] for name in names)), _MAX_READINGS)
        filled = [_fill(word, dict(zip(names, choice, strict=True))) for choice in choices]
        if names:
            self._budget.spend(*filled)
        return filled or [word]

    def _readings(self, words: list[_Word]) -> Iterator[Words]:
        """The command as it is written, and with the values of its variables."""
        written = tuple(word.text for word in words)
        yield written
        for filled in islice(product(*map(self._expansions, written)), _MAX_READINGS):
            if filled != written:
                pairs = zip(words, filled, strict=True)
                yield tuple(piece for word, value in pairs for piece in (value.split() if word.splits else [value]))


def _fill(word: str, values: dict[str, str]) -> str:
    return _VARIABLE.sub(lambda found: values.get(found[1] or found[2], found[0]), word)[: shell.MAX_SCRIPT]


def _first_command(node: Node) -> Node:
    """Of a pipeline or a redirected command. The parser puts the list that leads up to one inside it."""
    while node.type in _JOINED:
        node = node.children[-1 if node.type == "list" else 0]
    return node


def _heredocs_apart(text: str) -> list[str]:
    """The script without its here-documents, and then each of them that can run something. Empty if that is no help.

    The parser fails on many lines that start one, and is given no long text. The content would then pass for commands.
    """
    live = []
    for _ in range(_MAX_HEREDOCS):
        if not (heredoc := next(shell.heredocs(text), None)):
            break
        marker, body, delimiter = heredoc
        if body.stop == len(text) or text[: body.start].endswith("\\\n"):  # It has no end, or may start later.
            return []
        if text[marker] == delimiter and re.search(r"\$\(|`", text[body]):
            live.append(f": <<{delimiter}\n{text[body]}{delimiter}")
        before, after = re.sub(r"<<-?\s*$", "", text[: marker.start]), text[body.stop :].partition("\n")[2]
        text = f"{before}<{os.devnull}{text[marker.stop : body.start]}{after}"
    return [text, *live] if shell.is_understood(text) else []


def _words(text: str, node: Node) -> list[_Word]:
    if node.type == "test_command":
        written = shell.without_quotes(text[node.start_byte : node.end_byte])
        return [_Word(word, splits=False) for word in written.split()]
    parts = [child for child in node.children if not child.type.endswith("_redirect")]
    # The parser gives the arguments that follow a redirection to that redirection.
    outer = node.parent
    while outer and outer.type in ("list", "pipeline", "negated_command") and outer.end_byte == node.end_byte:
        outer = outer.parent
    for redirect in outer.children_by_field_name("redirect") if outer and outer.type == "redirected_statement" else ():
        parts += [*redirect.children_by_field_name("destination")[1:], *redirect.children_by_field_name("argument")]
    return [_Word(shell.word_text(text, part), _splits(part)) for part in parts]


def _splits(word: Node) -> bool:
    if word.type in ("command_name", "concatenation"):
        return any(map(_splits, word.children))
    return word.type in ("simple_expansion", "expansion")


def _unwrapped(words: Words, *, is_action: bool = False) -> Iterator[Words]:
    """The command, and what is left of it after each assignment, keyword and wrapper at its start."""
    starts = {0}
    for start, word in enumerate(words):
        if start not in starts:
            continue
        yield words[start:]
        program = os.path.basename(word)
        if word in shell.KEYWORDS or re.match(_ASSIGNMENT, word):
            starts.add(start + 1)
        elif program in _WRAPPERS:
            starts.update(_wrapped_at(words, start))
        elif program == "find" and not is_action:  # One within another would have no `;` left to end its own.
            for action in _actions_of_find(words[start:]):
                yield from _unwrapped(action, is_action=True)


def _actions_of_find(words: Words) -> Iterator[Words]:
    remaining = iter(words)
    for word in remaining:
        if word in ("-exec", "-execdir", "-ok", "-okdir"):
            action: list[str] = []
            for part in remaining:
                if part == ";" or (part == "+" and action[-1:] == ["{}"]):
                    break
                action.append(part)
            yield tuple(action)


def _wrapped_at(words: Words, start: int) -> Iterator[int]:
    """Where a wrapper's program may stand. A word after an option may be that option's value, or the program."""
    wrapper = os.path.basename(words[start])
    if wrapper == "command" and words[start + 1 : start + 2] in (("-v",), ("-V",)):
        return
    operands = 2 if wrapper in _OPERAND_FIRST else 1
    for at in range(start + 1, len(words)):
        if not words[at].startswith("-"):
            yield at
            option = words[at - 1]
            if not re.fullmatch(r"-[\w-]*[a-zA-Z]", option) or re.fullmatch(_SWITCHES.get(wrapper, ""), option):
                operands -= 1
            if not operands:
                return


def _inner_scripts(command: Words) -> list[str]:
    """The text that the command hands to a shell."""
    program, arguments = os.path.basename(command[0]), command[1:]
    if program == "eval":
        return [" ".join(arguments)]
    if program in ("trap", "watch"):
        return [word for word in arguments if " " in word]
    if program in shell.SHELLS:
        return [command[position]] if (position := shell.script_position(command)) else []
    if program in ("env", "flock", "script", "su"):
        pairs = zip(command, arguments, strict=False)
        return [word for option, word in pairs if re.fullmatch(_SCRIPT_OPTION, option)]
    return []
