"""One self-contained page: a grid of plugins against what they run. It reads without its script, which only filters."""

import base64
import hashlib
from collections import Counter
from importlib.resources import files
from typing import NamedTuple

import jinja2

from piplug.audit.formats import wording
from piplug.audit.report import EntryChange, EntryRow, Finding, Report, new_row
from piplug.audit.rules import SEVERITIES, Severity
from piplug.model.plugins import Behaviour
from piplug.util import text

# Each column, and the kinds of behaviour that it counts.
COLUMNS = {
    "Hooks": ("hook",),
    "MCP": ("mcp", "headers-helper"),
    "LSP": ("lsp",),
    "Monitors": ("monitor",),
    "Shell": ("shell",),
    "Main agent": ("main-agent",),
    "Extensions": ("extension",),
    "Executables": ("bin", "script"),
    "Hosts": ("host",),
}


class Row(NamedTuple):
    """One plugin in the grid."""

    entry: EntryRow
    findings: list[Finding]
    change: EntryChange | None
    severities: Counter[Severity]  # of the findings that are not suppressed

    @property
    def runs(self) -> list[Behaviour]:
        hosts = (Behaviour(kind="host", name=host, detail="") for host in self.entry["hosts"])
        return [*self.entry["runs"], *hosts]

    @property
    def facts(self) -> list[str]:
        provides = (text.count(number, kind) for kind, number in self.entry["provides"].items())
        return [fact for fact in (self.entry["source"], *provides, self.entry["digest"]) if fact]


def _count_by_column(behaviours: list[Behaviour]) -> dict[str, int]:
    return {title: sum(item["kind"] in kinds for item in behaviours) for title, kinds in COLUMNS.items()}


def _asset(name: str) -> str:
    return files("piplug.audit.formats").joinpath(name).read_text("utf-8")


def _policy_hash(content: str) -> str:
    """The hash by which the page's security policy allows this style or script, and no other."""
    return f"'sha256-{base64.b64encode(hashlib.sha256(content.encode()).digest()).decode()}'"


def render(result: Report) -> str:
    findings: dict[str | None, list[Finding]] = {}
    for finding in (*result["findings"], *result["suppressed"]):
        for plugin in (finding["plugin"], *finding["also"]):
            findings.setdefault(plugin, []).append(finding)
    changes = {change["name"]: change for change in result["changes"]}
    removed: list[EntryRow] = [
        {**new_row(name, change["before"]), "status": "removed"}
        for name, change in changes.items()
        if change["before"] and not change["after"]
    ]
    rows = []
    for entry in (*result["entries"], *removed):
        own = findings.pop(entry["name"], [])
        severities = Counter(finding["severity"] for finding in own if "reason" not in finding)
        rows.append(Row(entry, own, changes.get(entry["name"]), severities))
    rows.sort(key=lambda row: min(map(SEVERITIES.index, row.severities), default=len(SEVERITIES)))
    environment = jinja2.Environment(
        autoescape=True,
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
        keep_trailing_newline=True,
    )
    environment.filters.update(count_by_column=_count_by_column, policy_hash=_policy_hash)
    environment.filters["each"] = lambda items, macro, *arguments: [macro(item, *arguments) for item in items]
    return environment.from_string(_asset("report.html.jinja")).render(
        result=result,
        rows=rows,
        catalog_findings=[finding for rest in findings.values() for finding in rest],
        columns=COLUMNS,
        severities=SEVERITIES,
        style=_asset("report.css"),
        script=_asset("report.js"),
        wording=wording,
        text=text,
    )
