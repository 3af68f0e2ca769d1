"""The one file that piplug puts among pi's extensions."""

from __future__ import annotations

import json
import os
import re
import sys
from contextlib import suppress

from piplug.errors import PiplugError, as_error
from piplug.install.context import Context
from piplug.store.files import delete, make_store, tighten, write_atomic
from piplug.store.layout import Layout

_HEADER = "// Written by `piplug setup`, and deleted by `piplug setup --remove`.\n"
_JS = os.path.join(os.path.dirname(os.path.dirname(os.path.abspath(__file__))), "pi", "js")


def _paths() -> dict[str, str]:
    return {"python": sys.executable, "bridge": os.path.join(_JS, "bridge.mjs")}


def stub_text() -> str:
    with open(os.path.join(_JS, "stub.js"), encoding="utf-8") as template:
        return _HEADER + template.read().replace("const paths = {};", f"const paths = {json.dumps(_paths())};")


def read_stub(layout: Layout) -> str | None:
    """The stub's text, if there is one. Someone else's file of that name is an error."""
    if not os.path.lexists(path := layout.stub):
        return None
    if os.path.isfile(path):
        with open(path, encoding="utf-8", errors="replace") as file:
            if (content := file.read()).startswith(_HEADER):
                return content
    raise PiplugError("conflict", f"`{path}` was not written by piplug", "Move that file aside and run `piplug setup`")


def stub_paths(content: str) -> dict[str, str] | None:
    """The `python` and the `bridge` that a stub names. `None` if it is damaged."""
    line = re.search(r"^const paths = (\{.*\});$", content, re.MULTILINE)
    try:
        paths = json.loads(line[1] if line else "")
        return {key: os.fspath(paths[key]) for key in _paths()}
    except (ValueError, KeyError, TypeError):
        return None


def serves_another_copy(content: str) -> bool:
    """Two working installs of piplug must not take the stub from each other at every `add`."""
    paths = stub_paths(content)
    return paths is not None and paths != _paths() and all(map(os.path.exists, paths.values()))


def refresh_stub(layout: Layout) -> None:
    """After an upgrade, replace the stub that the earlier version of this copy wrote."""
    with suppress(OSError, PiplugError):
        content = read_stub(layout)
        if content and json.dumps(_paths()) in content and content != stub_text():
            write_atomic(layout.stub, stub_text().encode(), durable=False)


def _marker(layout: Layout) -> str:
    """Exists once the stub has been written or removed, after which its absence is the person's choice."""
    return layout.path("setup-done")


def _mark(layout: Layout) -> None:
    if not os.path.exists(_marker(layout)):
        make_store(layout.root)
        write_atomic(_marker(layout), b"", durable=False)


def write_stub(layout: Layout, content: str | None) -> None:
    """A kill between the two steps leaves the stub in place, and the next install adds the marker."""
    if content is None:
        _mark(layout)
        delete(layout.stub)
    else:
        write_atomic(layout.stub, content.encode(), durable=False)
        _mark(layout)


def connect_pi(context: Context) -> None:
    """After an install, which has succeeded whatever happens here."""
    layout = context.layout
    try:
        content = read_stub(layout)
        if content is None and not os.path.exists(_marker(layout)):
            write_stub(layout, stub_text())
            context.ui.notice(f"Wrote `{layout.stub}`, so pi loads your plugins; `piplug setup --remove` undoes it")
        elif content not in (None, stub_text()) and not serves_another_copy(content or ""):
            write_stub(layout, stub_text())
            context.ui.notice(f"Updated `{layout.stub}` for this copy of piplug")
        else:
            tighten(layout.stub)
            _mark(layout)
    except (PiplugError, OSError) as cause:
        error = as_error(cause)
        context.warn(f"pi does not load your plugins yet: {error.message}. {error.hint}")
