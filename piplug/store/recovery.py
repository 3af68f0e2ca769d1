"""Rebuilding a damaged or lost index from its spare copy and from whatever of it can still be read."""

import json
import os
import re
from contextlib import suppress
from typing import cast

from piplug.errors import ForeignIndex, PiplugError
from piplug.store.files import children, write_atomic
from piplug.store.index import Index, StoredIndex, parse_index, read_copy, write_index
from piplug.store.layout import Layout
from piplug.util import text


def _salvage(raw: bytes) -> Index:
    """The index has one row to a line, so each whole line of a cut or overwritten file is still good."""
    tables: dict[str, dict[str, object]] = {
        "plugins": {},
        "marketplaces": {},
        "projects": {},
        "trees": {},
        "settings": {},
    }
    rows: dict[str, object] = {}
    for line in raw.decode(errors="replace").splitlines():
        if heading := re.match(r' "(\w+)": \{', line):
            rows = tables.get(heading[1], {})
        elif start := re.match(r'  ("(?:[^"\\]|\\.)*"): ', line):
            with suppress(ValueError):
                rows[json.loads(start[1])] = json.JSONDecoder().raw_decode(line, start.end())[0]
    stored = cast(StoredIndex, tables)
    try:
        return Index(stored)
    except (KeyError, TypeError, AttributeError):
        return Index({**stored, "projects": {}})


def recover_index(layout: Layout) -> list[str]:
    """What was done, in sentences. The caller holds the lock."""
    try:
        with open(layout.index, "rb") as file:
            raw = file.read()
    except FileNotFoundError:
        raw = None
    copy = read_copy(layout)
    done = []
    try:
        index = parse_index(raw or b"", layout.index)
        if not any(scope.faults for scope in index.scopes()):
            return []
    except PiplugError as error:
        if isinstance(error, ForeignIndex):
            raise
        if raw is None and not os.path.exists(layout.index_copy) and not children(layout.plugins):
            return []
        index = _salvage(raw or b"")
        if copy:
            index = _merged(copy, index)
        count = text.count(sum(len(scope.plugins) for scope in index.scopes()), "plugin")
        done.append(f"Rebuilt the index from {'its spare copy' if copy else 'what could be read of it'}, with {count}")
        if not copy and (lost := _unrecorded(layout, index)):
            done.append(f"No record was found of {text.listing(lost, 50)}; add again those that you want")
    for scope in index.scopes():
        for table, rows in scope.damaged.items():
            for name in list(rows):
                del rows[name]
                spare = getattr(copy.scope(scope.key), table).get(name) if copy else None
                if spare:
                    getattr(scope, table)[name] = spare
                done.append(
                    f"Restored the record of `{name}`" if spare else f"Dropped the record of `{name}`; add it again"
                )
    if raw is not None:
        kept = layout.aside("index.json") + ".json"
        write_atomic(kept, raw)
        done.append(f"The damaged index is kept as `{kept}`")
    write_index(layout, index)
    return done


def _merged(copy: Index, salvaged: Index) -> Index:
    """The copy is one commit behind if a crash fell between the two writes; salvaged rows fill in what it lacks."""
    for scope in salvaged.scopes():
        target = copy.scope(scope.key)
        target.plugins = scope.plugins | target.plugins
        target.marketplaces = scope.marketplaces | target.marketplaces
    copy.trees = salvaged.trees | copy.trees
    return copy


def _unrecorded(layout: Layout, index: Index) -> list[str]:
    recorded = {name for scope in index.scopes() for name in scope.plugins}
    return [name for name in children(layout.plugins) if name not in recorded and os.path.isdir(layout.tree(name))]
