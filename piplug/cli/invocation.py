"""One call of a command, and the one place that prints results and errors."""

from __future__ import annotations

import json
from collections.abc import Callable, Iterable, Mapping
from typing import Any, TypeVar

from piplug.api import Piplug
from piplug.cli.console import Console
from piplug.cli.lines import Line, styled
from piplug.errors import PiplugError

R = TypeVar("R", bound=Mapping[str, Any])


class Invocation:
    """What each command gets: the API, and the means to print its result. Both methods return the exit code."""

    def __init__(self, console: Console, as_json: bool) -> None:
        self.console = console
        self.as_json = as_json
        self.piplug = Piplug(cwd=console.cwd, ui=console)

    def finish(self, result: R, renderer: Callable[[R, int], Iterable[Line]]) -> int:
        """`renderer` takes the result and the width of the console."""
        if self.as_json:
            self.console.write(json.dumps(result) + "\n")
        else:
            self.console.out(renderer(result, self.console.width))
        rows = (*result.get("plugins", ()), *result.get("marketplaces", ()))
        errors = [row["error"] for row in rows if "error" in row] or ([result["error"]] if "error" in result else [])
        for error in {error["message"]: error for error in errors}.values():
            self._print_error(error["message"], error["hint"])
        return 0 if result["ok"] else 1

    def fail(self, error: PiplugError) -> int:
        if self.as_json:
            result = {"ok": False, "warnings": [], "plugins": [], "error": error.to_json(), **error.details}
            self.console.write(json.dumps(result) + "\n")
        self._print_error(error.message, error.hint)
        return error.exit_code

    def _print_error(self, message: str, hint: str) -> None:
        self.console.err(
            [[styled("error: ", "red"), message], [styled("hint: ", "cyan"), self.console.addressed(hint)]]
        )
