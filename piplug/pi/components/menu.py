"""Prompt templates that only name skills and commands in pi's menu. The bridge does the expanding."""

import json
import os
from contextlib import suppress

from piplug.pi.channel import Host, Refused
from piplug.pi.plugins import Component
from piplug.pi.session import PiSession
from piplug.store.files import keep_newest
from piplug.util import text
from piplug.util.documents import fingerprint

Row = tuple[str, str, str]  # a name, its description, and a hint of its arguments

_CONTENT = "This command could not be expanded. Say so, and do nothing else."
_WIDTH = 60  # pi describes a file without frontmatter by this much of its first line
_KEPT = 8


def menu_rows(typeable: dict[str, Component]) -> list[Row]:
    return [
        (name, _description(component), _hint(component))
        for name, component in typeable.items()
        if name.isprintable() and " " not in name and "/" not in name and len(name.encode()) < 250
    ]


def _description(component: Component) -> str:
    return text.visible(text.shorten(component.document["description"][:200], _WIDTH)).lstrip(" -") or "No description"


def _hint(component: Component) -> str:
    hint = component.meta.get("argument-hint")
    return text.visible(text.shorten(str(hint), 200)) if hint else ""


def menu_for_pi(rows: list[Row]) -> dict[str, object]:
    return {"rows": rows, "content": _CONTENT}


def set_menu(host: Host, rows: list[Row]) -> bool:
    """False if this pi takes a menu only as files: it runs older JavaScript, or a program has embedded it."""
    try:
        host.ask("setMenu", **menu_for_pi(rows))
    except Refused:
        return False
    return True


def write_menu(session: PiSession, rows: list[Row]) -> str:
    """Their folder. Writing hundreds of files would slow every start, so the last few menus are kept."""
    menus = session.layout.path("cache", "menus")
    if not os.path.isdir(folder := os.path.join(menus, fingerprint(rows)[:32])):
        with suppress(OSError):
            os.makedirs(menus, mode=0o700, exist_ok=True)
            keep_newest(menus, _KEPT)
        readme = session.lease.write("menu/README", "piplug writes these again when they are missing.\n")
        draft = os.path.dirname(readme)
        for name, description, hint in rows:
            head = f"---\nargument-hint: {json.dumps(hint, ensure_ascii=False)}\n---\n" if hint else ""
            session.lease.write(f"menu/{name}.md", f"{head}{description}\n\n{_CONTENT}\n")
        try:
            os.rename(draft, folder)
        except OSError:  # another pi was first, or the store is read-only
            return draft
    return folder
