"""A plugin's `userConfig` values. They live in one private file for each plugin, never in the index."""

from __future__ import annotations

import json
from collections.abc import Mapping, Sequence
from contextlib import suppress
from typing import TypedDict, cast

from piplug import secrets
from piplug.model.records import Record
from piplug.sources.identity import supplier
from piplug.store.files import write_atomic
from piplug.store.layout import Layout
from piplug.util.documents import parse_object, read_file


class _Saved(TypedDict, total=False):
    value: object
    sensitive: bool  # as the option was declared when the value was given


def _read(path: str) -> dict[str, _Saved]:
    with suppress(FileNotFoundError):
        document = parse_object(read_file(path), path, "bad-config")
        return {key: cast(_Saved, row) for key, row in document.items() if isinstance(row, dict)}
    return {}


def _saved_values(layout: Layout, scope: str, record: Record) -> dict[str, object]:
    """A secret is withheld from a version that no longer treats it as one."""
    declared = record["inventory"]["options"]
    rows = _read(layout.options(scope, record["name"], supplier(record))) if declared else {}
    return {
        key: row.get("value")
        for key, row in rows.items()
        if key in declared and (declared[key]["sensitive"] or not row.get("sensitive"))
    }


def is_too_short(record: Record, key: str, value: object) -> bool:
    """Whether the value is a secret that could not be hidden in what the plugin prints."""
    return record["inventory"]["options"][key]["sensitive"] and not secrets.can_hide(value)


def stored_values(layout: Layout, scope: str, record: Record) -> dict[str, object]:
    """What the user has set, without any secret that is too short."""
    saved = _saved_values(layout, scope, record)
    return {key: value for key, value in saved.items() if not is_too_short(record, key, value)}


def withheld_notes(layout: Layout, scope: str, record: Record) -> list[str]:
    """A warning for each stored secret that the plugin does not get."""
    return [
        f"`{record['name']}` does not get its sensitive option `{key}`, which is too short to hide; "
        f"set a value of at least {secrets.MIN_LENGTH} characters"
        for key, value in _saved_values(layout, scope, record).items()
        if is_too_short(record, key, value)
    ]


def option_values(layout: Layout, scope: str, record: Record) -> dict[str, object]:
    """What the plugin gets: the value that was set, or else the default."""
    stored = stored_values(layout, scope, record)
    return {
        key: stored.get(key, option.get("default"))
        for key, option in record["inventory"]["options"].items()
        if key in stored or "default" in option
    }


def missing_options(record: Record, values: Mapping[str, object]) -> list[str]:
    declared = record["inventory"]["options"]
    return [key for key, option in declared.items() if option.get("required") and key not in values]


def save_values(layout: Layout, scope: str, record: Record, values: Mapping[str, object], unset: Sequence[str]) -> None:
    """Other keys keep their values. The caller holds the store's lock."""
    path, declared = layout.options(scope, record["name"], supplier(record)), record["inventory"]["options"]
    rows = _read(path) | {
        key: _Saved(value=value, sensitive=declared[key]["sensitive"]) for key, value in values.items()
    }
    kept = {key: row for key, row in rows.items() if key not in unset}
    write_atomic(path, json.dumps(kept, indent=2).encode() + b"\n", mode=0o600)
