"""Reading a TOML file into a model, with errors that name the place."""

from __future__ import annotations

import tomllib
from typing import TypeVar

from pydantic import BaseModel, ConfigDict, ValidationError

from piplug.errors import PiplugError

M = TypeVar("M", bound=BaseModel)


class Table(BaseModel):
    """A misspelt key is an error: ignoring `sha265` or `require-pin` would drop a safeguard."""

    model_config = ConfigDict(
        extra="forbid",
        strict=True,
        defer_build=True,
        str_strip_whitespace=True,
        populate_by_name=True,
        alias_generator=lambda name: name.replace("_", "-"),
    )


def decode(data: bytes) -> str:
    return data.decode("utf-8-sig")


def parse(model: type[M], data: bytes, name: str, hint: str) -> M:
    try:
        return model.model_validate(tomllib.loads(decode(data)))
    except UnicodeDecodeError:
        reason = "it is not UTF-8 text"
    except (tomllib.TOMLDecodeError, RecursionError) as error:
        reason = "it has merge conflict markers" if b"\n<<<<<<< " in b"\n" + data else f"it is not valid TOML: {error}"
    except ValidationError as error:
        fault = error.errors()[0]
        place = ".".join(str(part) for part in fault["loc"] if part != "[key]")
        problem = {"extra_forbidden": "is not a known key", "missing": "is missing", "model_type": "should be a table"}
        reason = (
            f"`{place}` {problem.get(fault['type']) or fault['msg'].removeprefix('Input ').removeprefix('String ')}"
        )
    except ValueError:
        reason = "it holds a number that is too long"
    raise PiplugError("bad-config", f"Cannot read `{name}`: {reason}", hint)
