"""Telling of the plugins that a project declares for Claude Code, and that pi lacks."""

from __future__ import annotations

import os
from contextlib import suppress

from piplug.claude.config import project_roots
from piplug.errors import PiplugError
from piplug.install.context import Context
from piplug.util import text


def declared_notices(context: Context) -> list[str]:
    roots = [root for root in project_roots(context.cwd) if os.path.exists(f"{root}/.claude/settings.json")]
    if not roots:
        return []
    from piplug.claude.declared import declared_in

    present = {name.lower() for scope in (*context.visible_scopes(), context.index.user) for name in scope.plugins}
    present |= {install.name.lower() for install in context.claude_installs if install.enabled}
    notices = []
    for root in roots:
        absent = (spec for spec in declared_in(root).plugins if spec.partition("@")[0].lower() not in present)
        if missing := [spec for spec in absent if not _is_delisted(context, spec)]:
            enables = f"`{os.path.basename(root)}/.claude/settings.json` enables {text.listing(missing)}"
            them = "it" if len(missing) == 1 else "them"
            notices.append(f"{enables}, which pi lacks; `piplug import --project` installs {them}")
    return notices


def _is_delisted(context: Context, spec: str) -> bool:
    """Whether the project has its marketplace already, and no import could find it there."""
    name, _, marketplace_name = spec.partition("@")
    scope = context.visible_scopes()[0]
    if scope.label != "project" or not (marketplace := scope.marketplaces.get(marketplace_name)):
        return False
    with suppress(PiplugError, OSError):
        catalog = context.in_scope(scope.key).catalog_cache.stored(marketplace)
        return catalog is not None and not catalog.find(name)
    return False


def warn_of_declared(context: Context) -> None:
    for notice in declared_notices(context):
        context.warn(notice)
