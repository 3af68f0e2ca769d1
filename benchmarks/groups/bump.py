"""Keeping a marketplace's pins fresh."""

import json

from benchmarks.goals import faster
from benchmarks.machine import Machine, Run, expect
from benchmarks.scenario import Group, Job, Start
from benchmarks.tools import AT_ONCE, Tools

GROUP = Group("bump", "Keeping a marketplace's pins fresh")
LS_REMOTE = "git ls-remote"


@GROUP.scenario("bump-300", "300 entries with nothing new, or asking git 8 at a time", faster(2, LS_REMOTE))
def nothing_new(tools: Tools) -> list[Job]:
    catalog = tools.inputs.pinned(300)
    start = Start("a checkout of 300 entries", lambda m: m.run(tools.git("clone", "--depth=1", catalog.url, ".")))

    def all_current(machine: Machine, run: Run) -> None:
        latest = [(row["status"], row["latest"]) for row in json.loads(run.stdout)["plugins"]]
        expect(latest == [("current", plugin.commit) for plugin in catalog.plugins], "not every entry is current")

    def all_listed(machine: Machine, run: Run) -> None:
        expect(all(plugin.commit in run.stdout for plugin in catalog.plugins), "git did not list every commit")

    ask_git = [tools.git("ls-remote", plugin.url, "HEAD") for plugin in catalog.plugins]
    return [
        Job("piplug", start, [tools.piplug("marketplace", "bump", "--json")], all_current, read_only=True),
        Job(LS_REMOTE, start, ask_git, all_listed, at_once=AT_ONCE, read_only=True),
    ]
