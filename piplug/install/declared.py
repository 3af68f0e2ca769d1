"""Telling of the plugins that a project declares for Claude Code, and that pi lacks."""

from __future__ import annotations

import os
from contextlib import suppress

from piplug.claude.config import ClaudeConfig, project_roots
from piplug.errors import PiplugError
from piplug.install.context import Context
from piplug.model.names import STARTER
from piplug.util import text


def declared_notices(context: Context) -> list[str]:
    roots = [root for root in project_roots(context.cwd) if os.path.exists(f"{root}/.claude/settings.json")]
    if not roots:
        return []
    from piplug.claude.declared import declared_in, declined_in

    present = {name.lower() for scope in (*context.visible_scopes(), context.index.user) for name in scope.plugins}
    present |= {install.name.lower() for install in context.claude_installs if install.enabled}
    notices = []
    for root in roots:
        declined, enables = declined_in(root), f"`{os.path.basename(root)}/.claude/settings.json` enables"
        absent = [spec for spec in declared_in(root).plugins if spec.partition("@")[0].lower() not in present]
        if not (missing := [spec for spec in absent if spec not in declined and not _is_delisted(context, spec)]):
            continue
        known = _known_marketplaces(context, roots)
        if found := [spec for spec in missing if spec.partition("@")[2].lower() in known]:
            advice = f"`piplug import --project` installs {'it' if len(found) == 1 else 'them'}"
            notices.append(f"{enables} {text.listing(found)}, which pi lacks; {advice}")
        if unknown := [spec for spec in missing if spec not in found]:
            advice = "run `piplug marketplace add --project SOURCE`, then `piplug import --project`"
            notices.append(f"{enables} {text.listing(unknown)}, whose marketplace is not known here; {advice}")
    return notices


def _known_marketplaces(context: Context, roots: list[str]) -> set[str]:
    """The names that `import --project` could look in."""
    from piplug.catalog.marketplaces import well_known
    from piplug.claude.declared import declared_in

    names = {STARTER, *well_known(), *ClaudeConfig(context.warn).marketplaces()}
    names.update(*(scope.marketplaces for scope in (*context.visible_scopes(), context.index.user)))
    names.update(*(declared_in(root).marketplaces for root in roots))
    return {name.lower() for name in names}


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
