"""`audit`, and its report for a terminal."""

import json
import os
import re
from collections.abc import Iterator
from importlib import import_module
from typing import Any, cast

import click

from piplug.audit.formats import wording
from piplug.audit.report import Report
from piplug.audit.rules import THRESHOLDS, explain
from piplug.cli import flags
from piplug.cli.behaviours import difference_lines
from piplug.cli.invocation import Invocation
from piplug.cli.lines import Line, format_line, styled
from piplug.errors import from_os_error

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


@click.command()
@click.argument("target", metavar="[PATH|SOURCE]", required=False, type=click.Path(readable=False))
@click.option("--installed", is_flag=True, help="Audit your plugins, this project's and Claude Code's.")
@click.option("--base", metavar="REV", help="Audit only what changed since this revision, and say how.")
@click.option("--format", "style", type=click.Choice(list(SUFFIXES.values())), default="text", help="What to print.")
@click.option("--save", multiple=True, metavar="FILE", callback=_reports, help="Also write a report, by suffix.")
@click.option("--fail-on", type=click.Choice(THRESHOLDS), help="The mildest finding that exits 1.  [default: error]")
@click.option("--shard", metavar="I/N", default="1/1", callback=_shard, help="Audit one of N shares of the entries.")
@click.option("--config", metavar="FILE", help="Severities and suppressions.  [default: piplug-audit.toml]")
@click.option("--no-config", is_flag=True, help="Ignore the audited folder's config file.")
@click.option("--cache", metavar="DIR", help="Where fetched trees are kept.")
@click.option("--path", metavar="DIR", help="The folder to audit inside the source.")
@click.option("--sha256", metavar="HEX", help="The checksum that a zip must have.")
@click.option("--allow-local", is_flag=True, help="Let entries point at loopback and at local repositories.")
@click.option("--explain", "rule", metavar="RULE", help="Describe a rule, and audit nothing.")
@flags.offline
@flags.json
@click.pass_obj
def audit(run: Invocation, /, style: str, save: dict[str, str], rule: str | None, **rest: Any) -> int:
    """Check a marketplace or plugin without running any of it."""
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


def _report(result: Report, width: int) -> Iterator[Line]:
    # The gravest come last, where a terminal leaves them in sight.
    for finding in sorted(result["findings"], key=lambda finding: -list(_COLOURS).index(finding["severity"])):
        label = styled(f"{finding['severity']}[{finding['rule']}]", _COLOURS[finding["severity"]])
        yield [label, " ", styled(f"{finding['plugin']}: " if finding["plugin"] else "", "bold"), finding["message"]]
        yield [styled("  at   ", "dim"), wording.location(finding)]
        if finding["evidence"]:
            yield [styled("     | ", "dim"), finding["evidence"]]
        if finding["severity"] != "note":
            yield [styled("  fix  ", "dim"), finding["fix"]]
        yield ""
    for change in result["changes"]:
        yield [styled(change["name"], "bold"), f" {wording.movement(change)}"]
        yield from difference_lines(change, 20)
        yield from ([styled("  note    ", "yellow"), note] for note in wording.caveats(change))
        yield ""
    for finding in result["suppressed"]:
        yield [styled(f"suppressed[{finding['rule']}] ", "dim"), f"{wording.location(finding)}: {finding['reason']}"]
    yield from ([styled("skipped ", "yellow"), line] for line in wording.skipped(result))
    yield styled(wording.summary(result), "bold")
