"""`rebuild`: run the install scripts of a plugin's Node packages, which no other command does."""

from __future__ import annotations

import os
from collections.abc import Sequence

from piplug.errors import PiplugError
from piplug.install import consent
from piplug.install.context import Context
from piplug.install.lookup import require_record
from piplug.install.packages import staged_set
from piplug.install.rows import plugin_row
from piplug.install.ui import Item
from piplug.model.package_pins import PackagePin
from piplug.model.plugins import Behaviour
from piplug.model.records import Record
from piplug.packages.platforms import installed_pins
from piplug.packages.scripts import install_commands, run_install_scripts
from piplug.results import RebuildResult
from piplug.sources.npm_specs import package_source
from piplug.store.layout import set_of
from piplug.store.locking import locked
from piplug.store.package_builds import adopt_build
from piplug.store.package_sets import StagedSet, link_packages, read_contents
from piplug.store.stamps import stamps_of
from piplug.store.unpacking import Unpacker
from piplug.util import text
from piplug.util.documents import fingerprint


def rebuild(context: Context, name: str, packages: Sequence[str] = ()) -> RebuildResult:
    """The scripts run in a fresh copy of the set, so one that fails leaves the installed packages as they were."""
    record = require_record(context, name)
    if not set_of(record["folder"]):
        message = f"piplug has installed no Node packages for `{record['name']}`"
        raise PiplugError("not-found", message, f"`piplug show {record['name']}` tells whether it needs any")
    staged = staged_set(context, pins := installed_pins(record))
    scripts = _scripts(staged, pins, packages)
    for pin in scripts:
        context.check_source(package_source(pin.name))
    names = sorted({pin.name for pin in scripts})
    if scripts and not context.options.dry_run:
        items = {pin.label: _item(record["name"], pin, commands) for pin, commands in scripts.items()}
        consent.ask(context, list(items.values()), yes=context.options.yes)
        _build(context, record, staged, names)
    row = plugin_row(context.layout, context.scope.label, record, "current")
    return {**context.result(), "plugins": [row], "rebuilt": names}


def _scripts(staged: StagedSet, pins: list[PackagePin], wanted: Sequence[str]) -> dict[PackagePin, list[str]]:
    found = {pin: install_commands(f"{staged.root}/node_modules/{pin.place}") for pin in pins}
    names = sorted({pin.name for pin in pins if found[pin]})
    if unknown := [name for name in wanted if name not in names]:
        hint = f"These have one: {text.listing(names)}" if names else "None of its packages has one"
        raise PiplugError("not-found", f"It has no package `{unknown[0]}` with an install script", hint)
    return {pin: commands for pin, commands in found.items() if commands and pin.name in (wanted or names)}


def _item(plugin: str, pin: PackagePin, commands: list[str]) -> Item:
    script: Behaviour = {"kind": "command", "name": pin.label, "detail": "\n".join(commands)}
    token = fingerprint("rebuild", pin.label, pin.integrity)[: consent.TOKEN_LENGTH]
    return Item("command", pin.label, token, f"its build for {plugin}", pin.version, [script], [], [])


def _build(context: Context, record: Record, staged: StagedSet, names: list[str]) -> None:
    layout, before = context.layout, stamps_of(staged.root, staged.contents.files)
    context.ui.progress(f"Running the install script of {text.listing(names, 3)}")
    run_install_scripts(staged.root, names, context.state.cleanup, context.warn)
    Unpacker(staged.root).link_programs(list(staged.contents.archives))  # A script may have made a program.
    root, aside = layout.package_set(staged.name), layout.aside(record["name"])
    with locked(layout, context.ui.notice):
        if not (stored := read_contents(root)):
            message = f"The Node packages of `{record['name']}` are missing"
            raise PiplugError("damaged", message, "Run `piplug verify --repair`")
        adopt_build(root, stored, staged, names, before, aside)
        for scope in context.refreshed().index.scopes():
            for other in scope.plugins.values():
                if set_of(other["folder"]) == staged.name:
                    link_packages(layout, other["folder"])
    if os.path.exists(aside):
        context.warn(f"Files that were edited in the packages of `{record['name']}` are kept in `{aside}`")
