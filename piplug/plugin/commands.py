"""The commands that a plugin declares, and the programs and scripts that each would start."""

from __future__ import annotations

import posixpath
import re
import shlex
from collections.abc import Iterator
from typing import NamedTuple

from piplug.model.plugins import Hook, Inventory
from piplug.util.documents import Json

ROOT = re.compile(r"\$\{CLAUDE_PLUGIN_ROOT(?::-[^}]*)?\}|\$CLAUDE_PLUGIN_ROOT\b")
SHELLS = ("sh", "bash", "zsh", "dash", "source", ".")
_INTERPRETERS = (*SHELLS, "python", "node", "bun", "deno", "tsx", "ruby", "perl", "pwsh", "php", "uv")
_KEYWORDS = ("exec", "command", "time", "if", "then", "else", "elif", "do", "!", "{")
_WRAPPERS = ("env", "nohup", "timeout", "nice", "setsid", "stdbuf")
# An option, a duration or priority, or the name of a signal or variable.
_WRAPPER_ARGUMENT = r"-.*|[\d.]+[smhd]?|[A-Z_][A-Z0-9_]*"


class Command(NamedTuple):
    subject: str
    file: str
    marker_text: str
    words: list[str] | None  # None if a shell reads `needle`
    starts: bool = True  # by itself, and with a file system of its own to rely on
    in_project: bool = False  # its working folder is the user's project

    @property
    def text(self) -> str:
        return self.marker_text if self.words is None else " ".join(self.words)

    def simple_commands(self) -> Iterator[list[str]]:
        return _split(self.marker_text) if self.words is None else iter([self.words])


class Start(NamedTuple):
    word: str  # a program or script, as written
    interpreter: str | None = None  # None if it is run directly


def _words(config: Json) -> list[str]:
    return [config["command"], *config.get("args", ())]


def hook_command(hook: Hook) -> Command:
    """For a hook of the type `command`."""
    handler = hook["handler"]
    return Command(
        f"A `{hook['event']}` hook",
        hook["file"],
        handler["command"],
        _words(handler) if "args" in handler else None,
        starts=handler.get("shell") != "powershell",
        in_project="air" not in handler and "owner" not in hook,
    )


def declared_commands(inventory: Inventory) -> Iterator[Command]:
    yield from (hook_command(hook) for hook in inventory["hooks"] if hook["handler"]["type"] == "command")
    for server in (*inventory["mcp_servers"], *inventory["lsp_servers"], *inventory["monitors"]):
        config, subject, file = server["config"], f"`{server['name']}`", server["file"]
        if config["type"] == "stdio":
            yield Command(subject, file, config["command"], None if server in inventory["monitors"] else _words(config))
        if helper := config.get("headersHelper"):
            yield Command(subject, file, helper, None)
    for document in (*inventory["skills"], *inventory["commands"]):
        for span in document.get("spans", ()):
            yield Command(f"`{document['name']}`", document["path"], span, None, starts=False)


def _split(line: str) -> Iterator[list[str]]:
    lexer = shlex.shlex(line.replace("\\\n", " "), posix=True, punctuation_chars=";&|()<>\n")
    lexer.whitespace, lexer.whitespace_split, lexer.commenters = " \t\r", True, ""
    words: list[str] = []
    try:
        for word in lexer:
            if word and not word.strip(";&|()\n"):
                yield words
                words = []
            else:
                words.append(word)
    except ValueError:
        return  # An open quote, or syntax that only a real shell knows.
    yield words


def starts_of(words: list[str]) -> Iterator[Start]:
    """What one simple command starts: its wrappers, its program, and the script that an interpreter is given."""
    wrapped = False
    for position, word in enumerate(words):
        name = posixpath.basename(word)
        if word in _KEYWORDS or re.match(r"\w+=", word) or (wrapped and re.fullmatch(_WRAPPER_ARGUMENT, word)):
            continue
        yield Start(word)
        if ROOT.match(word):
            return
        if name not in _WRAPPERS:
            yield from _scripts("python" if re.fullmatch(r"python[\d.]*", name) else name, words[position + 1 :])
            return
        wrapped = True


def _scripts(program: str, arguments: list[str]) -> Iterator[Start]:
    if program in SHELLS and arguments[:1] in (["-c"], ["-lc"]) and len(arguments) > 1:
        for inner in _split(arguments[1]):
            yield from starts_of(inner)
    elif program in _INTERPRETERS:
        scripts = [word for word in arguments if word != "run" and not re.fullmatch(r"-[uBSIx]|--no-.*", word)]
        yield from (Start(script, program) for script in scripts[:1])
