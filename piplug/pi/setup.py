"""The one file that piplug puts among pi's extensions, and the yes that lets Claude Code's plugins load."""

from __future__ import annotations

import json
import os
import re
import sys

from piplug.errors import PiplugError, as_error
from piplug.install.session import Session
from piplug.model import Json
from piplug.store.files import delete, write_atomic
from piplug.store.layout import Layout

_HEADER = "// Written by `piplug setup`, and deleted by `piplug setup --remove`.\n"
# pi resolves its own modules only in a file that it loads itself, so every such import is here.
_BODY = """\
import * as sdk from "@earendil-works/pi-coding-agent";
import * as tui from "@earendil-works/pi-tui";

const paths = %s;

export default async function (pi) {
  try {
    const bridge = await import(paths.bridge);
    bridge.default({ pi, sdk, tui, python: paths.python, load: (file) => import(file) });
  } catch (error) {
    const cause = String(error.message).split("\\n")[0];
    const notice = `piplug is off, so no plugin is active: ${cause}. Install it and run \\`piplug setup\\`, ` +
      "or delete `extensions/piplug.js` in pi's agent folder";
    pi.on("session_start", (_event, ctx) => (ctx.hasUI ? ctx.ui.notify(notice, "warning") : console.error(notice)));
  }
}
"""


def stub_path(layout: Layout) -> str:
    return os.path.join(layout.agent, "extensions", "piplug.js")


def _paths() -> dict[str, str]:
    bridge = os.path.join(os.path.dirname(os.path.abspath(__file__)), "js", "bridge.mjs")
    return {"python": sys.executable, "bridge": bridge}


def _stub() -> str:
    return _HEADER + _BODY % json.dumps(_paths())


def _existing(layout: Layout) -> str | None:
    """The stub's text, if there is one. Someone else's file of that name is an error."""
    if not os.path.lexists(path := stub_path(layout)):
        return None
    if os.path.isfile(path):
        with open(path, encoding="utf-8", errors="replace") as file:
            if (content := file.read()).startswith(_HEADER):
                return content
    raise PiplugError("conflict", f"`{path}` was not written by piplug", "Move that file aside and run `piplug setup`")


def _serves_another_copy(content: str) -> bool:
    """Two working installs of piplug must not take the stub from each other at every `add`."""
    line = re.search(r"^const paths = (\{.*\});$", content, re.MULTILINE)
    try:
        paths = json.loads(line[1] if line else "")
        return paths != _paths() and all(os.path.exists(paths[key]) for key in _paths())
    except (ValueError, KeyError, TypeError):
        return False


def _marker(layout: Layout) -> str:
    """Exists once the stub has been written or removed, after which its absence is the person's choice."""
    return layout.path("setup-done")


def _mark(layout: Layout) -> None:
    if not os.path.exists(_marker(layout)):
        os.makedirs(layout.root, mode=0o700, exist_ok=True)
        write_atomic(_marker(layout), b"", durable=False)


def _write(layout: Layout, content: str | None) -> None:
    """A kill between the two steps leaves the stub in place, and the next install adds the marker."""
    if content is None:
        _mark(layout)
        delete(stub_path(layout))
    else:
        write_atomic(stub_path(layout), content.encode(), durable=False)
        _mark(layout)


def first_time(session: Session) -> None:
    """After an install, which has succeeded whatever happens here."""
    layout = session.layout
    try:
        content = _existing(layout)
        if content is None and not os.path.exists(_marker(layout)):
            _write(layout, _stub())
            session.ui.notice(
                f"Wrote `{stub_path(layout)}`, so pi loads your plugins; `piplug setup --remove` undoes it"
            )
        elif content not in (None, _stub()) and not _serves_another_copy(content or ""):
            _write(layout, _stub())
            session.ui.notice(f"Updated `{stub_path(layout)}` for this copy of piplug")
        else:
            _mark(layout)
    except (PiplugError, OSError) as cause:
        error = as_error(cause)
        session.warn(f"pi does not load your plugins yet: {error.message}. {error.hint}")


def setup(session: Session, *, remove: bool = False, claude: bool = True) -> Json:
    """`claude` is whether Claude Code's own plugins should load, which takes consent."""
    from piplug.pi.claude import decide

    before, after = _existing(session.layout), None if remove else _stub()
    rows = [] if remove else decide(session, wanted=claude)
    if not session.options.dry_run:
        _write(session.layout, after)
    status = "current" if before == after else "removed" if remove else "updated" if before else "added"
    return {"plugins": rows, "extension": {"path": stub_path(session.layout), "status": status, "present": not remove}}
