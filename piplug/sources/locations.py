"""The spellings of a repository's location."""

import os
import re

from piplug.model.sources import Source
from piplug.net.addresses import BRACKETED_SSH

SHORTHAND = r"[A-Za-z0-9][\w.-]*/(?!\.\.?(?:@|#|$))[\w.-]+"


def clone_url(location: str) -> str:
    return f"https://github.com/{location[7:]}.git" if location.startswith("github:") else location


def repository_key(location: str) -> str:
    """The same text for every spelling of one repository: HTTPS or SSH, with or without `.git`."""
    if location.startswith("[") and (found := re.fullmatch(BRACKETED_SSH, location, re.ASCII)):
        location = f"ssh://{found[2]}:{found[3]}/{found[4]}" if found[3] else f"ssh://{found[2]}/{found[4]}"
    address = re.match(r"(?:\w+://)?(?:[^@/]+@)?([^/:]+(?::\d+(?=/))?)[:/]+(.*)", clone_url(location))
    if not address or location.startswith(("/", "file:", ".")):
        return location.removeprefix("file://").rstrip("/")
    host, path = address[1].lower(), address[2].rstrip("/").removesuffix(".git")
    return f"{host}/{path.lower() if host == 'github.com' else path}"


def is_repository(folder: str) -> bool:
    bare = os.path.isfile(f"{folder}/HEAD") and os.path.isdir(f"{folder}/objects")
    # A plugin or marketplace that merely holds such files must not pass its own off as history.
    return (bare and not os.path.exists(f"{folder}/.claude-plugin")) or os.path.exists(os.path.join(folder, ".git"))


def as_url(location: str) -> str:
    return f"file://{location}" if os.path.isabs(location) else location


def spell_air(source: Source) -> str:
    return f"air:{source['location']}#{source['select']}" if "select" in source else f"air:{source['location']}"
