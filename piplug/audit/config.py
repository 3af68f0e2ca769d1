"""The audit's config file: severities, and suppressions with their reasons."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from fnmatch import fnmatchcase
from typing import Any, NamedTuple

from piplug.audit.locations import Finding
from piplug.audit.rules import RULES, SEVERITIES, THRESHOLDS, Severity, milder
from piplug.audit.secrets import presentable
from piplug.errors import PiplugError
from piplug.util import text
from piplug.util.documents import Json

CONFIG = "piplug-audit.toml"


class Suppression(NamedTuple):
    rule: str
    reason: str
    plugin: str = "*"
    file: str = "*"

    def covers(self, finding: Finding) -> bool:
        return (
            finding["rule"] == self.rule
            and fnmatchcase(finding["plugin"] or "", self.plugin)
            and fnmatchcase(finding["file"], self.file)
        )


class Judgement(NamedTuple):
    findings: list[Finding]
    suppressed: list[Json]
    unused: list[Suppression]


class Config(NamedTuple):
    fail_on: str = "error"
    severities: Sequence[tuple[str, Severity]] = ()
    suppressions: Sequence[Suppression] = ()

    def apply(self, findings: Iterable[Finding]) -> Judgement:
        verdict = Judgement([], [], list(self.suppressions))
        severities = dict(self.severities)
        for finding in findings:
            if chosen := severities.get(finding["rule"]):
                # What its context made milder, such as a test's fixture, is not raised with the rest.
                softened = finding["severity"] != RULES[finding["rule"]].severity
                finding["severity"] = milder(chosen, finding["severity"]) if softened else chosen
            if covering := [suppression for suppression in self.suppressions if suppression.covers(finding)]:
                verdict.suppressed.append({**finding, "reason": presentable(covering[0].reason)})
                verdict.unused[:] = [other for other in verdict.unused if other not in covering]
            else:
                verdict.findings.append(finding)
        return verdict


def parse_config(data: bytes, name: str) -> Config:
    """Strict, unlike a plugin's metadata: a misspelt key would quietly change what fails."""
    import tomllib

    def bad(reason: str, hint: str = "`docs/audit.md` shows the file's shape") -> PiplugError:
        return PiplugError("bad-config", f"`{name}` {reason}", hint)

    def choice(value: Any, choices: Iterable[str], what: str) -> Any:
        if not isinstance(value, str) or value not in choices:
            hint = text.suggest(str(value), choices, f"Use one of {text.listing(choices, 50)}")
            raise bad(f"has the unknown {what} `{value}`", hint)
        return value

    def suppression(row: object) -> Suppression:
        if not isinstance(row, dict) or not all(isinstance(value, str) for value in row.values()):
            raise bad("has a `[[suppress]]` whose values are not all text")
        for key in row:
            choice(key, Suppression._fields, "key")
        if not row.get("reason", "").strip():
            raise bad(f"suppresses `{row.get('rule')}` with no reason", 'Add `reason = "…"` for the next reviewer')
        choice(row.get("rule"), RULES, "rule")
        return Suppression(**row)

    try:
        document = tomllib.loads(data.decode("utf-8-sig"))
    except (ValueError, RecursionError) as error:
        raise bad(f"is not valid TOML: {error}") from error
    for key in document:
        choice(key, ("fail-on", "severity", "suppress"), "key")
    severities, rows = document.get("severity", {}), document.get("suppress", [])
    if not isinstance(severities, dict) or not isinstance(rows, list):
        raise bad("should have a `[severity]` table and `[[suppress]]` tables")
    return Config(
        choice(document.get("fail-on", "error"), THRESHOLDS, "severity"),
        [(choice(rule, RULES, "rule"), choice(level, SEVERITIES, "severity")) for rule, level in severities.items()],
        [suppression(row) for row in rows],
    )
