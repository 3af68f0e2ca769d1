"""Reading JSON that someone else wrote, and hashing JSON that piplug wrote."""

import json
import sys
from collections.abc import Iterable
from typing import Any

from piplug.errors import BadDocument, Code, PiplugError
from piplug.util import text

Json = dict[str, Any]  # only for data whose shape somebody else decides
MAX_DOCUMENT = 16 << 20


def gather(chunks: Iterable[bytes], name: str, limit: int = MAX_DOCUMENT) -> bytes:
    """The chunks joined, or an error as soon as they pass `limit` bytes."""
    data = bytearray()
    for chunk in chunks:
        data += chunk
        if len(data) > limit:
            raise PiplugError(
                "too-large", f"`{name}` is larger than the limit of {text.size(limit)}", "Ask its author to shrink it"
            )
    return bytes(data)


def read_file(path: str, name: str = "") -> bytes:
    with open(path, "rb", buffering=0) as file:
        return gather(iter(lambda: file.read(1 << 16), b""), name or path)


def _finite(spelling: str) -> float | str:
    """`1e999` is JSON, but the infinity that it gives cannot be written as JSON again."""
    return number if abs(number := float(spelling)) <= sys.float_info.max else spelling


def parse_json(data: bytes, name: str, code: Code) -> Any:
    try:
        return json.loads(data, parse_constant=str, parse_float=_finite)
    except json.JSONDecodeError as error:
        reason = f"{error.msg} (line {error.lineno}, column {error.colno})"
        line = error.lineno
    except (ValueError, RecursionError) as error:
        reason, line = "It is nested too deeply" if isinstance(error, RecursionError) else "It is not UTF-8 text", 1
    raise BadDocument(
        code,
        f"`{name}` is not valid JSON: {reason}",
        "Fix the file, or ask its author to; JSON is UTF-8 and allows no comments or trailing commas",
        file=name,
        line=line,
        reason=reason,
    )


def parse_object(data: bytes, name: str, code: Code) -> Json:
    value = parse_json(data, name, code)
    if not isinstance(value, dict):
        raise BadDocument(
            code, f"`{name}` does not hold a JSON object", "Fix the file, or ask its author to", file=name, line=1
        )
    return value


def fingerprint(*values: object) -> str:
    import hashlib

    return hashlib.sha256(json.dumps(values, sort_keys=True, separators=(",", ":")).encode()).hexdigest()
