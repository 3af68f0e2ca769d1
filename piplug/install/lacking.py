"""What a plugin still lacks, each with the next step. It imports little, since `list` asks."""

from __future__ import annotations

import os
import posixpath
from collections.abc import Iterator
from typing import TYPE_CHECKING

from piplug.install.context import Context
from piplug.install.rereading import reread
from piplug.model.plugins import Inventory
from piplug.model.records import Record, package_lock
from piplug.plugin.reliance import NODE_PACKAGES
from piplug.store.layout import USER, Layout, set_of
from piplug.util import text

if TYPE_CHECKING:
    from piplug.resolve.changes import Change


def lacking_packages(layout: Layout, record: Record) -> list[str]:
    """The Node packages that an installed plugin needs and does not have, unless a person chose that."""
    if "packages" in record or not os.path.isfile(f"{layout.tree(record['folder'])}/package.json"):
        return []
    return reread(layout, record).whole["relies_on"].get(NODE_PACKAGES, [])


def involves_packages(change: Change) -> bool:
    """A plugin that has none, had none and needs none is spared the import of all that handles them."""
    if not (change.candidate and change.candidate.tree):
        return False
    needs_some = NODE_PACKAGES in change.candidate.inventory["relies_on"]
    return bool(needs_some or package_lock(change.record) or set_of(change.record["folder"]))


def lacking_note(scope: str, name: str, packages: list[str]) -> str:
    import shutil

    command = f"`piplug update {name}{'' if scope == USER else ' --project'}`"
    step = f"{command} installs them" if shutil.which("npm") else f"install Node.js with `npm`, then run {command}"
    return f"its Node packages ({text.listing(packages, 5)}) are not installed; {step}"


def warn_of_lacking(context: Context, scope: str, record: Record) -> None:
    if packages := lacking_packages(context.layout, record):
        context.warn(f"{record['name']}: {lacking_note(scope, record['name'], packages)}")


def without_package_gap(inventory: Inventory) -> Inventory:
    gaps = {gap: places for gap, places in inventory["relies_on"].items() if gap != NODE_PACKAGES}
    return {**inventory, "relies_on": gaps}


def steps_left(layout: Layout, record: Record, root: str) -> Iterator[str]:
    """What piplug does not do for a plugin whose files are in `root`."""
    if name := set_of(record["folder"]):
        from piplug.packages.pins import read_pins
        from piplug.packages.platforms import for_this_machine

        if scripted := sorted({pin.name for pin in for_this_machine(read_pins(package_lock(record))) if pin.script}):
            yield (
                f"the install script of {text.listing(scripted, 5)} was not run. Many packages work without theirs; "
                f"if one does not, run `npm rebuild NAME --prefix {layout.package_set(name)}`"
            )
    if files := _python_requirements(record["inventory"], root):
        yield (
            f"piplug does not install the Python packages in {text.listing(files, 3)}; "
            "run `python3 -m pip install -r FILE` in its folder"
        )


def _python_requirements(inventory: Inventory, root: str) -> list[str]:
    """Those beside or above its Python scripts."""
    from piplug.plugin.roles import role_of

    folders = set()
    for path in inventory["scripts"]:
        if path.endswith(".py") and role_of(path) != "test":
            parts = path.split("/")
            folders |= {"/".join(parts[:depth]) for depth in range(len(parts))}
    files = sorted(posixpath.join(folder, "requirements.txt") for folder in folders)
    return [file for file in files if os.path.isfile(f"{root}/{file}")]
