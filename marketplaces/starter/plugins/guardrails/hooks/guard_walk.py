"""Finds the programs that a script would really run: through wrappers, nested shells, pipes, `cd` and variables."""

from __future__ import annotations

import os
import re

from guard_rules import Blocked, Place, check_program, check_write, operands
from guard_syntax import STAR, UNKNOWN, VARIABLE, Command, parse

SHELLS = {"sh", "bash", "zsh", "dash", "ksh", "ash", "fish", "su"}
KEYWORDS = {"!", "{", "if", "then", "elif", "else", "while", "until", "do"}
DECLARATIONS = {"export", "local", "readonly", "declare"}
# Programs that run the rest of their arguments, each with its options that take a value.
WRAPPERS = {
    "builtin": "",
    "busybox": "",
    "command": "",
    "doas": "-u -C",
    "env": "-u -C --unset --chdir",
    "exec": "-a",
    "ionice": "-c -n",
    "nice": "-n --adjustment",
    "nohup": "",
    "setsid": "",
    "stdbuf": "-i -o -e",
    "sudo": "-u -g -h -p -C -D -R -T -U --user --group --chdir",
    "time": "-f -o",
    "timeout": "-k -s --kill-after --signal",
    "xargs": "-a -d -E -I -L -n -P -s",
}

_ASSIGNMENT = re.compile(r"([A-Za-z_]\w*)=(.*)", re.DOTALL)
_REFERENCE = re.compile(f"{VARIABLE}(\\w+){VARIABLE}")
_COMMAND_OPTION = re.compile(r"-[A-Za-z]*c[A-Za-z]*|--command")


def check_script(text: str, place: Place) -> None:
    """Raises Blocked for the first destructive command in `text`."""
    _check_list(parse(text), place)


def _check_list(commands: list[Command], place: Place) -> None:
    function = None
    for command in commands:
        for subshell in command.subshells:
            _check_list(subshell, place.copy())
        for target in command.writes:
            check_write(_expand(target, place), place)
        if command.defines_function:
            function = command.words[-1:]
        elif command.words[:1] == ["}"]:
            function = None
        elif command.piped_from and command.words[:1] == command.piped_from.words[-1:] == function:
            raise Blocked(
                "it is a fork bomb, which starts processes until the machine stops responding",
                "to test under load, start a fixed number of workers under `timeout`",
            )
        else:
            _check_command([_expand(word, place) for word in command.words], _input(command, place), place)


def _expand(word: str, place: Place) -> str:
    return _REFERENCE.sub(lambda match: place.variables.get(match[1], UNKNOWN), word)


def _input(command: Command, place: Place) -> str:
    """The command's standard input, where the script spells it out."""
    text, source = command.stdin, command.piped_from
    if not text and source and source.words:
        if source.words[0] in ("echo", "printf"):
            text = " ".join(source.words[1:]).removeprefix("-e ").removeprefix("-n ").replace("\\n", "\n")
        elif source.words[0] == "cat":
            return _input(source, place)
    return _expand(text, place)


def _check_command(words: list[str], stdin: str, place: Place) -> None:
    while words and words[0] in KEYWORDS:
        words = words[1:]
    if words and words[0] in DECLARATIONS:
        words = operands(words[1:])
    assignments = {}
    while words and (assignment := _ASSIGNMENT.fullmatch(words[0])):
        assignments[assignment[1]] = assignment[2]
        words = words[1:]
    if not words:
        place.variables.update(assignments)
        return

    program, args = os.path.basename(words[0]), words[1:]
    if program in WRAPPERS:
        _check_wrapped(program, args, stdin, place)
    elif program in SHELLS:
        shell = place.copy()
        shell.variables.update(assignments)
        check_script(_shell_script(args, stdin), shell)
    elif program == "eval":
        check_script(" ".join(args), place)
    elif program in ("for", "read"):
        place.variables.update(dict.fromkeys(operands(args) if program == "read" else args[:1], UNKNOWN))
    elif program in ("cd", "pushd", "popd"):
        default = place.variables["HOME"] if program == "cd" and not args else UNKNOWN
        place.change_directory(next(iter(operands(args)), default))
    else:
        check_program(program, args, stdin, place)


def _check_wrapped(wrapper: str, args: list[str], stdin: str, place: Place) -> None:
    while args and args[0].startswith("-"):
        option, args = args[0], args[1:]
        if wrapper == "command" and option in ("-v", "-V"):
            return
        if option in WRAPPERS[wrapper].split() and args:
            if option == "--chdir" or (wrapper, option) in (("env", "-C"), ("sudo", "-D")):
                place = place.copy()
                place.change_directory(args[0])
            args = args[1:]
    if wrapper == "timeout":
        args = args[1:]
    elif wrapper == "xargs" and args:
        args, stdin = args + stdin.split(), ""
    _check_command(args, stdin, place)


def _shell_script(args: list[str], stdin: str) -> str:
    for index, arg in enumerate(args):
        if _COMMAND_OPTION.fullmatch(arg):
            return next(iter(operands(args[index + 1 :])), "")
    return "" if operands(args) and "-s" not in args else stdin.replace(STAR, "*")
