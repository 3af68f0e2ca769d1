"""The commands that a plugin declares: whether they can start at all."""

from __future__ import annotations

import os
import posixpath
import re
import shlex
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from piplug.audit.faults import Fault, declared_in
from piplug.audit.rules import Severity
from piplug.model import Inventory, Json
from piplug.store.paths import within

_ROOT = re.compile(r"\$\{CLAUDE_PLUGIN_ROOT(?::-[^}]*)?\}|\$CLAUDE_PLUGIN_ROOT\b")
_QUOTED = re.compile(r""""(?:\$\([^()]*\)|[^"\\]|\\.)*"|'[^']*'|\\.|(?<!\S)\w+=\S*""", re.DOTALL)
_INTERPRETER = re.compile(r"(ba|z|da)?sh|source|\.|python[\d.]*|node|bun|deno|tsx|ruby|perl|pwsh|php|uv")
_SHELLS = ("sh", "bash", "zsh", "dash", "source", ".")
_BEFORE_PROGRAM = re.compile(r"\w+=.*|exec|env|nohup|command|time|if|then|else|elif|do|!|\{", re.DOTALL)
_GUARDED = re.compile(r"\[ +(! +)?-[efxrs] |\btest +-[efxrs] |\|\|")
# What a first run installs or compiles.
_BUILT_LATER = ("node_modules", ".venv", "venv", "target")


class Command(NamedTuple):
    subject: str
    file: str
    needle: str
    words: list[str] | None  # nothing if a shell reads `needle`
    starts: bool = True  # by itself, and with a file system of its own to rely on
    in_project: bool = False  # its working folder is the user's project

    @property
    def text(self) -> str:
        return self.needle if self.words is None else " ".join(self.words)


def declared_commands(inventory: Inventory) -> Iterator[Command]:
    def words(config: Json) -> list[str]:
        return [config["command"], *config.get("args", ())]

    for hook in inventory["hooks"]:
        if (handler := hook["handler"])["type"] == "command":
            direct = words(handler) if "args" in handler else None
            subject, file = f"A `{hook['event']}` hook", declared_in(hook["file"])
            posix = handler.get("shell") != "powershell"
            yield Command(
                subject, file, handler["command"], direct, posix, "air" not in handler and "owner" not in hook
            )
    for server in (*inventory["mcp_servers"], *inventory["lsp_servers"], *inventory["monitors"]):
        config, subject, file = server["config"], f"`{server['name']}`", declared_in(server["file"])
        if config["type"] == "stdio":
            yield Command(subject, file, config["command"], None if server in inventory["monitors"] else words(config))
        if helper := config.get("headersHelper"):
            yield Command(subject, file, helper, None)
    for document in (*inventory["skills"], *inventory["commands"]):
        for span in document.get("spans", ()):
            yield Command(f"`{document['name']}`", declared_in(document["path"]), span, None, starts=False)


def check_commands(root: str, commands: Sequence[Command]) -> Iterator[Fault]:
    made_executable = any("chmod" in command.text for command in commands)
    for command in commands:
        if not command.starts:
            continue
        if command.words is None and _ROOT.search(_QUOTED.sub("", command.needle)):
            message = f"{command.subject} breaks where the plugin's path has a space"
            yield Fault("unquoted-root", message, command.file, command.needle)
        for words in [command.words] if command.words is not None else _simple_commands(command.needle):
            for fault in _check_start(root, command, words):
                softer = fault.rule == "not-executable" and made_executable
                yield fault._replace(ceiling="warning") if softer else fault


def _simple_commands(line: str) -> Iterator[list[str]]:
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


def _check_start(root: str, command: Command, words: list[str]) -> Iterator[Fault]:
    while words and _BEFORE_PROGRAM.fullmatch(words[0]):
        words = words[1:]
    if not words:
        return
    program, interpreter = words[0], posixpath.basename(words[0])
    if _ROOT.match(program) or not _INTERPRETER.fullmatch(interpreter):
        yield from _check_file(root, command, program, None)
    elif interpreter in _SHELLS and words[1:2] in (["-c"], ["-lc"]) and len(words) > 2:
        for inner in _simple_commands(words[2]):
            yield from _check_start(root, command, inner)
    elif script := next(
        (word for word in words[1:] if word != "run" and not re.fullmatch(r"-[uBSIx]|--no-.*", word)), ""
    ):
        yield from _check_file(root, command, script, interpreter)


def _check_file(root: str, command: Command, word: str, interpreter: str | None) -> Iterator[Fault]:
    def fault(rule: str, message: str, ceiling: Severity = "error") -> Fault:
        needle = command.needle if command.words is None else word
        return Fault(rule, f"{command.subject} runs {message}", command.file, needle, ceiling=ceiling)

    if not (start := _ROOT.match(word)):
        relative = "/" in word and not word.startswith(("/", "../")) and "/../" not in word and "\0" not in word
        if command.in_project and relative and "cd " not in command.text and os.path.isfile(f"{root}/{word}"):
            yield fault("missing-script", f"`{word}` from the user's project, not from the plugin", "warning")
        return
    rest = word[start.end() :]
    if not rest.startswith("/") or re.search(r"[$*?`{\\\0]", rest):
        return
    path = posixpath.normpath(rest.lstrip("/"))
    location = f"{root}/{path}"
    if within(path, ".."):
        yield fault("missing-script", f"`{path}`, which is outside the plugin and is not installed with it")
    elif not any(os.path.exists(location + suffix) for suffix in (("", ".js") if interpreter == "node" else ("",))):
        allowed = _GUARDED.search(command.text) or not set(path.split("/")).isdisjoint(_BUILT_LATER)
        yield fault("missing-script", f"`{path}`, which the plugin does not have", "warning" if allowed else "error")
    elif os.path.isfile(location):
        if not interpreter and not os.stat(location).st_mode & 0o100:
            yield fault("not-executable", f"`{path}` directly, but it is not executable")
        with open(location, "rb") as file:
            first = file.readline(512)
        if first.startswith(b"#!") and first.endswith(b"\r\n") and interpreter in (None, *_SHELLS):
            message = f"{command.subject} runs `{path}`, whose lines end in CRLF"
            yield Fault("crlf-shebang", message, path, line=1, evidence=first.decode(errors="replace")[:-1])
