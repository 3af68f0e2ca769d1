"""pi's `write` and `edit` stay out of the files that decide what runs, or the model could turn a guard off."""

import os
from contextlib import suppress

from piplug.claude.folders import state_file
from piplug.pi.tools.mapping import Call
from piplug.store.layout import Layout, ancestors, cache_folder, claude_folder

WRITING_TOOLS = ("write", "edit")


def protection_refusal(layout: Layout, call: Call) -> str | None:
    if call.pi_name not in WRITING_TOOLS:
        return None
    path = str(call.input.get("file_path"))
    claude = os.path.join(claude_folder(), "plugins")
    protected = _identities(
        layout.root, layout.stub, cache_folder(), f"{claude}/cache", f"{claude}/installed_plugins.json"
    )
    # Compared as files, since a link, or a file system that ignores case, gives one file many names.
    around = _identities(*ancestors(path))
    if around & protected and not around & _identities(layout.path("data"), layout.path("worktrees")):
        return (
            f"`{path}` belongs to the installed plugins, which change only through `/plugin`. "
            "Write to the project, or to the plugin's data folder"
        )
    return None


def settings_question(layout: Layout, call: Call, cwd: str) -> str:
    """People do have the model edit their settings, so these are asked about, not refused."""
    if call.pi_name not in WRITING_TOOLS:
        return ""
    folders = (layout.agent, claude_folder(), f"{cwd}/.pi", f"{cwd}/.claude")
    names = ("settings.json", "settings.local.json", "trust.json")
    files = {os.path.realpath(f"{folder}/{name}").casefold() for folder in folders for name in names}
    files.add(os.path.realpath(state_file()).casefold())
    is_settings = os.path.realpath(str(call.input.get("file_path"))).casefold() in files
    return "A change to this file can turn your plugins' guards off" if is_settings else ""


def _identities(*paths: str) -> set[tuple[int, int]]:
    found = set()
    for path in paths:
        with suppress(OSError):
            status = os.stat(path)
            found.add((status.st_dev, status.st_ino))
    return found
