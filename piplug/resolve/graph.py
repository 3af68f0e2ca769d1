"""Who needs whom, among the records of one scope."""

from __future__ import annotations

from collections.abc import Collection, Iterable, Sequence

from piplug.errors import PiplugError
from piplug.model.plugins import Dependency
from piplug.model.records import Record
from piplug.resolve.changes import Change
from piplug.util import text


class Graph:
    """The records of a scope as they will be after `changes`."""

    def __init__(self, records: Iterable[Record], changes: Iterable[Change] = ()) -> None:
        self.records = {record["name"].lower(): record for record in records}
        for change in changes:
            if change.status == "removed":
                self.records.pop(change.name.lower(), None)
            else:
                self.records[change.name.lower()] = change.record
        # A plugin that was installed under another name still answers to its entry's.
        self._aliases = {r["marketplace"]["plugin"].lower(): r for r in self.records.values() if r["marketplace"]}
        self._demands: dict[str, list[tuple[Record, Dependency]]] = {}
        for record in self.records.values():
            for dependency in record["inventory"]["dependencies"]:
                target = self.provider(dependency)
                self._demands.setdefault((target or dependency)["name"].lower(), []).append((record, dependency))

    def provider(self, dependency: Dependency) -> Record | None:
        key = dependency["name"].lower()
        return self.records.get(key) or self._aliases.get(key)

    def needs(self, record: Record) -> list[Record]:
        return [found for dependency in record["inventory"]["dependencies"] if (found := self.provider(dependency))]

    def demands(self, name: str) -> list[tuple[Record, Dependency]]:
        return self._demands.get(name.lower(), [])

    def dependents(self, name: str) -> list[Record]:
        return list({record["name"]: record for record, _ in self.demands(name)}.values())

    def ranges(self, name: str) -> list[str]:
        return sorted({dependency["range"] for _, dependency in self.demands(name) if "range" in dependency})

    def closure(self, roots: Iterable[Record]) -> list[Record]:
        """`roots` and all that they need."""
        found = {record["name"]: record for record in roots}
        pending = list(found.values())
        for record in pending:
            for needed in self.needs(record):
                if needed["name"] not in found:
                    found[needed["name"]] = needed
                    pending.append(needed)
        return pending

    def orphans(self) -> list[Record]:
        """Automatic installs that nothing needs."""
        wanted = {record["name"] for record in self.closure(r for r in self.records.values() if not r["auto"])}
        return [record for record in self.records.values() if record["name"] not in wanted]

    def neighbourhood(self, names: Iterable[str]) -> dict[str, Record]:
        """These plugins, what they need and what needs them: all that a plan for them depends on."""
        keys = {name.lower() for name in names}
        near = self.closure(self.records[key] for key in keys if key in self.records)
        dependents = [record for name in {*keys, *(r["name"] for r in near)} for record in self.dependents(name)]
        return {record["name"]: record for record in (*near, *dependents)}


def with_consequences(records: Iterable[Record], changes: list[Change]) -> list[Change]:
    """`changes`, with what enabled plugins need turned on, and what nothing needs any more removed."""
    installed = {record["name"]: record for record in records}
    planned = {change.name: change for change in changes}
    graph = Graph(installed.values(), changes)
    for record in graph.orphans():
        if before := installed.get(record["name"]):
            planned[record["name"]] = Change("removed", before, before)
        else:
            del planned[record["name"]]
    active = [
        c.record for c in planned.values() if c.record["enabled"] and c.status not in ("removed", "failed", "pinned")
    ]
    for record in graph.closure(active):
        if not record["enabled"]:
            change = planned.get(record["name"]) or Change("current", record, record)
            status = "enabled" if change.status in ("current", "pinned") else change.status
            planned[record["name"]] = change._replace(status=status, record={**record, "enabled": True})
    return list(planned.values())


def version_of(record: Record) -> str:
    series, found, version = record["pin"].get("ref", "").rpartition("--v")
    return version if found and series else (record["version"] or "").removeprefix("v")


def fits(record: Record, ranges: list[str]) -> bool:
    if not ranges:
        return True
    from piplug.util.versions import highest

    return highest([version_of(record)], ranges) is not None


def refuse_if_needed(graph: Graph, names: Sequence[str], verb: str) -> None:
    """`graph` is the state afterwards."""
    for name in names:
        if dependents := [r["name"] for r in graph.dependents(name) if verb == "remove" or r["enabled"]]:
            raise PiplugError(
                "needed",
                f"`{name}` is needed by {text.listing(dependents)}",
                f"To {verb} them together, run `piplug {verb} {' '.join([*dependents, name])}`",
            )


def plan_removals(installed: Collection[Record], records: Sequence[Record]) -> list[Change]:
    changes = with_consequences(installed, [Change("removed", record, record) for record in records])
    staying = Graph(installed, changes).records.values()
    for record in records:
        refuse_if_needed(Graph([*staying, record]), [record["name"]], "remove")
    return changes
