"""A plugin with 100 locked Node packages. The git host serves their tarballs, so they meet the same delay."""

from __future__ import annotations

import functools
from pathlib import Path
from typing import NamedTuple

from kit import Marketplace, Plugin, Tree, tarball
from kit.packages import library
from kit.pi_program import node, npm
from kit.registry import digests

from benchmarks.goals import faster
from benchmarks.inputs import OLD_TAG, TAG, Catalog, Hosted, Inputs, git, prose, typical_plugin
from benchmarks.machine import Machine, Run
from benchmarks.scenario import Group, Job, Start
from benchmarks.tools import Claude, Manager, Tools, expect_files

GROUP = Group("packages", "Node packages")
NAME, PACKAGES, FILES_EACH = "locked", 100, 30


class Published(NamedTuple):
    old: Catalog
    new: Catalog  # The same marketplace, once it lists the plugin's next version.
    modules: dict[str, Plugin]
    commits: dict[str, str]  # The marketplace's, by the plugin's tag.


def locked_plugin(version: str, rows: dict[str, dict[str, str]]) -> Plugin:
    manifest = {"name": NAME, "dependencies": dict.fromkeys(rows, "^1.0.0")}
    lock = {"lockfileVersion": 3, "packages": {"": manifest} | {f"node_modules/{name}": rows[name] for name in rows}}
    plugin = typical_plugin(NAME, version).json("package.json", manifest).json("package-lock.json", lock)
    return plugin.file("run.js", f'require("{min(rows)}");\n').hook('node "${CLAUDE_PLUGIN_ROOT}/run.js"', "Stop")


def module(name: str, **fields: object) -> Plugin:
    package = library(name, **fields)
    for number in range(FILES_EACH - len(package.entries)):
        package.file(f"lib/{number % 4}/{number}.js", f"// {prose(f'{name} {number}', 4000)}\n")
    return package


def serve(inputs: Inputs, modules: dict[str, Plugin]) -> dict[str, dict[str, str]]:
    """Put their tarballs on the host, and return their rows for a lockfile."""
    rows = {}
    for name, package in modules.items():
        address = inputs.host.put(f"npm/{name}/-/{name}-1.0.0.tgz", data := tarball(package))
        rows[name] = {"version": "1.0.0", "resolved": address, "integrity": digests(data)["integrity"]}
    return rows


@functools.cache
def published(inputs: Inputs) -> Published:
    modules = {name: module(name) for name in (f"package-{number}" for number in range(PACKAGES))}
    rows = serve(inputs, modules)
    releases: dict[str, Tree] = {tag: locked_plugin(tag[1:], rows) for tag in (OLD_TAG, TAG)}
    inputs.publish(f"acme/{NAME}", releases)

    def commit_of(repo: str, tag: str) -> str:
        return git(inputs.host.root / repo, "rev-parse", tag).decode().strip()

    plugins = {
        tag: Hosted(NAME, f"acme/{NAME}", commit_of(f"acme/{NAME}", tag), releases[tag], tag) for tag in releases
    }
    catalogs: dict[str, Tree] = {}
    for tag, plugin in plugins.items():
        market = Marketplace("node", description="For benchmarks")
        market.catalog["plugins"] = [{"name": NAME, "source": plugin.source}]
        catalogs[tag] = market.json(".claude-plugin/marketplace.json", market.catalog)
    inputs.publish("catalogs/node", catalogs)
    old, new = (Catalog("node", "https://git.test/catalogs/node.git", [plugin]) for plugin in plugins.values())
    return Published(old, new, modules, {tag: commit_of("catalogs/node", tag) for tag in releases})


def list_version(inputs: Inputs, tag: str) -> None:
    git(inputs.host.root / "catalogs/node", "update-ref", "refs/heads/main", published(inputs).commits[tag])


def use_registry(machine: Machine, inputs: Inputs) -> None:
    settings = f"registry={inputs.host.url}/npm/\nupdate-notifier=false\n"
    Tree().file(".npmrc", settings).script("bin/npm", f'exec {" ".join(map(str, npm()))} "$@"').write(machine.home)
    machine.env["PATH"] = f"{machine.home / 'bin'}:{node().parent}:{machine.env['PATH']}"


def job(tools: Tools, tool: Manager, *, updating: bool) -> Job:
    inputs = tools.inputs
    old, new, modules, _ = published(inputs)

    def prepare(machine: Machine) -> None:
        list_version(inputs, OLD_TAG)
        use_registry(machine, inputs)
        tool.prepare(machine, old)
        if updating:
            machine.run(*tool.install(old))

    def check(machine: Machine, run: Run) -> None:
        tool.check_installed(machine, (new if updating else old).plugins)
        root = Path(tool.listed(machine)[NAME]["path"])
        for name, files in modules.items():
            expect_files(root / "node_modules" / name, files)

    start = Start(f"{tool.label} with Node packages, {updating=}", prepare)
    if not updating:
        return Job(tool.label, start, tool.install(old), check, before=lambda _: list_version(inputs, OLD_TAG))
    if isinstance(tool, Claude):
        commands = [tool("marketplace", "update", "node"), tool("update", *new.ids)]
    else:
        commands = [tool("update", NAME, "--yes")]
    return Job(tool.label, start, commands, check, before=lambda _: list_version(inputs, TAG))


def npm_ci(tools: Tools) -> Job:
    """What npm alone takes for the same lockfile, with no plugin to fetch and nothing hashed afterwards."""
    old, _, modules, _ = published(tools.inputs)

    def prepare(machine: Machine) -> None:
        use_registry(machine, tools.inputs)
        old.plugins[0].files.write(machine.project)

    def check(machine: Machine, run: Run) -> None:
        for name, files in modules.items():
            expect_files(machine.project / "node_modules" / name, files)

    command = ["npm", "ci", "--ignore-scripts", "--no-audit", "--no-fund"]
    return Job("npm ci", Start("npm ci", prepare), [command], check)


@GROUP.scenario("packages-install", "A plugin with 100 locked packages of 30 files each", faster(1, Claude.label))
def first_install(tools: Tools) -> list[Job]:
    return [*(job(tools, tool, updating=False) for tool in tools.managers), npm_ci(tools)]


@GROUP.scenario("packages-update", "An update of it that keeps the lock", faster(5, Claude.label))
def update(tools: Tools) -> list[Job]:
    return [job(tools, tool, updating=True) for tool in tools.managers]
