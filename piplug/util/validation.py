"""Lenient validation of plugin metadata: a field of the wrong type is reported and dropped.

It uses pydantic's engine directly, which starts several times faster than its model classes.
"""

from collections.abc import Callable

from pydantic_core import CoreSchema, SchemaValidator, ValidationError
from pydantic_core import core_schema as schema

from piplug.util.documents import Json


def either(*choices: CoreSchema, expected: str) -> CoreSchema:
    message = f"Input should be {expected}"
    return schema.custom_error_schema(schema.union_schema(list(choices)), "expected", custom_error_message=message)


def text(pattern: str, expected: str) -> CoreSchema:
    return either(schema.str_schema(pattern=pattern, strict=True), expected=expected)


def number(low: float, high: float) -> CoreSchema:
    return schema.float_schema(ge=low, le=high, allow_inf_nan=False)


def many(item: CoreSchema) -> CoreSchema:
    return schema.list_schema(item, strict=True)


ANY = schema.any_schema()
# The length check makes the engine read the text, which refuses half a surrogate pair.
TEXT = either(schema.str_schema(strict=True, max_length=1 << 24), expected="text")
FLAG = either(schema.bool_schema(), expected="true or false")
OBJECT = either(schema.dict_schema(strict=True), expected="an object")
LIST = either(many(ANY), expected="a list")
TEXTS = either(many(TEXT), expected="a list of texts")
SCALAR = schema.str_schema(coerce_numbers_to_str=True)
TEXT_MAP = either(schema.dict_schema(TEXT, SCALAR), expected="an object whose values are text")


class Shape:
    """The known fields of one kind of object. Unknown fields pass through."""

    def __init__(self, **fields: CoreSchema) -> None:
        self.fields = fields
        self._validator = SchemaValidator(
            schema.typed_dict_schema(
                {name: schema.typed_dict_field(field, required=False) for name, field in fields.items()},
                extra_behavior="allow",
            )
        )

    def clean(self, data: Json, report: Callable[[str, str], None]) -> Json:
        """`data` without its mistyped fields; `report` gets each one's name and what it should be."""
        try:
            valid: Json = self._validator.validate_python(data)
        except ValidationError as error:
            # A fault with no location is a key that is not valid Unicode.
            faults = {str(fault["loc"][0]): fault["msg"] for fault in error.errors() if fault["loc"]}
            for name, message in faults.items():
                report(name, message.replace("Input", f"`{name}`", 1))
            kept = {key: value for key, value in data.items() if key not in faults and key.isprintable()}
            return self.clean(kept, report) if len(kept) < len(data) else {}
        return valid
