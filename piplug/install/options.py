"""A plugin's options: checking a typed value, and asking for those that a new plugin requires."""

from __future__ import annotations

import os
from collections.abc import Mapping, Sequence
from typing import Annotated

from piplug import secrets
from piplug.errors import PiplugError
from piplug.install.context import Context
from piplug.install.option_values import is_too_short, missing_options, option_values, save_values, withheld_notes
from piplug.model.plugins import Option
from piplug.model.records import Record
from piplug.util import text


def _convert(key: str, option: Option, typed: str, cwd: str) -> object:
    """The typed text as a value of the option's type. An error never repeats the text, which may be a secret."""
    from pydantic import Field, TypeAdapter, ValidationError  # `add` imports this module, and mostly converts nothing

    def refuse(expected: str) -> PiplugError:
        return PiplugError(
            "bad-config",
            f"The option `{key}` must be {expected}",
            f"Run `piplug config NAME {key}=VALUE` with such a value",
        )

    if option.get("multiple"):
        return [
            _convert(key, {**option, "multiple": False}, item.strip(), cwd) for item in typed.split(",") if item.strip()
        ]
    if "\0" in typed:
        raise refuse("text")
    if (choices := [str(choice) for choice in option.get("options", ())]) and typed not in choices:
        raise refuse(f"one of {text.listing(choices, 20)}")
    try:
        if option["type"] == "boolean":
            return TypeAdapter(bool).validate_python(typed.strip())
        if option["type"] == "number":
            limits = Field(ge=option.get("min"), le=option.get("max"), allow_inf_nan=False)
            number: float = TypeAdapter(Annotated[float, limits]).validate_python(typed)
            return int(number) if number.is_integer() else number
    except ValidationError:
        ends = {"from": option.get("min"), "up to": option.get("max")}
        bounds = (f" {word} {end:g}" for word, end in ends.items() if end is not None)
        raise refuse("`true` or `false`" if option["type"] == "boolean" else f"a number{''.join(bounds)}") from None
    if option["type"] in ("file", "directory"):
        return os.path.abspath(os.path.join(cwd, os.path.expanduser(typed)))
    return typed


def checked_value(record: Record, key: str, typed: str, cwd: str) -> object:
    option = declared_option(record, key)
    value = _convert(key, option, typed, cwd)
    if is_too_short(record, key, value):
        subject = "Each item of the sensitive option" if option.get("multiple") else "The sensitive option"
        raise PiplugError(
            "bad-config",
            f"{subject} `{key}` needs at least {secrets.MIN_LENGTH} characters to be hidden from the model",
            "Use a longer value; if it is no secret, ask the plugin's author not to mark it `sensitive`",
        )
    return value


def declared_option(record: Record, key: str) -> Option:
    declared = record["inventory"]["options"]
    if key not in declared:
        hint = text.suggest(
            key, declared, f"Its options are {text.listing(declared, 20)}" if declared else "It has none"
        )
        raise PiplugError("not-found", f"`{record['name']}` has no option `{key}`", hint)
    return declared[key]


def ask_option(context: Context, record: Record, key: str) -> str | None:
    option = declared_option(record, key)
    about = f" ({option['description']})" if option.get("description") else ""
    return context.ui.ask(f"{record['name']}: {option.get('title') or key}{about}", secret=option["sensitive"])


def save_options(context: Context, record: Record, values: Mapping[str, object], unset: Sequence[str] = ()) -> None:
    from piplug.store.locking import locked

    with locked(context.layout, context.ui.notice):
        save_values(context.layout, context.scope_key, record, values, unset)


def ask_required(context: Context, names: Sequence[str]) -> None:
    """After an install, outside the lock. With nobody to ask, the missing options are named."""
    for record in filter(None, (context.scope.find(name) for name in names)):
        if not record["inventory"]["options"]:
            continue
        for note in withheld_notes(context.layout, context.scope_key, record):
            context.warn(note)
        for key in missing_options(record, option_values(context.layout, context.scope_key, record)):
            while context.ui.interactive and not context.options.yes and (typed := ask_option(context, record, key)):
                try:
                    save_options(context, record, {key: checked_value(record, key, typed, context.cwd)})
                    break
                except PiplugError as error:
                    context.ui.notice(error.message)
            else:
                flag = " --project" if context.options.project else ""
                command = f"piplug config {record['name']} {key}{flag}"
                context.warn(f"`{record['name']}` needs its option `{key}`; set it with `{command}`")
