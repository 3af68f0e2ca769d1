"""The commands that people repeat, with 40 plugins installed from a marketplace."""

from benchmarks.goals import faster
from benchmarks.inputs import Catalog
from benchmarks.machine import Run, expect
from benchmarks.scenario import Group, Job
from benchmarks.tools import AT_ONCE, Claude, Manager, Piplug, Tools, expect_named

GROUP = Group("everyday", "With 40 plugins installed")


def list_job(tool: Manager, catalog: Catalog) -> Job:
    start = tool.installed(catalog)
    return Job(tool.label, start, [tool("list")], lambda _, run: expect_named(run, catalog.plugins), read_only=True)


def switch_job(tool: Manager, catalog: Catalog, *, enable: bool) -> Job:
    plugin_id, name = catalog.ids[0], catalog.plugins[0].name
    return Job(
        tool.label,
        tool.installed(catalog),
        [tool("enable" if enable else "disable", plugin_id)],
        lambda machine, _: tool.check_enabled(machine, name, enable),
        before=(lambda machine: machine.run(tool("disable", plugin_id))) if enable else None,
    )


def update_job(piplug: Piplug, catalog: Catalog) -> Job:
    return Job(
        piplug.label,
        piplug.installed(catalog),
        [piplug("update", "--json")],
        lambda _, run: piplug.check_current(run, len(catalog.plugins)),
    )


def update_jobs(tools: Tools, catalog: Catalog) -> list[Job]:
    def all_current(_: object, run: Run) -> None:
        expect(run.stdout.count('"up_to_date"') == len(catalog.plugins), "not every plugin is up to date")

    jobs = [update_job(tools.piplug, catalog)]
    for claude in tools.claude:
        commands = [claude("update", plugin_id, "--json") for plugin_id in catalog.ids]
        jobs.append(Job(claude.label, claude.installed(catalog), commands, all_current, at_once=AT_ONCE))
    return jobs


@GROUP.scenario("update", "`update` with nothing new", faster(30, Claude.label))
def update(tools: Tools) -> list[Job]:
    return update_jobs(tools, tools.inputs.pinned(40))


@GROUP.scenario("list", "`list`", faster(2, Claude.label), network=False)
def list_plugins(tools: Tools) -> list[Job]:
    return [list_job(tool, tools.inputs.pinned(40)) for tool in tools.managers]


@GROUP.scenario("enable", "`enable`", faster(1.5, Claude.label), network=False)
def enable(tools: Tools) -> list[Job]:
    return [switch_job(tool, tools.inputs.pinned(40), enable=True) for tool in tools.managers]


@GROUP.scenario("disable", "`disable`", faster(1.5, Claude.label), network=False)
def disable(tools: Tools) -> list[Job]:
    return [switch_job(tool, tools.inputs.pinned(40), enable=False) for tool in tools.managers]
