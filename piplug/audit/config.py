"""The audit's config file: severities, and suppressions with their reasons."""

from __future__ import annotations

from collections.abc import Iterable
from fnmatch import fnmatchcase
from typing import Annotated

from pydantic import BaseModel, BeforeValidator, Field, ValidationError, model_validator

from piplug.audit.report import Finding
from piplug.audit.rules import RULES, SEVERITIES, THRESHOLDS, Severity, milder
from piplug.audit.secrets import presentable
from piplug.errors import PiplugError
from piplug.project import toml
from piplug.util import text

CONFIG = "piplug-audit.toml"
_SEE_DOCS = "`docs/audit.md` shows the file's shape"


class _Mistake(ValueError):
    """Its arguments are what is wrong, worded to follow the file's name, and a hint."""


def _check_choice(value: object, choices: Iterable[str], noun: str) -> object:
    if not isinstance(value, str) or value not in choices:
        hint = text.suggest(str(value), choices, f"Use one of {text.listing(choices, 50)}")
        raise _Mistake(f"has the unknown {noun} `{value}`", hint)
    return value


def _one_of(choices: Iterable[str], noun: str) -> BeforeValidator:
    return BeforeValidator(lambda value: _check_choice(value, choices, noun))


class _Table(BaseModel):
    """Strict, unlike a plugin's metadata: a misspelt key would quietly change what fails."""

    @model_validator(mode="before")
    @classmethod
    def _refuse_unknown_keys(cls, table: object) -> object:
        for key in table if isinstance(table, dict) else ():
            _check_choice(key, [field.alias or name for name, field in cls.model_fields.items()], "key")
        return table


class Suppression(_Table):
    rule: Annotated[str, _one_of(RULES, "rule")]
    reason: str = ""
    plugin: str = "*"  # In these two, `*` stands for any text, slashes included.
    file: str = "*"

    @model_validator(mode="after")
    def _require_reason(self) -> Suppression:
        if not self.reason.strip():
            raise _Mistake(f"suppresses `{self.rule}` with no reason", 'Add `reason = "…"` for the next reviewer')
        return self

    def covers(self, finding: Finding) -> bool:
        return (
            finding["rule"] == self.rule
            and fnmatchcase(finding["plugin"] or "", self.plugin)
            and fnmatchcase(finding["file"], self.file)
        )


class Config(_Table):
    fail_on: Annotated[str, _one_of(THRESHOLDS, "severity")] = Field(default="error", alias="fail-on")
    severity: dict[Annotated[str, _one_of(RULES, "rule")], Annotated[Severity, _one_of(SEVERITIES, "severity")]] = {}
    suppress: list[Suppression] = []

    def apply(self, finding: Finding) -> Finding:
        """The finding with its configured severity, and with a `reason` if it is suppressed."""
        if chosen := self.severity.get(finding["rule"]):
            # A finding that is milder than its rule, such as one in a test's fixture, is never raised.
            softened = finding["severity"] != RULES[finding["rule"]].severity
            finding = {**finding, "severity": milder(chosen, finding["severity"]) if softened else chosen}
        reasons = [suppression.reason for suppression in self.suppress if suppression.covers(finding)]
        return {**finding, "reason": presentable(reasons[0])} if reasons else finding


def parse_config(data: bytes, name: str) -> Config:
    try:
        return Config.model_validate(toml.load(data, name, _SEE_DOCS))
    except ValidationError as error:
        fault = error.errors()[0]
        mistake = fault.get("ctx", {}).get("error")
        if isinstance(mistake, _Mistake):
            raise PiplugError("bad-config", f"`{name}` {mistake.args[0]}", mistake.args[1]) from None
        raise toml.shape_error(error, name, _SEE_DOCS) from None
