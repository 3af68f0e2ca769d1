"""A plugin's `userConfig` values. They live in one private file each, never in the index."""

from __future__ import annotations

import json
import math
import os
from collections.abc import Mapping, Sequence
from contextlib import suppress

from piplug import secrets
from piplug.errors import PiplugError
from piplug.install.session import Session
from piplug.model.records import Record
from piplug.store.layout import Layout
from piplug.util import text
from piplug.util.documents import Json, parse_object, read_file


def _read(layout: Layout, scope: str, record: Record) -> Json:
    """Each key's `value`, and whether it was given as `sensitive`."""
    path = layout.options(scope, record)
    with suppress(FileNotFoundError):
        return {
            key: row for key, row in parse_object(read_file(path), path, "bad-config").items() if isinstance(row, dict)
        }
    return {}


def _saved_values(layout: Layout, scope: str, record: Record) -> Json:
    """A secret is withheld from a version that no longer treats it as one."""
    declared = record["inventory"]["options"]
    rows = _read(layout, scope, record).items() if declared else ()
    return {
        key: row.get("value")
        for key, row in rows
        if key in declared and (declared[key]["sensitive"] or not row.get("sensitive"))
    }


def _is_too_short(option: Json, value: object) -> bool:
    return option["sensitive"] and not secrets.can_hide(value)


def stored_values(layout: Layout, scope: str, record: Record) -> Json:
    """Without any secret that could not be hidden in what the plugin prints."""
    saved = _saved_values(layout, scope, record)
    return {key: value for key, value in saved.items() if not _is_too_short(_option(record, key), value)}


def withheld_notes(layout: Layout, scope: str, record: Record) -> list[str]:
    """A warning for each stored secret that the plugin does not get."""
    return [
        f"`{record['name']}` does not get its sensitive option `{key}`, which is too short to hide; "
        f"set a value of at least {secrets.MIN_LENGTH} characters"
        for key, value in _saved_values(layout, scope, record).items()
        if _is_too_short(_option(record, key), value)
    ]


def option_values(layout: Layout, scope: str, record: Record) -> Json:
    """What the plugin gets: its defaults, under what was set."""
    declared = record["inventory"]["options"]
    stored = stored_values(layout, scope, record)
    return {
        key: stored.get(key, option.get("default"))
        for key, option in declared.items()
        if key in stored or "default" in option
    }


def missing_options(record: Record, values: Json) -> list[str]:
    return [
        key for key, option in record["inventory"]["options"].items() if option.get("required") and key not in values
    ]


def _convert(key: str, option: Json, typed: str, cwd: str) -> object:
    """An error never repeats the value, which may be a secret."""

    def refuse(wanted: str) -> PiplugError:
        return PiplugError(
            "bad-config",
            f"The option `{key}` must be {wanted}",
            f"Run `piplug config NAME {key}=VALUE` with such a value",
        )

    if option.get("multiple"):
        return [
            _convert(key, {**option, "multiple": False}, part.strip(), cwd) for part in typed.split(",") if part.strip()
        ]
    if "\0" in typed:
        raise refuse("text")
    if (choices := [str(choice) for choice in option.get("options", ())]) and typed not in choices:
        raise refuse(f"one of {text.listing(choices, 20)}")
    if option["type"] == "boolean":
        if (word := typed.strip().lower()) not in ("true", "yes", "on", "1", "false", "no", "off", "0"):
            raise refuse("`true` or `false`")
        return word in ("true", "yes", "on", "1")
    if option["type"] == "number":
        low, high, number = option.get("min", -math.inf), option.get("max", math.inf), math.nan
        with suppress(ValueError):
            number = float(typed)
        if not (math.isfinite(number) and low <= number <= high):
            raise refuse(
                "a number"
                + (f" from {low:g}" if "min" in option else "")
                + (f" up to {high:g}" if "max" in option else "")
            )
        return int(number) if number.is_integer() else number
    if option["type"] in ("file", "directory"):
        return os.path.abspath(os.path.join(cwd, os.path.expanduser(typed)))
    return typed


