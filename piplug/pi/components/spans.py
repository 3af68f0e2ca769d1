"""Running one shell span of a skill, if the person's settings and the hooks allow it."""

import os
import re
from collections.abc import Mapping
from typing import NamedTuple

from piplug.claude.watch import CodeWatch
from piplug.errors import PiplugError
from piplug.pi import runner
from piplug.pi.channel import Host, Refused, explain
from piplug.pi.hooks.calls import Gate, ToolOutput
from piplug.pi.hooks.results import exit_one_meaning
from piplug.pi.plugins import Component
from piplug.pi.session import PiSession
from piplug.pi.shell import is_plain
from piplug.pi.tools.mapping import to_claude
from piplug.plugin.support import OPTION
from piplug.store.layout import ancestors, claude_folder
from piplug.util import text
from piplug.util.documents import parse_object, read_file

SECONDS = 120
MAX_OUTPUT = 30_000
SETTING = "disableSkillShellExecution"


class SpanFailed(Exception):
    """Its text names the command, and has its output."""


class Span(NamedTuple):
    shown: str  # what hooks judge: the command with its values written in
    script: str  # what runs: the command with a variable for each value
    values: dict[str, str]


def check_span(host: Host, session: PiSession, component: Component, command: str) -> None:
    """Raises `Refused` unless `command`, as the skill spells it, may run."""
    _check_settings(host, session)
    if command not in component.document.get("spans", ()):
        raise Refused("it was not there when the plugin was accepted")
    if (its := component.plugin.configuration) and its["project"]:
        watch = CodeWatch(its["project"], its["scripts"][component.document["path"]])
        if changed := watch.changed():
            raise Refused(f"{text.listing(changed, 3)} changed after you accepted it; run `/plugin trust`")
    if OPTION.search(command):
        raise Refused("an option cannot be part of a shell command")


def _check_settings(host: Host, session: PiSession) -> None:
    """The setting only takes something away, so a project's counts whether or not the project is trusted."""
    in_project = (".pi/settings.json", ".claude/settings.json", ".claude/settings.local.json")
    files = [os.path.join(folder, "settings.json") for folder in (claude_folder(), session.layout.agent)]
    files += [os.path.join(folder, name) for folder in ancestors(session.cwd) for name in in_project]
    for file in filter(os.path.exists, files):
        try:
            content = read_file(file)
        except (OSError, PiplugError) as error:
            raise Refused(f"`{file}` cannot be read, and may set `{SETTING}`") from error
        try:
            if parse_object(content, file, "bad-config").get(SETTING) not in (None, False):
                raise Refused(f"`{SETTING}` is set")
        except PiplugError as error:
            session.warn(host, explain(error))
            if re.search(rf"{SETTING}(?!\W*false)".encode(), content.replace(b"\0", b"")):
                raise Refused(f"`{file}` is not valid JSON, and names `{SETTING}`") from error


def run_span(gate: Gate, component: Component, span: Span, variables: dict[str, str], *, typed: bool) -> str:
    """Its output. Raises `Refused` if it does not run, and `SpanFailed` if it fails or a rule stops it."""
    host, calls, session = gate.host, gate.calls, gate.calls.session
    failed = False

    def perform(given: Mapping[str, object]) -> ToolOutput:
        nonlocal failed
        rewritten = given["command"] != span.shown
        if rewritten and not all(map(is_plain, span.values.values())):
            raise Refused("a hook rewrote it, and the punctuation in these arguments could then be read as code")
        shell = host.ask("shell")
        script = f"exec 2>&1; {shell.get('prefix', '')}\n{calls.launchers.prelude()}"
        script += str(given["command"]) if rewritten else span.script
        # The empty word is the shell's own `$0`, for when no argument has replaced that.
        command = [os.path.expanduser(shell.get("path") or runner.bash()), "-c", script, ""]
        env = {**os.environ, **session.environment, **variables, **span.values}
        done = runner.run(host, command, cwd=session.folder_of(gate.agent_id), env=env, seconds=SECONDS)
        failed = done.code != 0 and not (done.code == 1 and exit_one_meaning(str(given["command"])))
        return _outcome(done, failed=failed)

    fields = {"tool_use_id": os.urandom(8).hex(), "command_name": component.name, "command_source": "plugin"}
    fields["invoked_by"] = "user" if typed else "model"
    given = {"command": span.shown}
    call, named = to_claude("bash", given, session.cwd, ()), f"its command `{text.shorten(span.shown, 100)}`"
    verdict = calls.hooks.fire(host, "PreSkillShellCommand", fields, call)
    if reason := verdict.reason("block", "stop", "ask"):
        raise Refused(reason)
    try:
        output = gate.call("bash", given, perform)
    except Refused as refusal:
        # As in Claude Code, a rule stops the whole skill, which may make no sense without the command.
        rules = calls.permissions
        if rules.covering("deny", call, gate.agent_id) or rules.covering("ask", call, gate.agent_id):
            raise SpanFailed(f"{named} did not run:\n{refusal}") from refusal
        raise
    if failed:
        raise SpanFailed(f"{named} failed:\n{output}")
    return output


def _outcome(done: runner.Finished, *, failed: bool) -> ToolOutput:
    output = done.stdout.rstrip("\n")
    lines = [output[:MAX_OUTPUT]] if output else []
    if len(output) > MAX_OUTPUT:
        lines.append(f"[Cut from {len(output):,} characters]")
    if done.code is None:
        lines.append("[The command was stopped]")
    elif failed:
        lines.append(f"[The command exited with status {done.code}]")
    return ToolOutput("\n".join(lines) or "(no output)", failed=failed)
