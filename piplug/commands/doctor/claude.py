"""Claude Code's installs and folders: what pi does not load of them, and why."""

from collections.abc import Iterator
from itertools import chain

from piplug.claude.config import CLAUDE_CONSENT, FOLDERS_OFF, ClaudeConfig
from piplug.claude.files import InstallReader
from piplug.claude.folders import with_tilde
from piplug.claude.reading import FolderReader, Reading
from piplug.claude.review import review
from piplug.commands.doctor.findings import finding
from piplug.install.context import Context
from piplug.install.declared import declared_notices
from piplug.install.folders import (
    is_user_folder_accepted,
    left_behind_here,
    projects_here,
    user_has_configuration,
    user_key,
)
from piplug.install.precedence import claude_installs, installed
from piplug.results import Finding
from piplug.util import text

_SETUP, _TRUST = "Run `piplug setup`", "Run `piplug trust`"


def check_installs(context: Context) -> Iterator[Finding]:
    settings = context.index.settings
    if not settings.get(CLAUDE_CONSENT):
        if FOLDERS_OFF not in settings and (names := [i.name for i in context.claude_installs if i.enabled]):
            yield finding("warning", f"pi does not load Claude Code's {text.listing(names)}", _SETUP)
        return
    installs = claude_installs(context, installed(context))
    for install, hidden in installs:
        if hidden and install.enabled:
            message = "Claude Code's plugin of that name does not load, since piplug has one"
            yield finding("note", message, f"Run `piplug remove {install.name}` to use Claude Code's", install.name)
    reader = InstallReader(ClaudeConfig(context.warn), context.layout, context.cwd, remember=False)
    for standing in review(reader, context.index, installs).standings:
        if standing.cause:
            hint = "Repair or disable it in Claude Code"
            yield finding("warning", f"pi does not load it: {standing.cause}", hint, standing.install.name)
        elif standing.waits:
            yield finding("warning", "Its new or changed code waits for your yes", _SETUP, standing.install.name)


def check_folders(context: Context) -> Iterator[Finding]:
    settings, reader = context.index.settings, FolderReader(context.layout, remember=False)
    is_offered = FOLDERS_OFF not in settings
    if is_user_folder_accepted(context):
        yield from _check_reading(reader.user(), in_use=True)
    elif is_offered and user_has_configuration(reader, own := reader.user()):
        message = f"Your Claude Code configuration in `{own.folder.name}`, with its rules, is not used in pi"
        yield finding("note" if user_key() in settings else "warning", message, _SETUP)
    for project in projects_here(context, reader):
        if not (project.answer or is_offered):
            continue
        subject = f"The Claude Code configuration in `{with_tilde(project.root)}`"
        if project.waits and not project.faults:
            state = "has changed, and what is new is off" if project.is_trusted else "is not trusted, so it is off"
            yield finding("warning" if project.is_worth_asking else "note", f"{subject} {state}", _TRUST)
        for reading in project.readings:
            yield from _check_reading(reading, in_use=project.is_trusted)
    if is_offered:
        yield from (finding("warning", line, "Install those that you want in pi") for line in declared_notices(context))
        for line in chain.from_iterable(left_behind_here(context).values()):
            yield finding("note", f"Left behind, with no effect in pi: {line}", "It still works in Claude Code")


def _check_reading(reading: Reading, *, in_use: bool) -> Iterator[Finding]:
    if fault := reading.settings.fault:
        yield finding("error", f"{fault}, so its hooks and rules are unknown", "Correct the file")
    if in_use:
        yield from (finding("warning", problem, "Correct the file") for problem in reading.problems)
