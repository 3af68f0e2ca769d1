"""`setup`: connecting piplug to pi, and the yes that lets Claude Code's plugins load."""

from __future__ import annotations

import os

from piplug.errors import PiplugError, as_error
from piplug.install.context import Session
from piplug.install.stub import read_stub, serves_another_copy, stub_text
from piplug.store.files import delete, make_store, tighten, write_atomic
from piplug.store.layout import Layout
from piplug.util.documents import Json


def _marker(layout: Layout) -> str:
    """Exists once the stub has been written or removed, after which its absence is the person's choice."""
    return layout.path("setup-done")


def _mark(layout: Layout) -> None:
    if not os.path.exists(_marker(layout)):
        make_store(layout.root)
        write_atomic(_marker(layout), b"", durable=False)


def _write(layout: Layout, content: str | None) -> None:
    """A kill between the two steps leaves the stub in place, and the next install adds the marker."""
    if content is None:
        _mark(layout)
        delete(layout.stub)
    else:
        write_atomic(layout.stub, content.encode(), durable=False)
        _mark(layout)


def first_time(session: Session) -> None:
    """After an install, which has succeeded whatever happens here."""
    layout = session.layout
    try:
        content = read_stub(layout)
        if content is None and not os.path.exists(_marker(layout)):
            _write(layout, stub_text())
            session.ui.notice(f"Wrote `{layout.stub}`, so pi loads your plugins; `piplug setup --remove` undoes it")
        elif content not in (None, stub_text()) and not serves_another_copy(content or ""):
            _write(layout, stub_text())
            session.ui.notice(f"Updated `{layout.stub}` for this copy of piplug")
        else:
            tighten(layout.stub)
            _mark(layout)
    except (PiplugError, OSError) as cause:
        error = as_error(cause)
        session.warn(f"pi does not load your plugins yet: {error.message}. {error.hint}")


def setup(session: Session, *, remove: bool = False, claude: bool = True) -> Json:
    """`claude` is whether Claude Code's own plugins should load, which takes consent."""
    from piplug.install.claude import decide

    before, after = read_stub(session.layout), None if remove else stub_text()
    rows = [] if remove else decide(session, wanted=claude)
    if not session.options.dry_run:
        _write(session.layout, after)
    status = "current" if before == after else "removed" if remove else "updated" if before else "added"
    return {"plugins": rows, "extension": {"path": session.layout.stub, "status": status, "present": not remove}}
