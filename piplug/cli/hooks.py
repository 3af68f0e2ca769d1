"""`piplug hooks`, `hooks log` and `hooks test`."""

from __future__ import annotations

import json
import time
from collections.abc import Iterator
from itertools import groupby
from typing import Unpack

import click

from piplug.api import Flags
from piplug.cli import flags
from piplug.cli.invocation import Invocation
from piplug.cli.lines import Line, styled
from piplug.cli.render import table
from piplug.errors import PiplugError
from piplug.model.events import EVENTS
from piplug.model.hook_runs import HookRow, Run, TestedRun
from piplug.results import HookLogResult, HooksResult, HookTestResult

_COLOURS = {"allowed": "green", "blocked": "yellow", "asked": "cyan", "failed": "red"}
_MAX_LINES = 20  # of one output


class _ListsByDefault(click.Group):
    """`hooks` and `hooks NAME` mean `hooks list`."""

    def parse_args(self, ctx: click.Context, args: list[str]) -> list[str]:
        is_spelt_out = bool(args) and args[0] in (*self.commands, *ctx.help_option_names)
        return super().parse_args(ctx, args if is_spelt_out or ctx.resilient_parsing else ["list", *args])


@click.group(cls=_ListsByDefault, subcommand_metavar="[NAME] | COMMAND [ARGS]...")
def hooks() -> None:
    """See which hooks are active, what they did, and test one."""


@hooks.command("list")
@click.argument("name", required=False, shell_complete=flags.installed)
@flags.json
@click.pass_obj
def list_hooks(run: Invocation, /, name: str | None) -> int:
    """The hooks that pi runs in this folder, by event. The default."""
    return run.finish(run.piplug.hooks(name), _render_hooks)


def _action(hook: HookRow) -> str:
    return hook["command"] if hook["type"] == "command" else f"{hook['type']}: {hook['command']}"


def _render_hooks(result: HooksResult, width: int) -> Iterator[Line]:
    for event, group in groupby(result["hooks"], lambda hook: hook["event"]):
        yield styled(event, "bold")
        of_event = list(group)
        rows = [[f"  {hook['plugin']}", _occasion(hook), _action(hook)] for hook in of_event]
        for hook, line in zip(of_event, table(rows, width), strict=True):
            yield line
            yield from (styled(f"    {note}", "dim") for note in hook["notes"])
            if hook["obstacle"]:
                yield styled(f"    gives no verdict: {hook['obstacle']}", "red")
    if not result["hooks"]:
        yield "No hook is active."


def _occasion(hook: HookRow) -> str:
    matcher = hook["matcher"] or "*"
    return f"{matcher} if {hook['condition']}" if hook["condition"] else matcher


@hooks.command()
@click.argument("name", required=False, shell_complete=flags.installed)
@click.option("-n", "--limit", type=click.IntRange(1), default=30, show_default=True, help="How many runs to show.")
@flags.json
@click.pass_obj
def log(run: Invocation, /, name: str | None, limit: int) -> int:
    """The latest runs of hooks in pi, the newest last."""
    return run.finish(run.piplug.hooks_log(name, limit=limit), _render_log)


def _outcome(run: Run) -> str:
    return styled(run["outcome"], _COLOURS.get(run["outcome"], "plain"))


def _render_log(result: HookLogResult, width: int) -> Iterator[Line]:
    rows = [
        [
            styled(time.strftime("%b %d %H:%M:%S", time.localtime(run["time"])), "dim"),
            run["plugin"],
            f"{run['event']} {run['tool']}" if run["tool"] else run["event"],
            _outcome(run),
            f"{run['ms']:,} ms",
            f"{run['failure']}: {run['command']}" if run["failure"] else run["command"],
        ]
        for run in result["runs"]
    ]
    yield from table(rows, width) if rows else ["No run to show."]


@hooks.command("test")
@click.argument("plugin", metavar="NAME|PATH", shell_complete=flags.installed)
@click.argument("event", shell_complete=lambda _, __, typed: [name for name in EVENTS if name.startswith(typed)])
@click.option("--tool", metavar="NAME", help="The tool that the event is about. The default is Bash.")
@click.option("--input", "given", metavar="JSON", default="{}", help="The tool's input, or else the event's fields.")
@flags.consenting
@click.option("--dry-run", is_flag=True, help="Say which hooks match, and run none.")
@flags.json
@click.pass_obj
def fire(run: Invocation, /, plugin: str, event: str, tool: str | None, given: str, **shared: Unpack[Flags]) -> int:
    """Fire one event at one plugin, with no pi and no model.

    The hooks that match really run, in this folder. The tool does not. A folder that pi does not load needs your yes.

    \b
      piplug hooks test guardrails PreToolUse --input '{"command": "git push -f"}'
      piplug hooks test ./notes UserPromptSubmit --input '{"prompt": "Hello"}'
    """
    return run.finish(run.piplug.hooks_test(plugin, event, tool=tool, input=_parse(given), **shared), _render_test)


def _parse(given: str) -> dict[str, object]:
    hint = """Write it like `--input '{"command": "ls"}'`"""
    try:
        fields = json.loads(given)
    except (ValueError, RecursionError) as error:
        raise PiplugError("usage", f"`--input` is not JSON: {error}", hint) from error
    if not isinstance(fields, dict):
        raise PiplugError("usage", "`--input` is not a JSON object", hint)
    return fields


def _render_test(result: HookTestResult, width: int) -> Iterator[Line]:
    for match in result["matches"]:
        yield [styled("matched  ", "green") if match["matched"] else styled("skipped  ", "dim"), _action(match)]
        yield from (styled(f"         {line}", "dim") for line in (match["why"], *match["notes"]))
    for run in result["runs"]:
        yield ""
        yield from _render_run(run)
    if result["runs"] or result["notices"]:
        yield ""
    for notice in result["notices"]:
        yield from _labelled("Notice: ", notice)
    if result["runs"]:
        yield ["Outcome: ", styled(str(result["outcome"]), _COLOURS[str(result["outcome"])])]
    else:
        yield "No hook ran."


def _render_run(run: TestedRun) -> Iterator[Line]:
    status = "" if run["exit"] is None else f"exit {run['exit']}, "
    yield [_outcome(run), " " * (9 - len(run["outcome"])), run["command"], styled(f"  ({status}{run['ms']} ms)", "dim")]
    parts = {
        "failure": run["failure"] and f"it {run['failure']}",
        "reason": run["reason"],
        "context": run["context"],
        "new input": "" if run["updated_input"] is None else json.dumps(run["updated_input"], ensure_ascii=False),
    }
    printed = {"stdout": run["stdout"].strip(), "stderr": run["stderr"].strip()}
    parts |= {stream: output for stream, output in printed.items() if output not in parts.values()}
    for label, content in parts.items():
        yield from _labelled(f"         {label}: ", content)


def _labelled(label: str, content: str) -> Iterator[Line]:
    lines = content.splitlines()
    if len(lines) > _MAX_LINES:
        lines[_MAX_LINES:] = [f"… `--json` has {len(lines) - _MAX_LINES:,} more lines"]
    for number, line in enumerate(lines):
        yield [styled(" " * len(label) if number else label, "dim"), line]
