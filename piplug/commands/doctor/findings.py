"""What `doctor` reports."""

import re

from piplug.errors import PiplugError
from piplug.results import Finding, Severity
from piplug.secrets import redact

SEVERITIES: tuple[Severity, ...] = ("error", "warning", "note")


def finding(severity: Severity, message: str, hint: str, plugin: str | None = None) -> Finding:
    """Other commands word some of these to follow a plugin's name."""
    message, hint = (
        re.sub(r"^(?!pi(?:plug)? )[a-z]+ ", lambda word: word[0].capitalize(), redact(part)) for part in (message, hint)
    )
    return {"plugin": plugin, "severity": severity, "message": message, "hint": hint}


def from_error(error: PiplugError, plugin: str | None = None) -> Finding:
    return finding("error", error.message, error.hint, plugin)
