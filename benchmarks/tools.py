"""How each tool is asked to do a job, and how to see on disk that it did."""

from __future__ import annotations

import json
import shutil
from abc import ABC, abstractmethod
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from kit import Tree, read_tree

from benchmarks.inputs import Catalog, Hosted, Inputs
from benchmarks.machine import Command, Machine, Run, expect
from benchmarks.network import SecureHost
from benchmarks.real import RealPlugins
from benchmarks.scenario import Job, Start

AT_ONCE = 8
EMPTY = Start("empty", lambda machine: None)


def expect_files(folder: Path, files: Tree) -> None:
    """Every file is there with its bytes and executable bit. A tool may add files of its own."""
    found = read_tree(folder)
    wrong = [path for path, entry in files.entries.items() if found.get(path) != entry]
    expect(not wrong, f"{len(wrong)} files are missing or differ, such as {wrong[:1]}")


def expect_named(run: Run, plugins: Sequence[Hosted]) -> None:
    missing = [plugin.name for plugin in plugins if plugin.name not in run.stdout]
    expect(not missing, f"the output leaves out {len(missing)} plugins, such as {missing[:1]}")


class Tool(ABC):
    label: str

    def __init__(self, program: str | Path, host_url: str) -> None:
        self.program = str(program)
        self.host_url = host_url

    def __call__(self, *args: str) -> Command:
        return [self.program, *args]

    def prepare(self, machine: Machine, catalog: Catalog) -> None:
        """What a user has done before installing from `catalog`."""
        return

    def authorities(self, host: SecureHost) -> Path:
        """The value of `http.sslCAInfo` with which it loads the system's authorities, as on a real host."""
        return host.all_authorities

    @abstractmethod
    def install(self, catalog: Catalog) -> list[Command]:
        """Commands, which may run together, that install the catalog's plugins."""

    @abstractmethod
    def check_installed(self, machine: Machine, plugins: Sequence[Hosted]) -> None: ...

    def ready(self, catalog: Catalog) -> Start:
        return Start(f"{self.label} ready for {catalog.name}", lambda machine: self.prepare(machine, catalog))

    def installed(self, catalog: Catalog) -> Start:
        def prepare(machine: Machine) -> None:
            self.prepare(machine, catalog)
            machine.run(*self.install(catalog), at_once=AT_ONCE)
            self.check_installed(machine, catalog.plugins)

        return Start(f"{self.label} with {len(catalog.plugins)} of {catalog.name} installed", prepare)

    def install_job(self, catalog: Catalog) -> Job:
        return Job(
            self.label,
            self.ready(catalog),
            self.install(catalog),
            lambda machine, run: self.check_installed(machine, catalog.plugins),
            at_once=AT_ONCE,
        )


class Manager(Tool):
    """A tool with marketplaces, and plugins that can be listed and switched off."""

    def prepare(self, machine: Machine, catalog: Catalog) -> None:
        machine.run(self("marketplace", "add", catalog.url))

    @abstractmethod
    def listed(self, machine: Machine) -> dict[str, dict[str, Any]]:
        """Rows by plugin name, each with `enabled` and `path`."""

    def check_installed(self, machine: Machine, plugins: Sequence[Hosted]) -> None:
        rows = self.listed(machine)
        for plugin in plugins:
            expect(plugin.name in rows and rows[plugin.name]["enabled"], f"{plugin.name} is not installed and enabled")
            expect_files(Path(rows[plugin.name]["path"]), plugin.files)

    def check_enabled(self, machine: Machine, name: str, enabled: bool) -> None:
        expect(self.listed(machine)[name]["enabled"] is enabled, f"{name} was not switched")


class Piplug(Manager):
    label = "piplug"

    def authorities(self, host: SecureHost) -> Path:
        """git trusts the file in place of the system's authorities, and piplug beside them."""
        return host.authority

    def install(self, catalog: Catalog) -> list[Command]:
        return [self("add", *catalog.ids, "--yes")]

    def listed(self, machine: Machine) -> dict[str, dict[str, Any]]:
        return {row["name"]: row for row in json.loads(machine.run(self("list", "--json")).stdout)["plugins"]}

    def check_current(self, run: Run, count: int) -> None:
        """`run` was given --json, and found every plugin up to date."""
        statuses = [row["status"] for row in json.loads(run.stdout)["plugins"]]
        expect(statuses == ["current"] * count, f"{statuses.count('current')} of {count} plugins are current")

    def synced(self, catalog: Catalog) -> Start:
        """The catalog's plugins belong to the project, and are installed."""

        def prepare(machine: Machine) -> None:
            machine.run(self("marketplace", "add", catalog.url, "--project"))
            machine.run(self("add", *catalog.ids, "--project", "--yes"))
            self.check_installed(machine, catalog.plugins)

        return Start(f"piplug project of {catalog.name}", prepare)

    def cloned(self, catalog: Catalog, bundle: str = "") -> Start:
        """A project with its piplug.toml and piplug.lock, and perhaps a bundle, in a home with nothing else."""

        def prepare(machine: Machine) -> None:
            self.synced(catalog).prepare(machine)
            if bundle:
                machine.run(self("bundle", bundle))
            for path in machine.home.iterdir():
                if path.is_dir() and path != machine.project:
                    shutil.rmtree(path)

        return Start(f"piplug clone of {catalog.name} {bundle}", prepare)


