"""A project of 40 plugins, with its piplug.toml and piplug.lock."""

from dataclasses import replace

from benchmarks.goals import NO_REQUESTS, at_most, faster
from benchmarks.groups.everyday import list_job
from benchmarks.inputs import Catalog
from benchmarks.scenario import Group, Job
from benchmarks.tools import Claude, Piplug, Tools

GROUP = Group("sync", "A project of 40 plugins")
BUNDLE = "plugins.tar.zst"


def idle_job(piplug: Piplug, catalog: Catalog) -> Job:
    return Job(
        "piplug sync",
        piplug.synced(catalog),
        [piplug("sync")],
        lambda machine, _: piplug.check_installed(machine, catalog.plugins),
        read_only=True,
    )


def restore_job(piplug: Piplug, catalog: Catalog) -> Job:
    restore = piplug("sync", "--from", BUNDLE, "--yes")
    return replace(piplug.install_job(catalog), start=piplug.cloned(catalog, BUNDLE), commands=[restore])


@GROUP.scenario("sync-idle", "`sync` with nothing to do", at_most(1.5, "piplug list"), NO_REQUESTS, network=False)
def idle(tools: Tools) -> list[Job]:
    catalog = tools.inputs.pinned(40)
    sync = idle_job(tools.piplug, catalog)
    return [sync, replace(list_job(tools.piplug, catalog), label="piplug list", start=sync.start)]


@GROUP.scenario("sync-bundle", "Restore from a bundle, or install", faster(20, Claude.label), NO_REQUESTS)
def from_bundle(tools: Tools) -> list[Job]:
    catalog = tools.inputs.pinned(40)
    return [restore_job(tools.piplug, catalog), *(claude.install_job(catalog) for claude in tools.claude)]
