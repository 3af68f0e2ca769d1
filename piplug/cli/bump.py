"""The arguments of `marketplace bump`, and its report for a terminal."""

import os
from collections.abc import Iterator, Sequence
from typing import Any

from piplug.audit.formats import bump as wording
from piplug.audit.report import BumpResult
from piplug.cli.audit import change_lines, finding_lines
from piplug.cli.invocation import Invocation
from piplug.cli.lines import Line, styled
from piplug.commands.bump import catalog_folder
from piplug.model.names import is_name


def run_bump(run: Invocation, arguments: Sequence[str], style: str, **flags: Any) -> int:
    run.as_json |= style == "json"
    cwd, path, names = run.console.cwd or os.getcwd(), None, arguments
    # An entry may share its name with a folder, so a bare word is a path only if a catalog is there, or none is here.
    if arguments and (not is_name(arguments[0]) or catalog_folder(cwd, arguments[0]) or not catalog_folder(cwd, None)):
        path, *names = arguments
    result = run.piplug.marketplace_bump(path, names, **flags)
    if run.as_json or style == "text":
        return run.finish(result, _report)
    run.console.write(wording.render(result))
    return run.finish(result, lambda *_: ())


def _report(result: BumpResult, width: int) -> Iterator[Line]:
    yield from change_lines(result["changes"])
    yield from finding_lines(result["findings"])
    for row in result["plugins"]:
        if row["status"] == "held":
            yield [styled("held ", "yellow"), styled(row["name"], "bold"), f" {wording.held(row)}"]
    yield styled(wording.summary(result), "bold")
