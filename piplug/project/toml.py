"""Reading a TOML file strictly, with errors that name the place."""

from __future__ import annotations

import tomllib

from pydantic_core import CoreSchema, SchemaValidator, ValidationError
from pydantic_core import core_schema as schema

from piplug.errors import PiplugError
from piplug.util.documents import Json

TEXT = schema.str_schema(strict=True, strip_whitespace=True)
TEXTS = schema.list_schema(TEXT, strict=True)
FLAG = schema.bool_schema(strict=True)
_PROBLEMS = {
    "extra_forbidden": "is not a known key",
    "missing": "is missing",
    "dict_type": "should be a table",
    "model_type": "should be a table",
}


def table(*required: str, **fields: CoreSchema) -> CoreSchema:
    """A misspelt key is an error: ignoring `sha265` or `require-pin` would drop a safeguard."""

    def spellings(name: str) -> list[list[str | int]]:
        return [[name.replace("_", "-")], [name]]

    return schema.typed_dict_schema(
        {
            name: schema.typed_dict_field(field, required=name in required, validation_alias=spellings(name))
            for name, field in fields.items()
        },
        extra_behavior="forbid",
    )


def rows(row: CoreSchema) -> CoreSchema:
    """A table whose keys are free, and whose values all have one shape."""
    return schema.dict_schema(TEXT, row)


def decode(data: bytes) -> str:
    return data.decode("utf-8-sig")


def load(data: bytes, name: str, hint: str) -> Json:
    try:
        return tomllib.loads(decode(data))
    except UnicodeDecodeError:
        reason = "it is not UTF-8 text"
    except (tomllib.TOMLDecodeError, RecursionError) as error:
        reason = "it has merge conflict markers" if b"\n<<<<<<< " in b"\n" + data else f"it is not valid TOML: {error}"
    except ValueError:
        reason = "it holds a number that is too long"
    raise PiplugError("bad-config", f"Cannot read `{name}`: {reason}", hint)


def check(shape: CoreSchema, document: Json, name: str, hint: str) -> Json:
    try:
        valid: Json = SchemaValidator(shape).validate_python(document)
    except ValidationError as error:
        raise shape_error(error, name, hint) from None
    return valid


def shape_error(error: ValidationError, name: str, hint: str) -> PiplugError:
    """Names the first key whose value has the wrong shape."""
    fault = error.errors()[0]
    key = ".".join(str(step) for step in fault["loc"] if step != "[key]")
    problem = _PROBLEMS.get(fault["type"]) or fault["msg"].removeprefix("Input ").removeprefix("String ")
    return PiplugError("bad-config", f"Cannot read `{name}`: `{key}` {problem}", hint)
