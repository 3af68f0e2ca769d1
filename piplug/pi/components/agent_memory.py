"""The notes that an agent with `memory` keeps from one run to the next."""

import os
import re

from piplug.model.plugins import short_name
from piplug.pi.plugins import Component
from piplug.pi.session import PiSession
from piplug.util.documents import fingerprint
from piplug.util.paths import is_inside

INDEX = "MEMORY.md"
MAX_LINES = 200
MAX_CHARACTERS = 25_000


def memory_folder(session: PiSession, agent: Component) -> str | None:
    """`None` if it keeps no memory. It is in the plugin's data, which outlasts updates and is open to `write`."""
    scope = str(agent.meta.get("memory")).strip().lower()
    if scope not in ("user", "project", "local"):
        return None
    project = os.path.realpath(session.cwd)
    place = "user" if scope == "user" else f"{_plain(os.path.basename(project))}-{fingerprint(project)[:12]}"
    data = session.folders(agent.plugin)["CLAUDE_PLUGIN_DATA"]
    folder = os.path.join(data, "agent-memory", _plain(short_name(agent.name)), place)
    os.makedirs(folder, mode=0o700, exist_ok=True)
    return folder


def memory_prompt(folder: str) -> str:
    lead = (
        f"Your memory is the folder {folder}, which lasts from one of your runs to the next. Write down there what "
        f"will help next time, and correct what has proved wrong. You are shown the first {MAX_LINES} lines of its "
        f"{INDEX} at each start, so keep that short and put details in files beside it."
    )
    notes = _read_index(folder)
    if not notes:
        return f"{lead} It is empty so far."
    shown = "\n".join(notes[:MAX_CHARACTERS].split("\n")[:MAX_LINES])
    if shown != notes:
        shown += f"\n[{INDEX} goes on; shorten it]"
    return f"{lead}\n\n<memory>\n{shown}\n</memory>"


def _read_index(folder: str) -> str:
    path = os.path.join(folder, INDEX)
    # A link would bring any file into the prompt, past the guards on reading.
    if not os.path.isfile(path) or not is_inside(path, os.path.realpath(folder)):
        return ""
    with open(path, encoding="utf-8-sig", errors="replace") as file:
        return file.read(2 * MAX_CHARACTERS).strip()


def _plain(name: str) -> str:
    return re.sub(r"[^\w-]", "-", name)
