"""The text that a plugin gives the model: its components, and the pages in its skills' folders."""

import posixpath
from collections.abc import Iterator
from contextlib import suppress
from typing import NamedTuple

from piplug.errors import PiplugError
from piplug.model.plugins import Inventory
from piplug.plugin.behaviour import documents
from piplug.plugin.folder import PluginFolder


class Page(NamedTuple):
    path: str
    content: bytes
    owner: str  # the name of the component that it is, or belongs to


def read_pages(folder: PluginFolder, inventory: Inventory) -> Iterator[Page]:
    owners: dict[str, str] = {}
    for _, document in documents(inventory):
        if "content" in document:
            yield Page(document["path"], document["content"].encode(errors="replace"), document["name"])
        else:
            owners[document["path"]] = document["name"]
    for skill in inventory["skills"]:
        home, name = posixpath.split(skill["path"])
        for path in folder.walk(home, ".md") if name == "SKILL.md" else ():
            owners.setdefault(path, skill["name"])
    for path, owner in owners.items():
        with suppress(PiplugError):  # Too large to be read, by piplug or by a model.
            # Without its zero bytes, UTF-16 spells a tool's name as UTF-8 does.
            yield Page(path, (folder.read(path) or b"").replace(b"\0", b""), owner)
