"""Node packages for tests: libraries to publish, plugins that need them, and real npm to lock them."""

from __future__ import annotations

import json
import subprocess
from pathlib import Path
from typing import Any

from kit.cli import Cli
from kit.pi_program import CACHE, node, npm
from kit.plugin import Plugin, Tree
from kit.registry import Registry


def library(name: str, version: str = "1.0.0", **fields: Any) -> Plugin:
    """It exports its own name and version."""
    package = Plugin(name.rpartition("/")[2], version, manifest=False)
    package.json("package.json", {"name": name, "version": version, **fields})
    return package.file("index.js", f'module.exports = "{name}@{version}";\n')


def publish(registry: Registry, *libraries: Plugin) -> None:
    for package in libraries:
        fields = package.read_json("package.json", {})
        name, _ = fields.pop("name"), fields.pop("version")
        if fields.get("scripts"):
            fields["hasInstallScript"] = True
        registry.publish(package, package=name, **fields)


def needing(dependencies: dict[str, str], version: str = "1.0.0", *, name: str = "kit", **fields: Any) -> Plugin:
    """A plugin whose skill has a script that prints what each dependency exports."""
    script = "".join(f'console.log(require("{package}"));\n' for package in dependencies)
    plugin = Plugin(name, version).skill().file("skills/greet/run.cjs", script)
    return plugin.json("package.json", {"name": name, "version": version, "dependencies": dependencies, **fields})


def with_npm(cli: Cli, *npmrc: str) -> Cli:
    """Put real npm and Node on its `PATH`. `cli.calls("npm")` lists the runs."""
    cli.stub("npm", f'exec {" ".join(map(str, npm()))} "$@"')
    (cli.bin / "node").symlink_to(node())
    cli.env["NODE_COMPILE_CACHE"] = str(CACHE / "node")
    if npmrc:
        cli.npmrc(*npmrc)
    return cli


def run_npm(cli: Cli, folder: Path, *args: str) -> None:
    command = [*npm(), *args, "--no-audit", "--no-fund", "--no-update-notifier"]
    done = subprocess.run(command, cwd=folder, env=cli.env, capture_output=True, text=True)
    assert done.returncode == 0, done.stderr


def with_lockfile(plugin: Plugin, registry: Registry, *names: str) -> Plugin:
    """Locks the newest version of each of `names`, side by side, as npm would."""
    rows: dict[str, Any] = {"": plugin.read_json("package.json", {})}
    for name in names:
        release = registry.packages[name]["versions"][registry.packages[name]["dist-tags"]["latest"]]
        row = {key: value for key, value in release.items() if key not in ("name", "dist", "scripts")}
        dist = release["dist"]
        rows[f"node_modules/{name}"] = {**row, "resolved": dist["tarball"], "integrity": dist["integrity"]}
    return plugin.json("package-lock.json", {"lockfileVersion": 3, "packages": rows})


def edit_lockfile(plugin: Tree, package: str, **fields: Any) -> None:
    """A field that is `None` is taken out."""
    lock = plugin.read_json("package-lock.json", {})
    row = lock["packages"][f"node_modules/{package}"] | fields
    lock["packages"][f"node_modules/{package}"] = {key: value for key, value in row.items() if value is not None}
    plugin.json("package-lock.json", lock)


def loaded(cli: Cli, name: str = "kit") -> list[str]:
    """What the script of a plugin from `needing` prints."""
    script = Path(cli.listed()[name]["path"], "skills/greet/run.cjs")
    done = subprocess.run([node(), script], cwd=cli.cwd, capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    return done.stdout.split()


def sets(cli: Cli) -> list[Path]:
    return sorted(cli.store.parent.glob("packages/*"))


def locked(cli: Cli, name: str = "kit") -> dict[str, str]:
    """Each place in the user's record, and the package there."""
    lines = json.loads(cli.index.read_text())["plugins"][name].get("packages") or {}
    return {place: line.split()[0] for place, line in lines.items()}
