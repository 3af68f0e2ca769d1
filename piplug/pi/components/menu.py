"""Prompt templates that only name skills and commands in pi's menu. The bridge does the expanding."""

import json
import os
from contextlib import suppress

from piplug.pi.plugins import Component
from piplug.pi.session import PiSession
from piplug.store.files import children, delete
from piplug.util import text
from piplug.util.documents import fingerprint

_KEPT = 8


def write_menu(session: PiSession, typeable: dict[str, Component]) -> str:
    """Their folder. Writing hundreds of files would slow every start, so the last few menus are kept."""
    rows = [
        (name, component.document["description"][:200], component.meta.get("argument-hint"))
        for name, component in typeable.items()
    ]
    menus = session.layout.path("cache", "menus")
    if not os.path.isdir(folder := os.path.join(menus, fingerprint(rows)[:32])):
        with suppress(OSError):
            os.makedirs(menus, mode=0o700, exist_ok=True)
            for old in sorted((os.path.join(menus, name) for name in children(menus)), key=os.path.getmtime)[:-_KEPT]:
                delete(old)
        readme = session.lease.write("menu/README", "piplug writes these again when they are missing.\n")
        draft = os.path.dirname(readme)
        for name, description, hint in rows:
            if name.isprintable() and not {" ", "/"} & set(name) and len(name.encode()) < 250:
                session.lease.write(f"menu/{name}.md", _template(description, hint))
        try:
            os.rename(draft, folder)
        except OSError:  # another pi was first, or the store is read-only
            return draft
    return folder


def _template(description: str, hint: object) -> str:
    """Parsing frontmatter for every entry would double what plugins add to pi's start.

    Without it, pi describes a template by the first 60 characters of its first line.
    """
    about = text.visible(text.shorten(description, 60)).lstrip(" -") or "No description"
    shown = json.dumps(text.visible(text.shorten(str(hint), 200)), ensure_ascii=False)
    head = f"---\nargument-hint: {shown}\n---\n" if hint else ""
    return f"{head}{about}\n\nThis command could not be expanded. Say so, and do nothing else.\n"
