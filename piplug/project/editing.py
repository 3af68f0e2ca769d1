"""Changing lines of a person's `piplug.toml`, and nothing else in it."""

from __future__ import annotations

import re
from collections.abc import Mapping, MutableMapping
from typing import Any

import tomlkit

from piplug.model.records import Locked, Marketplace
from piplug.model.sources import Source
from piplug.project.manifest import Requirement
from piplug.project.root import Project
from piplug.project.scope import portable
from piplug.project.toml import decode
from piplug.sources.identity import identity, spec_of, spell
from piplug.sources.registry import kind_of
from piplug.sources.requests import Direct

_Fields = dict[str, str | bool | list[str] | None]
_BOM = b"\xef\xbb\xbf"


class Editor:
    def __init__(self, project: Project, data: bytes | None) -> None:
        self._project = project
        self._data = data or b""
        self._document = tomlkit.parse(decode(self._data))
        self._edited = False

    def to_bytes(self) -> bytes:
        if not self._edited:
            return self._data
        content = tomlkit.dumps(self._document)
        if b"\r\n" in self._data:
            content = content.replace("\r\n", "\n").replace("\n", "\r\n")
        return (_BOM if self._data.startswith(_BOM) else b"") + content.encode()

    def _rows(self, table: str) -> MutableMapping[str, Any]:
        rows: MutableMapping[str, Any] = self._document.get(table, {})
        return rows

    def _key(self, table: str, name: str) -> str:
        return next((key for key in self._rows(table) if key.lower() == name.lower()), name)

    def drop(self, table: str, name: str) -> None:
        if (key := self._key(table, name)) in self._rows(table):
            del self._rows(table)[key]
            self._edited = True

    def _put(self, table: str, name: str, fields: _Fields) -> None:
        """Set these fields of a row; one whose value is `None` is taken out."""
        key = self._key(table, name)
        old = self._rows(table).get(key)
        before = {} if old is None else {"source": str(old)} if isinstance(old, str) else old.unwrap()
        after = {field: value for field, value in (before | fields).items() if value is not None}
        if after == before:
            return
        self._edited = True
        if table not in self._document:
            self._document[table] = tomlkit.table()
        if old is None or isinstance(old, str):
            # A new row follows the style of those above it: a table of its own, or one line.
            apart = old is None and bool(re.search(rf"(?m)^\s*\[\s*{table}\s*\.", decode(self._data)))
            row = tomlkit.table() if apart else tomlkit.inline_table()
            row.update(after)
            self._rows(table)[key] = after["source"] if len(after) == 1 and not apart else row
            return
        for field in before.keys() - after.keys():
            del old[field]
        old.update({field: value for field, value in after.items() if before.get(field) != value})

    def _spec(self, source: Source, ref: str | None) -> _Fields:
        location, _, select = spell(portable(self._project, source)).partition("#")
        prefix = kind_of(source).project_prefix(source, location)
        spec = prefix + location + (f"@{ref}" if ref else "") + (f"#{select}" if select else "")
        return {"source": spec, "ref": None, "path": source.get("path")}

    def put_marketplace(self, marketplace: Marketplace) -> None:
        self._put("marketplaces", marketplace["name"], self._spec(marketplace["source"], marketplace["ref"]))

    def put_plugin(self, row: Locked, line: Requirement | None, met: bool) -> None:
        """`line` is the plugin's present one. If `row` has `met` it, the line keeps its spelling."""
        pin, origin = row["pin"], row["marketplace"]
        chosen = row["held"] in ("ref", "commit") or (row["held"] == "rollback" and line is not None and not met)
        kind = kind_of(row["source"])
        ref = pin.get("ref") if chosen else None if origin else kind.followed_ref(pin)
        checksum = pin.get("checksum") if chosen and kind.takes_checksum and not origin else None
        fields: _Fields = {"off": row["off"] or None}
        if not (line and line.enabled and row["enabled"]):
            fields["enabled"] = None if row["enabled"] else False
        if not (line and met and (row["held"] == "rollback" or (line.ref, line.checksum) == (ref, checksum))):
            spec = _Fields(source=spec_of(row), ref=ref, path=None) if origin else self._spec(row["source"], ref)
            written = self._rows("plugins").get(self._key("plugins", row["name"]))
            same = line and isinstance(line.target, Direct) and identity(line.target.source) == identity(row["source"])
            if same and isinstance(written, Mapping) and "ref" in written:
                spec = {"ref": ref}
            fields = spec | {"sha256": checksum and checksum.removeprefix("sha256:")} | fields
        self._put("plugins", row["name"], fields)
