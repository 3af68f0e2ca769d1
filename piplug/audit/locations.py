"""Giving each fault a file and a line."""

import json
import os
from contextlib import suppress
from functools import cached_property
from typing import NamedTuple

from piplug.audit.faults import Fault
from piplug.audit.json_places import find_in_json
from piplug.audit.report import Finding, Position
from piplug.audit.rules import RULES, milder
from piplug.audit.secrets import excerpt, presentable
from piplug.catalog.catalog import Catalog
from piplug.catalog.pinning import entry_spans
from piplug.errors import PiplugError
from piplug.plugin.locations import MANIFEST
from piplug.sources.registry import kind_of
from piplug.util.documents import fingerprint, read_file
from piplug.util.paths import inside, join

_MAX_MESSAGE = 1000


class Snippet(NamedTuple):
    """A piece of a file, and the line that it starts on."""

    file: str
    content: str
    line: int = 1

    def locate(self, marker_text: str, under: str = "") -> tuple[int, str]:
        """The number and text of the line with `marker_text`; else those of the name's line, or of the first."""
        position = find_in_json(self.content, marker_text, under) if self.file.endswith(".json") else None
        if position is None:
            spellings = [json.dumps(marker_text), marker_text, marker_text.partition("\n")[0]] if marker_text else []
            position = next((at for at in map(self.content.find, spellings) if at >= 0), 0)
        return self.line + self.content.count("\n", 0, position), excerpt(self.content, position)


class CatalogText:
    """Where each entry stands in a catalog's file."""

    def __init__(self, catalog: Catalog, prefix: str) -> None:
        source = catalog.marketplace["source"]
        # An AIR catalog is many files, of which piplug makes one document; no line of that is the author's.
        self._generated = kind_of(source).generates_catalog
        self.whole = Snippet(
            join(prefix, kind_of(source).catalog_label(source)),
            "" if self._generated else catalog.data.decode(json.detect_encoding(catalog.data), "replace"),
        )

    @cached_property
    def rows(self) -> list[tuple[object, Snippet]]:
        if self._generated:
            return []
        content = self.whole.content
        rows, line, counted = [], 1, 0
        for value, begin, end in entry_spans(content):
            line, counted = line + content.count("\n", counted, begin), begin
            name = value.get("name") if isinstance(value, dict) else None
            rows.append((name, Snippet(self.whole.file, content[begin:end], line)))
        return rows

    @cached_property
    def _first(self) -> dict[str, Snippet]:
        return {name: snippet for name, snippet in reversed(self.rows) if isinstance(name, str)}

    def entry(self, name: str) -> Snippet:
        return self._first.get(name, self.whole)


class PluginLocation(NamedTuple):
    """Where one plugin's files are, for the reader of a report."""

    plugin: str | None
    prefix: str = ""  # its folder, within what was audited or within `source`
    source: str | None = None
    entry: Snippet | None = None
    air_folder: str | None = None  # the folder of an AIR catalog, whose files are blamed but never staged

    def finding(self, fault: Fault, root: str | None = None) -> Finding:
        """`root` is where its files can be read now."""
        rule = RULES[fault.rule]
        if not fault.file and self.entry:
            snippet, elsewhere, subject = self.entry, None, self.plugin
        else:
            file = fault.file or (MANIFEST if root and os.path.isfile(f"{root}/{MANIFEST}") else "")
            indexed = _read(self.air_folder, file) if self.air_folder and not fault.line else ""
            content = indexed or (_read(root, file) if root and not fault.line else "")
            snippet, elsewhere = Snippet(join(self.prefix, file) or ".", content), None if indexed else self.source
            subject = elsewhere
        line, evidence = (fault.line, "") if fault.line else snippet.locate(fault.marker_text, fault.under)
        entry: Position | None = None
        if elsewhere and self.entry:
            entry = {"file": self.entry.file, "line": self.entry.locate('"source"')[0]}
        marks = (fault.cause or fault.message, fault.evidence.strip() or fault.marker_text)
        identity = (fault.rule, fault.ceiling, subject, snippet.file, *map(presentable, marks), fault.substance)
        return {
            "id": fingerprint(*identity)[:16],
            "rule": fault.rule,
            "severity": milder(rule.severity, fault.ceiling),
            "plugin": self.plugin and presentable(self.plugin),
            "also": [],
            "file": presentable(snippet.file),
            "line": line,
            "message": presentable(fault.message)[:_MAX_MESSAGE],
            "evidence": presentable(fault.evidence) or evidence,
            "fix": presentable(fault.fix) or rule.fix,
            "source": elsewhere and presentable(elsewhere),
            "entry": entry,
            "is_match": fault.is_match,
        }


def _read(root: str, file: str) -> str:
    with suppress(OSError, PiplugError):
        if inside(file):
            return read_file(f"{root}/{file}").decode("utf-8-sig", "replace")
    return ""
