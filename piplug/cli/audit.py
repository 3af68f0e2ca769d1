"""`audit` and `validate`, and their report for a terminal."""

import json
import os
import re
from collections.abc import Iterator, Sequence
from importlib import import_module
from typing import Any, cast

import click

from piplug.audit.baseline import BASELINE
from piplug.audit.formats import wording
from piplug.audit.report import EntryChange, Finding, Report, plugins_of
from piplug.audit.rules import THRESHOLDS, explain
from piplug.cli import flags
from piplug.cli.behaviours import difference_lines
from piplug.cli.invocation import Invocation
from piplug.cli.lines import Line, format_line, styled
from piplug.errors import from_os_error
from piplug.util import text

SUFFIXES = {".txt": "text", ".json": "json", ".sarif": "sarif", ".md": "markdown", ".html": "html"}
_COLOURS = {"error": "red", "warning": "yellow", "note": "cyan"}


def _shard(ctx: click.Context, param: click.Parameter, value: str) -> tuple[int, int]:
    if not (found := re.fullmatch(r"(\d{1,6})/(\d{1,6})", value)):
        raise click.BadParameter("write it as `I/N`, such as `2/4`")
    return int(found[1]), int(found[2])


def _reports(ctx: click.Context, param: click.Parameter, files: tuple[str, ...]) -> dict[str, str]:
    formats = {file: SUFFIXES.get(os.path.splitext(file)[1].lower(), "") for file in files}
    if not all(formats.values()):
        raise click.BadParameter(f"the name must end in one of {', '.join(SUFFIXES)}")
    return formats


_OPTIONS = (
    click.option("--installed", is_flag=True, help="Audit your plugins, this project's and Claude Code's."),
    click.option("--base", metavar="REV", help="Audit only what changed since this revision, and say how."),
    click.option(
        "--format", "style", type=click.Choice(list(SUFFIXES.values())), default="text", help="What to print."
    ),
    click.option("--save", multiple=True, metavar="FILE", callback=_reports, help="Also write a report, by suffix."),
    click.option(
        "--fail-on", type=click.Choice(THRESHOLDS), help="The mildest finding that exits 1.  [default: error]"
    ),
    click.option(
        "--shard", metavar="I/N", default="1/1", callback=_shard, help="Audit one of N shares of the entries."
    ),
    click.option("--config", metavar="FILE", help="Severities and suppressions.  [default: piplug-audit.toml]"),
    click.option("--no-config", is_flag=True, help="Ignore the audited folder's config and baseline."),
    click.option("--baseline", metavar="FILE", help=f"Findings that do not fail.  [default: {BASELINE}]"),
    click.option("--no-baseline", is_flag=True, help="Report the baseline's findings too."),
    click.option("--write-baseline", is_flag=True, help="Record today's findings, so that only new ones fail."),
    click.option("--cache", metavar="DIR", help="Where fetched trees are kept."),
    click.option("--path", metavar="DIR", help="The folder to audit inside the source."),
    click.option("--sha256", metavar="HEX", help="The checksum that a zip must have."),
    click.option("--allow-local", is_flag=True, help="Let entries point at loopback and at local repositories."),
    click.option("--explain", "rule", metavar="RULE", help="Describe a rule, and audit nothing."),
)


def _options(command: flags.F) -> flags.F:
    for option in reversed(_OPTIONS):
        command = option(command)
    return command


@click.command()
@click.argument("target", metavar="[PATH|SOURCE]", required=False, type=click.Path(readable=False))
@_options
@flags.offline
@flags.json
@click.pass_obj
def audit(run: Invocation, /, **arguments: Any) -> int:
    """Check a marketplace or plugin without running any of it."""
    return _audit(run, **arguments)


@click.command()
@click.argument("target", metavar="[PATH]", required=False, type=click.Path(readable=False))
@_options
@flags.json
@click.pass_obj
def validate(run: Invocation, /, **arguments: Any) -> int:
    """Check your plugin or marketplace, with no request: `audit --offline`."""
    return _audit(run, offline=True, is_path=True, **arguments)


def _audit(run: Invocation, style: str, save: dict[str, str], rule: str | None, **rest: Any) -> int:
    run.as_json |= style == "json"
    if rule is not None:
        about = explain(rule)
        return run.finish({"ok": True, "warnings": [], "rule": about}, lambda *_: _explanation(about))
    result = cast(Report, run.piplug.audit(**rest))
    for file, saved in save.items():
        try:
            with open(os.path.join(run.console.cwd or "", file), "w", encoding="utf-8") as report:
                report.write(_render(saved, result))
        except OSError as error:
            raise from_os_error(error) from error
    if run.as_json or style == "text":
        return run.finish(result, _report)
    run.console.write(_render(style, result))
    return run.finish(result, lambda *_: ())


def _render(style: str, result: Report) -> str:
    if style == "text":
        return "".join(f"{format_line(line)}\n" for line in _report(result, 0))
    if style == "json":
        return json.dumps(result) + "\n"
    return str(import_module(f"piplug.audit.formats.{style}").render(result))


def _explanation(rule: dict[str, str]) -> Iterator[Line]:
    severity = styled(rule["severity"], _COLOURS[rule["severity"]])
    yield [styled(rule["id"], "bold"), " (", severity, f"): {rule['summary']}"]
    yield from ("", rule["reason"], "", [styled("fix: ", "cyan"), rule["fix"]])


def finding_lines(findings: Sequence[Finding]) -> Iterator[Line]:
    # The gravest come last, where a terminal leaves them in sight.
    for finding in sorted(findings, key=lambda finding: -list(_COLOURS).index(finding["severity"])):
        label = styled(f"{finding['severity']}[{finding['rule']}]", _COLOURS[finding["severity"]])
        plugins = text.first_few(plugins_of(finding), 3)
        yield [label, " ", styled(f"{plugins}: " if plugins else "", "bold"), finding["message"]]
        yield [styled("  at   ", "dim"), wording.location(finding)]
        if finding["evidence"]:
            yield [styled("     | ", "dim"), finding["evidence"]]
        if finding["severity"] != "note":
            yield [styled("  fix  ", "dim"), finding["fix"]]
        yield ""


def change_lines(changes: Sequence[EntryChange]) -> Iterator[Line]:
    for change in changes:
        yield [styled(change["name"], "bold"), f" {wording.movement(change)}"]
        yield from difference_lines(change, 20)
        yield from ([styled("  note    ", "yellow"), note] for note in wording.caveats(change))
        yield ""


def _report(result: Report, width: int) -> Iterator[Line]:
    yield from finding_lines(result["findings"])
    yield from change_lines(result["changes"])
    for finding in result["suppressed"]:
        yield [styled(f"suppressed[{finding['rule']}] ", "dim"), f"{wording.location(finding)}: {finding['reason']}"]
    yield from ([styled("skipped ", "yellow"), line] for line in wording.skipped(result))
    if "baseline" in result:
        yield f"Wrote {result['baseline']}"
    yield styled(wording.summary(result), "bold")
