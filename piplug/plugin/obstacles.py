"""What can be foreseen to keep a declared command from starting. `add` and the audit both go by this."""

import os
import posixpath
import re
from collections.abc import Iterator, Sequence
from itertools import islice
from typing import NamedTuple

from piplug.model.plugins import Inventory
from piplug.plugin import dead_hooks
from piplug.plugin.commands import ROOT, SHELLS, Command, Start, hook_command, server_commands, starts_of
from piplug.plugin.folder import PluginFolder
from piplug.plugin.support import hook_gap, server_gap
from piplug.plugin.triggers import is_guard
from piplug.util import shell
from piplug.util.paths import within

RULES = ("missing-script", "not-executable", "crlf-shebang", "missing-program", dead_hooks.RULE)

_ALLOWS_FOR_ABSENCE = r"\[ +(! +)?-[efxrs] |\btest +-[efxrs] |\|\|"
_CHANGES_FOLDER = r"cd |--(cwd|directory|chdir)\b"
# What a first run installs or compiles.
_BUILT_LATER = ("node_modules", ".venv", "venv", "target")
# The command looks for its program, has another to fall back on, or may find it elsewhere than on this PATH.
_FINDS_ITS_OWN = (
    r"\b(command +-[vV]|which|type|hash|source|eval|function|alias) |\bPATH=|(^|[\s;&])\. |\(\)\s*\{| -lc "
    r"|\|\|(?! *(true|exit|:))"
)
# After any of these, a word may be no program, or one that runs only on another system.
_BRANCHES_OR_NESTS = r"[`#()]|<<|\[ |\b(if|case|test|while|until) "
_BUILT_IN = (
    *(".", ":", "break", "case", "cd", "continue", "declare", "disown", "done", "echo", "esac", "exit", "export"),
    *("false", "fi", "for", "getopts", "kill", "let", "local", "mapfile", "popd", "printf", "pushd", "pwd", "read"),
    *("readarray", "readonly", "return", "select", "set", "shift", "shopt", "test", "trap", "true", "typeset"),
    *("ulimit", "umask", "unset", "until", "wait", "while", "builtin", "command", "exec", "time"),
    "python3",  # piplug lends its own where there is none
)


class Obstacle(NamedTuple):
    rule: str
    start: Start
    reason: str  # worded to follow "runs"
    allowed_for: bool = False  # the plugin may fix this itself, or do without the file
    path: str = ""  # of the plugin's file, if the fault is in that file
    first_line: str = ""


def find_obstacles(root: str, command: Command, siblings: Sequence[Command]) -> Iterator[Obstacle]:
    """The obstacles in the plugin's own files, which are the same on every machine."""
    for words in command.simple_commands() if command.starts else ():
        for start in starts_of(words):
            for obstacle in _check_file(root, command, start):
                if obstacle.rule == "not-executable" and any("chmod" in other.text for other in siblings):
                    obstacle = obstacle._replace(allowed_for=True)
                yield obstacle


def report_hooks(folder: PluginFolder, inventory: Inventory) -> None:
    """Name each hook that pi would run, and that never fires or cannot start on this machine."""
    for dead in dead_hooks.find_dead_hooks(inventory["hooks"]):
        if not hook_gap(inventory, dead.hook):
            folder.report(dead_hooks.RULE, dead.hook["file"], f"its {dead.message}. {dead.fix}")
    hooks = [hook for hook in inventory["hooks"] if hook["handler"]["type"] == "command"]
    commands = [hook_command(hook) for hook in hooks]
    subjects_by_cause: dict[tuple[str, str, str], dict[str, None]] = {}
    for hook, command in zip(hooks, commands, strict=True):
        if hook_gap(inventory, hook):
            continue
        subject = f"`{hook['event']}` {'guard' if is_guard(hook) else 'hook'}"
        for obstacle in (*find_obstacles(folder.root, command, commands), *_missing_programs(folder, command)):
            if not obstacle.allowed_for:
                subjects_by_cause.setdefault((obstacle.rule, command.file, obstacle.reason), {})[subject] = None
    for (rule, file, reason), (*others, last) in subjects_by_cause.items():
        subjects = f"{', '.join(others)} and {last} run" if others else f"{last} runs"
        folder.report(rule, file, f"its {subjects} {reason}")


