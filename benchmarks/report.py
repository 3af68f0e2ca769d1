"""The results as Markdown and as JSON."""

from __future__ import annotations

import os
import platform
import re
from dataclasses import asdict
from pathlib import Path

from benchmarks.goals import Verdict, verdicts
from benchmarks.scenario import Group, Result, Row

COLUMNS = ["Work", "Delay", "Run by", "Median", "Range", "Time ÷ first row", "Peak memory", "Requests", "Sent", "Goals"]


def hardware() -> str:
    cpuinfo = Path("/proc/cpuinfo")
    model = re.search(r"model name\s*: (.*)", cpuinfo.read_text()) if cpuinfo.exists() else None
    cores = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count()
    memory = os.sysconf("SC_PAGE_SIZE") * os.sysconf("SC_PHYS_PAGES") / 2**30
    return (
        f"{cores} cores of {model[1] if model else platform.machine()}, {memory:.0f} GiB, "
        f"{platform.system()} {platform.release()}, Python {platform.python_version()}, "
        f"load {os.getloadavg()[0]:.1f} at the start"
    )


def markdown(facts: dict[str, str], groups: list[tuple[Group, list[Result]]], notes: list[str]) -> str:
    lines = ["# Benchmarks", "", *(f"- {name}: {value}" for name, value in facts.items())]
    lines += _goals([result for _, results in groups for result in results])
    failures = []
    for group, results in groups:
        lines += ["", f"## {group.title}", "", *(_compact_table if group.compact else _full_table)(results)]
        for result in results:
            failures += [f"- `{result.scenario.name}`, {r.label}: {r.failure}" for r in result.rows if r.failure]
    if notes:
        lines += ["", *notes]
    if failures:
        lines += ["", "## Failures", "", *dict.fromkeys(failures)]
    return "\n".join(lines)


def document(facts: dict[str, str], groups: list[tuple[Group, list[Result]]], notes: list[str]) -> dict[str, object]:
    rows = [
        {
            "group": group.name,
            "scenario": result.scenario.name,
            "title": result.scenario.title,
            "delay_ms": result.delay_ms,
            "rows": [asdict(row) | {"seconds": None if row.failure else row.median("seconds")} for row in result.rows],
            "goals": [asdict(verdict) for verdict in verdicts(result)],
        }
        for group, results in groups
        for result in results
    ]
    return {"facts": facts, "notes": notes, "results": rows}


def _full_table(results: list[Result]) -> list[str]:
    lines = [_line(COLUMNS), _line(["---"] * len(COLUMNS))]
    for result in results:
        first, *others = result.rows
        work = [f"{result.scenario.title} (`{result.scenario.name}`)", f"{result.delay_ms:g} ms"]
        lines.append(_line([*work, *_figures(first, first), "; ".join(map(_verdict, verdicts(result)))]))
        lines += [_line(["", "", *_figures(row, first), ""]) for row in others]
    return lines


def _compact_table(results: list[Result]) -> list[str]:
    labels = list(dict.fromkeys(row.label for result in results for row in result.rows))
    lines = [_line(["Work", "Delay", *labels]), _line(["---"] * (len(labels) + 2))]
    for result in results:
        medians = {row.label: _median(row) for row in result.rows}
        cells = [medians.get(label, "") for label in labels]
        lines.append(_line([result.scenario.title, f"{result.delay_ms:g} ms", *cells]))
    return lines


def _median(row: Row) -> str:
    return "**failed**" if row.failure else f"{row.median('seconds') * 1000:,.0f} ms"


def _goals(results: list[Result]) -> list[str]:
    """One row for each goal that was judged, with the medians behind it."""
    lines = []
    for result in results:
        medians = ", ".join(f"{r.label} {r.median('seconds') * 1000:,.0f} ms" for r in result.rows if not r.failure)
        lines += [_line([result.scenario.title, medians, _verdict(verdict)]) for verdict in verdicts(result)]
    return ["", "## Goals", "", _line(["Work", "Medians", "Goal"]), _line(["---"] * 3), *lines] if lines else []


def _line(cells: list[str]) -> str:
    return f"| {' | '.join(cells)} |"


def _figures(row: Row, first: Row) -> list[str]:
    if row.failure:
        return [row.label, _median(row), "", "", "", "", ""]
    times = [sample.seconds * 1000 for sample in row.samples]
    return [
        row.label,
        _median(row),
        f"{min(times):,.0f} to {max(times):,.0f}",
        "" if row is first or first.failure else f"{row.median('seconds') / first.median('seconds'):.2f}",
        _size(row.median("peak_bytes")),
        f"{row.median('requests'):.0f}",
        _size(row.median("bytes_sent")),
    ]


def _size(count: float) -> str:
    return f"{count / 2**20:,.0f} MiB" if count >= 10 * 2**20 else f"{count / 2**10:,.0f} KiB"


def _verdict(verdict: Verdict) -> str:
    if verdict.measured is None:
        return f"{verdict.goal}: not measured"
    return f"{verdict.goal}: {'met' if verdict.met else '**missed**'} ({verdict.measured:.3g})"
