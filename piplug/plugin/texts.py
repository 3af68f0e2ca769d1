"""One pass over a plugin's pages and scripts, for the tools, hosts and reliances that they name."""

import os
import posixpath
from collections.abc import Iterable, Iterator
from contextlib import suppress
from typing import NamedTuple

from piplug.errors import PiplugError
from piplug.model.plugins import Inventory
from piplug.plugin.behaviour import documents
from piplug.plugin.folder import PluginFolder
from piplug.plugin.hosts import declarations, declared_hosts, script_hosts
from piplug.plugin.reliance import page_reliances, script_reliances
from piplug.plugin.roles import role_of
from piplug.plugin.tools import granted_tools, named_tools
from piplug.store.snapshot import is_generated

_MAX_SCRIPT = 8 << 20  # bytes that are read of each


class Page(NamedTuple):
    """Text that the model is given: a component, or a page in a skill's folder."""

    owner: str  # the component's name
    content: bytes


def scan_texts(folder: PluginFolder, inventory: Inventory) -> None:
    """Fills in `tools`, `hosts` and `relies_on`."""

    def note(gaps: Iterable[str], place: str) -> None:
        for gap in gaps:
            if place not in (places := inventory["relies_on"].setdefault(gap, [])):
                places.append(place)

    tools = granted_tools(inventory)
    for page in _pages(folder, inventory):
        tools |= named_tools(page.content, known=tools)
        note(page_reliances(page.content), page.owner)
    declared = declarations(inventory)
    hosts = declared_hosts(declared)
    for path in inventory["scripts"]:
        if not is_generated(path) and (role_of(path) != "test" or path in declared):
            with open(os.path.join(folder.root, path), "rb", buffering=0) as file:
                content = file.read(_MAX_SCRIPT)
            hosts |= script_hosts(path, content)
            if {"docs", "examples"}.isdisjoint(path.split("/")):
                note(script_reliances(content), path)
    inventory["tools"], inventory["hosts"] = sorted(tools), sorted(hosts)


def _pages(folder: PluginFolder, inventory: Inventory) -> Iterator[Page]:
    owners: dict[str, str] = {}
    for _, document in documents(inventory):
        if "content" in document:
            yield Page(document["name"], document["content"].encode(errors="replace"))
        else:
            owners[document["path"]] = document["name"]
    for skill in inventory["skills"]:
        home, name = posixpath.split(skill["path"])
        for path in folder.walk(home, ".md") if name == "SKILL.md" else ():
            if not is_generated(path):
                owners.setdefault(path, skill["name"])
    for path, owner in owners.items():
        with suppress(PiplugError):  # It is too large for a model to read either.
            # Without its zero bytes, UTF-16 spells a tool's name as UTF-8 does.
            yield Page(owner, (folder.read(path) or b"").replace(b"\0", b""))