def _accept(record: Record, key: str, typed: str, cwd: str) -> object:
    option = _option(record, key)
    value = _convert(key, option, typed, cwd)
    if _is_too_short(option, value):
        subject = "Each item of the sensitive option" if option.get("multiple") else "The sensitive option"
        raise PiplugError(
            "bad-config",
            f"{subject} `{key}` needs at least {secrets.MIN_LENGTH} characters to be hidden from the model",
            "Use a longer value; if it is no secret, ask the plugin's author not to mark it `sensitive`",
        )
    return value


def _option(record: Record, key: str) -> Json:
    declared = record["inventory"]["options"]
    if key not in declared:
        hint = text.suggest(
            key, declared, f"Its options are {text.listing(declared, 20)}" if declared else "It has none"
        )
        raise PiplugError("not-found", f"`{record['name']}` has no option `{key}`", hint)
    return declared[key]


def _ask(session: Session, record: Record, key: str) -> str | None:
    option = _option(record, key)
    about = f" ({option['description']})" if option.get("description") else ""
    return session.ui.ask(f"{record['name']}: {option.get('title') or key}{about}", secret=option["sensitive"])


def _save(session: Session, record: Record, values: Json, unset: Sequence[str] = ()) -> None:
    from piplug.store.files import write_atomic
    from piplug.store.locking import locked

    with locked(session.layout, session.ui.notice):
        rows = {key: {"value": value, "sensitive": _option(record, key)["sensitive"]} for key, value in values.items()}
        merged = _read(session.layout, session.scope_key, record) | rows
        data = json.dumps({key: value for key, value in merged.items() if key not in unset}, indent=2).encode()
        write_atomic(session.layout.options(session.scope_key, record), data + b"\n", mode=0o600)


def configure(session: Session, name: str, values: Mapping[str, str | None], unset: Sequence[str] = ()) -> Json:
    """A key whose value is nothing is asked for, which keeps a secret off the command line."""
    record = session.require(name)
    converted = {}
    for key in unset:
        _option(record, key)
    for key, typed in values.items():
        if typed is None and (typed := _ask(session, record, key)) is None:
            raise PiplugError("usage", f"No value was given for `{key}`", f"Write `{key}=VALUE`, or pipe the value in")
        converted[key] = _accept(record, key, typed, session.cwd)
    if (converted or unset) and not session.options.dry_run:
        _save(session, record, converted, unset)
    for note in withheld_notes(session.layout, session.scope_key, record):
        session.warn(note)
    stored = {
        key: value
        for key, value in (stored_values(session.layout, session.scope_key, record) | converted).items()
        if key not in unset
    }
    return {
        "plugins": [],
        "name": record["name"],
        "options": [
            {
                "key": key,
                "type": option["type"],
                "description": option.get("description") or option.get("title") or "",
                "required": option.get("required", False),
                "sensitive": option["sensitive"],
                "set": key in stored,
                "value": None if option["sensitive"] else stored.get(key, option.get("default")),
            }
            for key, option in record["inventory"]["options"].items()
        ],
    }


def ask_required(session: Session, names: Sequence[str]) -> None:
    """After an install, outside the lock. With nobody to ask, the missing options are named."""
    for record in filter(None, map(session.scope.find, names)):
        if not record["inventory"]["options"]:
            continue
        for note in withheld_notes(session.layout, session.scope_key, record):
            session.warn(note)
        for key in missing_options(record, option_values(session.layout, session.scope_key, record)):
            while session.ui.interactive and not session.options.yes and (typed := _ask(session, record, key)):
                try:
                    _save(session, record, {key: _accept(record, key, typed, session.cwd)})
                    break
                except PiplugError as error:
                    session.ui.notice(error.message)
            else:
                flag = " --project" if session.options.project else ""
                command = f"piplug config {record['name']} {key}{flag}"
                session.warn(f"`{record['name']}` needs its option `{key}`; set it with `{command}`")
