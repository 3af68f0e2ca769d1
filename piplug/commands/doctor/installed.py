"""piplug's own installs: damage, options, packages, and what waits for a yes."""

import os
from collections.abc import Iterator

from piplug.commands.doctor.findings import finding, from_error
from piplug.errors import PiplugError, as_error
from piplug.install.context import Context
from piplug.install.lacking import lacking_note, lacking_packages, steps_left
from piplug.install.links import read_link
from piplug.install.option_values import missing_options, option_values, withheld_notes
from piplug.install.precedence import installed
from piplug.install.rereading import reread
from piplug.model.records import Record
from piplug.plugin import obstacles
from piplug.plugin.inventory import inspect, survey_folder
from piplug.plugin.triggers import is_guard
from piplug.project.state import sync_notice
from piplug.results import Finding
from piplug.sources.registry import is_linked
from piplug.store.layout import USER, Layout, has_packages
from piplug.store.snapshot import measure_drift
from piplug.util import text

_REPAIR = "Run `piplug verify --repair`"


def check_installed(context: Context) -> Iterator[Finding]:
    scopes = context.visible_scopes()
    for scope in scopes:
        yield from (finding("error", fault, _REPAIR) for fault in scope.faults)
    if context.nearest_project and sync_notice(scopes[0]):
        yield finding("warning", "This project's plugins are not those that its files list", "Run `piplug sync`")
    for scope, record, hidden in installed(context):
        name = record["name"]
        if record["enabled"] and hidden and scope.key == USER:
            yield finding("note", "This project's plugin of that name is used in its place", "See `piplug list`", name)
        elif record["enabled"] and hidden:
            hint = "Run `piplug sync` to use the project's"
            yield finding("warning", "The project's copy is off, since it would hide one of your own", hint, name)
        elif record["enabled"]:
            try:
                if is_linked(record["source"]):
                    yield from _check_link(context, record)
                else:
                    yield from _check_files(context.layout, scope.key, record)
                    yield from _check_choices(context.layout, scope.key, record)
            except (PiplugError, OSError) as error:
                yield from_error(as_error(error), name)


def _check_link(context: Context, record: Record) -> Iterator[Finding]:
    link, name = read_link(context, record), record["name"]
    if link.failure:
        has_guards = "hooks" not in record["off"] and any(map(is_guard, link.record["inventory"]["hooks"]))
        effect = "It does not load, and its guards block what they would check" if has_guards else "It does not load"
        yield finding("error", f"{effect}: {link.failure.message}", link.failure.hint, name)
        return
    for problem in link.problems:
        if problem.rule not in obstacles.RULES:  # Those are found for every active plugin.
            yield finding("warning", str(problem), f"Correct it in `{record['source']['location']}`", name)
    yield from (finding("error", note, "piplug installs nothing for a linked folder", name) for note in link.notes)
    yield from _check_choices(context.layout, USER, link.record)


def _check_files(layout: Layout, scope: str, record: Record) -> Iterator[Finding]:
    name, root = record["name"], layout.tree(record["folder"])
    drift = measure_drift(root, record["digest"], layout.snapshot(record["digest"]))
    if not drift.whole:
        paths = text.listing([*drift.changed, *drift.missing], 3)
        message = f"Its files are changed or missing: {paths}" if paths else "Its files are changed or missing"
        yield finding("error", message, _REPAIR, name)
    if not has_packages(layout, record["folder"]):
        yield finding("error", "Its Node packages are missing from the store", _REPAIR, name)
    if packages := lacking_packages(layout, record):
        message, _, step = lacking_note(scope, name, packages).rpartition("; ")
        yield finding("error", message, step, name)
    if drift.whole and os.path.isdir(root):
        for problem in inspect(root, survey_folder(root), record["entry"], name).problems:
            if problem.broken or problem.rule == "unknown-event":
                yield finding("warning", str(problem), f"Run `piplug update {name}`, or tell its author", name)
        for note in steps_left(layout, record, root):
            yield finding("note", note, "Do that if the plugin fails", name)


def _check_choices(layout: Layout, scope: str, record: Record) -> Iterator[Finding]:
    name, flag = record["name"], "" if scope == USER else " --project"
    if waiting := [f"{one['kind']} {one['name']}" for one in reread(layout, record).waiting]:
        message = f"It has more that this version of piplug can run: {text.listing(dict.fromkeys(waiting), 3)}"
        yield finding("warning", message, f"Run `piplug enable {name}{flag}`", name)
    for note in withheld_notes(layout, scope, record):
        yield finding("warning", note, f"Run `piplug config {name}{flag}`", name)
    for key in missing_options(record, option_values(layout, scope, record)):
        yield finding("error", f"Its option `{key}` is not set", f"Run `piplug config {name} {key}{flag}`", name)
