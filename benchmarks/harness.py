"""Runs scenarios: untimed setup, interleaved timed runs, and a check after each."""

from __future__ import annotations

import os
from collections.abc import Iterator
from pathlib import Path

from benchmarks.machine import Failure, Machine
from benchmarks.scenario import Job, Result, Row, Sample, Scenario, Start
from benchmarks.tools import Tools

# Beside Failure, what a check meets when a tool's files or output are missing or have another shape.
PROBLEMS = (Failure, OSError, LookupError, ValueError)


class Harness:
    def __init__(self, scratch: Path, tools: Tools, runs: int) -> None:
        self.scratch = scratch
        self.tools = tools
        self.host = tools.inputs.host
        self.runs = runs
        self.machines: dict[str, Machine | Failure] = {}
        self.changed: set[Machine] = set()

    def results(self, scenario: Scenario, delays_ms: list[float]) -> Iterator[Result]:
        try:
            jobs = scenario.jobs(self.tools)
        except Failure as failure:
            yield Result(scenario, max(delays_ms), [Row("its inputs", failure=describe(failure))])
            return
        for delay_ms in delays_ms if scenario.network else [max(delays_ms)]:
            rows = [Row(job.label) for job in jobs]
            turns = list(zip(jobs, rows, strict=True))
            for _ in range(self.runs * scenario.repeat):
                for job, row in turns:
                    try:
                        if not row.failure:
                            row.samples.append(self.sample(job, delay_ms))
                    except PROBLEMS as problem:
                        row.failure = describe(problem)
                turns.append(turns.pop(0))  # No job always goes first.
            for machine in self.changed:
                machine.delete_used_homes()
            yield Result(scenario, delay_ms, rows)

    def sample(self, job: Job, delay_ms: float) -> Sample:
        machine = self.machine(job.start)
        if machine in self.changed:
            machine.restore()
            self.changed.remove(machine)
        if job.before or not job.read_only:
            self.changed.add(machine)
        if job.before:
            job.before(machine)
        os.sync()  # A tool that calls fsync must not pay for what the setup wrote.

        host = job.host or self.host
        requests, bytes_sent = host.requests, host.bytes_sent
        host.delay, host.rate = delay_ms / 1000, job.rate
        try:
            run = machine.run(*job.commands, at_once=job.at_once)
        finally:
            host.delay = host.rate = 0
        sample = Sample(job.seconds(run), run.peak_bytes, host.requests - requests, host.bytes_sent - bytes_sent)
        job.check(machine, run)
        return sample

    def machine(self, start: Start) -> Machine:
        if start.name not in self.machines:
            machine = Machine(self.scratch / str(len(self.machines)), self.host.url)
            try:
                start.prepare(machine)
                machine.save()
                self.machines[start.name] = machine
            except PROBLEMS as problem:
                self.machines[start.name] = Failure(f"in setup: {describe(problem)}")
        found = self.machines[start.name]
        if isinstance(found, Failure):
            raise found
        return found


def describe(problem: Exception) -> str:
    return " ".join((str(problem) if isinstance(problem, Failure) else repr(problem)).split())
