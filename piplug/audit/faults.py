"""What a check finds, and the installer's own complaints in the same terms."""

from typing import NamedTuple

from piplug.audit.rules import RULES, Severity
from piplug.catalog.catalog import FILE
from piplug.errors import BadDocument, MissingPath, MissingRef, PiplugError, Suggestion, as_error
from piplug.model.plugins import Problem


class Fault(NamedTuple):
    rule: str
    message: str
    file: str = ""  # within the plugin; empty for its marketplace entry
    marker_text: str = ""  # text that marks the place, if the line is not known
    line: int = 0
    evidence: str = ""
    fix: str = ""
    ceiling: Severity = "error"  # the most that its context allows
    under: str = ""  # in a JSON file, the keys and positions that lead to `marker_text`
    is_match: bool = False  # a pattern found it in a file's text, where there may be more
    cause: str = ""  # what tells it from others, if its message can differ from run to run
    substance: str = ""  # what it is about, where the evidence shows only part of that


_REFUSALS = {
    **dict.fromkeys(("bad-catalog", "bad-manifest", "invalid-name", "invalid-spec", "ambiguous"), "schema"),
    **dict.fromkeys(("not-found", "network", "auth"), "dead-source"),
    **dict.fromkeys(("integrity", "tag-moved"), "checksum"),
    "unpinned-ref": "dead-pin",
    "unsupported": "unsupported-source",
}
_PROBLEMS = {
    **dict.fromkeys(("unknown-field", "unknown-event"), "claude-ignores"),
    "entry-name": "schema",
    "strict-conflict": "claude-rejects",
    "ignored-headers": "pi-unsupported",
}


def as_refusal(cause: Exception) -> PiplugError:
    if isinstance(cause, PiplugError | OSError):
        return as_error(cause)
    return PiplugError("damaged", f"piplug failed while reading it: {cause!r}", "Report this to piplug's authors")


def from_refusal(error: PiplugError) -> Fault:
    rule = _REFUSALS.get(error.code, error.code if error.code in RULES else "unreadable")
    marker_text = '"dependencies"' if rule == "dependency" else '"source"'
    if isinstance(error, MissingRef | MissingPath):
        rule, marker_text = "dead-pin" if isinstance(error, MissingRef) else "missing-path", error.name
    file, line = (error.file, error.line) if isinstance(error, BadDocument) else ("", 0)
    # The installer's hints speak to someone who installs; only a suggested spelling helps an author.
    fix = str(error.hint) if isinstance(error.hint, Suggestion) else ""
    return Fault(rule, error.message, file, marker_text, line, fix=fix, cause=error.code)


def from_problem(problem: Problem) -> Fault:
    rule = _PROBLEMS.get(problem.rule, problem.rule)
    if rule not in RULES or (problem.broken and RULES[rule].severity != "error"):
        rule = "broken-component" if problem.broken else "left-out"
    message = problem.message[:1].upper() + problem.message[1:]
    return Fault(rule, message, declared_in(problem.file), problem.marker_text, under=problem.under)


def declared_in(file: str) -> str:
    """The inventory names the catalog's file for whatever an entry declares."""
    return "" if file == FILE else file
