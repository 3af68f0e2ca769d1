"""Real plugins at the command line. Installing runs none of their code."""

from collections.abc import Callable, Sequence
from dataclasses import replace

from benchmarks.goals import Goal, faster
from benchmarks.groups.everyday import update_jobs
from benchmarks.groups.install import official_job
from benchmarks.inputs import Catalog
from benchmarks.repos import OFFICIAL
from benchmarks.scenario import Group, Job
from benchmarks.tools import Claude, Git, Tool, Tools

GROUP = Group("real", "Real plugins at the command line")
SECURE = "with TLS at 50 Mbit/s"


def secured(tools: Tools, tool: Tool, job: Job) -> Job:
    host = tools.secure_host
    return replace(job, host=host, before=lambda machine: machine.connect(host.url, tool.authorities(host)))


def installers(tools: Tools) -> list[Tool]:
    return [*tools.managers, tools.git]


def on_both_sets(
    name: str, title: str, goals: Sequence[Goal], jobs: Callable[[Tools, Catalog], list[Job]], repeat: int = 1
) -> None:
    GROUP.scenario(name, title, *goals, repeat=repeat)(lambda tools: jobs(tools, tools.real.profiled))
    held_out = GROUP.scenario(f"{name}-held-out", f"{title}, held out", *goals, repeat=repeat)
    held_out(lambda tools: jobs(tools, tools.real.held_out))


def install_all(tools: Tools, catalog: Catalog) -> list[Job]:
    return [tool.install_job(catalog) for tool in installers(tools)]


def install_one(tools: Tools, catalog: Catalog) -> list[Job]:
    return install_all(tools, tools.real.median(catalog))


FORTY_GOALS = faster(15, Claude.label), faster(2, Git.label)
on_both_sets("real-forty", "40 plugins from 40 repositories", FORTY_GOALS, install_all)
on_both_sets("real-one", "One plugin", [faster(2, Claude.label)], install_one, repeat=3)
on_both_sets("real-update", "`update` of 40 with nothing new", [faster(50, Claude.label)], update_jobs)


@GROUP.scenario("real-official", f"The official catalog, then one plugin, {SECURE}", faster(2, Claude.label), repeat=2)
def official(tools: Tools) -> list[Job]:
    tools.real.clone(OFFICIAL)  # Without it, the catalog would be a generated one.
    return [secured(tools, tool, official_job(tool, tools.inputs.official)) for tool in tools.managers]


@GROUP.scenario("real-forty-tls", f"40 plugins, {SECURE}")
def forty_secure(tools: Tools) -> list[Job]:
    return [secured(tools, tool, tool.install_job(tools.real.profiled)) for tool in installers(tools)]


@GROUP.scenario("real-one-tls", f"One plugin, {SECURE}", repeat=2)
def one_secure(tools: Tools) -> list[Job]:
    catalog = tools.real.median(tools.real.profiled)
    return [secured(tools, tool, tool.install_job(catalog)) for tool in installers(tools)]
