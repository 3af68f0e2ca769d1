"""The shape of `piplug.toml`, and of the user's `policy.toml`."""

from __future__ import annotations

from pydantic_core import CoreSchema
from pydantic_core import core_schema as schema

from piplug.errors import PiplugError
from piplug.project.root import PROJECT_FILE
from piplug.project.toml import FLAG, TEXT, TEXTS, check, load, rows, table
from piplug.util import text
from piplug.util.documents import Json

FIX = "Fix the file; piplug's manual describes it under Teams"


def _spec_or_table(**fields: CoreSchema) -> CoreSchema:
    """A spec alone, or a table that holds one."""
    return schema.no_info_before_validator_function(
        lambda value: {"source": value} if isinstance(value, str) else value,
        table("source", source=TEXT, ref=TEXT, path=TEXT, **fields),
    )


_POLICY = {"allowed_sources": TEXTS, "require_pins": FLAG, "allow_commands": FLAG}
_TABLES = {
    "plugins": rows(_spec_or_table(sha256=TEXT, enabled=FLAG, off=TEXTS)),
    "marketplaces": rows(_spec_or_table()),
    "policy": table(**_POLICY),
}


def parse_project_file(data: bytes) -> Json:
    document = load(data, PROJECT_FILE, FIX)
    # Other tools may keep keys here, but a misspelling of ours must not be ignored in silence.
    for key in sorted(document.keys() - _TABLES.keys()):
        if key.replace("-", "_") in _POLICY:
            message = f"Cannot read `{PROJECT_FILE}`: `{key}` stands outside its table"
            raise PiplugError("bad-config", message, "Put it under `[policy]`")
        if hint := text.suggest(key, _TABLES, ""):
            raise PiplugError("bad-config", f"Cannot read `{PROJECT_FILE}`: `{key}` is not a known table", hint)
    return check(table(**_TABLES), {name: document.get(name, {}) for name in _TABLES}, PROJECT_FILE, FIX)


def parse_policy_file(data: bytes, path: str) -> Json:
    """Its keys may stand at the top or under `[policy]`."""
    rules = check(table(policy=_TABLES["policy"], **_POLICY), load(data, path, FIX), path, FIX)
    if "policy" in rules and len(rules) > 1:
        raise PiplugError("bad-config", f"`{path}` has keys both at the top and under `[policy]`", FIX)
    return dict(rules.get("policy", rules))
