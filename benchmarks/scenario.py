"""The terms in which a group describes what to time, and the results that come back."""

from __future__ import annotations

import statistics
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from typing import TYPE_CHECKING

from benchmarks.machine import Command, Machine, Run

if TYPE_CHECKING:
    from kit import GitHost

    from benchmarks.goals import Goal
    from benchmarks.tools import Tools


@dataclass(frozen=True)
class Start:
    """A starting state. It is prepared once, untimed, and shared by every job whose start has the same name."""

    name: str
    prepare: Callable[[Machine], object]


@dataclass(frozen=True)
class Job:
    """One row of the report. `check` raises Failure unless the commands really did the work."""

    label: str
    start: Start
    commands: Sequence[Command]
    check: Callable[[Machine, Run], object]
    at_once: int = 1
    before: Callable[[Machine], object] | None = None  # An untimed step between the start and each run.
    rate: int = 0  # The requests a second that the host allows during the run; 0 for no limit.
    read_only: bool = False  # The start need not be restored afterwards.
    host: GitHost | None = None  # The host that serves the run, if not the usual one.
    seconds: Callable[[Run], float] = lambda run: run.seconds  # Some commands time a part of their own run.


@dataclass(frozen=True)
class Scenario:
    """Jobs that are timed in turn and compared with the first. `jobs` is called only if the scenario is chosen."""

    name: str
    title: str
    jobs: Callable[[Tools], list[Job]]
    goals: Sequence[Goal] = ()
    network: bool = True  # If not, it runs only at the longest delay, where a stray request would show most.
    repeat: int = 1  # Short work needs more runs for a steady median, and gets this many times --runs.


@dataclass(frozen=True)
class Group:
    name: str
    title: str
    scenarios: list[Scenario] = field(default_factory=list)
    compact: bool = False  # Its scenarios' jobs have the same labels, which the report makes into columns.

    def scenario(
        self, name: str, title: str, *goals: Goal, network: bool = True, repeat: int = 1
    ) -> Callable[[Callable[[Tools], list[Job]]], None]:
        """A decorator that adds a scenario."""
        return lambda jobs: self.scenarios.append(Scenario(name, title, jobs, goals, network, repeat))


@dataclass(frozen=True)
class Sample:
    seconds: float
    peak_bytes: int
    requests: int
    bytes_sent: int


@dataclass
class Row:
    label: str
    samples: list[Sample] = field(default_factory=list)
    failure: str = ""

    def median(self, measure: str) -> float:
        return float(statistics.median(getattr(sample, measure) for sample in self.samples))


@dataclass(frozen=True)
class Result:
    scenario: Scenario
    delay_ms: float
    rows: list[Row]
