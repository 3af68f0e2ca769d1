"""One self-contained page: a grid of plugins against what they run. It reads without its script, which only filters."""

from __future__ import annotations

import base64
import hashlib
from collections import Counter
from collections.abc import Iterable, Sequence
from html import escape
from importlib.resources import files

from piplug.audit.formats import wording
from piplug.audit.rules import SEVERITIES
from piplug.util import text
from piplug.util.documents import Json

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
_LISTED = 200


class Markup(str):
    """Text that is already HTML. All other text is escaped on its way into an element."""


def _join(children: Iterable[str]) -> Markup:
    return Markup("".join(child if isinstance(child, Markup) else escape(child) for child in children))


def tag(name: str, /, *children: str, **attributes: object) -> Markup:
    written = "".join(
        f' {key.rstrip("_").replace("_", "-")}="{escape(str(value))}"' for key, value in attributes.items()
    )
    return Markup(f"<{name}{written}>" + ("" if name in ("meta", "input") else f"{_join(children)}</{name}>"))


def _prose(content: str) -> Markup:
    return _join(tag("code", part) if at % 2 else part for at, part in enumerate(content.split("`")))


def _badge(label: str, kind: str) -> Markup:
    return tag("span", label, class_=f"badge {kind}")


def _finding(finding: Json) -> Markup:
    last = f"Suppressed: {finding['reason']}" if "reason" in finding else f"Fix: {finding['fix']}"
    return tag(
        "li",
        tag(
            "p", _badge(finding["rule"], "" if "reason" in finding else finding["severity"]), _prose(finding["message"])
        ),
        tag("p", wording.place(finding), class_="quiet"),
        tag("pre", finding["evidence"]) if finding["evidence"] else "",
        tag("p", _prose(last), class_="quiet"),
    )


def _section(title: str, items: Sequence[Markup], kind: str = "") -> Markup:
    rest = [tag("li", f"and {len(items) - _LISTED:,} more")] if len(items) > _LISTED and kind == "runs" else []
    shown = items[:_LISTED] if rest else items
    return _join([tag("h3", title), tag("ul", *shown, *rest, class_=kind)] if items else [])


def _behaviours(items: Iterable[Json], mark: str = "") -> list[Markup]:
    return [tag("li", tag("b", item["kind"]), tag("code", wording.behaviour(item)), class_=mark) for item in items]


def _change(change: Json) -> Markup:
    scripts = ({"kind": "script", "name": path, "detail": ""} for path in change["scripts"])
    others = ({"kind": "file", "name": path, "detail": ""} for path in wording.other_files(change))
    items = [
        *(tag("li", _prose(note)) for note in wording.caveats(change)),
        *_behaviours(change["added"], "gained"),
        *_behaviours(change["removed"], "lost"),
        *_behaviours((*scripts, *others), "changed"),
    ]
    return _section(f"Change: {wording.movement(change)}", items, "runs")


