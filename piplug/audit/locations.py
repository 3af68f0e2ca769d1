"""Giving each fault a file and a line."""

import json
import os
import re
from collections.abc import Iterator
from contextlib import suppress
from functools import cached_property
from typing import NamedTuple

from piplug.audit.faults import Fault
from piplug.audit.report import Finding, Position
from piplug.audit.rules import RULES, milder
from piplug.audit.secrets import excerpt, presentable
from piplug.catalog.catalog import Catalog
from piplug.errors import PiplugError
from piplug.plugin.locations import MANIFEST
from piplug.sources.registry import kind_of
from piplug.util.documents import read_file
from piplug.util.paths import inside, join

_BETWEEN = re.compile(r"[\s,:]*")
_MAX_MESSAGE = 1000


class Snippet(NamedTuple):
    """A piece of a file, and the line that it starts on."""

    file: str
    content: str
    line: int = 1

    def locate(self, marker_text: str) -> tuple[int, str]:
        """The number and text of the line with `marker_text`; else those of the name's line, or of the first."""
        quoted = json.dumps(marker_text)
        spellings = [f"{quoted}:", quoted, marker_text, quoted[1:-1], marker_text.partition("\n")[0]]
        found = map(self.content.find, [*spellings, '"name"'] if marker_text else ['"name"'])
        position = next((at for at in found if at >= 0), 0)
        return self.line + self.content.count("\n", 0, position), excerpt(self.content, position)


def _members(content: str, start: int) -> Iterator[tuple[object, int, int]]:
    """Each value directly inside the list or object at `start`, keys included, with its extent."""
    decoder, position = json.JSONDecoder(), start + 1
    while (gap := _BETWEEN.match(content, position)) and content[gap.end()] not in "]}":
        value, position = decoder.raw_decode(content, gap.end())
        yield value, gap.end(), position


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
        top = list(_members(content, content.index("{")))
        start = [value[1] for key, value in zip(top[::2], top[1::2], strict=True) if key[0] == "plugins"][-1]
        rows, line, counted = [], 1, 0
        for value, begin, end in _members(content, start):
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
            snippet, elsewhere = self.entry, None
        else:
            file = fault.file or (MANIFEST if root and os.path.isfile(f"{root}/{MANIFEST}") else "")
            indexed = _read(self.air_folder, file) if self.air_folder and not fault.line else ""
            content = indexed or (_read(root, file) if root and not fault.line else "")
            snippet, elsewhere = Snippet(join(self.prefix, file) or ".", content), None if indexed else self.source
        line, evidence = (fault.line, "") if fault.line else snippet.locate(fault.marker_text)
        entry: Position | None = None
        if elsewhere and self.entry:
            entry = {"file": self.entry.file, "line": self.entry.locate('"source"')[0]}
        return {
            "rule": fault.rule,
            "severity": milder(rule.severity, fault.ceiling),
            "plugin": self.plugin and presentable(self.plugin),
            "file": presentable(snippet.file),
            "line": line,
            "message": presentable(fault.message)[:_MAX_MESSAGE],
            "evidence": presentable(fault.evidence) or evidence,
            "fix": presentable(fault.fix) or rule.fix,
            "source": elsewhere and presentable(elsewhere),
            "entry": entry,
        }


def _read(root: str, file: str) -> str:
    with suppress(OSError, PiplugError):
        if inside(file):
            return read_file(f"{root}/{file}").decode("utf-8-sig", "replace")
    return ""
