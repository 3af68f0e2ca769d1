"""Goals: what a scenario's figures should show. The first row is the one that is judged."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass

from benchmarks.scenario import Result, Row

GOAL_DELAY_MS = 30


@dataclass(frozen=True)
class Verdict:
    goal: str
    measured: float | None  # None if a row that it needs is absent or failed.
    met: bool | None


@dataclass(frozen=True)
class Goal:
    text: str
    measure: Callable[[Row, list[Row]], float | None]  # Given the first row and the others that succeeded.
    passes: Callable[[float], bool]

    def judge(self, result: Result) -> Verdict:
        first, *others = result.rows
        value = None if first.failure else self.measure(first, [row for row in others if not row.failure])
        return Verdict(self.text, value, None if value is None else self.passes(value))


def verdicts(result: Result) -> list[Verdict]:
    """Goals are set at one delay, so figures for network work at another are not judged."""
    if result.scenario.network and result.delay_ms != GOAL_DELAY_MS:
        return []
    return [goal.judge(result) for goal in result.scenario.goals]


def _least(rows: list[Row], labels: tuple[str, ...], measure: str) -> float | None:
    return min((row.median(measure) for row in rows if row.label in labels), default=None)


def faster(times: float, *labels: str) -> Goal:
    """At least `times` as fast as the fastest of these rows."""

    def speedup(first: Row, others: list[Row]) -> float | None:
        best = _least(others, labels, "seconds")
        return best / first.median("seconds") if best else None

    rival = labels[0] if len(labels) == 1 else f"the fastest of {', '.join(labels)}"
    return Goal(f"{times:g}x as fast as {rival}", speedup, lambda value: value >= times)


def at_most(times: float, label: str, measure: str = "seconds") -> Goal:
    """At most `times` another row's figure, for one field of Sample."""

    def ratio(first: Row, others: list[Row]) -> float | None:
        other = _least(others, (label,), measure)
        return first.median(measure) / other if other else None

    noun = {"seconds": "time", "peak_bytes": "memory", "bytes_sent": "bytes", "requests": "requests"}[measure]
    return Goal(f"at most {times:g}x the {noun} of {label}", ratio, lambda value: value <= times)


def adds_under(limit_ms: float, steps: int, step: str, rows: int = 1) -> Goal:
    """The first row less the `rows` others, for each step. Any difference in starting counts against the steps."""

    def extra_ms(first: Row, others: list[Row]) -> float | None:
        seconds = first.median("seconds") - sum(row.median("seconds") for row in others)
        return seconds * 1000 / steps if len(others) == rows else None

    return Goal(f"under {limit_ms:g} ms more for each {step}", extra_ms, lambda value: value < limit_ms)


NO_REQUESTS = Goal("no requests", lambda first, _: max(s.requests for s in first.samples), lambda value: value == 0)
