"""The commands that a plugin declares: whether they can start at all."""

from collections.abc import Iterator, Sequence

from piplug.audit.faults import Fault
from piplug.plugin.commands import ROOT, Command
from piplug.plugin.obstacles import Obstacle, find_obstacles
from piplug.util import shell


def check_commands(root: str, commands: Sequence[Command]) -> Iterator[Fault]:
    for command in commands:
        if command.starts and command.words is None and _has_unquoted_root(command.marker_text):
            message = f"{command.subject} breaks where the plugin's path has a space"
            yield Fault("unquoted-root", message, command.file, command.marker_text, under=command.under)
        yield from (_fault(command, obstacle) for obstacle in find_obstacles(root, command, commands))


def _has_unquoted_root(script: str) -> bool:
    quoting = shell.quoting(script)
    return any(
        quoting[found.start()] == " " and not shell.is_escaped(script, found.start()) for found in ROOT.finditer(script)
    )


def _fault(command: Command, obstacle: Obstacle) -> Fault:
    message, word = f"{command.subject} runs {obstacle.reason}", obstacle.start.word
    if obstacle.path:
        return Fault(obstacle.rule, message, obstacle.path, line=1, evidence=obstacle.first_line)
    # A project may well have a script of its own at a path that does not start at the plugin's root.
    doubtful = obstacle.allowed_for or not ROOT.match(word)
    marker_text = command.marker_text if command.words is None else word
    fault = Fault(obstacle.rule, message, command.file, marker_text, under=command.under)
    return fault._replace(ceiling="warning") if doubtful else fault