def report_servers(folder: PluginFolder, inventory: Inventory) -> None:
    """Name each server and monitor that cannot start on this machine."""
    kinds = {
        "MCP server": [server for server in inventory["mcp_servers"] if not server_gap(inventory, server)],
        "language server": inventory["lsp_servers"],
        "monitor": inventory["monitors"],
    }
    # A hook may prepare the server's files.
    hooks = [hook_command(hook) for hook in inventory["hooks"] if hook["handler"]["type"] == "command"]
    for kind, servers in kinds.items():
        for server in servers:
            for command in server_commands(inventory, server):
                obstacles = list(find_obstacles(folder.root, command, [command, *hooks]))
                if "PATH" not in server["config"].get("env", {}):
                    obstacles += _missing_programs(folder, command)
                for obstacle in obstacles:
                    if not obstacle.allowed_for:
                        message = f"its {kind} {command.subject} runs {obstacle.reason}"
                        folder.report(obstacle.rule, command.file, message)


def _own_path(word: str) -> str | None:
    """The path within the plugin that `word` names, if no more than the plugin's root must be filled in."""
    root = ROOT.match(word)
    rest = word[root.end() :] if root else ""
    if not rest.startswith("/") or re.search(r"[$*?`{\\\0]", rest):
        return None
    return posixpath.normpath(rest.lstrip("/"))


def _first_line(location: str) -> str:
    with open(location, "rb") as file:
        return file.readline(512).decode(errors="replace")


def _check_file(root: str, command: Command, start: Start) -> Iterator[Obstacle]:
    word, interpreter = start
    if (path := _own_path(word)) is None:
        is_path = "/" in word or (interpreter is not None and "." in word)
        relative = is_path and not word.startswith(("/", "../")) and "/../" not in word and "\0" not in word
        is_own = relative and os.path.isfile(f"{root}/{word}")
        if is_own and command.in_project and not re.search(_CHANGES_FOLDER, command.text):
            yield Obstacle("missing-script", start, f"`{word}` from the user's project, not from the plugin")
        return
    location = f"{root}/{path}"
    if within(path, ".."):
        yield Obstacle("missing-script", start, f"`{path}`, which is outside the plugin and is not installed with it")
    elif not (os.path.exists(location) or (interpreter == "node" and os.path.exists(f"{location}.js"))):
        built_later = any(part in _BUILT_LATER for part in path.split("/"))
        allowed = built_later or bool(re.search(_ALLOWS_FOR_ABSENCE, command.text))
        yield Obstacle("missing-script", start, f"`{path}`, which the plugin does not have", allowed)
    elif os.path.isfile(location):
        if not interpreter and not os.stat(location).st_mode & 0o100:
            yield Obstacle("not-executable", start, f"`{path}` directly, but it is not executable")
        first = _first_line(location)
        if first.startswith("#!") and first.endswith("\r\n") and interpreter in (None, *SHELLS):
            reason = f"`{path}`, whose lines end in CRLF"
            yield Obstacle("crlf-shebang", start, reason, path=path, first_line=first[:-1])


def _missing_programs(folder: PluginFolder, command: Command) -> Iterator[Obstacle]:
    """Only what the command surely runs is looked for, since a wrong warning is a fault too."""
    if re.search(_FINDS_ITS_OWN, command.text):
        return
    has_branches = re.search(_BRANCHES_OR_NESTS, command.text)
    commands = command.simple_commands()
    if has_branches and command.words is None:
        opening = re.split(_BRANCHES_OR_NESTS, command.text.lstrip().removeprefix("if "))[0]
        commands = islice(shell.simple_commands(opening), 1)
    for words in commands:
        direct = (start for start in starts_of(words) if not start.interpreter)
        for start in islice(direct, 1 if has_branches else None):
            path = _own_path(start.word)
            if path is None and _is_absent(start.word) and not folder.is_file(f"bin/{start.word}"):
                yield Obstacle("missing-program", start, _describe_absent(start.word))
            elif path and not within(path, "..") and folder.is_file(path):
                first = _first_line(f"{folder.root}/{path}")
                for program, interpreter in starts_of(first[2:].split()) if first.startswith("#!") else ():
                    if not interpreter and _is_absent(program):
                        yield Obstacle("missing-program", start, f"`{path}` with {_describe_absent(program)}")


def _is_absent(program: str) -> bool:
    if re.fullmatch(r"~?(/[\w.+-]+)+", program):
        return not os.path.exists(os.path.expanduser(program))
    if program in _BUILT_IN or not re.fullmatch(r"[A-Za-z][\w.+-]*", program):
        return False
    return not any(os.access(os.path.join(folder, program), os.X_OK) for folder in os.get_exec_path())


def _describe_absent(program: str) -> str:
    return f"`{program}`, which is not on {'this machine' if '/' in program else 'your PATH'}"
