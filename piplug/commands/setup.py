"""`setup`: connecting piplug to pi, and the yes that lets Claude Code's plugins load."""

from __future__ import annotations

import os

from piplug.install.claude import decide
from piplug.install.context import Context
from piplug.install.stub import read_stub, stub_text, write_stub
from piplug.results import ExtensionRow, SetupResult
from piplug.store.index import read_index, write_index
from piplug.store.layout import claude_folder
from piplug.store.locking import locked


def setup(context: Context, *, remove: bool = False, claude: bool = True) -> SetupResult:
    """`claude` is whether Claude Code's own plugins should load, which takes consent."""
    before, after = read_stub(context.layout), None if remove else stub_text()
    rows = [] if remove else decide(context, wanted=claude)
    if not context.options.dry_run:
        if not remove and (context.options.yes or not claude) and os.path.isdir(claude_folder()):
            _record_folder(context, wanted=claude)
        write_stub(context.layout, after)
    status = "current" if before == after else "removed" if remove else "updated" if before else "added"
    extension: ExtensionRow = {"path": context.layout.stub, "status": status, "present": not remove}
    return {**context.result(), "plugins": rows, "extension": extension}


def _record_folder(context: Context, *, wanted: bool) -> None:
    with locked(context.layout, context.ui.notice):
        index = read_index(context.layout)
        index.settings.pop(key := f"folder:{claude_folder()}", None)
        if wanted:
            index.settings[key] = {}
        write_index(context.layout, index)
