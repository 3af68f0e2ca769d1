"""Telling of the plugins that a project declares for Claude Code, and that pi lacks."""

from __future__ import annotations

import os

from piplug.claude.config import project_roots
from piplug.install.context import Context


def declared_notices(context: Context) -> list[str]:
    roots = [root for root in project_roots(context.cwd) if os.path.exists(f"{root}/.claude/settings.json")]
    if not roots:
        return []
    from piplug.claude.declared import declared_notice

    present = {name.lower() for scope in (*context.visible_scopes(), context.index.user) for name in scope.plugins}
    present |= {install.name.lower() for install in context.claude_installs if install.enabled}
    return [notice for root in roots if (notice := declared_notice(root, present))]


def warn_of_declared(context: Context) -> None:
    for notice in declared_notices(context):
        context.warn(notice)
