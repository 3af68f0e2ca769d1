"""A linked folder as it is now.

Its record is that of a copy which was taken when it was linked. The copy is never loaded by this piplug. It lets one
that knows no links go on running the plugin, guards included.
"""

from __future__ import annotations

import os
from collections.abc import Iterator
from contextlib import ExitStack, suppress
from typing import TYPE_CHECKING, NamedTuple

from piplug.errors import PiplugError, as_error
from piplug.install.context import Context
from piplug.install.lacking import without_package_gap
from piplug.model.plugins import Inventory, Problem
from piplug.model.records import Record, with_last_guards
from piplug.plugin.behaviour import provides
from piplug.plugin.locations import MANIFEST
from piplug.plugin.reliance import NODE_PACKAGES
from piplug.plugin.triggers import is_guard
from piplug.resolve.graph import Graph, fits
from piplug.sources.registry import is_linked, reader
from piplug.sources.requests import SourceRequest
from piplug.store.index import Index, read_index, write_index
from piplug.store.layout import USER, Layout, ancestors
from piplug.store.locking import hold
from piplug.util import text

if TYPE_CHECKING:
    from piplug.store.tree import FileFacts


class Link(NamedTuple):
    record: Record  # with what the folder holds now; after a `failure`, with the guards that pi last loaded
    files: dict[str, FileFacts]
    problems: list[Problem]
    notes: list[str]  # what it lacks on this machine, each with its next step after a semicolon
    lost_guards: list[str]
    failure: PiplugError | None = None  # why it does not load

    def warnings(self) -> list[str]:
        name = self.record["name"]
        if self.failure:
            return [f"`{name}` does not load: {self.failure.message}. {self.failure.hint}"]
        return [f"{name}: {note}" for note in (*self.problems, *self.notes)]


def read_link(context: Context, record: Record) -> Link:
    last = with_last_guards(record)
    try:
        return _read(context, last)
    except (PiplugError, OSError) as cause:
        error = as_error(cause)
        step = "Have git ignore it" if error.code == "unsafe-link" else "Mend that"
        hint = f"{step}, or run `piplug remove {record['name']}`"
        return Link(last, {}, [], [], [], error.reworded(error.message, hint))


def as_it_is(context: Context, record: Record) -> Record:
    """For showing or configuring any plugin. The result is not to be written to the index."""
    if not is_linked(record["source"]):
        return record
    link = read_link(context, record)
    for warning in link.warnings() if link.failure else ():
        context.warn(warning)
    return link.record


def require_plugin(root: str, inventory: Inventory) -> None:
    """Any folder can be inspected, so a wrong path would pass for a plugin that has nothing."""
    if not (os.path.isfile(f"{root}/{MANIFEST}") or any(provides(inventory).values()) or inventory["extensions"]):
        around = next((folder for folder in ancestors(root) if os.path.isfile(f"{folder}/{MANIFEST}")), None)
        hint = f"Did you mean `{around}`?" if around else "Check the path; `piplug init` starts one"
        raise PiplugError("not-found", f"`{root}` holds no plugin", hint)


def no_versions(record: Record) -> PiplugError:
    message = f"`{record['name']}` is linked, so piplug has no versions of it"
    return PiplugError("unsupported", message, f"Use git in `{record['source']['location']}`")


def read_in_place(
    context: Context, request: SourceRequest, name: str
) -> tuple[dict[str, FileFacts], Inventory, list[Problem]]:
    """What an install of this folder would hold, with no copy made."""
    from piplug.plugin.inventory import facts_of, inspect
    from piplug.sources.base import Reading

    root = request.source["location"]
    problems: list[Problem] = []
    entries = reader(request.source).read(request, {}, context.in_scope(USER).fetcher, Reading(lambda _: [], problems))
    if not (files := {entry.path: facts_of(entry) for entry in entries}):
        raise PiplugError("not-found", f"`{root}` holds no files", "")
    _, inventory, found = inspect(root, files, None, name)
    return files, inventory, [*problems, *found]


def _read(context: Context, last: Record) -> Link:
    from piplug.plugin.losses import lost_guards

    request, root = SourceRequest(last["source"]), last["source"]["location"]
    # Each reading brings files that no policy has seen.
    for policy in context.policies:
        if refusal := policy.refusal(request, None):
            raise refusal
    files, inventory, problems = read_in_place(context, request, last["name"])
    # A guard that is turned off counts too, since it can be turned on again. A missing script is among the problems.
    before: Inventory = {**last["inventory"], "scripts": []}
    lost = lost_guards({"inventory": before, "off": []}, {"inventory": inventory, "off": []})
    guard_files = {hook["file"] for hook in before["hooks"] if is_guard(hook)} | {MANIFEST}
    if lost and (fault := next((one for one in problems if one.broken and one.file in guard_files), None)):
        raise PiplugError("bad-manifest", f"A guard of it cannot be read ({fault})", "")
    record: Record = {**last, "version": inventory["version"], "inventory": without_package_gap(inventory)}
    return Link(record, files, problems, list(lacks(context, root, inventory)), lost)


def lacks(context: Context, root: str, inventory: Inventory) -> Iterator[str]:
    """piplug installs nothing for a linked folder, so each of these is its author's to get."""
    packages = [
        name
        for name in inventory["relies_on"].get(NODE_PACKAGES, ())
        if not any(os.path.exists(f"{folder}/node_modules/{name}") for folder in ancestors(root))
    ]
    if packages:
        yield f"its Node packages ({text.listing(packages, 5)}) are not installed; run `npm install` in `{root}`"
    graph = Graph(context.index.user.plugins.values())
    for dependency in inventory["dependencies"]:
        name, provider = dependency["name"], graph.provider(dependency)
        ranges = [dependency["range"]] if "range" in dependency else []
        if not provider:
            yield f"it needs `{name}`, which is not installed; add it with `piplug add`"
        elif not provider["enabled"]:
            yield f"it needs `{name}`, which is disabled; run `piplug enable {provider['name']}`"
        elif not (is_linked(provider["source"]) or fits(provider, ranges)):
            yield f"it needs `{name}` {ranges[0]}; run `piplug update {provider['name']}@REF` with a version that fits"


def remember_guards(layout: Layout, name: str, inventory: Inventory) -> None:
    """Once pi has loaded a link and told of its losses. pi's start must neither wait long nor fail for this."""
    guards = list(filter(is_guard, inventory["hooks"]))

    def outdated(index: Index) -> Record | None:
        record = index.user.find(name)
        if not (record and is_linked(record["source"])):
            return None
        return record if guards != list(filter(is_guard, with_last_guards(record)["inventory"]["hooks"])) else None

    with suppress(OSError, PiplugError), ExitStack() as stack:
        if outdated(read_index(layout)) and (lock := hold(layout.lock, 1)):
            stack.callback(lock.release)
            if record := outdated(index := read_index(layout)):
                record["guards"] = guards
                write_index(layout, index)
