"""`doctor`: what is wrong here, each with its next step. It runs none of a plugin's code, and changes nothing."""

from __future__ import annotations

from collections.abc import Iterator

from piplug.commands.doctor import active, claude, installed, machine
from piplug.commands.doctor.findings import SEVERITIES, from_error
from piplug.errors import PiplugError, as_error
from piplug.install.context import Context
from piplug.install.engine import survey
from piplug.results import DoctorResult, Finding
from piplug.util import text

_CHECKS = (machine.check_pi, machine.check_stub, installed.check_installed, claude.check_installs, claude.check_folders)


def doctor(context: Context) -> DoctorResult:
    context.ui.progress("Checking")
    unique = {(finding["plugin"], finding["message"]): finding for finding in _findings(context)}
    findings = sorted(unique.values(), key=lambda finding: SEVERITIES.index(finding["severity"]))
    errors = []
    if number := sum(finding["severity"] == "error" for finding in findings):
        errors.append(PiplugError("findings", f"Found {text.count(number, 'error')}", "Take the step under each"))
    return {**context.result(errors), "plugins": [], "findings": findings}


def _findings(context: Context) -> Iterator[Finding]:
    """A check that cannot go on is a finding too, and stops no other."""
    for check in (*_CHECKS, lambda context: active.check_active(context, survey(context))):
        try:
            yield from check(context)
        except (PiplugError, OSError) as error:
            yield from_error(as_error(error))
