"""Cold installs. piplug and Claude Code start with the marketplace added and nothing else, unless that is the job."""

from dataclasses import replace

from benchmarks.goals import Goal, at_most, faster
from benchmarks.inputs import Catalog
from benchmarks.scenario import Group, Job
from benchmarks.tools import EMPTY, Apm, Claude, Git, Manager, Skills, Tools

GROUP = Group("install", "Installing")


@GROUP.scenario("one-plugin", "One pinned plugin from git", faster(2, Claude.label, Apm.label, Skills.label))
def one_plugin(tools: Tools) -> list[Job]:
    catalog = tools.inputs.pinned(1)
    [plugin] = catalog.plugins
    first, *others = (tool.install_job(catalog) for tool in tools.all)
    by_url = tools.piplug("add", f"{plugin.url}@{plugin.commit}", "--yes")
    return [first, replace(first, label="piplug, by URL", start=EMPTY, commands=[by_url]), *others]


@GROUP.scenario(
    "forty-plugins", "40 pinned plugins from 40 repositories", faster(15, Claude.label), faster(2, Git.label)
)
def forty_plugins(tools: Tools) -> list[Job]:
    return [tool.install_job(tools.inputs.pinned(40)) for tool in tools.all]


# Each plugin takes one request, so the limit allows no less than 4 s.
NEAR_THE_LIMIT = Goal(
    "at most 1.5x the time that the limit allows",
    lambda first, _: first.median("seconds") / 4,
    lambda value: value <= 1.5,
)


@GROUP.scenario("rate-limit", "The same 40, from a host that allows 10 requests a second", NEAR_THE_LIMIT)
def rate_limit(tools: Tools) -> list[Job]:
    return [replace(tools.piplug.install_job(tools.inputs.pinned(40)), rate=10)]


def official_job(tool: Manager, catalog: Catalog) -> Job:
    commands = [tool("marketplace", "add", catalog.url), *tool.install(catalog)]
    return replace(tool.install_job(catalog), start=EMPTY, commands=commands, at_once=1)


@GROUP.scenario("official", "Add the official catalog, then one plugin from it", faster(2, Claude.label))
def official(tools: Tools) -> list[Job]:
    return [official_job(tool, tools.inputs.official) for tool in tools.managers]


@GROUP.scenario("many-files", "A plugin of 19,000 small files", faster(1, Claude.label))
def many_files(tools: Tools) -> list[Job]:
    return [tool.install_job(tools.inputs.many_files) for tool in (*tools.managers, tools.git)]


@GROUP.scenario("monorepo", "A small plugin in a 100 MiB repository", at_most(0.05, Git.label, "bytes_sent"))
def monorepo(tools: Tools) -> list[Job]:
    return [tool.install_job(tools.inputs.monorepo) for tool in (*tools.managers, tools.git)]
