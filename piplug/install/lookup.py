"""Finding an installed plugin by the name that a person typed."""

from __future__ import annotations

import os

from piplug.errors import PiplugError
from piplug.install.context import Context
from piplug.model.records import Record
from piplug.project.state import read_files
from piplug.store.index import Scope
from piplug.util import text


def find_record(scope: Scope, name: str) -> Record | None:
    """By `name`, or by `name@marketplace` with both parts matching."""
    plain, at, marketplace = name.partition("@")
    record = scope.find(plain)
    origin = record["marketplace"] if record else None
    return record if not at or (origin and origin["name"].lower() == marketplace.lower()) else None


def find_in_use(context: Context, name: str) -> tuple[Context, Record] | None:
    """The plugin of this name that is in use here, with the context of its scope."""
    for scope in context.visible_scopes():
        if record := find_record(scope, name):
            return context.in_scope(scope.key), record
    return None


def require_record(context: Context, name: str) -> Record:
    if record := find_record(context.scope, name):
        return record
    raise why_absent(context, name)


def why_absent(context: Context, name: str) -> PiplugError:
    """Why `name` is not a plugin that this command can change."""
    root, in_project = context.nearest_project, context.options.project
    if name in context.scope.damaged["plugins"]:
        return PiplugError("index-damaged", f"The record of `{name}` is damaged", "Run `piplug verify --repair`")
    if in_project and find_record(context.index.user, name):
        return PiplugError("not-installed", f"`{name}` is installed for you only", "Run it without `--project`")
    if root and not in_project and find_record(context.index.scope(root), name):
        return PiplugError("not-installed", f"`{name}` is installed for this project only", "Run it with `--project`")
    if root and in_project:
        from piplug.project.manifest import parse_wanted

        if name in parse_wanted(context.project, read_files(root).wanted).plugins:
            message = f"`{name}` is in the project's files, but has not been installed here"
            return PiplugError("lock-outdated", message, "Run `piplug sync` first")
    if context.claude_install(name):
        message = f"`{name}` was installed by Claude Code, whose files piplug only reads"
        return PiplugError("read-only", message, f"Use `claude plugin` for it, or copy it with `piplug import {name}`")
    hint = text.suggest(name.partition("@")[0], context.scope.plugins, "Run `piplug list` to see what is")
    folder = os.path.realpath(os.path.join(context.cwd, name))
    for record in context.scope.plugins.values():
        if record["source"]["location"] == folder:
            hint = f"The plugin from that folder is called `{record['name']}`"
    return PiplugError("not-installed", f"`{name}` is not installed", hint)
