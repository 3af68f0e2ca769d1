"""`import --config`."""

from __future__ import annotations

import os
from collections.abc import Sequence

from piplug.claude.folders import user_folder
from piplug.claude.settings import Settings
from piplug.errors import PiplugError
from piplug.install.additions import install
from piplug.install.context import Context
from piplug.install.folders import is_user_folder_accepted
from piplug.model.names import check_name
from piplug.model.sources import Source
from piplug.resolve.pipeline import Job
from piplug.results import Result
from piplug.sources.requests import SourceRequest
from piplug.store.layout import claude_folder, is_same_folder


def import_config(context: Context, folders: Sequence[str], name: str | None) -> Result:
    """Loose skills, commands, agents, styles, hooks and servers, as one plugin for each folder."""
    if name and len(folders) > 1:
        raise PiplugError("usage", "`--name` applies to one folder", "Import that folder by itself")
    jobs = []
    for folder in folders or [context.scope_key if context.options.project else claude_folder()]:
        path = os.path.abspath(os.path.join(context.cwd, os.path.expanduser(folder)))
        is_own = any(is_same_folder(path, own) for own in (claude_folder(), os.path.expanduser("~/.claude")))
        if os.path.basename(path) == ".claude" and not is_own:
            path = os.path.dirname(path)
        source: Source = {"kind": "config", "location": path}
        if context.options.project:
            source["select"] = "shared"  # without `settings.local.json`, which colleagues do not have
            if is_same_folder(path, context.scope_key):
                context.ui.notice("A copy goes stale when its files are edited; `piplug trust` uses them in place")
        if is_same_folder(path, claude_folder()):
            _warn_of_rules(context)
        context.state.typed_sources.append(source)
        jobs.append(Job(SourceRequest(source), name and check_name(name)))
    return install(context, lambda _: jobs)


def _warn_of_rules(context: Context) -> None:
    """A project's rules hold with no yes. The user's do not, and a copy looks as if it had them."""
    rules = Settings.read(user_folder().settings_file).permissions
    if (rules["deny"] or rules["ask"]) and not is_user_folder_accepted(context):
        context.warn("A copy has no permission rules, so yours do not hold in pi until you run `piplug setup`")
