"""`setup`: connecting piplug to pi, and the yes that lets Claude Code's folder and plugins load."""

from __future__ import annotations

from piplug.claude.answers import switch_folders
from piplug.claude.config import FOLDERS_OFF
from piplug.install.claude import decide
from piplug.install.context import Context
from piplug.install.folders import ask_about_user_folder, record, user_key
from piplug.install.stub import read_stub, stub_text, write_stub
from piplug.results import ExtensionRow, FolderRow, PluginRow, SetupResult


def setup(context: Context, *, remove: bool = False, claude: bool = True) -> SetupResult:
    """`claude` is whether Claude Code's own configuration and plugins should load, which takes consent."""
    before, after = read_stub(context.layout), None if remove else stub_text()
    plugins, folders = ([], []) if remove else _with_claude(context) if claude else _without_claude(context)
    if not context.options.dry_run:
        write_stub(context.layout, after)
    status = "current" if before == after else "removed" if remove else "updated" if before else "added"
    extension: ExtensionRow = {"path": context.layout.stub, "status": status, "present": not remove}
    return {**context.result(), "plugins": plugins, "folders": folders, "extension": extension}


def _with_claude(context: Context) -> tuple[list[PluginRow], list[FolderRow]]:
    folder, answer = ask_about_user_folder(context)
    # A yes that was typed for the folder stands, whatever the person then says to the plugins.
    plugins = decide(context, wanted=True, optional=context.ui.interactive and bool(answer and answer["accepted"]))
    if not context.options.dry_run:
        if FOLDERS_OFF in context.index.settings and not (folder and folder["status"] in ("declined", "waiting")):
            switch_folders(context.layout, context.ui.notice, on=True)
        record(context, {user_key(): answer} if answer else {})
        if folder and "consent" in folder:
            command = f"piplug setup --accept {folder['consent']['token']}"
            context.warn(f"Your Claude Code configuration, with its rules, is not used in pi until you run `{command}`")
    return plugins, [folder] if folder else []


def _without_claude(context: Context) -> tuple[list[PluginRow], list[FolderRow]]:
    if not context.options.dry_run:
        switch_folders(context.layout, context.ui.notice, on=False)
    return decide(context, wanted=False), []
