"""`trust`: the yes that lets a project's Claude Code configuration load."""

from __future__ import annotations

from piplug.claude.answers import new_answer, worktree_keys
from piplug.claude.reading import FolderReader
from piplug.claude.trust import ProjectTrust
from piplug.errors import ConsentNeeded, PiplugError
from piplug.install import consent
from piplug.install.claude import review_and_warn
from piplug.install.context import Context
from piplug.install.declared import warn_of_declared
from piplug.install.folders import project_item, project_row, projects_here, record, warn_of_problems
from piplug.install.stub import connect_pi
from piplug.results import FolderRow, TrustResult


def trust(context: Context, *, revoke: bool = False) -> TrustResult:
    """It covers each project from the working folder up to the top of its checkout."""
    projects = projects_here(context, FolderReader(context.layout, remember=False))
    if not projects:
        message = f"There is no Claude Code configuration of a project in `{context.cwd}` or above it"
        raise PiplugError("not-found", message, "Run it in a project with `.claude/`; `piplug setup` is for your own")
    rows = _revoke(context, projects) if revoke else _accept(context, projects)
    if not revoke:
        _warn_of_plugins(context.refreshed())
    return {**context.result(), "plugins": [], "folders": rows}


def _revoke(context: Context, projects: list[ProjectTrust]) -> list[FolderRow]:
    if not context.options.dry_run:
        keys = [key for project in projects for key in (project.key, *worktree_keys(context.index, project.root))]
        record(context, {key: new_answer({}) for key in keys})
    return [project_row(project, "revoked") for project in projects]


def _accept(context: Context, projects: list[ProjectTrust]) -> list[FolderRow]:
    for project in projects:
        warn_of_problems(context, project.readings)
    items = {project.key: project_item(project) for project in projects if project.waits or project.faults}
    if context.options.dry_run:
        return [
            {**project_row(project, "waiting"), "consent": items[project.key].to_json()}
            if project.key in items
            else project_row(project, "current")
            for project in projects
        ]
    try:
        consent.ask_for_any(context, list(items.values()))
    except ConsentNeeded as error:
        if context.ui.interactive:
            raise error.reworded(error.message, "Run `piplug trust` again when you have read its files") from error
        raise
    statuses = {}
    for project in projects:
        if item := items.get(project.key):
            statuses[project.key] = "accepted" if item.token in context.state.granted_tokens else "declined"
            for note in item.notes if context.options.yes else ():  # Nobody has seen the question.
                context.warn(f"In `{project.name}`, {note}")
        else:
            statuses[project.key] = "current" if project.is_trusted else "accepted"
    record(context, {project.key: project.yes() for project in projects if statuses[project.key] == "accepted"})
    connect_pi(context)
    return [project_row(project, statuses[project.key]) for project in projects]


def _warn_of_plugins(context: Context) -> None:
    """The project's plugins need a yes of their own."""
    warn_of_declared(context)
    if any(install.project and install.enabled for install in context.claude_installs) and not context.options.dry_run:
        review_and_warn(context, "piplug setup")
