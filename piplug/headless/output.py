"""What the caller gets, in the format that it asked for."""

import sys
from collections.abc import Mapping
from contextlib import suppress

from piplug.errors import PiplugError
from piplug.headless import wire
from piplug.pi.caller_protocol import leave_notice
from piplug.util import text


class Output:
    def __init__(self, form: str) -> None:
        self._form = form
        self.session_id = wire.new_id()
        self.is_verbose = False
        self._earlier: list[Mapping[str, object]] = []

    def send(self, message: wire.Message) -> None:
        stamp = {} if message["type"].startswith("control_") else {"session_id": self.session_id, "uuid": wire.new_id()}
        whole = {**message, **{key: value for key, value in stamp.items() if key not in message}}
        if message["type"] == "result" and message["is_error"]:
            leave_notice(_error_of(message))
        if self._form == "stream-json":
            _write(wire.encode(whole))
        elif self._form == "json" and self.is_verbose:
            self._earlier.append(whole)
            if message["type"] == "result":
                _write(b"[" + b",".join(wire.encode(one).rstrip() for one in self._earlier) + b"]\n")
        elif message["type"] == "result" and self._form == "json":
            _write(wire.encode(whole))
        elif message["type"] == "result":
            _write_text(message)

    def fail(self, error: PiplugError, so_far: wire.Result | None = None) -> None:
        self.send(failed(so_far or empty_result(), "error_during_execution", f"{error.message}. {error.hint}"))


def empty_result() -> wire.Result:
    return {
        "type": "result",
        "subtype": "success",
        "is_error": False,
        "duration_ms": 0,
        "duration_api_ms": 0,
        "num_turns": 0,
        "stop_reason": None,
        "usage": {"input_tokens": 0, "output_tokens": 0},
        "total_cost_usd": 0,
        "modelUsage": {},
        "permission_denials": [],
    }


def failed(result: wire.Result, subtype: str, error: str) -> wire.Result:
    return {**result, "subtype": subtype, "is_error": True, "errors": [error]}


def warn(message: str) -> None:
    with suppress(OSError):
        print(*map(text.visible, message.split("\n")), sep="\n", file=sys.stderr, flush=True)


def _error_of(result: wire.Result) -> str:
    return f"Error: {result.get('result') or result['errors'][0]}"


def _write_text(result: wire.Result) -> None:
    if result["is_error"]:
        warn(_error_of(result))
    else:
        answer = result["result"]
        if sys.stdout.isatty():
            answer = "\n".join(text.visible(line.expandtabs()) for line in answer.splitlines())
        _write(f"{answer}\n".encode(errors="replace"))


def _write(data: bytes) -> None:
    sys.stdout.buffer.write(data)
    sys.stdout.buffer.flush()
