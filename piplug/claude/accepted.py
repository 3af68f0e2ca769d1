"""What the person has accepted of Claude Code's installs. Each is one row of the index's `settings`."""

from __future__ import annotations

import json
import os
from collections.abc import Callable
from contextlib import suppress
from typing import cast

from piplug.claude.config import CLAUDE_CONSENT, ClaudeInstall
from piplug.claude.files import Contents, InstallReader
from piplug.errors import PiplugError
from piplug.plugin.behaviour import runs
from piplug.store.files import write_atomic
from piplug.store.index import Index, read_index, write_index
from piplug.store.layout import Layout, cache_folder
from piplug.store.migrations import migrate_record
from piplug.util.documents import Json, fingerprint, parse_object, read_file

_ROW = "claude:"
_ITEMISED = "claude_itemised"  # absent where the one yes of an earlier piplug covers every install


class Accepted(Contents):
    install: Json  # the fields of a `ClaudeInstall`


def as_accepted(install: ClaudeInstall, contents: Contents) -> Accepted:
    return {"install": install._asdict(), **contents}


def has_blanket_yes(index: Index) -> bool:
    return bool(index.settings.get(CLAUDE_CONSENT)) and not index.settings.get(_ITEMISED)


def read_accepted(reader: InstallReader, index: Index) -> dict[str, Accepted]:
    """By `ClaudeInstall.key`. A blanket yes stands for what was enabled when it was first seen."""
    if not has_blanket_yes(index):
        return _rows(index.settings) if index.settings.get(CLAUDE_CONSENT) else {}
    with suppress(OSError, PiplugError):
        return _rows(parse_object(read_file(_spare_file(reader.layout)), "", "bad-config"))
    rows = {}
    for install in reader.config.enabled_anywhere(reader.cwd, reader.layout.agent):
        with suppress(OSError, PiplugError):
            if runs((contents := reader.contents(install))["inventory"]):
                rows[install.key] = as_accepted(install, contents)
    return rows


def _rows(settings: Json) -> dict[str, Accepted]:
    """A damaged row accepts nothing."""
    kinds = {"install": dict, "inventory": dict, "entry": dict, "files": dict, "code": list}
    return {
        key.removeprefix(_ROW): cast(Accepted, migrate_record(row))
        for key, row in settings.items()
        if key.startswith(_ROW)
        and isinstance(row, dict)
        and all(isinstance(row.get(field), kind) for field, kind in kinds.items())
        and row["install"].keys() == set(ClaudeInstall._fields)
    }


def _as_settings(rows: dict[str, Accepted]) -> Json:
    return {_ROW + key: row for key, row in rows.items()}


def record_answer(layout: Layout, rows: dict[str, Accepted] | None, notice: Callable[[str], None]) -> None:
    """Add `rows` to what is accepted. `None` takes everything back."""
    from piplug.store.locking import locked

    with locked(layout, notice):
        index = read_index(layout)
        if rows is None or not index.settings.get(CLAUDE_CONSENT):
            kept = {key: row for key, row in index.settings.items() if not key.startswith(_ROW) and key != _ITEMISED}
            index.settings = kept | {CLAUDE_CONSENT: False}
        if rows is not None:
            index.settings |= {CLAUDE_CONSENT: True, _ITEMISED: True, **_as_settings(rows)}
        write_index(layout, index)


def record_unasked(layout: Layout, reviewed: Index, rows: dict[str, Accepted]) -> None:
    """Note what an earlier yes already covers. pi's start must neither wait nor fail for this."""
    from piplug.store.locking import hold

    with suppress(OSError, PiplugError):
        if lock := hold(layout.lock, 0):
            try:
                index = read_index(layout)
                if index.settings == reviewed.settings:  # else the person has answered in the meantime
                    index.settings |= {_ITEMISED: True, **_as_settings(rows)}
                    write_index(layout, index)
                return
            finally:
                lock.release()
    if has_blanket_yes(reviewed) and not os.path.exists(_spare_file(layout)):
        with suppress(OSError):
            write_atomic(_spare_file(layout), json.dumps(_as_settings(rows)).encode(), mode=0o600)


def _spare_file(layout: Layout) -> str:
    """Holds what a blanket yes covered while the store cannot be written, so that the yes does not grow."""
    return os.path.join(cache_folder(), f"claude-accepted-{fingerprint(layout.root)[:16]}.json")
