"""Each command at the usual size and at ten times it. Time and memory should grow no faster than the work."""

import json
import shutil
from collections.abc import Callable, Sequence
from dataclasses import replace
from pathlib import Path

from kit import Tree

from benchmarks.goals import at_most
from benchmarks.groups import everyday, sync
from benchmarks.inputs import OLD_TAG, TAG, Hosted, Inputs, typical_plugin
from benchmarks.machine import Machine, Run, expect
from benchmarks.scenario import Group, Job, Start
from benchmarks.tools import EMPTY, Piplug, Tools, expect_named

GROUP = Group("scale", "At ten times the usual size")
USUAL = {"plugins": 40, "entries": 300, "tags": 1_800}

Check = Callable[[Machine, Run], object]
Sized = Callable[[Piplug, Inputs, int], Job]


def scaled(unit: str, name: str, title: str, *, network: bool = False) -> Callable[[Sized], None]:
    """A decorator that adds a scenario, given a function from a size to a job."""
    usual = USUAL[unit]
    goals = [at_most(10, f"{usual:,} {unit}", measure) for measure in ("seconds", "peak_bytes")]

    def add(job: Sized) -> None:
        @GROUP.scenario(f"{unit}-{name}", title, *goals, network=network)
        def jobs(tools: Tools) -> list[Job]:
            sizes = (10 * usual, usual)
            return [replace(job(tools.piplug, tools.inputs, size), label=f"{size:,} {unit}") for size in sizes]

    return add


def prints(text: str) -> Check:
    return lambda _, run: expect(text in run.stdout, f"the output lacks {text!r}")


def leaves_installed(piplug: Piplug, plugins: Sequence[Hosted]) -> Check:
    return lambda machine, _: piplug.check_installed(machine, plugins)


def behind(piplug: Piplug, plugins: Sequence[Hosted]) -> Start:
    """The plugins are installed from their repositories, one release behind."""
    add = piplug("add", *(f"{plugin.url}@{OLD_TAG}" for plugin in plugins), "--yes")
    return Start(f"piplug behind, up to {plugins[-1].name}", lambda machine: machine.run(add))


def updated(piplug: Piplug, plugins: Sequence[Hosted]) -> Start:
    """The plugins have been updated once, so each has an earlier version."""

    def prepare(machine: Machine) -> None:
        behind(piplug, plugins).prepare(machine)
        machine.run(piplug("update", *(plugin.name for plugin in plugins), "--yes"))

    return Start(f"piplug updated, up to {plugins[-1].name}", prepare)


def update_all(piplug: Piplug, plugins: Sequence[Hosted]) -> Job:
    command = piplug("update", *(plugin.name for plugin in plugins), "--yes")
    return Job("", behind(piplug, plugins), [command], leaves_installed(piplug, plugins))


def outdated(piplug: Piplug, plugins: Sequence[Hosted]) -> Job:
    def check(_: Machine, run: Run) -> None:
        expect_named(run, plugins)
        expect(run.stdout.count(TAG[1:]) >= len(plugins), "the new release is not named for every plugin")

    return Job("", behind(piplug, plugins), [piplug("outdated")], check)


@scaled("plugins", "add", "`add` of all", network=True)
def add(piplug: Piplug, inputs: Inputs, size: int) -> Job:
    return piplug.install_job(inputs.pinned(size))


@scaled("plugins", "list", "`list`")
def list_plugins(piplug: Piplug, inputs: Inputs, size: int) -> Job:
    return everyday.list_job(piplug, inputs.pinned(size))


@scaled("plugins", "show", "`show` of one")
def show(piplug: Piplug, inputs: Inputs, size: int) -> Job:
    catalog = inputs.pinned(size)
    command = piplug("show", catalog.plugins[0].name)
    return Job("", piplug.installed(catalog), [command], prints("check.sh"), read_only=True)


@scaled("plugins", "enable", "`enable` of one")
def enable(piplug: Piplug, inputs: Inputs, size: int) -> Job:
    return everyday.switch_job(piplug, inputs.pinned(size), enable=True)


@scaled("plugins", "disable", "`disable` of one")
def disable(piplug: Piplug, inputs: Inputs, size: int) -> Job:
    return everyday.switch_job(piplug, inputs.pinned(size), enable=False)


@scaled("plugins", "config", "`config` of one")
def config(piplug: Piplug, inputs: Inputs, size: int) -> Job:
    catalog = inputs.pinned(size)
    command = piplug("config", catalog.plugins[0].name)

    def check(machine: Machine, _: Run) -> None:
        expect("terse" in machine.run(command).stdout, "the option was not saved")

    return Job("", piplug.installed(catalog), [[*command, "tone=terse"]], check)


