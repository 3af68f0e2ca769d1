"""Claude Code's own enabled plugins: the one yes that they need, and what they provide."""

from __future__ import annotations

import json
import os
from collections.abc import Iterator
from contextlib import suppress
from typing import TYPE_CHECKING, NamedTuple

from piplug.documents import fingerprint, parse_object, read_file
from piplug.errors import PiplugError
from piplug.install.listing import CLAUDE_CONSENT, claude_installs, claude_row, installed
from piplug.install.session import Session
from piplug.install.ui import Item
from piplug.model import Inventory, Json
from piplug.store.files import write_atomic
from piplug.store.index import read_index, write_index
from piplug.version import __version__

if TYPE_CHECKING:
    from piplug.catalog.claude import ClaudeInstall

_UNWATCHED = {".git", "node_modules", "__pycache__", ".in_use"}


class ClaudePlugin(NamedTuple):
    install: ClaudeInstall
    inventory: Inventory
    withheld: str = ""  # why nothing of it may run now; `inventory` then has the guards that were accepted earlier


def claude_plugins(session: Session) -> list[ClaudePlugin]:
    return [ClaudePlugin(install, inventory) for install, inventory in inventories(session)]


def inventories(session: Session, *, remember: bool = True) -> Iterator[tuple[ClaudeInstall, Inventory]]:
    """Those that pi would load. Inspecting is too slow for pi's start, so it is repeated only when files change."""
    file = session.layout.path("cache", "claude-installs.json")
    cache: Json = {}
    with suppress(OSError, PiplugError):
        cache = parse_object(read_file(file), file, "bad-config")
    fresh: Json = {}
    for install, hidden in claude_installs(session, installed(session)):
        if hidden or not install.enabled:
            continue
        key = fingerprint(__version__, install, _changed_at(install.path))
        try:
            if key not in cache:
                from piplug.install.claude import inspect_install

                fresh[key] = inspect_install(session, install).inventory
        except (PiplugError, OSError) as error:
            session.warn(f"Claude Code's `{install.name}` does not load in pi: {error}")
        else:
            yield install, fresh.get(key) or cache[key]
    if fresh and remember:
        with suppress(OSError):
            write_atomic(file, json.dumps(dict([*cache.items()][-200:]) | fresh).encode(), durable=False)


def _changed_at(root: str) -> int:
    times = [0]
    for folder, folders, files in os.walk(root):
        folders[:] = set(folders) - _UNWATCHED
        with suppress(OSError):
            times += (os.lstat(os.path.join(folder, name)).st_ctime_ns for name in (".", *files))
    return max(times)


def decide(session: Session, *, wanted: bool) -> list[Json]:
    """Ask for the yes, or take it back. Returns the plugins that load afterwards."""
    found = list(inventories(session, remember=False)) if wanted else []
    allowed = bool(session.index.settings.get(CLAUDE_CONSENT))
    if not session.options.dry_run:
        if found and not allowed:
            _ask(session, found)
            _record(session, allowed=True)
        elif allowed and not wanted:
            _record(session, allowed=False)
    return [claude_row(install) for install, _ in found]


def _ask(session: Session, found: list[tuple[ClaudeInstall, Inventory]]) -> None:
    from piplug.install import consent
    from piplug.plugin.behaviour import runs

    items = []
    for install, inventory in found:
        source = f"{install.name}@{install.marketplace}, installed by Claude Code"
        token = fingerprint(CLAUDE_CONSENT, install, inventory)[: consent.TOKEN_LENGTH]
        version = install.version or ""
        items.append(Item("plugin", install.name, token, source, version, runs(inventory), [], inventory["hosts"]))
    items[-1].notes.append("This yes also covers whatever you later enable or update in Claude Code")
    try:
        consent.ask(session, items, yes=session.options.yes)
    except PiplugError as error:
        hint = f"{error.hint}. `piplug setup --no-claude` sets pi up without Claude Code's plugins"
        raise PiplugError(error.code, error.message, hint, **error.details) from error


def _record(session: Session, *, allowed: bool) -> None:
    from piplug.store.locking import locked

    with locked(session.layout, session.ui.notice):
        index = read_index(session.layout)
        index.settings[CLAUDE_CONSENT] = allowed
        write_index(session.layout, index)
    session.reload()
