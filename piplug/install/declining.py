"""What else must stay as it is when a person declines part of a plan."""

from __future__ import annotations

from collections.abc import Collection, Iterator, Sequence

from piplug.model.records import Record
from piplug.resolve.changes import Change
from piplug.resolve.graph import Graph, fits


def held_back(installed: Collection[Record], changes: Sequence[Change], declined: set[str]) -> set[str]:
    """`declined`, with every change that would leave a dependency unmet or that served only those."""
    held = set(declined)
    planned = Graph(installed, changes)
    while True:
        going = {c.name: c for c in changes if c.name not in held and c.status not in ("current", "pinned", "failed")}
        graph = Graph(installed, going.values())
        more = {*_conflicts(Graph(installed), graph, going), *_needless(planned, graph, going, held)}
        if not more:
            return held
        held |= more


def _conflicts(now: Graph, graph: Graph, going: dict[str, Change]) -> Iterator[str]:
    for record in graph.records.values():
        for dependency in record["inventory"]["dependencies"]:
            provider = graph.provider(dependency)
            ranges = [dependency["range"]] if "range" in dependency else []
            if provider and fits(provider, ranges) and (provider["enabled"] or not record["enabled"]):
                continue
            provider = provider or now.provider(dependency)
            if provider and provider["name"] in going:
                yield provider["name"]
            elif record["name"] in going:
                yield record["name"]


def _needless(planned: Graph, graph: Graph, going: dict[str, Change], held: set[str]) -> Iterator[str]:
    for name, change in going.items():
        users = graph.dependents(name)
        unused = change.status == "added" and change.record["auto"] and not users
        idle = change.status == "enabled" and not any(user["enabled"] for user in users)
        if (unused or idle) and any(user["name"] in held for user in planned.dependents(name)):
            yield name
