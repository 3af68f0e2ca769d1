"""Running one command line, and the one place that prints results and errors."""

from __future__ import annotations

import json
from collections.abc import Callable, Iterable, Mapping
from typing import Any

from piplug.api import Piplug
from piplug.cli import render
from piplug.cli.console import Console, Line, styled
from piplug.errors import PiplugError

Renderer = Callable[[Any, int], Iterable[Line]]  # takes the result and the width


class Invocation:
    """What each command gets: the API, and a way to finish."""

    def __init__(self, console: Console, as_json: bool) -> None:
        self.console = console
        self.as_json = as_json
        self.piplug = Piplug(cwd=console.cwd, ui=console)

    def finish(self, result: Mapping[str, Any], renderer: Renderer) -> int:
        if self.as_json:
            self.console.write(json.dumps(result) + "\n")
        else:
            self.console.out(renderer(result, self.console.width))
        rows = (*result.get("plugins", ()), *result.get("marketplaces", ()))
        errors = [row["error"] for row in rows if "error" in row] or ([result["error"]] if "error" in result else [])
        for error in {error["message"]: error for error in errors}.values():
            self._complain(error["message"], error["hint"])
        return 0 if result["ok"] else 1

    def fail(self, error: PiplugError) -> int:
        if self.as_json:
            result = {
                "ok": False,
                "warnings": error.details.get("warnings", []),
                "plugins": [],
                "error": error.to_json(),
            }
            consent = {"consent": error.details["consent"]} if "consent" in error.details else {}
            self.console.write(json.dumps(result | consent) + "\n")
        self._complain(error.message, error.hint)
        return error.exit_code

    def _complain(self, message: str, hint: str) -> None:
        self.console.err(
            [[styled("error: ", "red"), message], [styled("hint: ", "cyan"), self.console.addressed(hint)]]
        )


def run(arguments: list[str], console: Console) -> int:
    """The exit code."""
    invocation = Invocation(console, "--json" in arguments)
    words = [word for word in arguments if word != "--json"]  # It may stand anywhere.
    try:
        if (code := _plain(invocation, words)) is not None:
            return code
        from piplug.cli.main import dispatch

        return dispatch(words, invocation)
    except PiplugError as error:
        return invocation.fail(error)
    except KeyboardInterrupt:
        return invocation.fail(
            PiplugError("interrupted", "Interrupted", "The store is whole; run the command again to finish")
        )


def _plain(invocation: Invocation, words: list[str]) -> int | None:
    """The everyday forms have nothing to parse, and importing click would take as long as some of them do."""
    piplug = invocation.piplug
    if words == ["list"]:
        return invocation.finish(piplug.list_plugins(), render.plugins)
    verb, *names = [word for word in words if word not in ("--yes", "-y")] or [""]
    yes = len(names) + 1 < len(words)
    if verb not in words[:1]:
        return None
    if verb == "sync" and names in ([], ["--frozen"]):
        return invocation.finish(piplug.sync(frozen=bool(names), yes=yes), render.changes)
    if any(name.startswith("-") for name in names):
        return None
    if verb == "update" or (names and verb in ("add", "remove", "enable", "disable")):
        return invocation.finish(getattr(piplug, verb)(names, yes=yes), render.changes)
    if verb == "marketplace" and len(names) == 2 and names[0] == "add":
        return invocation.finish(piplug.marketplace_add(names[1]), render.marketplace_changes)
    return None