class Claude(Manager):
    label = "Claude Code"

    def __call__(self, *args: str) -> Command:
        return [self.program, "plugin", *args]

    def install(self, catalog: Catalog) -> list[Command]:
        return [self("install", plugin_id) for plugin_id in catalog.ids]

    def listed(self, machine: Machine) -> dict[str, dict[str, Any]]:
        rows = json.loads(machine.run(self("list", "--json")).stdout)
        return {row["id"].partition("@")[0]: {**row, "path": row.get("installPath")} for row in rows}


class Apm(Tool):
    label = "APM"

    def prepare(self, machine: Machine, catalog: Catalog) -> None:
        # Without this stamp, APM's first run of the day looks on the internet for a newer APM.
        Tree().file(".cache/apm/last_version_check", "").write(machine.home)

    def install(self, catalog: Catalog) -> list[Command]:
        specs = [f"{self.host_url}/{plugin.repo}.git#{plugin.commit}" for plugin in catalog.plugins]
        return [self("install", *specs, "--allow-insecure", "--target=claude", f"--parallel-downloads={AT_ONCE}")]

    def check_installed(self, machine: Machine, plugins: Sequence[Hosted]) -> None:
        for plugin in plugins:
            expect_files(machine.project / "apm_modules" / plugin.repo, plugin.files)


class Skills(Tool):
    """Installs only a plugin's skills. It is given the tag, which costs it fewer requests than a commit."""

    label = "skills"

    def install(self, catalog: Catalog) -> list[Command]:
        specs = [f"{self.host_url}/{plugin.repo}.git#{plugin.tag}" for plugin in catalog.plugins]
        return [self("add", spec, "--yes", "--global", "--copy", "--agent", "claude-code") for spec in specs]

    def check_installed(self, machine: Machine, plugins: Sequence[Hosted]) -> None:
        skills = Tree()
        for plugin in plugins:
            skills.entries |= {path: file for path, file in plugin.files.entries.items() if path.startswith("skills/")}
        expect_files(machine.claude, skills)


class Git(Tool):
    label = "git clone"

    def install(self, catalog: Catalog) -> list[Command]:
        return [self("clone", "--depth=1", f"--branch={p.tag}", p.url, p.name) for p in catalog.plugins]

    def check_installed(self, machine: Machine, plugins: Sequence[Hosted]) -> None:
        for plugin in plugins:
            expect_files(machine.project / plugin.name / plugin.folder, plugin.files)


class Tools:
    """What a scenario works with: the inputs, piplug, git, and the peers. An absent peer is an empty list."""

    def __init__(self, inputs: Inputs, secure_host: SecureHost, piplug: Path, peers: Path | None) -> None:
        self.inputs = inputs
        self.real = RealPlugins(inputs)
        self.secure_host = secure_host
        self.peers = peers
        url = inputs.host.url
        self.piplug = Piplug(piplug, url)
        self.git = Git("git", url)
        self.claude = [Claude(program, url) for program in self.peer("claude")]
        self.apm = [Apm(program, url) for program in self.peer("apm")]
        self.skills = [Skills(program, url) for program in self.peer("skills")]
        self.rival = list(peers.glob("rival")) if peers else []
        self.managers: list[Manager] = [self.piplug, *self.claude]
        self.all: list[Tool] = [*self.managers, *self.apm, *self.skills, self.git]

    def peer(self, name: str) -> list[Path]:
        """The program of this name that peers.sh installed, if it is there."""
        return list(self.peers.glob(f"bin/{name}")) if self.peers else []

    def versions(self, machine: Machine) -> dict[str, str]:
        for apm in self.apm:
            apm.prepare(machine, self.inputs.pinned(1))
        return {tool.label: machine.run([tool.program, "--version"]).stdout.strip() for tool in self.all}
