"""Reading shell text: which commands it holds, which program each starts, and how each place in it is quoted."""

from __future__ import annotations

import posixpath
import re
import shlex
from collections.abc import Iterator, Sequence
from functools import lru_cache
from typing import TYPE_CHECKING, NamedTuple

if TYPE_CHECKING:
    from tree_sitter import Node

SHELLS = ("sh", "bash", "dash", "ksh", "zsh")
KEYWORDS = ("if", "then", "elif", "else", "do", "while", "until", "!", "{")
# The commands that run another command, each with the letters of its options that take a value.
WRAPPERS = {
    "builtin": "",
    "command": "vV",
    "env": "uC",
    "exec": "a",
    "nice": "n",
    "nohup": "",
    "setsid": "",
    "stdbuf": "ioe",
    "sudo": "ugpD",
    "time": "fo",
    "timeout": "sk",
    "xargs": "adEILnPs",
}
# The parser gets no more characters than this, since on some texts its time grows with the square of their length.
MAX_SCRIPT = 16_000

# An option, a duration or priority, or the name of a signal or variable.
_WRAPPER_ARGUMENT = r"-.*|[\d.]+[smhd]?|[A-Z_][A-Z0-9_]*"
_PLAIN_PIECE = r"[\w ./=:@%+,~-]|\$\w|\$\{\w+\}"
_ONE_PLAIN_COMMAND = rf"""(?:{_PLAIN_PIECE}|"(?:{_PLAIN_PIECE})*"|'[^']*')*"""
_QUOTING = {
    "string": b'"',
    "raw_string": b"'",
    "ansi_c_string": b"'",
    "comment": b"#",
    "heredoc_body": b"<",
    "variable_assignment": b"=",
    **dict.fromkeys(("command_substitution", "process_substitution", "array"), b" "),
}


class Heredoc(NamedTuple):
    marker: slice  # the word after `<<`
    body: slice
    delimiter: str  # the marker without its quotes


@lru_cache(maxsize=4)
def syntax_nodes(script: str) -> list[Node]:
    """The syntax tree in reading order, root first. Around a syntax error, it holds what the parser could make out."""
    import tree_sitter_bash
    from tree_sitter import Language, Parser

    # With one byte for each character, a node's offsets are positions in `script`.
    source = re.sub(r"[^\x01-\x7f]", "_", script[:MAX_SCRIPT]).encode()
    nodes, pending = [], [Parser(Language(tree_sitter_bash.language())).parse(source).root_node]
    while pending:
        nodes.append(node := pending.pop())
        pending += reversed(node.children)
    return nodes


def is_understood(script: str) -> bool:
    """Whether the parser read all of the script, and found no error."""
    return len(script) <= MAX_SCRIPT and not syntax_nodes(script)[0].has_error


def without_quotes(script: str) -> str:
    """The text with every quote, backslash and line continuation dropped, wherever it stands."""
    return re.sub(r"\\\n|['\"\\]", "", script)


def simple_commands(script: str) -> Iterator[list[str]]:
    """The words of each command, nested ones included. Quotes and redirections are gone; variables stay as written."""
    if len(script) <= MAX_SCRIPT and re.fullmatch(_ONE_PLAIN_COMMAND, script):
        yield shlex.split(script)  # Most hooks are like this, which spares `add` the parser's import.
        return
    for node in syntax_nodes(script):
        if node.type == "command" and node.end_byte < MAX_SCRIPT:
            words = (*node.children_by_field_name("name"), *node.children_by_field_name("argument"))
            yield [word_text(script, word) for word in words]


def word_text(script: str, node: Node) -> str:
    """One word without its quotes."""
    written = script[node.start_byte : node.end_byte]
    if node.type in ("command_name", "concatenation"):
        return "".join(word_text(script, child) for child in node.children)
    if node.type == "raw_string":
        return written[1:-1]
    if node.type == "string":
        return re.sub(r'\\([$`"\\])', r"\1", written[1:-1])
    return re.sub(r"\\(.)", r"\1", written) if node.type == "word" else written


def program_positions(words: Sequence[str]) -> Iterator[int]:
    """Which words of one command name a program: each wrapper, and last the program that they wrap."""
    wrapper, is_option_value = None, False
    for position, word in enumerate(words):
        if is_option_value:
            is_option_value = False
        elif wrapper and re.fullmatch(_WRAPPER_ARGUMENT, word):
            is_option_value = len(word) == 2 and word[1] in WRAPPERS[wrapper] and word[0] == "-"
        elif word not in KEYWORDS and not is_assignment(word):
            yield position
            if (wrapper := posixpath.basename(word)) not in WRAPPERS:
                return


def is_assignment(word: str) -> bool:
    return bool(re.match(r"\w+=", word))


def script_position(words: Sequence[str]) -> int | None:
    """Which word of a command line is a shell's script, as in `env sh -c SCRIPT`. Any word may name the shell."""
    shell = next((at for at, word in enumerate(words) if posixpath.basename(word) in SHELLS), len(words))
    start = next((at + 1 for at in range(shell, len(words)) if re.fullmatch(r"-[a-z]*c[a-z]*", words[at])), len(words))
    for at in range(start, len(words)):
        # More options may follow `-c`, and `-o` takes a name.
        if not re.fullmatch(r"[-+][\w-]*", words[at]) and not re.fullmatch(r"[-+][a-z]*[oO]", words[at - 1]):
            return at
    return None


def quoting(script: str) -> str:
    """For each character of the script, a mark for what it stands in.

    `"` and `'` are those quotes, `#` a comment, `<` a here-document and `=` an assignment. A space is none of them,
    and `?` is beyond what the parser read.
    """
    marks = bytearray(b" " * min(len(script), MAX_SCRIPT))
    for node in syntax_nodes(script):
        if mark := _QUOTING.get(node.type):
            marks[node.start_byte : node.end_byte] = mark * (node.end_byte - node.start_byte)
    return marks.decode().ljust(len(script), "?")


def is_escaped(script: str, position: int) -> bool:
    """Whether the `$` at this position is taken by a backslash, or is the second of `$$`."""
    before = script[:position]
    return any((position - len(before.rstrip(character))) % 2 for character in "\\$")


def heredocs(script: str) -> Iterator[Heredoc]:
    """A body's limits are found as a shell finds them, by lines, since the parser misplaces some."""
    previous_end = 0
    for node in syntax_nodes(script):
        if node.type == "heredoc_start" and (line_end := script.find("\n", max(node.end_byte, previous_end))) >= 0:
            # The parser takes an operator that touches the marker for a part of it.
            word = re.split(r"[;&|<>)]", script[node.start_byte : node.end_byte])[0]
            delimiter = without_quotes(word)
            closing = re.compile(rf"^\t*{re.escape(delimiter)}$", re.MULTILINE).search(script, line_end + 1)
            body_end, previous_end = closing.span() if closing else (len(script), len(script))
            yield Heredoc(slice(node.start_byte, node.start_byte + len(word)), slice(line_end + 1, body_end), delimiter)