def _plugin(entry: Json, findings: Sequence[Json], change: Json | None) -> Markup:
    runs = [*entry["runs"], *({"kind": "host", "name": host, "detail": ""} for host in entry["hosts"])]
    kinds, gained = (
        Counter(item["kind"] for item in runs),
        Counter(item["kind"] for item in (change or {}).get("added", ())),
    )
    counts = {title: sum(kinds[kind] for kind in column) for title, column in COLUMNS.items()}
    severities = Counter(finding["severity"] for finding in findings if "reason" not in finding)
    cells = []
    for title, number in counts.items():
        new = sum(gained[kind] for kind in COLUMNS[title])
        blank = "·" if entry["digest"] or entry["status"] in ("checked", "removed") else "?"
        cells.append(
            tag("td", str(number or blank), tag("sup", f"+{new}") if new else "", class_="some" if number else "none")
        )
    name = tag("button", entry["name"], type="button", aria_expanded="false")
    row = tag(
        "tr",
        tag("th", name, tag("span", entry["version"] or "", class_="quiet"), scope="row"),
        tag("td", _badge(entry["status"], entry["status"])),
        *cells,
        tag("td", *(_badge(text.count(severities[level], level), level) for level in SEVERITIES if severities[level])),
    )
    provides = [text.count(number, kind) for kind, number in entry["provides"].items()]
    details = tag(
        "td",
        tag("p", entry["description"]),
        tag("p", " · ".join(filter(None, (entry["source"], *provides, entry["digest"]))), class_="quiet"),
        tag("p", _prose(f"Skipped: {entry['reason']}")) if entry["reason"] else "",
        _change(change) if change else "",
        _section("Findings", [_finding(finding) for finding in findings], "findings"),
        _section("Runs", _behaviours(runs), "runs"),
        colspan=len(COLUMNS) + 3,
    )
    facets = [entry["status"], *severities, *(title for title, number in counts.items() if number)]
    return tag("tbody", row, tag("tr", details, class_="details"), data_facets="|".join(facets))


def _filters() -> Markup:
    def options(label: str, values: Iterable[str]) -> Markup:
        choices = (tag("option", value, value=value) for value in values)
        return tag("select", tag("option", label, value=""), *choices, aria_label=label)

    return tag(
        "form",
        tag("input", type="search", placeholder="Filter by name, command, host or rule", aria_label="Filter"),
        options("Any status", ("checked", "failed", "skipped")),
        options("Any finding", SEVERITIES),
        options("Runs anything", COLUMNS),
        tag("output"),
    )


def _asset(name: str) -> tuple[Markup, str]:
    """Its text, and the hash by which the page's policy allows it and nothing else."""
    content = files("piplug.audit.formats").joinpath(name).read_text("utf-8")
    return Markup(content), f"'sha256-{base64.b64encode(hashlib.sha256(content.encode()).digest()).decode()}'"


def render(result: Json) -> str:
    findings: dict[str | None, list[Json]] = {}
    for finding in (*result["findings"], *result["suppressed"]):
        findings.setdefault(finding["plugin"], []).append(finding)
    changes = {change["name"]: change for change in result["changes"]}
    blank: Json = {"status": "removed", "reason": None, "description": "", "runs": [], "hosts": [], "provides": {}}
    removed = [{"name": name, **change["before"], **blank} for name, change in changes.items() if not change["after"]]

    def gravity(entry: Json) -> int:
        levels = (finding["severity"] for finding in findings.get(entry["name"], ()) if "reason" not in finding)
        return min(map(SEVERITIES.index, levels), default=len(SEVERITIES))

    entries = sorted([*result["entries"], *removed], key=gravity)
    rows = [_plugin(entry, findings.pop(entry["name"], []), changes.get(entry["name"])) for entry in entries]
    (style, style_hash), (script, script_hash) = _asset("report.css"), _asset("report.js")
    title = f"Audit of {result['target']}"
    head = tag(
        "head",
        tag("meta", charset="utf-8"),
        tag(
            "meta",
            http_equiv="Content-Security-Policy",
            content=f"default-src 'none'; style-src {style_hash}; script-src {script_hash}",
        ),
        tag("meta", name="viewport", content="width=device-width, initial-scale=1"),
        tag("title", title),
        tag("style", style),
    )
    headings = (tag("th", heading, scope="col") for heading in ("Plugin", "Status", *COLUMNS, "Findings"))
    body = tag(
        "body",
        tag("h1", title, _badge("passed", "checked") if result["ok"] else _badge("failed", "failed")),
        tag("p", wording.summary(result)),
        _section("The catalog", [_finding(finding) for rest in findings.values() for finding in rest], "findings"),
        _filters(),
        tag("table", tag("thead", tag("tr", *headings)), *rows),
        tag("script", script),
    )
    return f"<!doctype html>\n{tag('html', head, body, lang='en')}\n"
