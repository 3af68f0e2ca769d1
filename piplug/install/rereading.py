"""Plugins that an earlier piplug recorded, as this one reads them.

The limits that this version finds in their files hold at once. Whatever more it finds to run waits for a yes.
"""

from __future__ import annotations

import json
from contextlib import closing, suppress
from typing import NamedTuple, cast

from piplug.errors import PiplugError
from piplug.model.plugins import READER, Behaviour, Document, Inventory
from piplug.model.records import Record
from piplug.plugin.behaviour import runs
from piplug.store.files import write_atomic
from piplug.store.layout import Layout
from piplug.util.documents import fingerprint, read_file

_FORCED = "force-for-plugin"


class Rereading(NamedTuple):
    whole: Inventory  # all that this version finds
    accepted: Inventory  # the part of it that may load without a new yes

    @property
    def waiting(self) -> list[Behaviour]:
        if self.whole is self.accepted:  # The usual case, at each of pi's starts.
            return []
        allowed = runs(self.accepted)
        return [behaviour for behaviour in runs(self.whole) if behaviour not in allowed]


def reread(layout: Layout, record: Record) -> Rereading:
    """A record that is up to date, or whose snapshot cannot be read, stands as it is."""
    recorded = record["inventory"]
    if recorded["reader"] < READER:
        with suppress(OSError, PiplugError):
            whole = _inspect_snapshot(layout, record)
            return Rereading(whole, _accepted_part(whole, record))
    return Rereading(recorded, recorded)


def _inspect_snapshot(layout: Layout, record: Record) -> Inventory:
    """The snapshot, not the tree, since a plugin may have added files to that."""
    cached = layout.path("cache", "inventories", fingerprint(READER, record["name"], record["digest"], record["entry"]))
    with suppress(OSError, ValueError):
        return cast(Inventory, json.loads(read_file(cached)))
    from piplug.plugin.inventory import inspect
    from piplug.store.workspace import Workspace

    with closing(Workspace(None)) as workspace, open(layout.snapshot(record["digest"]), "rb") as file:
        tree = workspace.restore(file, record["digest"])
        inventory = inspect(tree.root, tree.files, record["entry"], record["name"]).inventory
    inventory["description"] = record["inventory"]["description"]  # It may be the catalog's.
    with suppress(OSError):
        write_atomic(cached, json.dumps(inventory).encode(), durable=False)
    return inventory


def _accepted_part(whole: Inventory, record: Record) -> Inventory:
    """Only the Markdown and what it names are taken from the new reading, less what it would newly run."""
    recorded = record["inventory"]

    def limited(documents: list[Document], before: list[Document]) -> list[Document]:
        earlier = (
            {(document["path"], document.get("content")): document for document in before} if record["consent"] else {}
        )
        return [_limited(document, earlier.get((document["path"], document.get("content")))) for document in documents]

    return {
        **recorded,
        "skills": limited(whole["skills"], recorded["skills"]),
        "commands": limited(whole["commands"], recorded["commands"]),
        "agents": whole["agents"],
        "tools": whole["tools"],
        "relies_on": whole["relies_on"],
        "output_styles": limited(whole["output_styles"], recorded["output_styles"]),
    }


def _limited(document: Document, accepted: Document | None) -> Document:
    limited = document.copy()
    if "spans" in document:
        limited["spans"] = [span for span in document["spans"] if accepted and span in accepted.get("spans", ())]
    if "meta" in document and not (accepted and _FORCED in accepted.get("meta", {})):
        limited["meta"] = {key: value for key, value in document["meta"].items() if key != _FORCED}
    return limited
