"""Files whose content runs later. Claude Code lets no rule allow a write to one; pi's and piplug's are added."""

import os

from piplug.util.paths import is_inside

_NAMES = """
    .git .config/git .vscode .idea .husky .cargo .devcontainer .yarn .mvn .claude .pi .agents
    .gitconfig .gitmodules .mcp.json .claude.json piplug.toml piplug.lock
    .bashrc .bash_profile .bash_login .bash_aliases .bash_logout .profile .envrc
    .zshrc .zprofile .zshenv .zlogin .zlogout
    .npmrc .yarnrc .yarnrc.yml .pnp.cjs .pnp.loader.mjs .pnpmfile.cjs bunfig.toml .bunfig.toml
    .bazelrc .bazelversion .bazeliskrc gradle-wrapper.properties maven-wrapper.properties
    .pre-commit-config.yaml lefthook.yml lefthook.yaml .lefthook.yml .lefthook.yaml
    .devcontainer.json .ripgreprc pyrightconfig.json
"""


def is_protected(path: str, folder: str) -> bool:
    """By the name that is written or the one that it leads to. What is above the working `folder` does not count."""
    folder = os.path.realpath(folder)
    names = (os.path.relpath(one, folder) if is_inside(one, folder) else one for one in (path, os.path.realpath(path)))
    return any(map(_has_protected_part, names))


def _has_protected_part(path: str) -> bool:
    # Claude Code keeps checkouts there, which are no configuration.
    parts = f"/{path.casefold()}".replace("/.claude/worktrees/", "/") + "/"
    return any(f"/{name}/" in parts for name in _NAMES.split())
