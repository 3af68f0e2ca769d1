"""`config`: show and set a plugin's options."""

from __future__ import annotations

from collections.abc import Mapping, Sequence

from piplug.errors import PiplugError
from piplug.install.context import Context
from piplug.install.links import as_it_is
from piplug.install.lookup import require_record
from piplug.install.option_values import stored_values, withheld_notes
from piplug.install.options import ask_option, checked_value, declared_option, save_options
from piplug.results import ConfigResult


def configure(context: Context, name: str, values: Mapping[str, str | None], unset: Sequence[str] = ()) -> ConfigResult:
    """A key whose value is `None` is asked for, which keeps a secret off the command line."""
    record = as_it_is(context, require_record(context, name))
    converted = {}
    for key in unset:
        declared_option(record, key)
    for key, typed in values.items():
        if typed is None and (typed := ask_option(context, record, key)) is None:
            raise PiplugError("usage", f"No value was given for `{key}`", f"Write `{key}=VALUE`, or pipe the value in")
        converted[key] = checked_value(record, key, typed, context.cwd)
    if (converted or unset) and not context.options.dry_run:
        save_options(context, record, converted, unset)
    for note in withheld_notes(context.layout, context.scope_key, record):
        context.warn(note)
    stored = stored_values(context.layout, context.scope_key, record) | converted
    for key in unset:
        stored.pop(key, None)
    return {
        **context.result(),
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
