"""`link`: have pi load a folder in place, for its author."""

import os

from piplug.errors import PiplugError
from piplug.install.context import Context
from piplug.install.fetching import all_or_nothing, prepare_all
from piplug.install.links import lacks, read_link, require_plugin
from piplug.install.plan import Plan
from piplug.install.requests import is_only_marketplace
from piplug.install.transaction import transact
from piplug.model.names import check_name
from piplug.model.records import Record
from piplug.model.sources import Source
from piplug.resolve.changes import Change, change_for, edited, unchanged
from piplug.resolve.pipeline import Job
from piplug.results import Result
from piplug.sources.identity import spec_of
from piplug.sources.kinds.folder import linked_source
from piplug.sources.registry import is_linked
from piplug.sources.requests import SourceRequest


def link(context: Context, folder: str, name: str | None) -> Result:
    if context.options.project:
        raise PiplugError("usage", "A link is yours alone, and never a project's", "Leave out `--project`")
    # The yes is for this folder, wherever a symbolic link to it may lead later.
    root = os.path.realpath(os.path.join(context.cwd, os.path.expanduser(folder)))
    if not os.path.isdir(root):
        raise PiplugError("not-found", f"There is no folder `{root}`", "Check the path; `piplug init` starts a plugin")
    source = linked_source(root)
    return transact(context, lambda fresh: Plan([_again(fresh, source, name) or _new(fresh, source, name)]))


def _again(context: Context, source: Source, name: str | None) -> Change | None:
    if not (record := next((one for one in context.scope.plugins.values() if one["source"] == source), None)):
        return None
    if name and name.lower() != record["name"].lower():
        message = f"`{source['location']}` is already linked as `{record['name']}`"
        raise PiplugError("name-taken", message, f"To rename it, run `piplug remove {record['name']}` first")
    for warning in read_link(context, record).warnings():
        context.warn(warning)
    if not record["enabled"]:
        context.warn(f"`{record['name']}` is disabled; `piplug enable {record['name']}` turns it on")
    return unchanged(record)


def _new(context: Context, source: Source, name: str | None) -> Change:
    request, root = SourceRequest(source), source["location"]
    if is_only_marketplace(context, request, None):
        raise PiplugError("not-found", f"`{root}` is a marketplace", "Link the folder of one of its plugins")
    (candidate,) = all_or_nothing(context, prepare_all(context, [Job(request, name, packages=False)]))
    inventory = candidate.inventory
    require_plugin(root, inventory)
    if before := context.scope.find(check_name(candidate.name)):
        raise _name_taken(before)
    for note in lacks(context, root, inventory):
        context.warn(f"{candidate.name}: {note}")
    if (theirs := context.claude_install(candidate.name)) and theirs.enabled:
        context.warn(f"Claude Code also has `{theirs.name}`; in pi this one is used instead")
    # What it needs changes with its files, so no plan may count on what it needs today.
    return edited(change_for(candidate, None), enabled=True, inventory={**inventory, "dependencies": []})


def _name_taken(record: Record) -> PiplugError:
    """Taking its place would drop its guards, and hand its options to code that they were not given to."""
    state = "linked to" if is_linked(record["source"]) else "installed from"
    return PiplugError(
        "name-taken",
        f"`{record['name']}` is already {state} `{spec_of(record)}`",
        f"Run `piplug remove {record['name']}` first, which keeps its data and options; or choose another `--name`",
    )