@scaled("plugins", "remove", "`remove` of all")
def remove(piplug: Piplug, inputs: Inputs, size: int) -> Job:
    catalog = inputs.pinned(size)
    return Job(
        "",
        piplug.installed(catalog),
        [piplug("remove", *catalog.ids)],
        lambda machine, _: expect(not piplug.listed(machine), "plugins are still listed"),
    )


@scaled("plugins", "update-idle", "`update` with nothing new", network=True)
def update_idle(piplug: Piplug, inputs: Inputs, size: int) -> Job:
    return everyday.update_job(piplug, inputs.pinned(size))


@scaled("plugins", "update", "`update` of all to a new tag", network=True)
def update(piplug: Piplug, inputs: Inputs, size: int) -> Job:
    return update_all(piplug, inputs.typical(size))


@scaled("plugins", "outdated", "`outdated` with all behind", network=True)
def outdated_plugins(piplug: Piplug, inputs: Inputs, size: int) -> Job:
    return outdated(piplug, inputs.typical(size))


@scaled("plugins", "diff", "`diff` of one", network=True)
def diff(piplug: Piplug, inputs: Inputs, size: int) -> Job:
    plugins = inputs.typical(size)
    return Job("", behind(piplug, plugins), [piplug("diff", plugins[0].name)], prints("SKILL.md"))


@scaled("plugins", "rollback", "`rollback` of one")
def rollback(piplug: Piplug, inputs: Inputs, size: int) -> Job:
    plugins = inputs.typical(size)
    earlier = replace(plugins[0], files=typical_plugin(plugins[0].name, OLD_TAG[1:]))
    command = piplug("rollback", earlier.name, "--yes")
    return Job("", updated(piplug, plugins), [command], leaves_installed(piplug, [earlier]))


@scaled("plugins", "verify", "`verify`")
def verify(piplug: Piplug, inputs: Inputs, size: int) -> Job:
    catalog = inputs.pinned(size)
    command = piplug("verify", "--json")
    return Job(
        "", piplug.installed(catalog), [command], lambda _, run: expect_named(run, catalog.plugins), read_only=True
    )


@scaled("plugins", "repair", "`verify --repair` with every tree deleted")
def repair(piplug: Piplug, inputs: Inputs, size: int) -> Job:
    catalog = inputs.pinned(size)

    def delete_trees(machine: Machine) -> None:
        for row in piplug.listed(machine).values():
            shutil.rmtree(row["path"])

    check = leaves_installed(piplug, catalog.plugins)
    return Job("", piplug.installed(catalog), [piplug("verify", "--repair")], check, before=delete_trees)


@scaled("plugins", "gc", "`gc` after removing all")
def gc(piplug: Piplug, inputs: Inputs, size: int) -> Job:
    catalog = inputs.pinned(size)
    return Job(
        "",
        piplug.installed(catalog),
        [piplug("gc")],
        lambda machine, _: expect(not any(machine.store.glob("*/*/README.md")), "trees are left in the store"),
        before=lambda machine: machine.run(piplug("remove", *catalog.ids)),
    )


@scaled("plugins", "setup", "`setup`")
def setup(piplug: Piplug, inputs: Inputs, size: int) -> Job:
    extension = Path("extensions/piplug.js")
    return Job(
        "",
        piplug.installed(inputs.pinned(size)),
        [piplug("setup")],
        lambda machine, _: expect((machine.agent / extension).exists(), "the extension was not written"),
        before=lambda machine: (machine.agent / extension).unlink(missing_ok=True),
    )


@scaled("plugins", "import", "`import` of Claude Code's installs", network=True)
def import_installs(piplug: Piplug, inputs: Inputs, size: int) -> Job:
    catalog = inputs.pinned(size)

    def write_claude_folder(machine: Machine) -> None:
        """The files that Claude Code would leave, written directly so that this needs no peer."""
        clone = machine.claude / "plugins/marketplaces" / catalog.name
        machine.run(["git", "clone", "--depth=1", catalog.url, str(clone)])
        records = {}
        for plugin_id, plugin in zip(catalog.ids, catalog.plugins, strict=True):
            path = plugin.files.write(machine.claude / "plugins/cache" / catalog.name / plugin.name / TAG[1:])
            record = {"scope": "user", "installPath": str(path), "version": TAG[1:], "gitCommitSha": plugin.commit}
            records[plugin_id] = [record]
        known = {catalog.name: {"source": {"source": "git", "url": catalog.url}, "installLocation": str(clone)}}
        files = Tree().json("settings.json", {"enabledPlugins": dict.fromkeys(catalog.ids, True)})
        files.json("plugins/installed_plugins.json", {"version": 2, "plugins": records})
        files.json("plugins/known_marketplaces.json", known).write(machine.claude)

    def check(machine: Machine, _: Run) -> None:
        recorded = json.loads((machine.store / "index.json").read_text())["plugins"]
        expect(len(recorded) == size, f"{len(recorded)} of {size} plugins were imported")
        piplug.check_installed(machine, catalog.plugins)

    return Job("", Start(f"Claude folder of {size}", write_claude_folder), [piplug("import", "--yes")], check)


