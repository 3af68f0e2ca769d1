"""Auditing a marketplace, always with an empty cache unless the row says otherwise."""

import json
import shutil
from collections.abc import Callable
from dataclasses import replace

from benchmarks.goals import at_most, faster
from benchmarks.inputs import Catalog
from benchmarks.machine import Machine, Run, expect
from benchmarks.scenario import Group, Job, Start
from benchmarks.tools import EMPTY, Git, Piplug, Tools

GROUP = Group("audit", "Auditing a marketplace")
SKILLSAW = "skillsaw lint"
FEW = "piplug audit, 300 entries"


def checked(count: int) -> Callable[[Machine, Run], None]:
    def check(machine: Machine, run: Run) -> None:
        summary = json.loads(run.stdout)["summary"]
        expect((summary["checked"], summary["failed"]) == (count, 0), f"{count} entries were not checked: {summary}")

    return check


def empty_cache(machine: Machine) -> None:
    shutil.rmtree(machine.home / ".cache", ignore_errors=True)


def remote_job(piplug: Piplug, catalog: Catalog, label: str) -> Job:
    command = piplug("audit", catalog.url, "--json")
    return Job(label, EMPTY, [command], checked(len(catalog.plugins)), before=empty_cache)


@GROUP.scenario("audit-local", "The official marketplace's own plugins", faster(2, SKILLSAW), network=False)
def local(tools: Tools) -> list[Job]:
    url = tools.inputs.official.url
    start = Start("a checkout of the official marketplace", lambda m: m.run(tools.git("clone", "--depth=1", url, ".")))

    def check(machine: Machine, run: Run) -> None:
        entries = json.loads((machine.project / ".claude-plugin/marketplace.json").read_text())["plugins"]
        checked(sum(isinstance(entry["source"], str) for entry in entries))(machine, run)

    def linted(machine: Machine, run: Run) -> None:
        expect("Plugins:" in run.stdout, "skillsaw did not count the plugins")

    jobs = [Job("piplug audit", start, [tools.piplug("audit", "--offline", "--json")], check, read_only=True)]
    for program in tools.peer("skillsaw"):
        # It exits 1 when it has findings.
        command = ["sh", "-c", '"$0" lint . || [ $? = 1 ]', str(program)]
        jobs.append(Job(SKILLSAW, start, [command], linted, read_only=True))
    return jobs


@GROUP.scenario("audit-remote", "300 remote entries, or cloning them 8 at a time", faster(1, Git.label))
def remote(tools: Tools) -> list[Job]:
    catalog = tools.inputs.pinned(300)
    cold = remote_job(tools.piplug, catalog, "piplug audit")
    cached = Start("300 entries in the audit's cache", lambda machine: machine.run(*cold.commands))
    warm = replace(cold, label="piplug audit, cached", start=cached, before=None, read_only=True)
    return [cold, warm, tools.git.install_job(catalog)]


@GROUP.scenario("audit-3000", "3,000 remote entries", at_most(12, FEW), at_most(2, FEW, "peak_bytes"), network=False)
def many(tools: Tools) -> list[Job]:
    return [
        remote_job(tools.piplug, tools.inputs.pinned(3000), "piplug audit, 3,000 entries"),
        remote_job(tools.piplug, tools.inputs.pinned(300), FEW),
    ]
