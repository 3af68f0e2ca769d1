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
from piplug.sources.registry import is_linked
from piplug.store.layout import USER, Layout, set_of
from piplug.util import text
from piplug.util.paths import within

if TYPE_CHECKING:
    from piplug.resolve.changes import Change

_NOT_RUN = {"node_modules", "assets", "docs", "example", "examples", "template", "templates"}


def lacking_packages(layout: Layout, record: Record) -> list[str]:
    """The Node packages that an installed plugin needs and lacks. Empty for a linked folder, or after an opt-out."""
    if "packages" in record or is_linked(record["source"]):
        return []
    if not os.path.isfile(f"{layout.tree(record['folder'])}/package.json"):
        return []
    needed = reread(layout, record).whole["relies_on"].get(NODE_PACKAGES, [])
    return [] if needed and has_own_install(layout, record) else needed


def has_own_install(layout: Layout, record: Record) -> bool:
    """Whether a person, or the plugin, has run `npm install` in its folder. That may hold builds and patches."""
    from piplug.plugin.needs import unbundled_needs

    root = layout.tree(record["folder"])
    if set_of(record["folder"]) or not os.path.isdir(f"{root}/node_modules"):
        return False
    return not unbundled_needs(root, record["inventory"]).required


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


def steps_left(layout: Layout, record: Record, root: str, before: Record | None = None) -> Iterator[str]:
    """What piplug does not do for a plugin whose files are in `root`. A set that it had `before` is no news."""
    if (name := set_of(record["folder"])) and not (before and set_of(before["folder"]) == name):
        from piplug.model.package_pins import read_pins
        from piplug.packages.platforms import for_this_machine
        from piplug.store.package_sets import read_contents

        pins = sorted(for_this_machine(read_pins(package_lock(record))), key=lambda pin: not pin.direct)
        scripted = list(dict.fromkeys(pin.name for pin in pins if pin.script))
        if scripted and (contents := read_contents(layout.package_set(name))):
            scripted = [package for package in scripted if package not in contents.rebuilt]
        if scripted:
            yield (
                f"piplug has not run the install script of {text.listing(scripted, 3)}. Many packages work without "
                f"theirs; for one that does not, run `piplug rebuild {record['name']} PACKAGE`"
            )
    if folders := _skills_with_packages(record["inventory"], root):
        yield f"piplug installs only the Node packages at its top; run `npm install` in its {text.listing(folders, 3)}"
    if files := _beside_scripts(record["inventory"], root, (".py",), "requirements.txt"):
        yield (
            f"piplug does not install the Python packages in {text.listing(files, 3)}; "
            "run `python3 -m pip install -r FILE` in its folder"
        )


def _skills_with_packages(inventory: Inventory, root: str) -> list[str]:
    """The folders in its skills that have a `package.json` of their own, and lack its dependencies."""
    from piplug.plugin.needs import PACKAGE, ranges_in, read_package_json
    from piplug.plugin.roles import NODE_SUFFIXES

    homes = [home for skill in inventory["skills"] if (home := posixpath.dirname(skill["path"]))]
    return [
        folder
        for folder in map(posixpath.dirname, _beside_scripts(inventory, root, NODE_SUFFIXES, PACKAGE))
        if any(within(folder, home) for home in homes)
        and ranges_in(read_package_json(f"{root}/{folder}"), "dependencies")
        and not os.path.isdir(f"{root}/{folder}/node_modules")
    ]


def _beside_scripts(inventory: Inventory, root: str, suffixes: tuple[str, ...], name: str) -> list[str]:
    """The files of this name beside or above those of its scripts that are no tests or templates."""
    from piplug.plugin.roles import role_of

    folders = set()
    for path in inventory["scripts"]:
        parts = path.split("/")
        if path.endswith(suffixes) and role_of(path) != "test" and _NOT_RUN.isdisjoint(parts):
            folders |= {"/".join(parts[:depth]) for depth in range(len(parts))}
    files = sorted(posixpath.join(folder, name) for folder in folders)
    return [file for file in files if os.path.isfile(f"{root}/{file}")]