@scaled("plugins", "sync", "`sync` in a fresh clone", network=True)
def sync_cold(piplug: Piplug, inputs: Inputs, size: int) -> Job:
    return replace(sync.restore_job(piplug, inputs.pinned(size)), commands=[piplug("sync", "--yes")])


@scaled("plugins", "sync-idle", "`sync` with nothing to do")
def sync_idle(piplug: Piplug, inputs: Inputs, size: int) -> Job:
    return sync.idle_job(piplug, inputs.pinned(size))


@scaled("plugins", "sync-bundle", "`sync --from` a bundle")
def sync_bundle(piplug: Piplug, inputs: Inputs, size: int) -> Job:
    return sync.restore_job(piplug, inputs.pinned(size))


@scaled("plugins", "bundle", "`bundle`")
def bundle(piplug: Piplug, inputs: Inputs, size: int) -> Job:
    catalog = inputs.pinned(size)

    def check(machine: Machine, _: Run) -> None:
        shutil.rmtree(machine.agent)
        machine.run(piplug("sync", "--from", sync.BUNDLE, "--offline", "--yes"))
        piplug.check_installed(machine, catalog.plugins)

    return Job("", piplug.synced(catalog), [piplug("bundle", sync.BUNDLE)], check)


def marketplace_job(piplug: Piplug, inputs: Inputs, size: int, *args: str, listed: bool = True) -> Job:
    catalog = inputs.long_catalog(size)

    def check(machine: Machine, _: Run) -> None:
        known = catalog.name in machine.run(piplug("marketplace", "list")).stdout
        expect(known is listed, f"the marketplace is {'still' if known else 'not'} listed")
        if listed:
            last = f"other-{size - 2}"
            expect(last in machine.run(piplug("search", last)).stdout, "the last entry cannot be found")

    return Job("", piplug.ready(catalog), [piplug("marketplace", *args)], check)


@scaled("entries", "marketplace-add", "`marketplace add`", network=True)
def marketplace_add(piplug: Piplug, inputs: Inputs, size: int) -> Job:
    return replace(marketplace_job(piplug, inputs, size, "add", inputs.long_catalog(size).url), start=EMPTY)


@scaled("entries", "marketplace-update", "`marketplace update` with nothing new", network=True)
def marketplace_update(piplug: Piplug, inputs: Inputs, size: int) -> Job:
    return marketplace_job(piplug, inputs, size, "update")


@scaled("entries", "marketplace-list", "`marketplace list`")
def marketplace_list(piplug: Piplug, inputs: Inputs, size: int) -> Job:
    catalog = inputs.long_catalog(size)
    return Job("", piplug.ready(catalog), [piplug("marketplace", "list")], prints(catalog.name), read_only=True)


@scaled("entries", "marketplace-remove", "`marketplace remove`")
def marketplace_remove(piplug: Piplug, inputs: Inputs, size: int) -> Job:
    return marketplace_job(piplug, inputs, size, "remove", inputs.long_catalog(size).name, listed=False)


@scaled("entries", "show", "`show` of an entry, before installing", network=True)
def show_entry(piplug: Piplug, inputs: Inputs, size: int) -> Job:
    catalog = inputs.long_catalog(size)
    return Job("", piplug.ready(catalog), [piplug("show", *catalog.ids)], prints("check.sh"))


@scaled("entries", "add", "`add` of one entry", network=True)
def add_entry(piplug: Piplug, inputs: Inputs, size: int) -> Job:
    return piplug.install_job(inputs.long_catalog(size))


@scaled("tags", "add", "`add` of the latest tag", network=True)
def add_latest(piplug: Piplug, inputs: Inputs, size: int) -> Job:
    plugin = inputs.tagged(size)
    return Job("", EMPTY, [piplug("add", plugin.url, "--yes")], leaves_installed(piplug, [plugin]))


@scaled("tags", "outdated", "`outdated`", network=True)
def outdated_tags(piplug: Piplug, inputs: Inputs, size: int) -> Job:
    return outdated(piplug, [inputs.tagged(size)])


@scaled("tags", "update", "`update` to the latest tag", network=True)
def update_to_latest(piplug: Piplug, inputs: Inputs, size: int) -> Job:
    return update_all(piplug, [inputs.tagged(size)])
