"""The commands that a plugin declares, and the programs and scripts that each would start."""

import posixpath
import re
from collections.abc import Iterator
from typing import NamedTuple

from piplug.model.plugins import Hook, Inventory, Server, all_servers, command_words, skills_and_commands
from piplug.util import shell

ROOT = re.compile(r"\$\{CLAUDE_PLUGIN_ROOT(?::-[^}]*)?\}|\$CLAUDE_PLUGIN_ROOT\b")
# A shell span is a command in a skill's text that runs when the skill is used.
# The inventory lists spans and the bridge runs them by this one pattern, so what is shown is what runs.
SPAN = re.compile(r"^[ \t]*```![ \t]*\n(?P<block>(?:(?!```)[\s\S])*)```|(?<!\S)!`(?P<inline>[^`\n]+)`", re.MULTILINE)
SHELLS = (*shell.SHELLS, "source", ".")
_INTERPRETERS = (*SHELLS, "python", "node", "bun", "deno", "tsx", "ruby", "perl", "pwsh", "php", "uv")
_MAX_NESTED_SHELLS = 3


class Command(NamedTuple):
    subject: str
    file: str
    marker_text: str  # as the file spells it, so that a finding can point at it
    words: list[str] | None  # None if a shell reads `marker_text`
    starts: bool = True  # piplug starts it unprompted, so what keeps it from starting can be foreseen
    in_project: bool = False  # its working folder is the user's project
    under: str = ""  # the event or server that it stands under in `file`

    @property
    def text(self) -> str:
        return self.marker_text if self.words is None else " ".join(self.words)

    def simple_commands(self) -> Iterator[list[str]]:
        return shell.simple_commands(self.marker_text) if self.words is None else iter([self.words])


class Start(NamedTuple):
    word: str  # a program or script, as written
    interpreter: str | None = None  # None if it is run directly


def hook_command(hook: Hook) -> Command:
    """For a hook of the type `command`."""
    handler = hook["handler"]
    return Command(
        f"A `{hook['event']}` hook",
        hook["file"],
        handler["command"],
        command_words(handler) if "args" in handler else None,
        starts=handler.get("shell") != "powershell",
        in_project="air" not in handler and "owner" not in hook,
        under=hook["event"],
    )


def server_commands(inventory: Inventory, server: Server) -> Iterator[Command]:
    config, subject, file = server["config"], f"`{server['name']}`", server["file"]
    if config["type"] == "stdio":
        words = None if server in inventory["monitors"] else [str(word) for word in command_words(config)]
        yield Command(subject, file, config["command"], words, in_project="cwd" not in config, under=server["name"])
    if helper := config.get("headersHelper"):
        yield Command(subject, file, helper, None, in_project=True, under=server["name"])


def declared_commands(inventory: Inventory) -> Iterator[Command]:
    yield from (hook_command(hook) for hook in inventory["hooks"] if hook["handler"]["type"] == "command")
    yield from (command for server in all_servers(inventory) for command in server_commands(inventory, server))
    for document in skills_and_commands(inventory):
        for span in document.get("spans", ()):
            yield Command(f"`{document['name']}`", document["path"], span, None, starts=False)


def starts_of(words: list[str], depth: int = 0) -> Iterator[Start]:
    """What one simple command starts: its wrappers, its program, and the script that an interpreter is given."""
    for position in shell.program_positions(words):
        yield Start(words[position])
        if ROOT.match(words[position]):
            return
        program = re.sub(r"^python[\d.]*$", "python", posixpath.basename(words[position]))
        command = words[position:]
        script_at = shell.script_position(command) if program in shell.SHELLS else None
        if script_at and command[1].startswith("-"):  # In `sh run.sh -c x`, the option belongs to the script.
            for inner in shell.simple_commands(command[script_at]) if depth < _MAX_NESTED_SHELLS else ():
                yield from starts_of(inner, depth + 1)
        elif program in _INTERPRETERS:
            scripts = [word for word in command[1:] if word != "run" and not re.fullmatch(r"-[uBSIx]|--no-.*", word)]
            yield from (Start(script, program) for script in scripts[:1])


def span_command(span: re.Match[str]) -> str:
    return (span["inline"] or span["block"]).strip()


def find_spans(body: str) -> list[str]:
    if "!`" not in body and "```!" not in body:
        return []
    return [command for span in SPAN.finditer(body) if (command := span_command(span))]
