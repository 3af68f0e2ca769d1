"""`doctor`: what is wrong here, each with its next step. It runs none of a plugin's code, and changes nothing."""

from __future__ import annotations

from collections.abc import Iterator

from piplug.commands.doctor import active, claude, installed, machine
from piplug.commands.doctor.findings import SEVERITIES, finding, from_error
from piplug.errors import PiplugError, as_error
from piplug.install.context import Context
from piplug.install.engine import Survey, as_piplug, survey
from piplug.results import DoctorResult, Finding
from piplug.util import text
from piplug.util.threads import Task


def doctor(context: Context) -> DoctorResult:
    context.ui.progress("Checking")
    unique = {(one["plugin"], one["message"]): one for one in _findings(context)}
    findings = sorted(unique.values(), key=lambda one: SEVERITIES.index(one["severity"]))
    errors = []
    if number := sum(one["severity"] == "error" for one in findings):
        errors.append(PiplugError("findings", f"Found {text.count(number, 'error')}", "Take the step under each"))
    return {**context.result(errors), "plugins": [], "findings": findings}


def _findings(context: Context) -> Iterator[Finding]:
    surveying = Task(lambda: survey(context))  # The engine's process works while this one reads the store.
    yield from _guarded(machine.check_pi(context))
    yield from _guarded(machine.check_stub(context))
    checks = (installed.check_installed, claude.check_installs, claude.check_folders)
    found = [one for check in checks for one in _guarded(check(context))]
    yield from found
    yield from _guarded(_check_loaded(context, surveying, found))


def _check_loaded(context: Context, surveying: Task[Survey], earlier: list[Finding]) -> Iterator[Finding]:
    loaded = surveying.result()
    found = list(active.check_active(context, loaded))
    yield from found
    # Most of the loader's warnings have a finding that says more. Any other shows once those are mended.
    if all(one["severity"] == "note" for one in (*earlier, *found)):
        for warning in loaded["warnings"]:
            yield finding("warning", as_piplug(warning), "pi says this when it starts")


def _guarded(findings: Iterator[Finding]) -> Iterator[Finding]:
    """A check that cannot go on is a finding too, and stops no other."""
    try:
        yield from findings
    except (PiplugError, OSError) as error:
        yield from_error(as_error(error))
